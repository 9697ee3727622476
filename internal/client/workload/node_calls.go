package workload

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/kube"
)

const (
	machineAnnotation = "machine.openshift.io/machine"
	machinePoolLabel  = "hive.openshift.io/machine-pool"
	// maxConflicts is far more than the kubelet and the controllers of one Node cause.
	maxConflicts = 10
)

func nodeRef(name string) kube.Ref { return kube.Ref{APIVersion: "v1", Resource: "nodes", Name: name} }

func where(field, value string) url.Values {
	return url.Values{"fieldSelector": {fields.OneTermEqualSelector(field, value).String()}}
}

// Nodes gives every Node: from the watch if one is running and fresh allows it, and else from a list that callers share.
func (c *Client) Nodes(ctx context.Context, fresh client.Freshness) ([]Node, error) {
	if !fresh.NoWatch {
		if nodes, watched := c.watch.nodes(); watched {
			return nodes, nil
		}
	}
	return c.nodes.Get(ctx, fresh)
}

func (c *Client) listNodes(ctx context.Context) ([]Node, error) {
	listed, err := list(ctx, c, nodeRef(""), nil, func(node *corev1.Node) Node { return *NodeOf(node) })
	return listed.Items, err
}

// NodeNamed reads one Node past every cache, and gives nil if there is none. It needs only the right to list.
func (c *Client) NodeNamed(ctx context.Context, name string) (*Node, error) {
	listed, err := list(ctx, c, nodeRef(""), where("metadata.name", name), NodeOf)
	if len(listed.Items) == 0 {
		return nil, err
	}
	return listed.Items[0], nil
}

// NodesWithMachinePools is [Client.Nodes] for OpenShift, where only a Node's Machine leads to its pool.
func (c *Client) NodesWithMachinePools(ctx context.Context, fresh client.Freshness) ([]Node, error) {
	nodes, err := c.Nodes(ctx, fresh)
	if err != nil {
		return nil, err
	}
	pools, err := c.machines.Get(ctx, fresh)
	nodes = slices.Clone(nodes)
	for i := range nodes {
		nodes[i].MachinePool = pools[nodes[i].Annotations[machineAnnotation]]
	}
	return nodes, err
}

// listMachinePools maps NAMESPACE/MACHINE to the pool that the Machine's MachineSet is labelled with.
func (c *Client) listMachinePools(ctx context.Context) (map[string]string, error) {
	metadata := func(object *metav1.PartialObjectMetadata) metav1.ObjectMeta { return object.ObjectMeta }
	ref := kube.Ref{APIVersion: "machine.openshift.io/v1beta1", Namespace: "openshift-machine-api", Resource: "machinesets"}
	sets, err := list(ctx, c, ref, nil, metadata)
	if err != nil {
		return nil, err
	}
	poolOfSet := map[string]string{}
	for _, set := range sets.Items {
		poolOfSet[string(set.UID)] = set.Labels[machinePoolLabel]
	}
	ref.Resource = "machines"
	machines, err := list(ctx, c, ref, nil, metadata)
	pools := map[string]string{}
	for _, machine := range machines.Items {
		for _, owner := range machine.OwnerReferences {
			if pool := poolOfSet[string(owner.UID)]; pool != "" {
				pools[ref.Namespace+"/"+machine.Name] = pool
			}
		}
	}
	return pools, err
}

// Metadata is a change of labels and annotations. A nil entry removes one.
type Metadata struct {
	Labels      map[string]*string `json:"labels,omitempty"`
	Annotations map[string]*string `json:"annotations,omitempty"`
}

// NodeChange is a change of a Node.
type NodeChange struct {
	Metadata
	Unschedulable *bool
	// Taints replaces the whole list.
	Taints *[]corev1.Taint
}

type nodePatch struct {
	Metadata struct {
		Metadata
		Version string `json:"resourceVersion"`
	} `json:"metadata"`
	Spec struct {
		Unschedulable *bool           `json:"unschedulable,omitempty"`
		Taints        *[]corev1.Taint `json:"taints,omitempty"`
	} `json:"spec,omitzero"`
}

// EditNode makes the change that edit asks for, if any. If the Node has changed since this copy, edit is asked
// again about the new one. A Node that has gone, or has been made anew under its name, is left alone.
func (c *Client) EditNode(ctx context.Context, node *Node, edit func(*Node) *NodeChange) error {
	name, uid := node.Name, node.UID
	for conflicts := 0; node != nil && node.UID == uid; conflicts++ {
		change := edit(node)
		if change == nil {
			return nil
		}
		var patch nodePatch
		patch.Metadata.Metadata, patch.Metadata.Version = change.Metadata, node.Version
		patch.Spec.Unschedulable, patch.Spec.Taints = change.Unschedulable, change.Taints
		err := c.patch(ctx, nodeRef(name), patch)
		if err == nil || errors.Is(err, client.ErrNotFound) {
			return nil
		}
		if kube.HasStatus(err, http.StatusConflict) && conflicts < maxConflicts {
			node, err = c.NodeNamed(ctx, name)
		}
		if err != nil {
			return fmt.Errorf("changing Node %s: %w", name, err)
		}
	}
	return nil
}

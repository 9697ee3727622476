package workload

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/kube"
)

const (
	machineAnnotation = "machine.openshift.io/machine"
	machinePoolLabel  = "hive.openshift.io/machine-pool"
)

func nodeRef(name string) kube.Ref { return kube.Ref{APIVersion: "v1", Resource: "nodes", Name: name} }

// Nodes lists every Node. Callers that ask at about the same time share one list.
func (c *Client) Nodes(ctx context.Context, fresh client.Freshness) ([]Node, error) {
	return c.nodes.Get(ctx, fresh)
}

func (c *Client) listNodes(ctx context.Context) ([]Node, error) {
	items, err := list[corev1.Node](ctx, c, nodeRef(""), nil)
	nodes := make([]Node, len(items))
	for i := range items {
		nodes[i] = *NodeOf(&items[i])
	}
	return nodes, err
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
	type object struct {
		Metadata metadata `json:"metadata"`
	}
	ref := kube.Ref{APIVersion: "machine.openshift.io/v1beta1", Namespace: "openshift-machine-api", Resource: "machinesets"}
	sets, err := list[object](ctx, c, ref, nil)
	if err != nil {
		return nil, err
	}
	poolOfSet := map[string]string{}
	for _, set := range sets {
		poolOfSet[set.Metadata.UID] = set.Metadata.Labels[machinePoolLabel]
	}
	ref.Resource = "machines"
	machines, err := list[object](ctx, c, ref, nil)
	pools := map[string]string{}
	for _, machine := range machines {
		for _, owner := range machine.Metadata.Owners {
			if pool := poolOfSet[owner.UID]; pool != "" {
				pools[ref.Namespace+"/"+machine.Metadata.Name] = pool
			}
		}
	}
	return pools, err
}

// NodeChange is a change of a Node. A nil entry removes the label or annotation.
type NodeChange struct {
	Unschedulable       *bool
	Labels, Annotations map[string]*string
}

// ChangeNode leaves alone a Node that has gone, or has been made anew under its name.
func (c *Client) ChangeNode(ctx context.Context, node Node, change NodeChange) error {
	var patch struct {
		Metadata struct {
			UID         string             `json:"uid"`
			Labels      map[string]*string `json:"labels,omitempty"`
			Annotations map[string]*string `json:"annotations,omitempty"`
		} `json:"metadata"`
		Spec struct {
			Unschedulable *bool `json:"unschedulable,omitempty"`
		} `json:"spec,omitzero"`
	}
	patch.Metadata.UID, patch.Metadata.Labels, patch.Metadata.Annotations = node.UID, change.Labels, change.Annotations
	patch.Spec.Unschedulable = change.Unschedulable
	_, err := kube.MergePatch[struct{}](ctx, c.api, nodeRef(node.Name), patch)
	if err == nil || errors.Is(err, client.ErrNotFound) || kube.HasStatus(err, http.StatusUnprocessableEntity) {
		return nil
	}
	return fmt.Errorf("changing Node %s: %w", node.Name, err)
}

// MayChangeNode reports a missing permission for [Client.ChangeNode].
func (c *Client) MayChangeNode(ctx context.Context, node Node) error {
	if err := c.api.TryPatch(ctx, nodeRef(node.Name)); err != nil && !errors.Is(err, client.ErrNotFound) {
		return fmt.Errorf("cordoning Node %s: %w", node.Name, err)
	}
	return nil
}

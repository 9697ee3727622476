package workload

import (
	"cmp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// Node is what we keep of a Kubernetes Node.
type Node struct {
	Name, UID, ProviderID string
	// Version is the resource version of this copy.
	Version             string
	Labels, Annotations map[string]string
	Taints              []corev1.Taint
	Allocatable         corev1.ResourceList
	Created             time.Time

	// Ready is false for a Node that is being deleted. Trouble says why it is not Ready.
	Ready   bool
	Trouble string
	// Dead is Ready=Unknown: the kubelet does not report, so no pod there will end.
	Dead          bool
	NoNetwork     bool
	Unschedulable bool
	// Attached has the [Volume.Attachment] of each volume that is attached.
	Attached []string

	// MachinePool is filled in by [Client.NodesWithMachinePools].
	MachinePool string
}

// NodeOf keeps the fields that are used.
func NodeOf(n *corev1.Node) *Node {
	node := &Node{
		Name: n.Name, UID: string(n.UID), ProviderID: n.Spec.ProviderID, Version: n.ResourceVersion,
		Labels: n.Labels, Annotations: n.Annotations, Taints: n.Spec.Taints, Allocatable: n.Status.Allocatable,
		Created: n.CreationTimestamp.Time, Unschedulable: n.Spec.Unschedulable, Trouble: "it has reported nothing yet",
	}
	for _, c := range n.Status.Conditions {
		switch c.Type {
		case corev1.NodeReady:
			node.Ready, node.Dead = c.Status == corev1.ConditionTrue, c.Status == corev1.ConditionUnknown
			node.Trouble = cmp.Or(c.Message, c.Reason, node.Trouble)
		case corev1.NodeNetworkUnavailable:
			node.NoNetwork = c.Status == corev1.ConditionTrue
		default:
		}
	}
	if n.DeletionTimestamp != nil {
		node.Ready, node.Trouble = false, "it is being deleted"
	}
	if node.Ready {
		node.Trouble = ""
	}
	for _, volume := range n.Status.VolumesAttached {
		node.Attached = append(node.Attached, string(volume.Name))
	}
	return node
}

// Zone is "" for a Node that names none.
func (n Node) Zone() string {
	return cmp.Or(n.Labels[corev1.LabelTopologyZone], n.Labels[corev1.LabelFailureDomainBetaZone])
}

var (
	startupTaints = []string{
		corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable, corev1.TaintNodeNetworkUnavailable,
		"node.cloudprovider.kubernetes.io/uninitialized", "node.cluster.x-k8s.io/uninitialized", "karpenter.sh/unregistered",
		"node.cilium.io/agent-not-ready", "ebs.csi.aws.com/agent-not-ready", "cni.istio.io/not-ready",
		"node.gardener.cloud/critical-components-not-ready",
	}
	startupTaintPrefixes = []string{
		"readiness.k8s.io/", "startup-taint.cluster-autoscaler.kubernetes.io/", "ignore-taint.cluster-autoscaler.kubernetes.io/",
	}
)

// IsStartupTaint reports whether something lifts a taint with that key once a new Node is set up. More has the user's own keys.
func IsStartupTaint(key string, more []string) bool {
	return slices.Contains(startupTaints, key) || slices.Contains(more, key) ||
		slices.ContainsFunc(startupTaintPrefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
}

// Unfit says why no pod could run on the Node, whoever has cordoned it, or is "". It reads like "has no network".
func (n Node) Unfit(moreStartupTaints []string) string {
	switch {
	case !n.Ready:
		return "is not Ready (" + n.Trouble + ")"
	case n.NoNetwork:
		return "has no network"
	}
	for _, taint := range n.Taints {
		if IsStartupTaint(taint.Key, moreStartupTaints) {
			return "still has the startup taint " + taint.Key
		}
	}
	return ""
}

// Unusable is [Node.Unfit], for which a cordon counts too.
func (n Node) Unusable(moreStartupTaints []string) string {
	if unfit := n.Unfit(moreStartupTaints); unfit != "" || !n.Unschedulable {
		return unfit
	}
	return "is cordoned"
}

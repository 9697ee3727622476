package workload

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
)

const (
	machineAPI       = "machine.openshift.io/v1beta1"
	machineNamespace = "openshift-machine-api"

	hostnameLabel = "kubernetes.io/hostname"
	zoneLabel     = "topology.kubernetes.io/zone"
	gpuResource   = "nvidia.com/gpu"

	noSchedule       = "NoSchedule"
	preferNoSchedule = "PreferNoSchedule"
	noExecute        = "NoExecute"

	unschedulableTaint = "node.kubernetes.io/unschedulable"
	notReadyTaint      = "node.kubernetes.io/not-ready"
	unreachableTaint   = "node.kubernetes.io/unreachable"
	noNetworkTaint     = "node.kubernetes.io/network-unavailable"
)

// conditionTaints are those that the node controller sets and lifts, whatever a patch says.
var conditionTaints = []string{unschedulableTaint, notReadyTaint, unreachableTaint, noNetworkTaint}

// Node is a Node.
type Node struct {
	Metadata Metadata
	Spec     NodeSpec
	Status   NodeStatus
}

// NodeSpec is a Node's spec.
type NodeSpec struct {
	ProviderID    string      `json:"providerID,omitzero"`
	Unschedulable bool        `json:"unschedulable,omitzero"`
	Taints        []sim.Taint `json:"taints,omitempty"`
}

// NodeStatus is a Node's status.
type NodeStatus struct {
	Capacity    map[string]string `json:"capacity"`
	Allocatable map[string]string `json:"allocatable"`
	// Conditions end with Ready.
	Conditions []Condition      `json:"conditions"`
	Attached   []AttachedVolume `json:"volumesAttached,omitempty"`
}

// AttachedVolume is a volume in a Node's status.
type AttachedVolume struct {
	Name       string `json:"name"`
	DevicePath string `json:"devicePath"`
}

// Ready reports whether the Ready condition is true.
func (n Node) Ready() bool { return n.Status.Conditions[len(n.Status.Conditions)-1].Status == "True" }

func (n Node) document() document {
	return document{Metadata: n.Metadata, Spec: n.Spec, Status: n.Status}
}

func (a *API) node(m *member) Node {
	n := Node{
		Metadata: Metadata{
			Name: m.NodeName, UID: m.nodeUID, Created: stamp(m.joinedAt),
			Labels: m.labels(), Annotations: m.annotationEdits.applyTo(sim.Merged(m.Annotations)),
		},
		Spec:   NodeSpec{ProviderID: m.ProviderID, Unschedulable: m.cordoned, Taints: m.allTaints()},
		Status: NodeStatus{Capacity: quantities(m.capacity()), Allocatable: quantities(m.allocatable()), Conditions: m.conditions()},
	}
	for _, p := range a.apps {
		for _, name := range p.On {
			if m.AnswersTo(name) {
				n.Metadata.Labels[runsOnLabel(name)] = ""
			}
		}
	}
	for _, volume := range slices.Sorted(maps.Keys(m.volumes)) {
		n.Status.Attached = append(n.Status.Attached, AttachedVolume{Name: "kubernetes.io/csi/" + csiDriver + "^" + volume})
	}
	return n
}

// runsOnLabel is on the Nodes that answer to a name in [App.On].
func runsOnLabel(name string) string {
	if name == "" || len(validation.IsValidLabelValue(name)) > 0 {
		name = sim.Suffix(10, name)
	}
	return "runs-on.fleetpool.test/" + name
}

func (m *member) labels() map[string]string {
	return m.labelEdits.applyTo(sim.Merged(m.NodeLabels(), map[string]string{hostnameLabel: m.NodeName[:min(len(m.NodeName), 63)]}))
}

func (m *member) conditions() []Condition {
	network := Condition{Type: "NetworkUnavailable", Status: "False", Reason: "RouteCreated", Since: stamp(m.joinedAt)}
	if m.noNetwork {
		network.Status, network.Reason = "True", "NoRouteCreated"
	}
	ready := Condition{Type: "Ready", Status: "True", Reason: "KubeletReady", Message: "kubelet is posting ready status", Since: stamp(m.changedAt)}
	switch {
	case m.dead():
		ready.Status, ready.Reason, ready.Message = "Unknown", "NodeStatusUnknown", m.notReady
	case m.notReady != "":
		ready.Status, ready.Reason, ready.Message = "False", "KubeletNotReady", m.notReady
	}
	return []Condition{
		network,
		{Type: "MemoryPressure", Status: "False", Reason: "KubeletHasSufficientMemory", Message: "kubelet has sufficient memory available", Since: stamp(m.joinedAt)},
		ready,
	}
}

func (m *member) allTaints() []sim.Taint {
	all := slices.Clone(m.taints)
	if m.cordoned {
		all = append(all, sim.Taint{Key: unschedulableTaint, Effect: noSchedule})
	}
	if m.noNetwork {
		all = append(all, sim.Taint{Key: noNetworkTaint, Effect: noSchedule})
	}
	if m.notReady != "" {
		key := notReadyTaint
		if m.dead() {
			key = unreachableTaint
		}
		all = append(all, sim.Taint{Key: key, Effect: noSchedule}, sim.Taint{Key: key, Effect: noExecute})
	}
	return all
}

// withTaints is a new list, in which each added taint replaces any of its key and effect.
func withTaints(taints []sim.Taint, added ...sim.Taint) []sim.Taint {
	for _, t := range added {
		taints = append(where(taints, func(old sim.Taint) bool { return old.Key != t.Key || old.Effect != t.Effect }), t)
	}
	return taints
}

// capacity and allocatable are in thousandths.
func (m *member) capacity() map[string]int64 {
	all := map[string]int64{"cpu": int64(cmp.Or(m.Size.CPUs, 4)) * 1000, "memory": int64(cmp.Or(m.Size.MemoryMiB, 16<<10)) << 20 * 1000, "pods": 110 * 1000}
	if m.Size.GPUs > 0 {
		all[gpuResource] = int64(m.Size.GPUs) * 1000
	}
	return all
}

// allocatable keeps 100m of CPU and an eighth of the memory for the system.
func (m *member) allocatable() map[string]int64 {
	all := m.capacity()
	all["cpu"] -= 100
	all["memory"] -= all["memory"] / 8
	return all
}

func quantities(thousandths map[string]int64) map[string]string {
	all := map[string]string{}
	for name, amount := range thousandths {
		switch {
		case name == "memory":
			all[name] = fmt.Sprint(amount/1000>>10, "Ki")
		case amount%1000 == 0:
			all[name] = fmt.Sprint(amount / 1000)
		default:
			all[name] = fmt.Sprint(amount, "m")
		}
	}
	return all
}

// machine has no label that names its pool: only its MachineSet does.
func (m *member) machine() document {
	meta := Metadata{
		Name: m.Set.Machine, Namespace: machineNamespace, UID: uid(m.ID), Created: stamp(m.seenAt), Deleted: stamp(m.goneAt),
		Labels: map[string]string{"machine.openshift.io/cluster-api-machineset": m.Set.Name, "machine.openshift.io/cluster-api-machine-role": "worker"},
		Owners: []Owner{{APIVersion: machineAPI, Kind: "MachineSet", Name: m.Set.Name, UID: uid(m.Set.ID), Controller: true}},
	}
	state := tree{"phase": "Provisioned"}
	if m.nodeUID != "" {
		state = tree{"phase": "Running", "nodeRef": tree{"kind": "Node", "name": m.NodeName}}
	}
	if !m.goneAt.IsZero() {
		state["phase"] = "Deleting"
	}
	return machines.typed(document{Metadata: meta, Spec: tree{"providerID": m.ProviderID}, Status: state})
}

func (m *member) machineSet() document {
	return machineSets.typed(document{Spec: tree{}, Status: tree{}, Metadata: Metadata{
		Name: m.Set.Name, Namespace: machineNamespace, UID: uid(m.Set.ID), Created: stamp(m.seenAt),
		Labels: map[string]string{"hive.openshift.io/machine-pool": m.Set.Pool, "hive.openshift.io/managed": "true"},
	}})
}

package workload

import (
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
)

// Where OpenShift keeps Machines and MachineSets.
const (
	MachineAPI       = "machine.openshift.io/v1beta1"
	MachineNamespace = "openshift-machine-api"
)

const kubernetesVersion = "v1.34.3"

// Metadata is an object's metadata.
type Metadata struct {
	Name        string            `json:"name"`
	Namespace   string            `json:"namespace,omitzero"`
	UID         string            `json:"uid,omitzero"`
	Created     time.Time         `json:"creationTimestamp,omitzero"`
	Deleted     time.Time         `json:"deletionTimestamp,omitzero"`
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
	Owners      []Owner           `json:"ownerReferences,omitzero"`
}

// key orders a list. Machines of different clusters may have the same name.
func (m Metadata) key() string { return m.Name + " " + m.UID }

// Owner is an owner reference.
type Owner struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Name       string `json:"name"`
	UID        string `json:"uid"`
	Controller bool   `json:"controller"`
}

type object interface {
	meta() Metadata
	// fields are those that a field selector may name.
	fields() map[string]string
}

// Node is a Node. As in a real list, it does not name its kind.
type Node struct {
	Metadata Metadata `json:"metadata"`
	Spec     struct {
		ProviderID    string `json:"providerID,omitzero"`
		Unschedulable bool   `json:"unschedulable,omitzero"`
	} `json:"spec"`
	Status struct {
		// Conditions end with Ready.
		Conditions []Condition `json:"conditions"`
	} `json:"status"`
}

// Condition is one aspect of a Node's or a pod's status.
type Condition struct {
	Type    string    `json:"type"`
	Status  string    `json:"status"`
	Reason  string    `json:"reason,omitzero"`
	Message string    `json:"message,omitzero"`
	Since   time.Time `json:"lastTransitionTime"`
}

func (n Node) meta() Metadata { return n.Metadata }

func (n Node) fields() map[string]string {
	return map[string]string{"metadata.name": n.Metadata.Name, "spec.unschedulable": fmt.Sprint(n.Spec.Unschedulable)}
}

// Ready reports whether the Ready condition is true.
func (n Node) Ready() bool { return n.Status.Conditions[len(n.Status.Conditions)-1].Status == "True" }

// MachineObject is a Machine or a MachineSet.
type MachineObject struct {
	APIVersion string   `json:"apiVersion"`
	Kind       string   `json:"kind"`
	Metadata   Metadata `json:"metadata"`
	Spec       struct {
		ProviderID string `json:"providerID,omitzero"`
	} `json:"spec"`
	Status struct {
		Phase   string `json:"phase,omitzero"`
		NodeRef struct {
			Kind string `json:"kind"`
			Name string `json:"name"`
		} `json:"nodeRef,omitzero"`
	} `json:"status"`
}

func (o MachineObject) meta() Metadata { return o.Metadata }

func (o MachineObject) fields() map[string]string {
	return map[string]string{"metadata.name": o.Metadata.Name}
}

type list[T any] struct {
	Kind       string `json:"kind"`
	APIVersion string `json:"apiVersion"`
	Metadata   struct {
		Continue string `json:"continue,omitzero"`
	} `json:"metadata"`
	Items []T `json:"items"`
}

type status struct {
	Kind       string `json:"kind"`
	APIVersion string `json:"apiVersion"`
	Status     string `json:"status"`
	Message    string `json:"message,omitzero"`
	Reason     string `json:"reason,omitzero"`
	Details    struct {
		Causes []cause `json:"causes"`
	} `json:"details,omitzero"`
	Code int `json:"code"`
}

type cause struct {
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

func stamp(t time.Time) time.Time { return t.UTC().Truncate(time.Second) }

func uid(id string) string {
	sum := sha256.Sum256([]byte(id))
	return fmt.Sprintf("%x-%x-%x-%x-%x", sum[:4], sum[4:6], sum[6:8], sum[8:10], sum[10:16])
}

func (m *member) node() Node {
	n := Node{Metadata: Metadata{
		Name: m.NodeName, UID: m.nodeUID, Created: stamp(m.joinedAt), Annotations: sim.Merged(m.Annotations),
		Labels: sim.Merged(m.Labels, map[string]string{"kubernetes.io/hostname": m.NodeName[:min(len(m.NodeName), 63)], "kubernetes.io/os": "linux"}),
	}}
	m.labelEdits.applyTo(n.Metadata.Labels)
	m.annotationEdits.applyTo(n.Metadata.Annotations)
	n.Spec.Unschedulable = m.cordoned
	ready := Condition{Type: "Ready", Status: "True", Reason: "KubeletReady", Message: "kubelet is posting ready status", Since: stamp(m.changedAt)}
	if m.notReady != "" {
		ready.Status, ready.Reason, ready.Message = "False", "KubeletNotReady", m.notReady
	}
	if m.notReady == sim.KubeletSilent {
		ready.Status, ready.Reason = "Unknown", "NodeStatusUnknown"
	}
	n.Spec.ProviderID, n.Status.Conditions = m.ProviderID, []Condition{
		{Type: "MemoryPressure", Status: "False", Reason: "KubeletHasSufficientMemory", Message: "kubelet has sufficient memory available", Since: stamp(m.joinedAt)},
		ready,
	}
	return n
}

// machine has no label that names its pool: only its MachineSet does.
func (m *member) machine() MachineObject {
	o := MachineObject{APIVersion: MachineAPI, Kind: "Machine", Metadata: Metadata{
		Name: m.Set.Machine, Namespace: MachineNamespace, UID: uid(m.ID), Created: stamp(m.seenAt),
		Labels: map[string]string{"machine.openshift.io/cluster-api-machineset": m.Set.Name, "machine.openshift.io/cluster-api-machine-role": "worker"},
		Owners: []Owner{{APIVersion: MachineAPI, Kind: "MachineSet", Name: m.Set.Name, UID: uid(m.Set.ID), Controller: true}},
	}}
	o.Spec.ProviderID, o.Status.Phase = m.ProviderID, "Provisioned"
	if m.nodeUID != "" {
		o.Status.Phase, o.Status.NodeRef.Kind, o.Status.NodeRef.Name = "Running", "Node", m.NodeName
	}
	if !m.goneAt.IsZero() {
		o.Status.Phase, o.Metadata.Deleted = "Deleting", stamp(m.goneAt)
	}
	return o
}

func (m *member) machineSet() MachineObject {
	return MachineObject{APIVersion: MachineAPI, Kind: "MachineSet", Metadata: Metadata{
		Name: m.Set.Name, Namespace: MachineNamespace, UID: uid(m.Set.ID), Created: stamp(m.seenAt),
		Labels: map[string]string{"hive.openshift.io/machine-pool": m.Set.Pool, "hive.openshift.io/managed": "true"},
	}}
}

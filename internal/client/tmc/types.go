package tmc

import (
	"encoding/json"
)

// Phase is where a pool or cluster is in its life.
type Phase string

// The phases of pools and clusters. A server may send others.
const (
	PhasePending       Phase = "PENDING"
	PhaseProcessing    Phase = "PROCESSING"
	PhaseWaiting       Phase = "WAITING"
	PhaseCreating      Phase = "CREATING"
	PhaseReady         Phase = "READY"
	PhaseWarning       Phase = "WARNING"
	PhaseResizing      Phase = "RESIZING"
	PhaseUpdating      Phase = "UPDATING"
	PhaseUpgrading     Phase = "UPGRADING"
	PhaseUpgradeFailed Phase = "UPGRADE_FAILED"
	PhaseError         Phase = "ERROR"
	PhaseDeleting      Phase = "DELETING"
	PhaseDetaching     Phase = "DETACHING"
)

// Building reports whether a cluster has yet to come up for the first time.
func (p Phase) Building() bool {
	return p == PhasePending || p == PhaseProcessing || p == PhaseCreating
}

// Leaving reports whether the object is on its way out.
func (p Phase) Leaving() bool { return p == PhaseDeleting || p == PhaseDetaching }

// Failed reports whether the object has stopped short of its spec.
func (p Phase) Failed() bool { return p == PhaseError || p == PhaseUpgradeFailed }

// Busy reports whether the server is known to be working towards the spec.
func (p Phase) Busy() bool {
	return p == PhasePending || p == PhaseProcessing || p == PhaseWaiting ||
		p == PhaseCreating || p == PhaseResizing || p == PhaseUpdating || p == PhaseUpgrading
}

// Meta is the metadata of any TMC object.
type Meta struct {
	UID             string            `json:"uid,omitempty"`
	ResourceVersion string            `json:"resourceVersion,omitempty"`
	Description     string            `json:"description,omitempty"`
	Labels          map[string]string `json:"labels,omitempty"`
	Annotations     map[string]string `json:"annotations,omitempty"`
	CreationTime    string            `json:"creationTime,omitempty"`
	UpdateTime      string            `json:"updateTime,omitempty"`
}

// Condition is one aspect of a status.
type Condition struct {
	Type               string `json:"type"`
	Status             string `json:"status"`
	Severity           string `json:"severity"`
	Reason             string `json:"reason"`
	Message            string `json:"message"`
	LastTransitionTime string `json:"lastTransitionTime"`
}

// Pool is a node pool.
type Pool struct {
	FullName PoolName   `json:"fullName"`
	Meta     Meta       `json:"meta,omitzero"`
	Spec     PoolSpec   `json:"spec"`
	Status   PoolStatus `json:"status,omitzero"`
}

// PoolName identifies a pool.
type PoolName struct {
	ManagementCluster string `json:"managementClusterName"`
	Provisioner       string `json:"provisionerName"`
	Cluster           string `json:"clusterName"`
	Name              string `json:"name"`
}

// Parent names the pool's cluster.
func (n PoolName) Parent() ClusterName {
	return ClusterName{ManagementCluster: n.ManagementCluster, Provisioner: n.Provisioner, Name: n.Cluster}
}

// ClusterName identifies a cluster.
type ClusterName struct {
	ManagementCluster string `json:"managementClusterName"`
	Provisioner       string `json:"provisionerName"`
	Name              string `json:"name"`
}

func (n ClusterName) String() string { return n.ManagementCluster + "/" + n.Provisioner + "/" + n.Name }

// Pool names a pool of the cluster.
func (n ClusterName) Pool(name string) PoolName {
	return PoolName{ManagementCluster: n.ManagementCluster, Provisioner: n.Provisioner, Cluster: n.Name, Name: name}
}

// PoolSpec is what a pool should be. One of the three kinds is set.
type PoolSpec struct {
	// WorkerNodeCount has no omitempty, because "0" must be sent.
	WorkerNodeCount int64               `json:"workerNodeCount,string"`
	CloudLabels     map[string]string   `json:"cloudLabels,omitempty"`
	NodeLabels      map[string]string   `json:"nodeLabels,omitempty"`
	ServiceVsphere  *ServiceVspherePool `json:"tkgServiceVsphere,omitempty"`
	Vsphere         *VspherePool        `json:"tkgVsphere,omitempty"`
	AWS             *AWSPool            `json:"tkgAws,omitempty"`
}

// ServiceVspherePool is a pool on a vSphere Supervisor.
type ServiceVspherePool struct {
	Class         string   `json:"class,omitempty"`
	StorageClass  string   `json:"storageClass,omitempty"`
	FailureDomain string   `json:"failureDomain,omitempty"`
	Volumes       []Volume `json:"volumes,omitempty"`
}

// Volume is an extra disk on each node.
type Volume struct {
	Name         string  `json:"name,omitempty"`
	MountPath    string  `json:"mountPath,omitempty"`
	CapacityGiB  float32 `json:"capacity,omitempty"`
	StorageClass string  `json:"storageClass,omitempty"`
}

// VspherePool is a pool of TKG on vSphere.
type VspherePool struct {
	VM VM `json:"vmConfig"`
}

// VM is the size of a vSphere machine. Zero leaves a value to the server.
type VM struct {
	CPU       int64 `json:"cpu,string,omitempty"`
	MemoryMiB int64 `json:"memoryMib,string,omitempty"`
	DiskGiB   int64 `json:"diskGib,string,omitempty"`
}

// AWSPool is a pool of TKG on AWS.
type AWSPool struct {
	InstanceType     string      `json:"instanceType,omitempty"`
	Version          string      `json:"version,omitempty"`
	AvailabilityZone string      `json:"availabilityZone,omitempty"`
	SubnetID         string      `json:"subnetId,omitempty"`
	NodePlacement    []Placement `json:"nodePlacement,omitempty"`
}

// Placement is one zone of an AWS pool.
type Placement struct {
	AvailabilityZone string `json:"availabilityZone,omitempty"`
}

// PoolStatus is what a pool, or a ClusterClass cluster, is doing.
type PoolStatus struct {
	Phase      Phase                `json:"phase"`
	Conditions map[string]Condition `json:"conditions"`
}

// object is a JSON object with its numbers kept as written.
type object = map[string]any

func toObject(value any) (object, error) {
	text, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	var o object
	err = decodeExact(text, &o)
	return o, err
}

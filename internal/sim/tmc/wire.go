package tmc

// Meta is the metadata of any object.
type Meta struct {
	UID              string            `json:"uid,omitempty"`
	ResourceVersion  string            `json:"resourceVersion,omitempty"`
	Generation       int64             `json:"generation,string,omitempty"`
	Description      string            `json:"description,omitempty"`
	Labels           map[string]string `json:"labels,omitempty"`
	Annotations      map[string]string `json:"annotations,omitempty"`
	CreationTime     string            `json:"creationTime,omitempty"`
	UpdateTime       string            `json:"updateTime,omitempty"`
	ParentReferences []Reference       `json:"parentReferences,omitempty"`
}

// Reference points at an object's parent.
type Reference struct {
	RID string `json:"rid,omitempty"`
	UID string `json:"uid,omitempty"`
}

// Pool is a node pool.
type Pool struct {
	FullName PoolName   `json:"fullName"`
	Meta     Meta       `json:"meta"`
	Spec     PoolSpec   `json:"spec"`
	Status   PoolStatus `json:"status,omitzero"`
}

// PoolName is a pool's full name.
type PoolName struct {
	Name              string `json:"name"`
	Cluster           string `json:"clusterName"`
	ManagementCluster string `json:"managementClusterName"`
	Provisioner       string `json:"provisionerName"`
	OrgID             string `json:"orgId,omitempty"`
}

// PoolSpec is what a pool should be.
type PoolSpec struct {
	Count          string            `json:"workerNodeCount,omitempty"`
	CloudLabels    map[string]string `json:"cloudLabels,omitempty"`
	NodeLabels     map[string]string `json:"nodeLabels,omitempty"`
	ServiceVsphere *ServiceVsphere   `json:"tkgServiceVsphere,omitempty"`
	Vsphere        *Vsphere          `json:"tkgVsphere,omitempty"`
	AWS            *AWS              `json:"tkgAws,omitempty"`
}

// ServiceVsphere is the part of a spec for a Supervisor.
type ServiceVsphere struct {
	Class         string   `json:"class,omitempty"`
	StorageClass  string   `json:"storageClass,omitempty"`
	FailureDomain string   `json:"failureDomain,omitempty"`
	Volumes       []Volume `json:"volumes,omitempty"`
}

// Volume is an extra disk.
type Volume struct {
	Name         string  `json:"name,omitempty"`
	MountPath    string  `json:"mountPath,omitempty"`
	Capacity     float32 `json:"capacity,omitempty"`
	StorageClass string  `json:"storageClass,omitempty"`
}

// Vsphere is the part of a spec for TKG on vSphere.
type Vsphere struct {
	VM VM `json:"vmConfig"`
}

// VM is a machine's size.
type VM struct {
	CPU    int64 `json:"cpu,string,omitempty"`
	Memory int64 `json:"memoryMib,string,omitempty"`
	Disk   int64 `json:"diskGib,string,omitempty"`
}

// AWS is the part of a spec for TKG on AWS.
type AWS struct {
	InstanceType string      `json:"instanceType,omitempty"`
	Version      string      `json:"version,omitempty"`
	Zone         string      `json:"availabilityZone,omitempty"`
	SubnetID     string      `json:"subnetId,omitempty"`
	Placement    []Placement `json:"nodePlacement,omitempty"`
}

// Placement is one zone.
type Placement struct {
	Zone string `json:"availabilityZone,omitempty"`
}

// PoolStatus is what a pool is doing.
type PoolStatus struct {
	Phase      string               `json:"phase,omitempty"`
	Conditions map[string]Condition `json:"conditions,omitempty"`
}

// Condition is one aspect of a status.
type Condition struct {
	Type               string `json:"type,omitempty"`
	Status             string `json:"status,omitempty"`
	Severity           string `json:"severity,omitempty"`
	Reason             string `json:"reason,omitempty"`
	Message            string `json:"message,omitempty"`
	LastTransitionTime string `json:"lastTransitionTime,omitempty"`
}

// ClusterName is a cluster's full name.
type ClusterName struct {
	ManagementCluster string `json:"managementClusterName"`
	Provisioner       string `json:"provisionerName"`
	Name              string `json:"name"`
}

// Pool names a pool of the cluster.
func (n ClusterName) Pool(name string) PoolName {
	return PoolName{Name: name, Cluster: n.Name, ManagementCluster: n.ManagementCluster, Provisioner: n.Provisioner}
}

func (n PoolName) parent() ClusterName {
	return ClusterName{ManagementCluster: n.ManagementCluster, Provisioner: n.Provisioner, Name: n.Cluster}
}

type poolEnvelope struct {
	Pool Pool `json:"nodepool"`
}

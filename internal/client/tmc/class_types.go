package tmc

// ClassCluster is a cluster that is built from a ClusterClass.
type ClassCluster struct {
	FullName ClusterName      `json:"fullName"`
	Meta     Meta             `json:"meta,omitzero"`
	Spec     ClassClusterSpec `json:"spec"`
	Status   PoolStatus       `json:"status,omitzero"`
}

// ClassClusterSpec is what a [ClassCluster] should be. Its pools are objects of their own.
type ClassClusterSpec struct {
	Group         string        `json:"clusterGroupName,omitempty"`
	Proxy         string        `json:"proxyName,omitempty"`
	ImageRegistry string        `json:"imageRegistry,omitempty"`
	Managed       bool          `json:"tmcManaged"`
	Topology      ClassTopology `json:"topology"`
}

// ClassTopology is how a cluster fills in its class.
type ClassTopology struct {
	Version      string       `json:"version,omitempty"`
	Class        string       `json:"clusterClass,omitempty"`
	Variables    Variables    `json:"variables,omitempty"`
	CoreAddons   []CoreAddon  `json:"coreAddons,omitempty"`
	ControlPlane Machines     `json:"controlPlane"`
	Network      ClassNetwork `json:"network,omitzero"`
}

// CoreAddon is a component that the cluster cannot run without.
type CoreAddon struct {
	Type     string `json:"type"`
	Provider string `json:"provider"`
}

// ClassNetwork is the addressing inside a cluster.
type ClassNetwork struct {
	Pods          Ranges `json:"pods,omitzero"`
	Services      Ranges `json:"services,omitzero"`
	ServiceDomain string `json:"serviceDomain,omitempty"`
}

// Machines is what a control plane and a pool have in common.
type Machines struct {
	// Replicas has no omitempty, because 0 must be sent.
	Replicas  int       `json:"replicas"`
	OSImage   OSImage   `json:"osImage,omitzero"`
	Metadata  Metadata  `json:"metadata,omitzero"`
	Overrides Variables `json:"overrides,omitempty"`
}

// OSImage is the operating system of a machine.
type OSImage struct {
	Name    string `json:"name,omitempty"`
	Version string `json:"version,omitempty"`
	Arch    string `json:"arch,omitempty"`
}

// Metadata goes on the Cluster API objects of some machines.
type Metadata struct {
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
}

// ClassPool is a node pool of a [ClassCluster].
type ClassPool struct {
	FullName ClassPoolName `json:"fullName"`
	Meta     Meta          `json:"meta,omitzero"`
	Spec     ClassPoolSpec `json:"spec"`
	Status   PoolStatus    `json:"status,omitzero"`
}

// ClassPoolSpec is what a [ClassPool] should be.
type ClassPoolSpec struct {
	Machines
	WorkerClass   string `json:"class,omitempty"`
	FailureDomain string `json:"failureDomain,omitempty"`
	// AutoScaling is nil where it is left to the server.
	AutoScaling *AutoScaling `json:"autoScaling,omitempty"`
}

// Autoscales reports whether the count is the scaler's.
func (s ClassPoolSpec) Autoscales() bool { return s.AutoScaling != nil && s.AutoScaling.Enabled }

// AutoScaling bounds the size of a [ClassPool]. The zero value turns it off.
type AutoScaling struct {
	Enabled  bool `json:"enabled,omitempty"`
	MinCount int  `json:"minCount,omitempty"`
	MaxCount int  `json:"maxCount,omitempty"`
}

// ClassPoolName identifies a [ClassPool].
type ClassPoolName struct {
	ManagementCluster string `json:"managementClusterName"`
	Provisioner       string `json:"provisionerName"`
	Cluster           string `json:"tanzuKubernetesClusterName"`
	Name              string `json:"name"`
}

// Parent names the pool's cluster.
func (n ClassPoolName) Parent() ClusterName { return PoolName(n).Parent() }

// ClassPool names a pool of the cluster.
func (n ClusterName) ClassPool(name string) ClassPoolName { return ClassPoolName(n.Pool(name)) }

// Class is a ClusterClass.
type Class struct {
	FullName struct {
		Name string `json:"name"`
	} `json:"fullName"`
	Spec struct {
		WorkerClasses []string        `json:"workersClasses"`
		Variables     []ClassVariable `json:"variables"`
	} `json:"spec"`
}

// ClassVariable declares one variable of a class.
type ClassVariable struct {
	Name     string `json:"name"`
	Required bool   `json:"required"`
	Schema   struct {
		Template struct {
			// Raw is JSON with the schema under openAPIV3Schema.
			Raw []byte `json:"raw"`
		} `json:"template"`
	} `json:"schema"`
}

package tmc

// ClassCluster is a cluster that is built from a ClusterClass.
type ClassCluster struct {
	FullName FullClusterName `json:"fullName"`
	Meta     Meta            `json:"meta"`
	Spec     struct {
		Group    string   `json:"clusterGroupName,omitempty"`
		Proxy    string   `json:"proxyName,omitempty"`
		Registry string   `json:"imageRegistry,omitempty"`
		Managed  bool     `json:"tmcManaged,omitempty"`
		Topology Topology `json:"topology"`
	} `json:"spec"`
	Status PoolStatus `json:"status,omitzero"`
}

// Topology is how a cluster fills in its class.
type Topology struct {
	Version      string      `json:"version,omitempty"`
	Class        string      `json:"clusterClass,omitempty"`
	Variables    []Variable  `json:"variables,omitempty"`
	Addons       []Addon     `json:"coreAddons,omitempty"`
	Pools        []ClassPool `json:"nodePools,omitempty"`
	ControlPlane struct {
		Replicas  int        `json:"replicas,omitempty"`
		Image     Image      `json:"osImage,omitzero"`
		Metadata  Metadata   `json:"metadata,omitzero"`
		Overrides []Variable `json:"overrides,omitempty"`
	} `json:"controlPlane"`
	Network struct {
		Pods     CIDRs  `json:"pods,omitzero"`
		Services CIDRs  `json:"services,omitzero"`
		Domain   string `json:"serviceDomain,omitempty"`
	} `json:"network,omitzero"`
}

// Variable is a value for a variable of a class.
type Variable struct {
	Name  string `json:"name"`
	Value any    `json:"value"`
}

// Addon is a core add-on.
type Addon struct {
	Type     string `json:"type,omitempty"`
	Provider string `json:"provider,omitempty"`
}

// Image is an operating system.
type Image struct {
	Name    string `json:"name,omitempty"`
	Version string `json:"version,omitempty"`
	Arch    string `json:"arch,omitempty"`
}

// Metadata goes on machines.
type Metadata struct {
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
}

// ClassPool is a pool of a [ClassCluster].
type ClassPool struct {
	FullName ClassPoolName `json:"fullName"`
	Meta     Meta          `json:"meta"`
	Spec     ClassPoolSpec `json:"spec"`
	Status   PoolStatus    `json:"status,omitzero"`
}

// ClassPoolName is a [ClassPool]'s full name.
type ClassPoolName struct {
	Name              string `json:"name"`
	Cluster           string `json:"tanzuKubernetesClusterName"`
	ManagementCluster string `json:"managementClusterName"`
	Provisioner       string `json:"provisionerName"`
	OrgID             string `json:"orgId,omitempty"`
}

// ClassPool names a pool of the cluster.
func (n ClusterName) ClassPool(name string) ClassPoolName { return ClassPoolName(n.Pool(name)) }

func (n ClassPoolName) parent() ClusterName { return PoolName(n).parent() }

// ClassPoolSpec is what a [ClassPool] should be.
type ClassPoolSpec struct {
	Class         string      `json:"class,omitempty"`
	Replicas      int         `json:"replicas,omitempty"`
	FailureDomain string      `json:"failureDomain,omitempty"`
	Image         Image       `json:"osImage,omitzero"`
	Metadata      Metadata    `json:"metadata,omitzero"`
	Overrides     []Variable  `json:"overrides,omitempty"`
	AutoScaling   AutoScaling `json:"autoScaling,omitzero"`
}

// AutoScaling bounds the size of a [ClassPool].
type AutoScaling struct {
	Enabled bool `json:"enabled,omitempty"`
	Min     int  `json:"minCount,omitempty"`
	Max     int  `json:"maxCount,omitempty"`
}

type classClusterEnvelope struct {
	Cluster ClassCluster `json:"tanzuKubernetesCluster"`
}

type classPoolEnvelope struct {
	Pool ClassPool `json:"nodepool"`
}

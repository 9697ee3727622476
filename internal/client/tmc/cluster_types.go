package tmc

// AttachedName is the management cluster and the provisioner of every attached cluster.
const AttachedName = "attached"

// Health is TMC's verdict on a cluster's components.
type Health string

// The verdicts that matter. A server may send others.
const (
	Healthy      Health = "HEALTHY"
	Warning      Health = "WARNING"
	Unhealthy    Health = "UNHEALTHY"
	Disconnected Health = "DISCONNECTED"
)

// Cluster is a cluster on the route that all of them answer on.
type Cluster struct {
	FullName ClusterName   `json:"fullName"`
	Meta     Meta          `json:"meta,omitzero"`
	Spec     ClusterSpec   `json:"spec"`
	Status   ClusterStatus `json:"status,omitzero"`
}

// Attached reports whether the cluster was built outside TMC.
func (c *Cluster) Attached() bool {
	return c.Status.Type == "ATTACHED" || (c.Spec.TKG() == nil && c.FullName.ManagementCluster == AttachedName)
}

// ClusterSpec is what a cluster should be. At most one of the three kinds is set.
type ClusterSpec struct {
	Group          string `json:"clusterGroupName,omitempty"`
	Proxy          string `json:"proxyName,omitempty"`
	ImageRegistry  string `json:"imageRegistry,omitempty"`
	ServiceVsphere *TKG   `json:"tkgServiceVsphere,omitempty"`
	Vsphere        *TKG   `json:"tkgVsphere,omitempty"`
	AWS            *TKG   `json:"tkgAws,omitempty"`
}

// TKG returns the kind that is set, or nil.
func (s ClusterSpec) TKG() *TKG {
	for _, kind := range []*TKG{s.ServiceVsphere, s.Vsphere, s.AWS} {
		if kind != nil {
			return kind
		}
	}
	return nil
}

// TKG describes a cluster that TMC builds. The three kinds share its outline,
// and each leaves the others' fields empty.
type TKG struct {
	Settings        Settings         `json:"settings,omitzero"`
	Distribution    Distribution     `json:"distribution,omitzero"`
	AdvancedConfigs []AdvancedConfig `json:"advancedConfigs,omitempty"`
	Topology        Topology         `json:"topology,omitzero"`
}

// Settings are a cluster's network, login and storage.
type Settings struct {
	Network  Network  `json:"network,omitzero"`
	Security Security `json:"security,omitzero"`
	Storage  Storage  `json:"storage,omitzero"`
}

// Network is a cluster's addressing. On AWS it is all under Cluster and Provider.
type Network struct {
	Pods                 Ranges          `json:"pods,omitzero"`
	Services             Ranges          `json:"services,omitzero"`
	APIServerPort        int             `json:"apiServerPort,omitempty"`
	ControlPlaneEndpoint string          `json:"controlPlaneEndpoint,omitempty"`
	Cluster              AWSNetwork      `json:"cluster,omitzero"`
	Provider             ProviderNetwork `json:"provider,omitzero"`
}

// Ranges are address ranges in CIDR notation.
type Ranges struct {
	CIDRs []string `json:"cidrBlocks,omitempty"`
}

// AWSNetwork is the addressing inside a cluster on AWS.
type AWSNetwork struct {
	APIServerPort int        `json:"apiServerPort,omitempty"`
	Pods          []AWSRange `json:"pods,omitempty"`
	Services      []AWSRange `json:"services,omitempty"`
}

// AWSRange has a plural name on the wire, and is one string.
type AWSRange struct {
	CIDR string `json:"cidrBlocks,omitempty"`
}

// ProviderNetwork is where in AWS a cluster runs.
type ProviderNetwork struct {
	VPC     VPC      `json:"vpc,omitzero"`
	Subnets []Subnet `json:"subnets,omitempty"`
}

// VPC is one to create, by range, or one that exists, by ID.
type VPC struct {
	CIDR string `json:"cidrBlock,omitempty"`
	ID   string `json:"id,omitempty"`
}

// Subnet is one to create, by range, or one that exists, by ID.
type Subnet struct {
	Zone   string `json:"availabilityZone,omitempty"`
	CIDR   string `json:"cidrBlock,omitempty"`
	ID     string `json:"id,omitempty"`
	Public bool   `json:"isPublic,omitempty"`
}

// Security is how to log in to a node.
type Security struct {
	SSHKey string `json:"sshKey,omitempty"`
}

// Storage lists the storage classes of a Supervisor cluster.
type Storage struct {
	Classes      []string `json:"classes,omitempty"`
	DefaultClass string   `json:"defaultClass,omitempty"`
}

// Distribution is what the nodes run, and where.
type Distribution struct {
	Version    string    `json:"version,omitempty"`
	OSName     string    `json:"osName,omitempty"`
	OSVersion  string    `json:"osVersion,omitempty"`
	OSArch     string    `json:"osArch,omitempty"`
	Workspace  Workspace `json:"workspace,omitzero"`
	Region     string    `json:"region,omitempty"`
	Credential string    `json:"provisionerCredentialName,omitempty"`
}

// Workspace is a place in vSphere.
type Workspace struct {
	Datacenter   string `json:"datacenter,omitempty"`
	Datastore    string `json:"datastore,omitempty"`
	Folder       string `json:"folder,omitempty"`
	Network      string `json:"network,omitempty"`
	ResourcePool string `json:"resourcePool,omitempty"`
}

// AdvancedConfig is one TKG configuration variable.
type AdvancedConfig struct {
	Key   string `json:"key,omitempty"`
	Value string `json:"value,omitempty"`
}

// Topology is a cluster's machines. Its pools count only in a create.
type Topology struct {
	ControlPlane ControlPlane `json:"controlPlane,omitzero"`
	NodePools    []FirstPool  `json:"nodePools,omitempty"`
}

// ControlPlane is the machines that run Kubernetes itself.
type ControlPlane struct {
	HighAvailability bool     `json:"highAvailability,omitempty"`
	Class            string   `json:"class,omitempty"`
	StorageClass     string   `json:"storageClass,omitempty"`
	Volumes          []Volume `json:"volumes,omitempty"`
	VM               *VM      `json:"vmConfig,omitempty"`
	Zones            []string `json:"availabilityZones,omitempty"`
	InstanceType     string   `json:"instanceType,omitempty"`
}

// FirstPool is a pool in the create of its cluster. It becomes an ordinary [Pool].
type FirstPool struct {
	Info PoolInfo `json:"info"`
	Spec PoolSpec `json:"spec"`
}

// PoolInfo names a [FirstPool].
type PoolInfo struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
}

// ClusterStatus is what a cluster is doing.
type ClusterStatus struct {
	Phase         Phase  `json:"phase"`
	Type          string `json:"type"`
	Health        Health `json:"health"`
	HealthDetails struct {
		Message string `json:"message"`
	} `json:"healthDetails"`
	Conditions    map[string]Condition `json:"conditions"`
	NodeCount     string               `json:"nodeCount"`
	ServerVersion string               `json:"kubeServerVersion"`
	Provider      struct {
		Type    string `json:"type"`
		Version string `json:"version"`
	} `json:"kubernetesProvider"`
	Infrastructure string `json:"infrastructureProvider"`
	Region         string `json:"infrastructureProviderRegion"`
	InstallerLink  string `json:"installerLink"`
}

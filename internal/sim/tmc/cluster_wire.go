package tmc

// Cluster is a cluster on the common route.
type Cluster struct {
	FullName FullClusterName `json:"fullName"`
	Meta     Meta            `json:"meta"`
	Spec     ClusterSpec     `json:"spec"`
	Status   ClusterStatus   `json:"status,omitzero"`
}

// FullClusterName is a cluster's name as a document holds it.
type FullClusterName struct {
	ClusterName
	OrgID string `json:"orgId,omitempty"`
}

// ClusterSpec is what a cluster should be.
type ClusterSpec struct {
	Group          string                 `json:"clusterGroupName,omitempty"`
	Proxy          string                 `json:"proxyName,omitempty"`
	Registry       string                 `json:"imageRegistry,omitempty"`
	ServiceVsphere *ServiceVsphereCluster `json:"tkgServiceVsphere,omitempty"`
	Vsphere        *VsphereCluster        `json:"tkgVsphere,omitempty"`
	AWS            *AWSCluster            `json:"tkgAws,omitempty"`
}

// Release is the part of a distribution that every kind has.
type Release struct {
	Version   string `json:"version,omitempty"`
	OSName    string `json:"osName,omitempty"`
	OSVersion string `json:"osVersion,omitempty"`
	OSArch    string `json:"osArch,omitempty"`
}

// CIDRs is a list of address ranges.
type CIDRs struct {
	Blocks []string `json:"cidrBlocks,omitempty"`
}

// FirstPool is a pool in the create of its cluster.
type FirstPool struct {
	Info struct {
		Name        string `json:"name,omitempty"`
		Description string `json:"description,omitempty"`
	} `json:"info"`
	Spec PoolSpec `json:"spec"`
}

// Storage is the storage classes of a Supervisor cluster.
type Storage struct {
	Classes []string `json:"classes,omitempty"`
	Default string   `json:"defaultClass,omitempty"`
}

// Security is how to log in to a node.
type Security struct {
	SSHKey string `json:"sshKey,omitempty"`
}

// Setting is one advanced configuration variable.
type Setting struct {
	Key   string `json:"key,omitempty"`
	Value string `json:"value,omitempty"`
}

// ServiceVsphereCluster is a cluster on a Supervisor.
type ServiceVsphereCluster struct {
	Settings struct {
		Network struct {
			Pods     CIDRs `json:"pods"`
			Services CIDRs `json:"services"`
		} `json:"network"`
		Storage *Storage `json:"storage,omitempty"`
	} `json:"settings"`
	Distribution Release `json:"distribution"`
	Topology     struct {
		ControlPlane struct {
			HighAvailability bool     `json:"highAvailability,omitempty"`
			Class            string   `json:"class,omitempty"`
			StorageClass     string   `json:"storageClass,omitempty"`
			Volumes          []Volume `json:"volumes,omitempty"`
		} `json:"controlPlane"`
		Pools []FirstPool `json:"nodePools,omitempty"`
	} `json:"topology"`
}

// VsphereCluster is a cluster of TKG on vSphere.
type VsphereCluster struct {
	Settings struct {
		Network struct {
			Pods     CIDRs  `json:"pods"`
			Services CIDRs  `json:"services"`
			Port     int    `json:"apiServerPort,omitempty"`
			Endpoint string `json:"controlPlaneEndpoint,omitempty"`
		} `json:"network"`
		Security Security `json:"security"`
	} `json:"settings"`
	Distribution struct {
		Release
		Workspace struct {
			Datacenter   string `json:"datacenter,omitempty"`
			Datastore    string `json:"datastore,omitempty"`
			Folder       string `json:"folder,omitempty"`
			Network      string `json:"network,omitempty"`
			ResourcePool string `json:"resourcePool,omitempty"`
		} `json:"workspace"`
	} `json:"distribution"`
	Advanced []Setting `json:"advancedConfigs,omitempty"`
	Topology struct {
		ControlPlane struct {
			HighAvailability bool `json:"highAvailability,omitempty"`
			VM               VM   `json:"vmConfig"`
		} `json:"controlPlane"`
		Pools []FirstPool `json:"nodePools,omitempty"`
	} `json:"topology"`
}

// AWSCluster is a cluster of TKG on AWS.
type AWSCluster struct {
	Settings struct {
		Network struct {
			Cluster struct {
				Port     int    `json:"apiServerPort,omitempty"`
				Pods     []CIDR `json:"pods,omitempty"`
				Services []CIDR `json:"services,omitempty"`
			} `json:"cluster"`
			Provider struct {
				VPC struct {
					CIDR string `json:"cidrBlock,omitempty"`
					ID   string `json:"id,omitempty"`
				} `json:"vpc"`
				Subnets []Subnet `json:"subnets,omitempty"`
			} `json:"provider"`
		} `json:"network"`
		Security Security `json:"security"`
	} `json:"settings"`
	Distribution struct {
		Release
		Region     string `json:"region,omitempty"`
		Credential string `json:"provisionerCredentialName,omitempty"`
	} `json:"distribution"`
	Advanced []Setting `json:"advancedConfigs,omitempty"`
	Topology struct {
		ControlPlane struct {
			HighAvailability bool     `json:"highAvailability,omitempty"`
			Zones            []string `json:"availabilityZones,omitempty"`
			InstanceType     string   `json:"instanceType,omitempty"`
		} `json:"controlPlane"`
		Pools []FirstPool `json:"nodePools,omitempty"`
	} `json:"topology"`
}

// CIDR is one address range of a cluster on AWS.
type CIDR struct {
	Block string `json:"cidrBlocks,omitempty"`
}

// Subnet is a subnet of a cluster on AWS.
type Subnet struct {
	Zone   string `json:"availabilityZone,omitempty"`
	CIDR   string `json:"cidrBlock,omitempty"`
	ID     string `json:"id,omitempty"`
	Public bool   `json:"isPublic,omitempty"`
}

// ClusterStatus is what a cluster is doing.
type ClusterStatus struct {
	Phase   string `json:"phase,omitempty"`
	Type    string `json:"type,omitempty"`
	Health  string `json:"health,omitempty"`
	Details struct {
		Message string `json:"message,omitempty"`
	} `json:"healthDetails,omitzero"`
	NodeCount string `json:"nodeCount,omitempty"`
	Version   string `json:"kubeServerVersion,omitempty"`
	Provider  struct {
		Type    string `json:"type,omitempty"`
		Version string `json:"version,omitempty"`
	} `json:"kubernetesProvider,omitzero"`
	Infrastructure string `json:"infrastructureProvider,omitempty"`
	Region         string `json:"infrastructureProviderRegion,omitempty"`
	InstallerLink  string `json:"installerLink,omitempty"`
}

type clusterEnvelope struct {
	Cluster Cluster `json:"cluster"`
}

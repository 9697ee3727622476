package claudie

import (
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/kube"
)

// The wire form of Claudie's InputManifest: the union of every release. A
// pointer or a nil collection is left out, so a zero that was set is written.

// The identity of the kind.
const (
	APIVersion        = "claudie.io/v1beta1"
	InputManifestKind = "InputManifest"
)

// InputManifest describes the clusters that Claudie builds.
type InputManifest struct {
	APIVersion string         `json:"apiVersion"`
	Kind       string         `json:"kind"`
	Metadata   kube.Metadata  `json:"metadata"`
	Spec       *Spec          `json:"spec,omitzero"`
	Status     ManifestStatus `json:"status,omitzero"`
}

// Spec is what Claudie is asked to build.
type Spec struct {
	Providers     []Provider     `json:"providers,omitzero"`
	NodePools     *NodePools     `json:"nodePools,omitzero"`
	Kubernetes    *Kubernetes    `json:"kubernetes,omitzero"`
	LoadBalancers *LoadBalancers `json:"loadBalancers,omitzero"`
}

// Provider is a cloud or DNS account.
type Provider struct {
	Name         string     `json:"name"`
	ProviderType string     `json:"providerType"`
	SecretRef    Reference  `json:"secretRef"`
	Templates    *Templates `json:"templates,omitzero"`
	TemplatesRef *Reference `json:"templatesRef,omitzero"`
}

// Reference names another object.
type Reference struct {
	Name      *string `json:"name,omitzero"`
	Namespace *string `json:"namespace,omitzero"`
}

// Templates locates a provider's infrastructure templates.
type Templates struct {
	Repository string  `json:"repository"`
	Path       string  `json:"path"`
	Tag        *string `json:"tag,omitzero"`
}

// NodePools holds both kinds of pool.
type NodePools struct {
	Dynamic []DynamicPool `json:"dynamic,omitzero"`
	Static  []StaticPool  `json:"static,omitzero"`
}

// DynamicPool is a pool of machines that Claudie creates.
type DynamicPool struct {
	Name            string       `json:"name"`
	ProviderSpec    ProviderSpec `json:"providerSpec"`
	ServerType      string       `json:"serverType"`
	Image           string       `json:"image"`
	Count           *int64       `json:"count,omitzero"`
	Autoscaler      *Autoscaler  `json:"autoscaler,omitzero"`
	StorageDiskSize *int64       `json:"storageDiskSize,omitzero"`
	MachineSpec     *MachineSpec `json:"machineSpec,omitzero"`
	Spot            *bool        `json:"spot,omitzero"`
	NodeMarks
}

// NodeMarks is what a pool puts on its nodes.
type NodeMarks struct {
	Labels      map[string]string `json:"labels,omitzero"`
	Annotations map[string]string `json:"annotations,omitzero"`
	Taints      []Taint           `json:"taints,omitzero"`
}

// ProviderSpec places a dynamic pool.
type ProviderSpec struct {
	Name                string  `json:"name"`
	Region              string  `json:"region"`
	Zone                *string `json:"zone,omitzero"`
	ExternalNetworkName *string `json:"externalNetworkName,omitzero"`
}

// Autoscaler bounds a pool's size.
type Autoscaler struct {
	Min *int64 `json:"min,omitzero"`
	Max *int64 `json:"max,omitzero"`
}

// MachineSpec sizes a flexible server type.
type MachineSpec struct {
	CPUCount       *int64  `json:"cpuCount,omitzero"`
	Memory         *int64  `json:"memory,omitzero"`
	NvidiaGPU      *int64  `json:"nvidiaGpu,omitzero"`
	NvidiaGPUCount *int64  `json:"nvidiaGpuCount,omitzero"`
	NvidiaGPUType  *string `json:"nvidiaGpuType,omitzero"`
}

// Taint is a node taint.
type Taint struct {
	Key       string  `json:"key"`
	Effect    string  `json:"effect"`
	Value     *string `json:"value,omitzero"`
	TimeAdded string  `json:"timeAdded,omitzero"`
}

// StaticPool is a pool of machines that already exist.
type StaticPool struct {
	Name    string       `json:"name"`
	Nodes   []StaticNode `json:"nodes,omitzero"`
	SSHPort *int64       `json:"sshPort,omitzero"`
	NodeMarks
}

// StaticNode is one existing machine.
type StaticNode struct {
	Endpoint  string    `json:"endpoint"`
	SecretRef Reference `json:"secretRef"`
	Username  *string   `json:"username,omitzero"`
}

// Kubernetes holds the clusters.
type Kubernetes struct {
	Clusters []Cluster `json:"clusters,omitzero"`
}

// Cluster is one Kubernetes cluster.
type Cluster struct {
	Name              string             `json:"name"`
	Version           string             `json:"version"`
	Network           string             `json:"network"`
	Pools             ClusterPools       `json:"pools"`
	InstallationProxy *InstallationProxy `json:"installationProxy,omitzero"`
}

// ClusterPools names the pools of each plane.
type ClusterPools struct {
	Control []string `json:"control"`
	Compute []string `json:"compute"`
}

// InstallationProxy is the proxy that nodes use while they are set up.
type InstallationProxy struct {
	Mode     string  `json:"mode"`
	Endpoint *string `json:"endpoint,omitzero"`
	NoProxy  *string `json:"noProxy,omitzero"`
}

// LoadBalancers holds the load balancers and their roles.
type LoadBalancers struct {
	Roles    []Role         `json:"roles,omitzero"`
	Clusters []LoadBalancer `json:"clusters,omitzero"`
}

// Role is one port that load balancers forward.
type Role struct {
	Name        string        `json:"name"`
	Protocol    string        `json:"protocol"`
	Port        int64         `json:"port"`
	TargetPort  int64         `json:"targetPort"`
	TargetPools []string      `json:"targetPools"`
	Settings    *RoleSettings `json:"settings,omitzero"`
}

// RoleSettings tunes a role.
type RoleSettings struct {
	ProxyProtocol  bool `json:"proxyProtocol"`
	StickySessions bool `json:"stickySessions"`
}

// LoadBalancer is a set of machines in front of one cluster.
type LoadBalancer struct {
	Name        string   `json:"name"`
	Roles       []string `json:"roles"`
	Pools       []string `json:"pools"`
	TargetedK8s string   `json:"targetedK8s"`
	DNS         *DNS     `json:"dns,omitzero"`
}

// DNS is a load balancer's record.
type DNS struct {
	DNSZone          string   `json:"dnsZone"`
	Provider         string   `json:"provider"`
	Hostname         *string  `json:"hostname,omitzero"`
	AlternativeNames []string `json:"alternativeNames,omitzero"`
}

// ManifestStatus does not say which spec it is about.
type ManifestStatus struct {
	State    string                   `json:"state"`
	Clusters map[string]ClusterStatus `json:"clusters"`
}

// ClusterStatus is the progress of one cluster.
type ClusterStatus struct {
	State   string `json:"state"`
	Phase   string `json:"phase"`
	Message string `json:"message"`
	// Previous is nil before Claudie v0.10.0, and always present from then on.
	Previous []Stage `json:"previous"`
}

// Stage is a finished step of a build.
type Stage struct {
	Stage     string `json:"stage"`
	Timestamp string `json:"timestamp"`
}

// LastStageEnd is when the cluster's latest stage finished, or zero.
func (c ClusterStatus) LastStageEnd() (latest time.Time) {
	for _, stage := range c.Previous {
		// The CRD promises only a string, and a bad one must not fail the whole read.
		if end, err := time.Parse(time.RFC3339, stage.Timestamp); err == nil && end.After(latest) {
			latest = end
		}
	}
	return latest
}

// Value is what p points at, or the zero value.
func Value[T any](p *T) (value T) {
	if p != nil {
		value = *p
	}
	return value
}

// Clusters returns the Kubernetes clusters of the spec.
func (m *InputManifest) Clusters() []Cluster { return Value(Value(m.Spec).Kubernetes).Clusters }

package pf9

import (
	"cmp"
	"encoding/json"
	"net/netip"
	"slices"
	"strconv"
)

// Settings are what a request may say about a cluster. What is unset is not sent.
type Settings struct {
	Name                   Scalar  `json:"name,omitzero"`
	KubeRoleVersion        Scalar  `json:"kubeRoleVersion,omitzero"`
	NodePoolUUID           Scalar  `json:"nodePoolUuid,omitzero"`
	AllowWorkloadsOnMaster Boolean `json:"allowWorkloadsOnMaster,omitzero"`
	Privileged             Boolean `json:"privileged,omitzero"`
	UseHostname            Boolean `json:"useHostname,omitzero"`
	CatapultMonitoring     Boolean `json:"enableCatapultMonitoring,omitzero"`
	CertExpiryHours        Number  `json:"certExpiryHrs,omitzero"`
	ContainerRuntime       Scalar  `json:"containerRuntime,omitzero"`
	CPUManagerPolicy       Scalar  `json:"cpuManagerPolicy,omitzero"`
	TopologyManagerPolicy  Scalar  `json:"topologyManagerPolicy,omitzero"`
	ReservedCPUs           Scalar  `json:"reservedCPUs,omitzero"`
	RuntimeConfig          Scalar  `json:"runtimeConfig,omitzero"`

	NetworkPlugin            Scalar `json:"networkPlugin,omitzero"`
	ContainersCIDR           Scalar `json:"containersCidr,omitzero"`
	ServicesCIDR             Scalar `json:"servicesCidr,omitzero"`
	MTUSize                  Scalar `json:"mtuSize,omitzero"`
	IPv6                     Number `json:"ipv6,omitzero"`
	APIPort                  Scalar `json:"k8sApiPort,omitzero"`
	ExternalDNSName          Scalar `json:"externalDnsName,omitzero"`
	MasterVIP                Scalar `json:"masterVipIpv4,omitzero"`
	MasterVIPInterface       Scalar `json:"masterVipIface,omitzero"`
	InterfaceDetectionMethod Scalar `json:"interfaceDetectionMethod,omitzero"`
	InterfaceName            Scalar `json:"interfaceName,omitzero"`
	InterfaceReachableIP     Scalar `json:"interfaceReachableIP,omitzero"`
	FlannelInterface         Scalar `json:"flannelIfaceLabel,omitzero"`
	FlannelPublicInterface   Scalar `json:"flannelPublicIfaceLabel,omitzero"`

	CalicoIPIPMode         Scalar  `json:"calicoIpIpMode,omitzero"`
	CalicoNATOutgoing      Boolean `json:"calicoNatOutgoing,omitzero"`
	CalicoV4BlockSize      Scalar  `json:"calicoV4BlockSize,omitzero"`
	CalicoIPv4             Scalar  `json:"calicoIPv4,omitzero"`
	CalicoIPv4Detection    Scalar  `json:"calicoIPv4DetectionMethod,omitzero"`
	CalicoIPv6             Scalar  `json:"calicoIPv6,omitzero"`
	CalicoIPv6Detection    Scalar  `json:"calicoIPv6DetectionMethod,omitzero"`
	CalicoIPv6BlockSize    Scalar  `json:"calicoIPv6PoolBlockSize,omitzero"`
	CalicoIPv6CIDR         Scalar  `json:"calicoIPv6PoolCidr,omitzero"`
	CalicoIPv6NATOutgoing  Number  `json:"calicoIPv6PoolNatOutgoing,omitzero"`
	FelixIPv6Support       Number  `json:"felixIPv6Support,omitzero"`
	CalicoNodeCPU          Scalar  `json:"calicoNodeCpuLimit,omitzero"`
	CalicoNodeMemory       Scalar  `json:"calicoNodeMemoryLimit,omitzero"`
	CalicoTyphaCPU         Scalar  `json:"calicoTyphaCpuLimit,omitzero"`
	CalicoTyphaMemory      Scalar  `json:"calicoTyphaMemoryLimit,omitzero"`
	CalicoControllerCPU    Scalar  `json:"calicoControllerCpuLimit,omitzero"`
	CalicoControllerMemory Scalar  `json:"calicoControllerMemoryLimit,omitzero"`

	DockerRoot         Scalar `json:"dockerRoot,omitzero"`
	CentOSRepoURL      Scalar `json:"dockerCentosPackageRepoUrl,omitzero"`
	UbuntuRepoURL      Scalar `json:"dockerUbuntuPackageRepoUrl,omitzero"`
	DockerRegistry     Scalar `json:"dockerPrivateRegistry,omitzero"`
	GCRRegistry        Scalar `json:"gcrPrivateRegistry,omitzero"`
	K8sRegistry        Scalar `json:"k8sPrivateRegistry,omitzero"`
	QuayRegistry       Scalar `json:"quayPrivateRegistry,omitzero"`
	RegistryURL        Scalar `json:"customRegistryUrl,omitzero"`
	RegistryRepoPath   Scalar `json:"customRegistryRepoPath,omitzero"`
	RegistryCertPath   Scalar `json:"customRegistryCertPath,omitzero"`
	RegistryUsername   Scalar `json:"customRegistryUsername,omitzero"`
	RegistryPassword   Scalar `json:"customRegistryPassword,omitzero"`
	RegistrySkipTLS    Number `json:"customRegistrySkipTls,omitzero"`
	RegistrySelfSigned Number `json:"customRegistrySelfSignedCerts,omitzero"`

	EtcdDataDir           Scalar         `json:"etcdDataDir,omitzero"`
	EtcdElectionTimeout   Scalar         `json:"etcdElectionTimeoutMs,omitzero"`
	EtcdHeartbeatInterval Scalar         `json:"etcdHeartbeatIntervalMs,omitzero"`
	EtcdBackup            Object[Backup] `json:"etcdBackup,omitzero"`

	// Tags replace the server's. An empty map clears them, and a nil one is not sent.
	Tags Object[map[string]Scalar] `json:"tags,omitzero"`
}

// Backup is the schedule of etcd backups.
type Backup struct {
	Enabled         Number          `json:"isEtcdBackupEnabled"`
	StorageType     Scalar          `json:"storageType,omitzero"`
	Storage         Object[Storage] `json:"storageProperties,omitzero"`
	DailyTime       Scalar          `json:"dailyBackupTime,omitzero"`
	DailyCount      Number          `json:"maxTimestampBackupCount,omitzero"`
	IntervalHours   Number          `json:"intervalInHours,omitzero"`
	IntervalMinutes Number          `json:"intervalInMins,omitzero"`
	IntervalCount   Number          `json:"maxIntervalBackupCount,omitzero"`
}

// Storage is where backups go.
type Storage struct {
	LocalPath Scalar `json:"localPath"`
}

// NewCluster is the body of a create.
type NewCluster struct {
	Settings
	Masters    []string `json:"masterNodes"`
	Workers    []string `json:"workerNodes,omitempty"`
	Monitoring struct{} `json:"monitoring"`
	// The flags come back under cloudProperties, but are lost if they are sent there.
	APIServerFlags         []string `json:"apiServerFlags,omitempty"`
	ControllerManagerFlags []string `json:"controllerManagerFlags,omitempty"`
	SchedulerFlags         []string `json:"schedulerFlags,omitempty"`
}

// The values of taskStatus and status that mean something to us. Any other is work in progress.
const (
	TaskSuccess  = "success"
	TaskError    = "error"
	TaskDeleting = "deleting"

	StatusOK         = "ok"
	StatusConverging = "converging"
)

// Cluster is a cluster as the server reports it.
type Cluster struct {
	Settings
	UUID              Scalar `json:"uuid"`
	ProjectID         Scalar `json:"projectId"`
	CreatedAt         Scalar `json:"created_at"`
	NodePoolName      Scalar `json:"nodePoolName"`
	CloudProviderUUID Scalar `json:"cloudProviderUuid"`
	CloudProviderName Scalar `json:"cloudProviderName"`
	CloudProviderType Scalar `json:"cloudProviderType"`
	MasterIP          Scalar `json:"masterIp"`
	MasterVIPRouterID Scalar `json:"masterVipVrouterId"`
	Masterless        Scalar `json:"masterless"`
	CalicoRouterID    Scalar `json:"calicoRouterID"`
	EtcdEncryption    Scalar `json:"enableEtcdEncryption"`
	EtcdVersion       Scalar `json:"etcdVersion"`
	CloudProperties   Object[struct {
		APIServerFlags         Scalar `json:"apiServerFlags"`
		ControllerManagerFlags Scalar `json:"controllerManagerFlags"`
		SchedulerFlags         Scalar `json:"schedulerFlags"`
	}] `json:"cloudProperties"`

	Status       Scalar `json:"status"`
	TaskStatus   Scalar `json:"taskStatus"`
	TaskError    Scalar `json:"taskError"`
	MasterStatus Scalar `json:"masterStatus"`
	WorkerStatus Scalar `json:"workerStatus"`
	LastOp       Scalar `json:"lastOp"`
	LastOK       Scalar `json:"lastOk"`

	UpgradingTo     Scalar `json:"upgradingTo"`
	CanUpgrade      Scalar `json:"canUpgrade"`
	CanMinorUpgrade Scalar `json:"canMinorUpgrade"`
	CanPatchUpgrade Scalar `json:"canPatchUpgrade"`
	MinorVersion    Scalar `json:"minorUpgradeRoleVersion"`
	PatchVersion    Scalar `json:"patchUpgradeRoleVersion"`
}

// Failed reports whether the last task ended in an error.
func (c *Cluster) Failed() bool { return c.TaskStatus.String() == TaskError }

// Busy reports whether a task is running.
func (c *Cluster) Busy() bool { return !c.Failed() && c.TaskStatus.String() != TaskSuccess }

// Version is the version that the cluster has or is on its way to. A failed upgrade leads nowhere.
func (c *Cluster) Version() string {
	if c.Failed() {
		return c.KubeRoleVersion.String()
	}
	return cmp.Or(c.UpgradingTo.String(), c.KubeRoleVersion.String())
}

// Node is a machine that can be attached to a cluster.
type Node struct {
	UUID          Scalar `json:"uuid"`
	Name          Scalar `json:"name"`
	PrimaryIP     Scalar `json:"primaryIp"`
	Status        Scalar `json:"status"`
	IsMaster      Scalar `json:"isMaster"`
	APIResponding Scalar `json:"api_responding"`
	ClusterUUID   Scalar `json:"clusterUuid"`
	ClusterName   Scalar `json:"clusterName"`
	NodePoolUUID  Scalar `json:"nodePoolUuid"`
	NodePoolName  Scalar `json:"nodePoolName"`
	ProjectID     Scalar `json:"projectId"`
	Version       Scalar `json:"actualKubeRoleVersion"`
}

// String names the node for a message.
func (n Node) String() string { return "node " + n.Name.String() + " (" + n.UUID.String() + ")" }

// IP is the primary address, or "" for the placeholders that a new node has.
func (n Node) IP() string {
	if ip, err := netip.ParseAddr(n.PrimaryIP.String()); err != nil || ip.IsUnspecified() {
		return ""
	}
	return n.PrimaryIP.String()
}

// Nodes is a list of nodes.
type Nodes []Node

// Find returns the node with that UUID.
func (all Nodes) Find(id string) (Node, bool) {
	if i := slices.IndexFunc(all, func(n Node) bool { return n.UUID.String() == id }); i >= 0 {
		return all[i], true
	}
	return Node{}, false
}

// IDs returns the UUIDs of the masters, or of the others.
func (all Nodes) IDs(masters bool) []string {
	var ids []string
	for _, n := range all {
		if n.IsMaster.Bool() == masters {
			ids = append(ids, n.UUID.String())
		}
	}
	slices.Sort(ids)
	return ids
}

// NodePool is a group of nodes under one cloud provider.
type NodePool struct {
	UUID              Scalar `json:"uuid"`
	Name              Scalar `json:"name"`
	CloudProviderUUID Scalar `json:"cloudProviderUuid"`
	CloudProviderName Scalar `json:"cloudProviderName"`
}

// Host is a machine as the resource manager sees it. Its ID is its node's UUID.
type Host struct {
	ID         Scalar `json:"id"`
	Roles      Scalar `json:"roles"`
	RoleStatus Scalar `json:"role_status"`
	RawMessage Scalar `json:"message"`
	Info       Object[struct {
		Hostname     Scalar `json:"hostname"`
		OSFamily     Scalar `json:"os_family"`
		Arch         Scalar `json:"arch"`
		OSInfo       Scalar `json:"os_info"`
		Responding   Scalar `json:"responding"`
		LastResponse Scalar `json:"last_response_time"`
	}] `json:"info"`
	Extensions Object[struct {
		Interfaces Object[struct {
			Data Object[struct {
				Addresses Object[map[string]Scalar] `json:"iface_ip"`
			}] `json:"data"`
		}] `json:"interfaces"`
		Usage Object[struct {
			Data Object[struct {
				Memory Object[struct {
					Total Scalar `json:"total"`
				}] `json:"memory"`
			}] `json:"data"`
		}] `json:"resource_usage"`
	}] `json:"extensions"`
}

// MemoryBytes is 0 if the host has not reported it.
func (h Host) MemoryBytes() int64 {
	total, _ := strconv.ParseInt(h.Extensions.Value.Usage.Value.Data.Value.Memory.Value.Total.String(), 10, 64)
	return total
}

// Message is the host's message, which may come as {"warn": "..."}.
func (h Host) Message() string {
	var wrapped struct {
		Warn Scalar `json:"warn"`
	}
	if json.Unmarshal([]byte(h.RawMessage.String()), &wrapped) == nil && wrapped.Warn.IsSet() {
		return wrapped.Warn.String()
	}
	return h.RawMessage.String()
}

// Addresses maps the names of the host's interfaces to their addresses.
func (h Host) Addresses() map[string]Scalar {
	return h.Extensions.Value.Interfaces.Value.Data.Value.Addresses.Value
}

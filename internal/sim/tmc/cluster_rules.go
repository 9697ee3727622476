package tmc

import (
	"cmp"
	"fmt"
	"net/netip"
	"reflect"
	"slices"
	"strings"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
)

const sampleVersion = "v1.23.8+vmware.3-tkg.1"

func (s ClusterSpec) kind() (Kind, *failure) {
	kind := KindAttached
	for k, set := range map[Kind]bool{KindServiceVsphere: s.ServiceVsphere != nil, KindVsphere: s.Vsphere != nil, KindAWS: s.AWS != nil} {
		if set && kind != KindAttached {
			return "", fail(invalidArgument, "spec takes at most one of tkgServiceVsphere, tkgVsphere and tkgAws")
		}
		if set {
			kind = k
		}
	}
	return kind, nil
}

// release points into the spec, or at nothing that matters if it has no kind.
func (s ClusterSpec) release() *Release {
	switch {
	case s.ServiceVsphere != nil:
		return &s.ServiceVsphere.Distribution
	case s.Vsphere != nil:
		return &s.Vsphere.Distribution.Release
	case s.AWS != nil:
		return &s.AWS.Distribution.Release
	}
	return &Release{}
}

// takePools removes the pools from the spec, which does not keep them.
func (s ClusterSpec) takePools() (pools []FirstPool) {
	switch {
	case s.ServiceVsphere != nil:
		pools, s.ServiceVsphere.Topology.Pools = s.ServiceVsphere.Topology.Pools, nil
	case s.Vsphere != nil:
		pools, s.Vsphere.Topology.Pools = s.Vsphere.Topology.Pools, nil
	case s.AWS != nil:
		pools, s.AWS.Topology.Pools = s.AWS.Topology.Pools, nil
	}
	return pools
}

func checkSpec(s ClusterSpec) *failure {
	var required map[string]string
	var pods, services []string
	switch {
	case s.ServiceVsphere != nil:
		k := s.ServiceVsphere
		pods, services = k.Settings.Network.Pods.Blocks, k.Settings.Network.Services.Blocks
		required = map[string]string{"class": k.Topology.ControlPlane.Class, "storageClass": k.Topology.ControlPlane.StorageClass}
	case s.Vsphere != nil:
		k, w := s.Vsphere, s.Vsphere.Distribution.Workspace
		pods, services = k.Settings.Network.Pods.Blocks, k.Settings.Network.Services.Blocks
		required = map[string]string{
			"sshKey": k.Settings.Security.SSHKey, "datacenter": w.Datacenter, "datastore": w.Datastore,
			"folder": w.Folder, "network": w.Network, "resourcePool": w.ResourcePool,
		}
	case s.AWS != nil:
		k := s.AWS
		pods, services = awsBlocks(k.Settings.Network.Cluster.Pods), awsBlocks(k.Settings.Network.Cluster.Services)
		required = map[string]string{
			"sshKey": k.Settings.Security.SSHKey, "region": k.Distribution.Region,
			"instanceType": k.Topology.ControlPlane.InstanceType, "availabilityZones": strings.Join(k.Topology.ControlPlane.Zones, ""),
		}
	default:
		return nil
	}
	required["version"], required["pods"], required["services"] = s.release().Version, strings.Join(pods, ""), strings.Join(services, "")
	for field, value := range required {
		if value == "" {
			return fail(invalidArgument, "%s is required", field)
		}
	}
	return checkCIDRs(slices.Concat(pods, services))
}

func awsBlocks(ranges []CIDR) (blocks []string) {
	for _, r := range ranges {
		blocks = append(blocks, r.Block)
	}
	return blocks
}

func checkCIDRs(blocks []string) *failure {
	for _, block := range blocks {
		if _, err := netip.ParsePrefix(block); err != nil {
			return fail(invalidArgument, "%q is not a CIDR block", block)
		}
	}
	return nil
}

// fillSpec adds what the server chooses.
func fillSpec(s ClusterSpec) {
	if k := s.ServiceVsphere; k != nil {
		if storage := k.Settings.Storage; storage != nil && len(storage.Classes) == 0 && storage.Default == "" {
			k.Settings.Storage = nil
		}
		return
	}
	r := s.release()
	r.OSName, r.OSVersion, r.OSArch = cmp.Or(r.OSName, "ubuntu"), cmp.Or(r.OSVersion, "20.04"), cmp.Or(r.OSArch, "amd64")
	if k := s.Vsphere; k != nil {
		k.Settings.Network.Endpoint = cmp.Or(k.Settings.Network.Endpoint, "192.0.2.10")
		size := PoolSpec{Vsphere: &Vsphere{VM: k.Topology.ControlPlane.VM}}
		fillDefaults(&size)
		k.Topology.ControlPlane.VM = size.Vsphere.VM
	}
	if k := s.AWS; k != nil {
		network := &k.Settings.Network.Provider
		network.VPC.ID, network.VPC.CIDR = cmp.Or(network.VPC.ID, "vpc-0a1"), cmp.Or(network.VPC.CIDR, "10.0.0.0/16")
		for i := range network.Subnets {
			network.Subnets[i].ID = cmp.Or(network.Subnets[i].ID, fmt.Sprintf("subnet-0a%d", i+1))
		}
	}
}

func sortSpec(s ClusterSpec) {
	byKey := func(a, b Setting) int { return cmp.Compare(a.Key, b.Key) }
	if k := s.ServiceVsphere; k != nil {
		slices.SortFunc(k.Topology.ControlPlane.Volumes, func(a, b Volume) int { return cmp.Compare(a.Name, b.Name) })
		if k.Settings.Storage != nil {
			slices.Sort(k.Settings.Storage.Classes)
		}
	}
	if k := s.Vsphere; k != nil {
		slices.SortFunc(k.Advanced, byKey)
	}
	if k := s.AWS; k != nil {
		slices.SortFunc(k.Advanced, byKey)
		slices.Sort(k.Topology.ControlPlane.Zones)
		slices.SortFunc(k.Settings.Network.Provider.Subnets, func(a, b Subnet) int { return cmp.Compare(a.CIDR, b.CIDR) })
	}
}

// checkFixed refuses any change but those that a client is known to make.
func checkFixed(old, next ClusterSpec) *failure {
	old, next = sim.Clone(old), sim.Clone(next)
	next.Group, next.release().Version = old.Group, old.release().Version
	sortSpec(old)
	sortSpec(next)
	if !reflect.DeepEqual(old, next) {
		return fail(invalidArgument, "only clusterGroupName and distribution.version can be changed")
	}
	return nil
}

// sampleSpec is a whole spec of the kind.
func sampleSpec(kind Kind) ClusterSpec {
	spec := ClusterSpec{Group: defaultGroup}
	pods, services := CIDRs{Blocks: []string{"172.20.0.0/16"}}, CIDRs{Blocks: []string{"10.96.0.0/16"}}
	switch kind {
	case KindServiceVsphere:
		k := &ServiceVsphereCluster{}
		k.Settings.Network.Pods, k.Settings.Network.Services = pods, services
		k.Topology.ControlPlane.Class, k.Topology.ControlPlane.StorageClass = "best-effort-small", "standard"
		spec.ServiceVsphere = k
	case KindVsphere:
		k := &VsphereCluster{}
		k.Settings.Network.Pods, k.Settings.Network.Services, k.Settings.Network.Port = pods, services, 6443
		k.Settings.Security.SSHKey = "ssh-ed25519 AAAA ops"
		w := &k.Distribution.Workspace
		w.Datacenter, w.Datastore, w.Folder, w.Network, w.ResourcePool = "/dc", "/dc/datastore/ds", "/dc/vm", "/dc/network/vms", "/dc/host/pool"
		spec.Vsphere = k
	case KindAWS:
		k := &AWSCluster{}
		network := &k.Settings.Network.Cluster
		network.Port, network.Pods, network.Services = 6443, []CIDR{{pods.Blocks[0]}}, []CIDR{{services.Blocks[0]}}
		k.Settings.Security.SSHKey, k.Distribution.Region = "ops", "us-west-2"
		k.Topology.ControlPlane.Zones, k.Topology.ControlPlane.InstanceType = []string{"us-west-2a"}, "m5.large"
		spec.AWS = k
	default:
	}
	spec.release().Version = sampleVersion
	fillSpec(spec)
	return spec
}

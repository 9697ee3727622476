package poolspec

import (
	"fmt"
	"strconv"

	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/tmc/objectmeta"
)

// AsWritten drops the labels that the server added, and puts lists in the user's order.
func AsWritten(server, user api.PoolSpec) api.PoolSpec {
	server.CloudLabels = objectmeta.WithoutServerLabels(server.CloudLabels, user.CloudLabels)
	server.NodeLabels = objectmeta.WithoutServerLabels(server.NodeLabels, user.NodeLabels)
	if server.ServiceVsphere != nil && user.ServiceVsphere != nil {
		kind := *server.ServiceVsphere
		kind.Volumes = attr.InOrderOf(kind.Volumes, user.ServiceVsphere.Volumes, func(v api.Volume) string { return v.Name })
		server.ServiceVsphere = &kind
	}
	if server.AWS != nil && user.AWS != nil {
		kind := *server.AWS
		kind.NodePlacement = attr.InOrderOf(kind.NodePlacement, user.AWS.NodePlacement, func(p api.Placement) string { return p.AvailabilityZone })
		server.AWS = &kind
	}
	return server
}

// Expand reads a [Schema] block.
func Expand(b attr.Block) api.PoolSpec {
	spec := api.PoolSpec{
		WorkerNodeCount: number(b.String(NodeCountKey)),
		CloudLabels:     b.StringMap(cloudLabelsKey),
		NodeLabels:      b.StringMap(nodeLabelsKey),
	}
	if b.Has(serviceVsphereKey) {
		spec.ServiceVsphere = ExpandServiceVsphere(b.Block(serviceVsphereKey))
	}
	if b.Has(vsphereKey) {
		spec.Vsphere = &api.VspherePool{VM: ExpandVM(b.Block(vsphereKey).Block(vmConfigKey))}
	}
	if b.Has(awsKey) {
		spec.AWS = expandAWS(b.Block(awsKey))
	}
	return spec
}

// Flatten is the reverse of [Expand].
func Flatten(spec api.PoolSpec) attr.Block {
	b := attr.Block{
		NodeCountKey:   strconv.FormatInt(spec.WorkerNodeCount, 10),
		cloudLabelsKey: attr.Map(spec.CloudLabels),
		nodeLabelsKey:  attr.Map(spec.NodeLabels),
	}
	if spec.ServiceVsphere != nil {
		b[serviceVsphereKey] = attr.List(FlattenServiceVsphere(spec.ServiceVsphere))
	}
	if spec.Vsphere != nil {
		b[vsphereKey] = attr.List(attr.Block{vmConfigKey: attr.List(FlattenVM(spec.Vsphere.VM))})
	}
	if spec.AWS != nil {
		b[awsKey] = attr.List(flattenAWS(spec.AWS))
	}
	return b
}

// FlattenAsWritten shows a spec as the user who wrote the block sees it, with what the API cannot hold.
func FlattenAsWritten(server api.PoolSpec, user attr.Block) attr.Block {
	flat := Flatten(AsWritten(server, Expand(user)))
	if aws := flat.Block(awsKey); aws != nil {
		aws[storageClassKey] = user.Block(awsKey).String(storageClassKey)
	}
	return flat
}

// ExpandServiceVsphere reads a [NodePoolTkgServiceVsphere] block.
func ExpandServiceVsphere(b attr.Block) *api.ServiceVspherePool {
	return &api.ServiceVspherePool{
		Class:         b.String(classKey),
		StorageClass:  b.String(storageClassKey),
		FailureDomain: b.String(failureDomainKey),
		Volumes:       ExpandVolumes(b.Blocks(volumesKey)),
	}
}

// FlattenServiceVsphere is the reverse of [ExpandServiceVsphere].
func FlattenServiceVsphere(kind *api.ServiceVspherePool) attr.Block {
	return attr.Block{
		classKey:         kind.Class,
		storageClassKey:  kind.StorageClass,
		failureDomainKey: kind.FailureDomain,
		volumesKey:       attr.List(FlattenVolumes(kind.Volumes)...),
	}
}

// ExpandVolumes reads [VolumesSchema] blocks.
func ExpandVolumes(blocks []attr.Block) []api.Volume {
	var volumes []api.Volume
	for _, b := range blocks {
		volumes = append(volumes, api.Volume{
			Name:         b.String(nameKey),
			MountPath:    b.String(mountPathKey),
			CapacityGiB:  float32(b.Float(capacityKey)),
			StorageClass: b.String(volumeClassKey),
		})
	}
	return volumes
}

// FlattenVolumes is the reverse of [ExpandVolumes].
func FlattenVolumes(volumes []api.Volume) []attr.Block {
	var blocks []attr.Block
	for _, v := range volumes {
		// Through text, so that 0.1 does not widen to 0.10000000149.
		capacity, _ := strconv.ParseFloat(fmt.Sprint(v.CapacityGiB), 64)
		blocks = append(blocks, attr.Block{nameKey: v.Name, mountPathKey: v.MountPath, capacityKey: capacity, volumeClassKey: v.StorageClass})
	}
	return blocks
}

// ExpandVM reads a [VMConfigSchema] block.
func ExpandVM(b attr.Block) api.VM {
	return api.VM{CPU: number(b.String(cpuKey)), MemoryMiB: number(b.String(memoryKey)), DiskGiB: number(b.String(diskSizeKey))}
}

// FlattenVM is the reverse of [ExpandVM].
func FlattenVM(vm api.VM) attr.Block {
	size := func(n int64) string {
		if n == 0 {
			return ""
		}
		return strconv.FormatInt(n, 10)
	}
	return attr.Block{cpuKey: size(vm.CPU), memoryKey: size(vm.MemoryMiB), diskSizeKey: size(vm.DiskGiB)}
}

func expandAWS(b attr.Block) *api.AWSPool {
	kind := &api.AWSPool{
		InstanceType:     b.String(classKey),
		Version:          b.String(versionKey),
		AvailabilityZone: b.String(zoneKey),
		SubnetID:         b.String(subnetKey),
	}
	for _, placement := range b.Blocks(placementKey) {
		kind.NodePlacement = append(kind.NodePlacement, api.Placement{AvailabilityZone: placement.String(placementZoneKey)})
	}
	return kind
}

func flattenAWS(kind *api.AWSPool) attr.Block {
	var placements []attr.Block
	for _, placement := range kind.NodePlacement {
		placements = append(placements, attr.Block{placementZoneKey: placement.AvailabilityZone})
	}
	return attr.Block{
		classKey:     kind.InstanceType,
		versionKey:   kind.Version,
		zoneKey:      kind.AvailabilityZone,
		subnetKey:    kind.SubnetID,
		placementKey: attr.List(placements...),
	}
}

// number reads a value that the schema has already validated; "" is 0.
func number(text string) int64 {
	n, _ := attr.ParseCount(text)
	return n
}

// parseSize refuses 0, which the API cannot tell from unset.
func parseSize(text string) (int64, error) {
	n, err := attr.ParseCount(text)
	if err != nil || n == 0 {
		return 0, fmt.Errorf(`must be a whole number above zero with no unit, such as "4", not %q`, text)
	}
	return n, nil
}

// KindOf names the block of a cluster and of its pools, or is "" for a cluster of no kind.
func KindOf(spec api.ClusterSpec) string {
	switch {
	case spec.ServiceVsphere != nil:
		return serviceVsphereKey
	case spec.Vsphere != nil:
		return vsphereKey
	case spec.AWS != nil:
		return awsKey
	}
	return ""
}

package tmc

import (
	"cmp"
	"slices"

	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/tmc/objectmeta"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/tmc/poolspec"
)

// kindIn names the kind block of a cluster's or a pool's spec, or gives "".
func kindIn(spec attr.Block) string {
	if i := slices.IndexFunc(kindKeys, spec.Has); i >= 0 {
		return kindKeys[i]
	}
	return ""
}

// withKind returns the spec with tkg under the named kind.
func withKind(spec api.ClusterSpec, kind string, tkg api.TKG) api.ClusterSpec {
	switch kind {
	case serviceVsphereKey:
		spec.ServiceVsphere = &tkg
	case vsphereKey:
		spec.Vsphere = &tkg
	case awsKey:
		spec.AWS = &tkg
	}
	return spec
}

func blocks[T any](items []T, flatten func(T) attr.Block) []any {
	var all []attr.Block
	for _, item := range items {
		all = append(all, flatten(item))
	}
	return attr.List(all...)
}

// expandCluster reads a cluster without its pools.
func expandCluster(b attr.Block) *api.Cluster {
	in := b.Block(specKey)
	spec := api.ClusterSpec{Group: cmp.Or(in.String(groupKey), defaultGroup), Proxy: in.String(proxyKey), ImageRegistry: in.String(imageRegistryKey)}
	return &api.Cluster{FullName: expandName(b), Meta: objectmeta.Expand(b.Block(metaKey)), Spec: withKind(spec, kindIn(in), expandTKG(in.Block(kindIn(in))))}
}

// expandTKG reads any kind: what a kind does not declare reads as zero.
func expandTKG(b attr.Block) api.TKG {
	settings, storage := b.Block(settingsKey), b.Block(settingsKey).Block(storageKey)
	plane := b.Block(topologyKey).Block(controlPlaneKey)
	tkg := api.TKG{
		Settings: api.Settings{
			Network:  expandNetwork(settings.Block(networkKey)),
			Security: api.Security{SSHKey: settings.Block(securityKey).String(sshKeyKey)},
			Storage:  api.Storage{Classes: storage.Strings(classesKey), DefaultClass: storage.String(defaultClassKey)},
		},
		Distribution: expandDistribution(b.Block(distributionKey)),
		Topology: api.Topology{ControlPlane: api.ControlPlane{
			HighAvailability: plane.Bool(highAvailabilityKey),
			Class:            plane.String(classKey),
			StorageClass:     plane.String(storageClassKey),
			Volumes:          poolspec.ExpandVolumes(plane.Blocks(volumesKey)),
			Zones:            plane.Strings(zonesKey),
			InstanceType:     plane.String(instanceTypeKey),
		}},
	}
	if plane.Has(vmConfigKey) {
		tkg.Topology.ControlPlane.VM = new(poolspec.ExpandVM(plane.Block(vmConfigKey)))
	}
	for _, setting := range b.Blocks(advancedKey) {
		tkg.AdvancedConfigs = append(tkg.AdvancedConfigs, api.AdvancedConfig{Key: setting.String(keyKey), Value: setting.String(valueKey)})
	}
	return tkg
}

func expandNetwork(b attr.Block) api.Network {
	inside, outside := b.Block(clusterNetworkKey), b.Block(providerKey)
	awsRanges := func(key string) (ranges []api.AWSRange) {
		for _, block := range inside.Blocks(key) {
			ranges = append(ranges, api.AWSRange{CIDR: cleanCIDR(block.String(cidrBlocksKey))})
		}
		return ranges
	}
	network := api.Network{
		Pods:                 expandRanges(b.Block(podsKey).Strings(cidrBlocksKey)),
		Services:             expandRanges(b.Block(servicesKey).Strings(cidrBlocksKey)),
		APIServerPort:        b.Int(portKey),
		ControlPlaneEndpoint: b.String(endpointKey),
		Cluster:              api.AWSNetwork{APIServerPort: inside.Int(portKey), Pods: awsRanges(podsKey), Services: awsRanges(servicesKey)},
	}
	network.Provider.VPC = api.VPC{CIDR: cleanCIDR(outside.Block(vpcKey).String(vpcCIDRKey)), ID: outside.Block(vpcKey).String(vpcIDKey)}
	for _, subnet := range outside.Blocks(subnetsKey) {
		network.Provider.Subnets = append(network.Provider.Subnets, api.Subnet{
			Zone: subnet.String(zoneKey), CIDR: cleanCIDR(subnet.String(subnetCIDRKey)), ID: subnet.String(subnetIDKey), Public: subnet.Bool(publicKey),
		})
	}
	return network
}

func expandDistribution(b attr.Block) api.Distribution {
	workspace := b.Block(workspaceKey)
	return api.Distribution{
		Version:    b.String(versionKey),
		OSName:     b.String(osNameKey),
		OSVersion:  b.String(osVersionKey),
		OSArch:     b.String(osArchKey),
		Region:     b.String(regionKey),
		Credential: b.String(credentialKey),
		Workspace: api.Workspace{
			Datacenter:   workspace.String(datacenterKey),
			Datastore:    workspace.String(datastoreKey),
			Folder:       workspace.String(folderKey),
			Network:      workspace.String(workspaceNetworkKey),
			ResourcePool: workspace.String(resourcePoolKey),
		},
	}
}

// flattenSpec is the reverse of [expandCluster] and [expandPools] for the spec block.
func flattenSpec(spec api.ClusterSpec, members []*inlinePool[api.Pool]) attr.Block {
	b := attr.Block{groupKey: cmp.Or(spec.Group, defaultGroup), proxyKey: spec.Proxy, imageRegistryKey: spec.ImageRegistry}
	kind, tkg := poolspec.KindOf(spec), spec.TKG()
	if tkg == nil {
		return b
	}
	plane := tkg.Topology.ControlPlane
	controlPlane := attr.Block{highAvailabilityKey: plane.HighAvailability}
	flat := attr.Block{
		settingsKey:     attr.List(flattenSettings(kind, tkg.Settings)),
		distributionKey: attr.List(flattenDistribution(kind, tkg.Distribution)),
		topologyKey: attr.List(attr.Block{
			controlPlaneKey: attr.List(controlPlane),
			nodePoolsKey:    blocks(members, func(member *inlinePool[api.Pool]) attr.Block { return flattenPool(kind, member) }),
		}),
	}
	switch kind {
	case serviceVsphereKey:
		controlPlane[classKey], controlPlane[storageClassKey] = plane.Class, plane.StorageClass
		controlPlane[volumesKey] = attr.List(poolspec.FlattenVolumes(plane.Volumes)...)
	case vsphereKey:
		controlPlane[vmConfigKey] = attr.List(poolspec.FlattenVM(*cmp.Or(plane.VM, &api.VM{})))
	case awsKey:
		controlPlane[zonesKey], controlPlane[instanceTypeKey] = attr.StringList(plane.Zones), plane.InstanceType
	}
	if kind != serviceVsphereKey {
		flat[advancedKey] = blocks(tkg.AdvancedConfigs, func(c api.AdvancedConfig) attr.Block { return attr.Block{keyKey: c.Key, valueKey: c.Value} })
	}
	b[kind] = attr.List(flat)
	return b
}

func flattenSettings(kind string, s api.Settings) attr.Block {
	ranges := func(r api.Ranges) []any { return attr.List(attr.Block{cidrBlocksKey: attr.StringList(r.CIDRs)}) }
	network := attr.Block{podsKey: ranges(s.Network.Pods), servicesKey: ranges(s.Network.Services)}
	b := attr.Block{securityKey: attr.List(attr.Block{sshKeyKey: s.Security.SSHKey})}
	switch kind {
	case serviceVsphereKey:
		delete(b, securityKey)
		if len(s.Storage.Classes) > 0 || s.Storage.DefaultClass != "" {
			b[storageKey] = attr.List(attr.Block{classesKey: attr.StringList(s.Storage.Classes), defaultClassKey: s.Storage.DefaultClass})
		}
	case vsphereKey:
		network[portKey], network[endpointKey] = cmp.Or(s.Network.APIServerPort, defaultPort), s.Network.ControlPlaneEndpoint
	case awsKey:
		network = flattenAWSNetwork(s.Network.Cluster, s.Network.Provider)
	}
	b[networkKey] = attr.List(network)
	return b
}

func flattenAWSNetwork(inside api.AWSNetwork, outside api.ProviderNetwork) attr.Block {
	flattenRange := func(r api.AWSRange) attr.Block { return attr.Block{cidrBlocksKey: r.CIDR} }
	return attr.Block{
		clusterNetworkKey: attr.List(attr.Block{
			portKey:     cmp.Or(inside.APIServerPort, defaultPort),
			podsKey:     blocks(inside.Pods, flattenRange),
			servicesKey: blocks(inside.Services, flattenRange),
		}),
		providerKey: attr.List(attr.Block{
			vpcKey: attr.List(attr.Block{vpcCIDRKey: outside.VPC.CIDR, vpcIDKey: outside.VPC.ID}),
			subnetsKey: blocks(outside.Subnets, func(s api.Subnet) attr.Block {
				return attr.Block{zoneKey: s.Zone, subnetCIDRKey: s.CIDR, subnetIDKey: s.ID, publicKey: s.Public}
			}),
		}),
	}
}

func flattenDistribution(kind string, d api.Distribution) attr.Block {
	b := attr.Block{versionKey: d.Version, osNameKey: d.OSName, osVersionKey: d.OSVersion, osArchKey: d.OSArch}
	switch w := d.Workspace; kind {
	case vsphereKey:
		b[workspaceKey] = attr.List(attr.Block{
			datacenterKey: w.Datacenter, datastoreKey: w.Datastore, folderKey: w.Folder, workspaceNetworkKey: w.Network, resourcePoolKey: w.ResourcePool,
		})
	case awsKey:
		b[regionKey], b[credentialKey] = d.Region, d.Credential
	}
	return b
}

func flattenStatus(cluster *api.Cluster) map[string]any {
	s := cluster.Status
	flat := map[string]string{
		"type":                  s.Type,
		"phase":                 string(s.Phase),
		"health":                string(s.Health),
		"k8s_version":           s.ServerVersion,
		"node_count":            cmp.Or(s.NodeCount, "0"),
		"k8s_provider_type":     s.Provider.Type,
		"k8s_provider_version":  s.Provider.Version,
		"infra_provider":        s.Infrastructure,
		"infra_provider_region": s.Region,
	}
	return attr.Map(flat)
}

package tmc

import (
	"cmp"
	"slices"
	"strings"

	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/tmc/blockdiff"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/tmc/objectmeta"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/tmc/poolspec"
)

// flattenSpecAsWritten shows a cluster as the user sees it: with lists in their order,
// without what the server added, and with the empty blocks that they wrote.
func flattenSpecAsWritten(server api.ClusterSpec, members []*inlinePool[api.Pool], user attr.Block) []any {
	own := expandCluster(user).Spec
	spec := flattenSpec(withoutAdditions(alignedWith(server, own), own), members)
	if !user.Has(specKey) && server.TKG() == nil && len(blockdiff.Changed(spec, flattenSpec(own, nil))) == 0 {
		return nil
	}
	settings := spec.Block(serviceVsphereKey).Block(settingsKey)
	if settings != nil && !settings.Has(storageKey) && user.Block(specKey).Block(serviceVsphereKey).Block(settingsKey).Has(storageKey) {
		settings[storageKey] = attr.List(attr.Block{defaultClassKey: ""})
	}
	return attr.List(spec)
}

// alignedWith puts the lists whose order means nothing in the user's order.
func alignedWith(server, user api.ClusterSpec) api.ClusterSpec {
	if server.TKG() == nil || poolspec.KindOf(server) != poolspec.KindOf(user) {
		return server
	}
	tkg, own := *server.TKG(), user.TKG()
	itself := func(text string) string { return text }
	plane, ownPlane := &tkg.Topology.ControlPlane, own.Topology.ControlPlane
	plane.Volumes = attr.InOrderOf(plane.Volumes, ownPlane.Volumes, func(v api.Volume) string { return v.Name })
	plane.Zones = attr.InOrderOf(plane.Zones, ownPlane.Zones, itself)
	tkg.Settings.Storage.Classes = attr.InOrderOf(tkg.Settings.Storage.Classes, own.Settings.Storage.Classes, itself)
	tkg.AdvancedConfigs = attr.InOrderOf(tkg.AdvancedConfigs, own.AdvancedConfigs, func(c api.AdvancedConfig) string { return c.Key })
	tkg.Settings.Network.Provider.Subnets = alignSubnets(tkg.Settings.Network.Provider.Subnets, own.Settings.Network.Provider.Subnets)
	// A key read from a file ends in a newline, which a server may drop.
	if strings.TrimSpace(tkg.Settings.Security.SSHKey) == strings.TrimSpace(own.Settings.Security.SSHKey) {
		tkg.Settings.Security = own.Settings.Security
	}
	return withKind(server, poolspec.KindOf(server), tkg)
}

// alignSubnets shows each subnet that fits one of the user's as they wrote it,
// without the ID, range or zone that the server filled in. The rest come last.
func alignSubnets(server, user []api.Subnet) []api.Subnet {
	rest := slices.Clone(server)
	var aligned []api.Subnet
	for _, own := range user {
		fits := func(s api.Subnet) bool {
			return s == api.Subnet{Zone: cmp.Or(own.Zone, s.Zone), CIDR: cmp.Or(own.CIDR, s.CIDR), ID: cmp.Or(own.ID, s.ID), Public: own.Public}
		}
		if i := slices.IndexFunc(rest, fits); i >= 0 {
			aligned, rest = append(aligned, own), slices.Delete(rest, i, i+1)
		}
	}
	return append(aligned, rest...)
}

// withoutAdditions drops, from an aligned spec, the settings that only the server
// has. None can be changed, so showing them would get every plan refused.
func withoutAdditions(server, user api.ClusterSpec) api.ClusterSpec {
	if server.TKG() == nil || poolspec.KindOf(server) != poolspec.KindOf(user) {
		return server
	}
	tkg, own := *server.TKG(), user.TKG()
	tkg.AdvancedConfigs = slices.DeleteFunc(slices.Clone(tkg.AdvancedConfigs), func(c api.AdvancedConfig) bool {
		return !slices.ContainsFunc(own.AdvancedConfigs, func(mine api.AdvancedConfig) bool { return mine.Key == c.Key })
	})
	if subnets, mine := &tkg.Settings.Network.Provider.Subnets, len(own.Settings.Network.Provider.Subnets); mine > 0 {
		*subnets = (*subnets)[:min(mine, len(*subnets))]
	}
	if len(own.Settings.Storage.Classes) == 0 {
		tkg.Settings.Storage.Classes = nil
	}
	if own.Settings.Storage.DefaultClass == "" {
		tkg.Settings.Storage.DefaultClass = ""
	}
	return withKind(server, poolspec.KindOf(server), tkg)
}

// changeable is the part of a cluster that an update sends.
func changeable(cluster *api.Cluster) *api.Cluster {
	var tkg api.TKG
	if all := cluster.Spec.TKG(); all != nil {
		tkg.Distribution.Version = all.Distribution.Version
	}
	return &api.Cluster{FullName: cluster.FullName, Meta: cluster.Meta, Spec: withKind(api.ClusterSpec{Group: cluster.Spec.Group}, poolspec.KindOf(cluster.Spec), tkg)}
}

func unshownInCluster(from, to, got *api.Cluster) []string {
	settable := func(cluster *api.Cluster) attr.Block {
		return attr.Block{metaKey: objectmeta.Settable(cluster.Meta, to.Meta), specKey: attr.List(flattenSpec(changeable(cluster).Spec, nil))}
	}
	return blockdiff.Unshown(settable(from), settable(to), settable(got))
}

func versionOf(cluster *api.Cluster) string {
	return cmp.Or(cluster.Spec.TKG(), &api.TKG{}).Distribution.Version
}

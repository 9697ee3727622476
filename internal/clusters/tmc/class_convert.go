package tmc

import (
	"cmp"
	"context"
	"slices"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/tmc/blockdiff"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/tmc/classspec"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/tmc/objectmeta"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/tmc/settle"
)

// expandClassCluster reads a cluster without its pools. The kubeconfig is no part of it.
func expandClassCluster(b attr.Block) *api.ClassCluster {
	spec := b.Block(specKey)
	in := spec.Block(topologyKey)
	network := in.Block(networkKey)
	topology := api.ClassTopology{
		Version:      in.String(versionKey),
		Class:        in.String(clusterClassKey),
		Variables:    classspec.ExpandVariables(in.String(variablesKey)),
		ControlPlane: classspec.ExpandMachines(in.Block(controlPlaneKey)),
		Network: api.ClassNetwork{
			Pods:          expandRanges(network.Strings(podRangesKey)),
			Services:      expandRanges(network.Strings(serviceRangesKey)),
			ServiceDomain: network.String(serviceDomainKey),
		},
	}
	for _, addon := range in.Blocks(addonKey) {
		topology.CoreAddons = append(topology.CoreAddons, api.CoreAddon{Type: addon.String(typeKey), Provider: addon.String(providerKey)})
	}
	return &api.ClassCluster{
		FullName: expandName(b),
		Meta:     objectmeta.Expand(b.Block(metaKey)),
		Spec:     api.ClassClusterSpec{Group: spec.String(groupNameKey), Proxy: spec.String(proxyNameKey), ImageRegistry: spec.String(imageRegistryKey), Topology: topology},
	}
}

// flattenClassSpec is the reverse of [expandClassCluster] for the spec block.
func flattenClassSpec(spec api.ClassClusterSpec) attr.Block {
	t := spec.Topology
	return attr.Block{
		groupNameKey:     cmp.Or(spec.Group, defaultGroup),
		proxyNameKey:     spec.Proxy,
		imageRegistryKey: spec.ImageRegistry,
		managedKey:       spec.Managed,
		topologyKey: attr.List(attr.Block{
			versionKey:      t.Version,
			clusterClassKey: t.Class,
			variablesKey:    t.Variables.String(),
			controlPlaneKey: attr.List(classspec.FlattenMachines(t.ControlPlane)),
			addonKey:        blocks(t.CoreAddons, func(a api.CoreAddon) attr.Block { return attr.Block{typeKey: a.Type, providerKey: a.Provider} }),
			networkKey: attr.List(attr.Block{
				podRangesKey:     attr.StringList(t.Network.Pods.CIDRs),
				serviceRangesKey: attr.StringList(t.Network.Services.CIDRs),
				serviceDomainKey: t.Network.ServiceDomain,
			}),
		}),
	}
}

// classSpecAsWritten drops what the server added, unless the user has it too.
func classSpecAsWritten(server, user api.ClassClusterSpec) api.ClassClusterSpec {
	t, own := &server.Topology, user.Topology
	t.Variables, t.ControlPlane = t.Variables.SeenBy(own.Variables), classspec.MachinesAsWritten(t.ControlPlane, own.ControlPlane)
	t.CoreAddons = listedAddons(t.CoreAddons, own.CoreAddons)
	return server
}

// listedAddons keeps the types that the user lists, in their order, or all if they list none.
func listedAddons(server, user []api.CoreAddon) []api.CoreAddon {
	return slices.DeleteFunc(attr.InOrderOf(server, user, addonType), func(a api.CoreAddon) bool {
		return len(user) > 0 && !slices.ContainsFunc(user, func(mine api.CoreAddon) bool { return mine.Type == a.Type })
	})
}

func addonType(a api.CoreAddon) string { return a.Type }

// flattenClassClusterAsWritten shows a cluster as the user sees it.
func flattenClassClusterAsWritten(cluster *api.ClassCluster, members []*inlinePool[api.ClassPool], kubeconfig string, user attr.Block) attr.Block {
	own := classSpecAsWritten(cluster.Spec, expandClassCluster(user).Spec)
	spec, written := flattenClassSpec(own), user.Block(specKey).Block(topologyKey)
	plane := classspec.FlattenMachinesAsWritten(cluster.Spec.Topology.ControlPlane, written.Block(controlPlaneKey))
	if plane.Has(metaKey) {
		plane.Block(metaKey)[descriptionKey] = written.Block(controlPlaneKey).Block(metaKey).String(descriptionKey)
	}
	topology := spec.Block(topologyKey)
	topology[controlPlaneKey] = attr.List(plane)
	topology[variablesKey] = classspec.FlattenVariables(own.Topology.Variables, written.String(variablesKey))
	topology[nodePoolKey] = blocks(members, func(m *inlinePool[api.ClassPool]) attr.Block { return classspec.FlattenPoolAsWritten(m.pool, m.block) })
	spec[kubeconfigKey] = kubeconfig

	values := flattenName(cluster.FullName)
	values[metaKey], values[specKey] = objectmeta.FlattenAsWritten(cluster.Meta, user), attr.List(spec)
	return values
}

func unshownInClassCluster(from, to, got *api.ClassCluster) []string {
	settable := func(meta api.Meta, spec api.ClassClusterSpec) attr.Block {
		spec.Managed = false
		return attr.Block{metaKey: objectmeta.Settable(meta, to.Meta), specKey: attr.List(flattenClassSpec(spec))}
	}
	return blockdiff.Unshown(settable(from.Meta, from.Spec), settable(to.Meta, to.Spec), settable(got.Meta, classSpecAsWritten(got.Spec, to.Spec)))
}

func newInlineClassPools(call *lifecycle.Call, c *api.Client, cluster api.ClusterName, members []*inlinePool[api.ClassPool]) *inlinePools[api.ClassPool] {
	return &inlinePools[api.ClassPool]{
		call:   call,
		object: func(name string) settle.Object[api.ClassPool] { return settle.ClassPool(c, cluster.ClassPool(name)) },
		create: c.CreateClassPool,
		update: c.UpdateClassPool,
		delete: func(ctx context.Context, name, uid string) error {
			return c.DeleteClassPool(ctx, cluster.ClassPool(name), uid)
		},
		asPrior: func(live, want *api.ClassPool) *api.ClassPool {
			spec := live.Spec
			spec.Machines, spec.AutoScaling = classspec.MachinesAsWritten(spec.Machines, want.Spec.Machines), nil
			// What want leaves unset in these stays as the server chose it.
			spec.Metadata.Annotations = nil
			if want.Spec.OSImage == (api.OSImage{}) {
				spec.OSImage = api.OSImage{}
			}
			return &api.ClassPool{FullName: want.FullName, Meta: api.Meta{Description: live.Meta.Description}, Spec: spec}
		},
		members: members,
	}
}

// expandClassPools reads the pools in a cluster's top-level values.
func expandClassPools(values attr.Block) []*inlinePool[api.ClassPool] {
	var members []*inlinePool[api.ClassPool]
	for _, b := range values.Block(specKey).Block(topologyKey).Blocks(nodePoolKey) {
		members = append(members, &inlinePool[api.ClassPool]{name: b.String(nameKey), pool: classspec.ExpandPool(expandName(values), b), block: b})
	}
	return members
}

// classChange is a planned create or update of a cluster and its inline pools.
type classChange struct {
	from, to           *api.ClassCluster
	priorPools, wanted []*inlinePool[api.ClassPool]
}

func expandClassChange(d *schema.ResourceData) classChange {
	prior, planned := attr.Prior(d, clusterKeys...), attr.Values(d, clusterKeys...)
	change := classChange{expandClassCluster(prior), expandClassCluster(planned), expandClassPools(prior), expandClassPools(planned)}
	from, to := &change.from.Spec.Topology, &change.to.Spec.Topology
	config := attr.NewConfig(d.GetRawConfig()).Block(specKey).Block(topologyKey)

	classspec.KeepUnset(&to.ControlPlane, from.ControlPlane, config.Block(controlPlaneKey))
	for _, block := range config.Attr(nodePoolKey).Items() {
		var was api.Machines
		if member := findPool(change.priorPools, block.Attr(nameKey).String()); member != nil {
			was = member.pool.Spec.Machines
		}
		if member := findPool(change.wanted, block.Attr(nameKey).String()); member != nil {
			classspec.KeepUnset(&member.pool.Spec.Machines, was, block.Block(specKey))
		}
	}
	// Add-ons that are only reordered, or no longer listed, are no change.
	from.CoreAddons = listedAddons(from.CoreAddons, to.CoreAddons)

	// An import cannot tell the server's variables from the user's, so those that the
	// configuration lacks only leave state, like its pools and their autoscaling.
	if len(importedPools(d)) > 0 {
		from.Variables = from.Variables.Limited(to.Variables)
		from.ControlPlane.Overrides = from.ControlPlane.Overrides.Limited(to.ControlPlane.Overrides)
		for _, member := range change.priorPools {
			if want := findPool(change.wanted, member.name); want != nil {
				member.pool.Spec.Overrides = member.pool.Spec.Overrides.Limited(want.pool.Spec.Overrides)
				if want.pool.Spec.AutoScaling == nil {
					member.pool.Spec.AutoScaling = nil
				}
			}
		}
	}
	return change
}

// adaptClassCluster drops the empty meta blocks that the vendor stores for machines with none.
func adaptClassCluster(state attr.Block) {
	objectmeta.AdaptVendorState(state, expandName(state).String())
	topology := state.Block(specKey).Block(topologyKey)
	machines := topology.Blocks(controlPlaneKey)
	for _, pool := range topology.Blocks(nodePoolKey) {
		machines = append(machines, pool.Blocks(specKey)...)
	}
	for _, b := range machines {
		if meta := objectmeta.Expand(b.Block(metaKey)); b != nil && len(meta.Labels)+len(meta.Annotations)+len(meta.Description) == 0 {
			b[metaKey] = attr.List()
		}
	}
}

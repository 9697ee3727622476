package tmc

import (
	"slices"

	"github.com/hashicorp/go-cty/cty"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/nodepools"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/tmc/classspec"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/tmc/poolspec"
)

// clusterRemovesNodes is the [lifecycle.Type.RemovesNodes] of a cluster that has no ClusterClass. An attached one keeps its nodes.
func clusterRemovesNodes(prior, planned cty.Value) bool {
	kind, before := poolConfigs(attr.NewConfig(prior))
	if kind == "" || planned.IsNull() {
		return kind != ""
	}
	_, after := poolConfigs(attr.NewConfig(planned))
	name := func(pool attr.Config) attr.Config { return pool.Block(infoKey).Attr(nameKey) }
	return poolLists{before, after, name, importedIn(prior)}.shrink(nodepools.Size{Count: specKey + "." + poolspec.NodeCountKey})
}

// classClusterRemovesNodes is the same for a ClusterClass cluster.
func classClusterRemovesNodes(prior, planned cty.Value) bool {
	const topology = specKey + "." + topologyKey + "."
	controlPlane := nodepools.Size{Count: topology + controlPlaneKey + "." + classspec.ReplicasKey}
	if planned.IsNull() || controlPlane.Shrinks(prior, planned) {
		return true
	}
	name := func(pool attr.Config) attr.Config { return pool.Attr(nameKey) }
	pools := poolLists{attr.At(prior, topology+nodePoolKey).Items(), attr.At(planned, topology+nodePoolKey).Items(), name, importedIn(prior)}
	return pools.shrink(nodepools.Size(*classspec.Size()))
}

// shrink reports whether a pool is deleted or gets smaller. One that an import brought only leaves state.
func (l poolLists) shrink(size nodepools.Size) bool {
	return slices.ContainsFunc(l.prior, func(was attr.Config) bool {
		name := l.name(was).String()
		at := slices.IndexFunc(l.planned, func(pool attr.Config) bool { return l.name(pool).String() == name })
		if at < 0 {
			return !slices.Contains(l.imported, name)
		}
		return size.Shrinks(was.Value(), l.planned[at].Value())
	})
}

package tmc

import (
	"context"
	"fmt"
	"slices"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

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

// refuseRenameThatShrinks is for an autoscaled pool, whose plan would show only the new name.
func refuseRenameThatShrinks(_ context.Context, d *schema.ResourceDiff, _ any) error {
	const path = specKey + "." + topologyKey + "." + nodePoolKey
	size, before, after := nodepools.Size(*classspec.Size()), attr.At(d.GetRawState(), path).Items(), attr.At(d.GetRawPlan(), path).Items()
	lacks := func(pools []attr.Config, pool attr.Config) bool {
		return !slices.ContainsFunc(pools, func(other attr.Config) bool {
			return !other.Attr(nameKey).Known() || other.Attr(nameKey).String() == pool.Attr(nameKey).String()
		})
	}
	for i := range min(len(before), len(after)) {
		was, least := before[i], attr.At(after[i].Value(), size.Min)
		renamed := lacks(after, was) && lacks(before, after[i]) && !slices.Contains(importedIn(d.GetRawState()), was.Attr(nameKey).String())
		live := min(size.Live(was.Value()), size.Most(after[i].Value()))
		if renamed && size.Autoscales(after[i].Value()) && least.Known() && size.Start(after[i].Value()) < live {
			return fmt.Errorf("pool %q would start at size %d, but takes the place of %q, whose live size is %d; raise its min_count to %[4]d for this apply",
				after[i].Attr(nameKey).String(), size.Start(after[i].Value()), was.Attr(nameKey).String(), live)
		}
	}
	return nil
}

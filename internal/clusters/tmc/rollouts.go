package tmc

import (
	"slices"
	"strings"

	"github.com/hashicorp/go-cty/cty"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/tmc/classspec"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/tmc/poolspec"
)

// clusterReplacesNodes is the [lifecycle.Type.ReplacesNodes] of a cluster that has no ClusterClass.
func clusterReplacesNodes(prior, planned cty.Value) []attr.Config {
	kind, before := poolConfigs(attr.NewConfig(prior))
	if kind == "" {
		return nil
	}
	_, after := poolConfigs(attr.NewConfig(planned))
	name := func(pool attr.Config) attr.Config { return pool.Block(infoKey).Attr(nameKey) }
	serversChoice := func(value attr.Config) bool { return strings.Contains(value.Name(), "."+vmConfigKey+"[") }
	return append(lifecycle.ChangeOf(specKey+"."+kind+"."+distributionKey+"."+versionKey)(prior, planned),
		poolLists{before, after, name, importedIn(prior)}.replacedNodes(poolspec.ReplacesNodes, serversChoice)...)
}

// classClusterReplacesNodes is the same for a ClusterClass cluster.
func classClusterReplacesNodes(prior, planned cty.Value) []attr.Config {
	const topology = specKey + "." + topologyKey + "."
	before, after := attr.NewConfig(prior).Block(specKey).Block(topologyKey), attr.NewConfig(planned).Block(specKey).Block(topologyKey)
	imported := importedIn(prior)
	machines := func(prior, planned attr.Config) []attr.Config {
		return classspec.ReplacesNodes(prior, planned, len(imported) > 0)
	}

	changed := lifecycle.ChangeOf(topology+versionKey, topology+clusterClassKey)(prior, planned)
	if classspec.VariablesChange(before.Attr(variablesKey), after.Attr(variablesKey), len(imported) > 0) {
		changed = append(changed, after.Attr(variablesKey))
	}
	name := func(pool attr.Config) attr.Config { return pool.Attr(nameKey) }
	serversChoice := func(value attr.Config) bool { return strings.HasSuffix(value.Name(), "."+classspec.OSImageKey) }
	return slices.Concat(changed, machines(before.Block(controlPlaneKey), after.Block(controlPlaneKey)),
		poolLists{before.Attr(nodePoolKey).Items(), after.Attr(nodePoolKey).Items(), name, imported}.replacedNodes(machines, serversChoice))
}

func importedIn(state cty.Value) (names []string) {
	for _, name := range attr.At(state, importedPoolsKey).Items() {
		names = append(names, name.String())
	}
	return names
}

// poolLists are a cluster's inline pools in state and in a plan.
type poolLists struct {
	prior, planned []attr.Config
	name           func(pool attr.Config) attr.Config
	imported       []string
}

// replacedNodes compares the specs of pools that keep their name, and takes a pool that comes while another goes for a renamed one.
func (l poolLists) replacedNodes(compare func(prior, planned attr.Config) []attr.Config, serversChoice func(attr.Config) bool) (changed []attr.Config) {
	index := func(in []attr.Config, pool attr.Config) int {
		return slices.IndexFunc(in, func(other attr.Config) bool { return l.name(other).String() == l.name(pool).String() })
	}
	drops := slices.ContainsFunc(l.prior, func(pool attr.Config) bool {
		return index(l.planned, pool) < 0 && !slices.Contains(l.imported, l.name(pool).String())
	})
	for at, pool := range l.planned {
		was := index(l.prior, pool)
		if was < 0 {
			if drops {
				changed = append(changed, l.name(pool))
			}
			continue
		}
		for _, value := range compare(l.prior[was].Block(specKey), pool.Block(specKey)) {
			if was == at || !serversChoice(value) || !l.inherited(at, value, compare) {
				changed = append(changed, value)
			}
		}
	}
	return changed
}

// inherited reports whether a planned value comes from the place in the list: where the configuration
// leaves a value to the server, the plan has that of whichever pool stood there, or none.
func (l poolLists) inherited(at int, value attr.Config, compare func(prior, planned attr.Config) []attr.Config) bool {
	if !value.Value().IsWhollyKnown() || attr.IsZero(value.Value()) {
		return true
	}
	return at < len(l.prior) && !slices.ContainsFunc(compare(l.prior[at].Block(specKey), l.planned[at].Block(specKey)),
		func(other attr.Config) bool { return other.Name() == value.Name() })
}

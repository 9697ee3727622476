package claudie

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
)

func clustersIn(object cty.Value) attr.Config { return attr.At(object, specKey+".kubernetes.clusters") }

// warnOfDestroyedClusters names the clusters that go, which a plan shows only as a block among many.
func warnOfDestroyedClusters(prior, planned cty.Value, operation lifecycle.Operation) diag.Diagnostics {
	if planned.IsNull() {
		return nil
	}
	replaces := operation == lifecycle.Replace
	if replaces {
		planned = cty.NullVal(planned.Type())
	}
	lost := droppedClusters(prior, planned)
	if len(lost) == 0 {
		return nil
	}
	cause := "The plan shows an update, but a cluster that leaves the spec, or changes its name, is destroyed."
	if replaces {
		cause = "A manifest that is replaced takes its clusters with it. The new manifest builds empty ones."
	}
	return diag.Diagnostics{{
		Severity: diag.Warning,
		Summary:  fmt.Sprintf("this change destroys %s of %s", strings.Join(lost, ", "), objectWithID(attr.At(prior, "id").String())),
		Detail:   cause,
	}}
}

// droppedClusters names those that leave the spec. While a name is unknown, none is known to.
func droppedClusters(prior, planned cty.Value) (lost []string) {
	kept, clusters := newIndex(), clustersIn(planned)
	kept.open = !clusters.Known()
	for _, cluster := range clusters.Items() {
		kept.add(cluster.Attr("name"), cluster)
	}
	for _, cluster := range clustersIn(prior).Items() {
		if name := cluster.Attr("name"); kept.lacks(name) {
			lost = append(lost, "cluster "+name.String())
		}
	}
	return lost
}

// swappedPools gives the pool lists in which one pool takes another's place, as when it is renamed
// to change its machines, and whatever unknown value may hide that. An upgrade keeps the machines.
func swappedPools(prior, planned cty.Value) (swapped []attr.Config) {
	before := newIndex()
	for _, cluster := range clustersIn(prior).Items() {
		before.add(cluster.Attr("name"), cluster)
	}
	if !clustersIn(planned).Known() {
		return []attr.Config{clustersIn(planned)}
	}
	for _, cluster := range clustersIn(planned).Items() {
		name := cluster.Attr("name")
		if !name.Known() {
			swapped = append(swapped, name)
		}
		was, existed := before.byName[name.String()]
		if !existed {
			continue
		}
		for _, plane := range []string{"control", "compute"} {
			pools := cluster.Block("pools").Attr(plane)
			from, to := stringList(was.Block("pools").Attr(plane)), stringList(pools)
			if !pools.Value().IsWhollyKnown() || (hasOtherThan(from, to) && hasOtherThan(to, from)) {
				swapped = append(swapped, pools)
			}
		}
	}
	return append(swapped, swappedStaticNodes(prior, planned)...)
}

// swappedStaticNodes gives the lists of a static pool's nodes in which one machine takes another's place.
func swappedStaticNodes(prior, planned cty.Value) (swapped []attr.Config) {
	const path = specKey + ".node_pools.static"
	endpoints := func(pool attr.Config) (all []string) {
		for _, node := range pool.Attr("nodes").Items() {
			all = append(all, node.Attr("endpoint").String())
		}
		return all
	}
	before := map[string][]string{}
	for _, pool := range attr.At(prior, path).Items() {
		before[pool.Attr("name").String()] = endpoints(pool)
	}
	for _, pool := range attr.At(planned, path).Items() {
		if from, to := before[pool.Attr("name").String()], endpoints(pool); hasOtherThan(from, to) && hasOtherThan(to, from) {
			swapped = append(swapped, pool.Attr("nodes"))
		}
	}
	return swapped
}

func hasOtherThan(names, others []string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return !slices.Contains(others, name) })
}

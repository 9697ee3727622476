package claudie

import (
	"context"

	"github.com/hashicorp/go-cty/cty"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/nodes"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/forecast"
)

// previewManifest is a [lifecycle.Type.Preview]: the pools that Claudie upgrades, removes or shrinks.
func previewManifest(ctx context.Context, call *lifecycle.Call, planned cty.Value) (outlook rollout.Outlook, _ error) {
	prior, known := call.PlannedFrom, planned.GetAttr(specKey).IsWhollyKnown()
	if !call.PlanReplacesNodes && (!known || planned.GetAttr(specKey).RawEquals(prior.GetAttr(specKey))) {
		return outlook, nil
	}
	operation, were, versions := forecast.Shrink, versionsIn(prior), versionsIn(planned)
	if call.PlanReplacesNodes {
		operation = forecast.Roll
	}
	count, sizes := new(0), sizesOfGroups(prior, planned)
	for _, g := range groupsOf(expandSpec(attr.NewConfig(prior).Block(specKey))) {
		size := sizes[g.Name]
		_, clusterStays := versions[g.Cluster]
		switch {
		case call.PlanReplacesNodes && size.kept && versions[g.Cluster] != were[g.Cluster]:
			operation, size.stay = forecast.Upgrade, 0
		case !known:
			size.stay = 0
		}
		if size.stay == size.most {
			continue
		}
		var census nodes.Census
		if call.Nodes != nil && (clusterStays || !known) {
			var err error
			if census, err = call.Nodes(ctx, g, client.Recent()); err != nil {
				return rollout.Outlook{Forecast: forecast.Forecast{Operation: operation}}, err
			}
		}
		running := size.most
		switch autoscales := g.Wanted < size.most; {
		case autoscales && len(census.Members) > 0:
			running = len(census.Members)
		case autoscales:
			count = nil
		}
		if running <= size.stay {
			continue
		}
		if count != nil {
			*count += running - size.stay
		}
		outlook.Operation, outlook.Some, outlook.ByVendor = operation, outlook.Some || size.stay > 0, append(outlook.ByVendor, census.Machines()...)
	}
	outlook.Nodes = count
	return outlook, nil
}

// groupSize is how many nodes a pool may have in a cluster, and how many of those may stay.
type groupSize struct {
	most, stay int
	kept       bool
}

func sizesOfGroups(prior, planned cty.Value) map[string]groupSize {
	sizes, left := map[string]groupSize{}, mostNodes(planned)
	for where, had := range mostNodes(prior) {
		name := groupName(where.pool, where.cluster)
		size := sizes[name]
		room, kept := left[where]
		sizes[name] = groupSize{most: size.most + had, stay: size.stay + min(had, room), kept: size.kept || kept}
	}
	return sizes
}

func versionsIn(manifest cty.Value) map[string]string {
	versions := map[string]string{}
	for _, cluster := range clustersIn(manifest).Items() {
		versions[cluster.Attr("name").String()] = cluster.Attr("version").String()
	}
	return versions
}

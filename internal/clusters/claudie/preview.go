package claudie

import (
	"context"
	"slices"

	"github.com/hashicorp/go-cty/cty"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/claudie"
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
	before, _ := manifestNodes(ctx, nil, prior, client.Recent()) // It reads only the value.
	after, _ := manifestNodes(ctx, nil, planned, client.Recent())
	wanted, versions, scaled := map[string]int{}, versionsIn(planned), autoscaledPools(planned)
	for _, g := range after {
		wanted[g.Name] = g.Wanted
	}

	var going []nodes.Group
	count, operation, were := 0, forecast.Shrink, versionsIn(prior)
	if call.PlanReplacesNodes {
		operation = forecast.Roll
	}
	for _, g := range before {
		stay, kept := wanted[g.Name]
		switch upgrades := call.PlanReplacesNodes && kept && versions[g.Cluster] != were[g.Cluster]; {
		case upgrades:
			operation, stay = forecast.Upgrade, 0
		case !known:
			stay = 0
		case kept && slices.ContainsFunc(scaled, func(pool string) bool { return groupName(pool, g.Cluster) == g.Name }):
			continue
		}
		if stay < g.Wanted {
			going, count, outlook.Some = append(going, g), count+g.Wanted-stay, outlook.Some || stay > 0
		}
	}
	if count == 0 {
		return outlook, nil
	}
	outlook.Operation, outlook.Nodes = operation, &count
	for _, g := range going {
		if _, clusterStays := versions[g.Cluster]; call.Nodes == nil || known && !clusterStays {
			continue
		}
		census, err := call.Nodes(ctx, g, client.Recent())
		if err != nil {
			return outlook, err
		}
		outlook.ByVendor = append(outlook.ByVendor, census.Machines()...)
	}
	return outlook, nil
}

func versionsIn(manifest cty.Value) map[string]string {
	versions := map[string]string{}
	for _, cluster := range clustersIn(manifest).Items() {
		versions[cluster.Attr("name").String()] = cluster.Attr("version").String()
	}
	return versions
}

// autoscaledPools have only a minimum for a size, whose fall removes nothing.
func autoscaledPools(manifest cty.Value) (names []string) {
	for _, pool := range api.Value(expandSpec(attr.NewConfig(manifest).Block(specKey)).NodePools).Dynamic {
		if pool.Autoscaler != nil {
			names = append(names, pool.Name)
		}
	}
	return names
}

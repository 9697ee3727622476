package ec2fleet

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/go-cty/cty"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/aws"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/workload"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/nodes"
)

func nodesSource() *nodes.Source {
	return &nodes.Source{
		Groups:          fleetNodes,
		Successors:      fleetSuccessors,
		DeniedDelete:    deniedDelete,
		Mend:            mend,
		DrainsBefore:    "instances are ended by a roll, a shrink, or a delete with `" + terminateKey + "`",
		DrainsByDefault: true,
		DeleteDrains:    func(fleet cty.Value) bool { return attr.At(fleet, terminateKey).Bool() },
	}
}

func mend(fleet cty.Value, sick []string) string {
	if fleetTypes.Clean(attr.At(fleet, typeKey).String()) != aws.Maintain {
		return "Only a maintain fleet replaces an instance. This one gets new instances only if it is replaced itself."
	}
	quoted := make([]string, len(sick))
	for n, id := range sick {
		quoted[n] = strconv.Quote(id)
	}
	return fmt.Sprintf("To replace the sick instances, apply this in a %s block:\n\n  %s = [%s]", rollingKey, replaceKey, strings.Join(quoted, ", "))
}

func fleetNodes(ctx context.Context, meta any, fleet cty.Value, fresh client.Freshness) ([]nodes.Group, error) {
	c, ref, err := locateState(meta, fleet)
	if err != nil {
		return nil, err
	}
	if percent := attr.At(fleet, minPercentKey).Float(); percent < 100 && !fresh.IsRefresh() && fleetTypes.Clean(attr.At(fleet, typeKey).String()) != aws.Instant {
		// The wait for AWS ended at min_fulfilled_percent, and more instances may have launched since.
		live, err := c.GetFleet(ctx, ref, fresh)
		if err != nil {
			return nil, err
		}
		fleet = attr.With(fleet, fulfilledKey, cty.NumberFloatVal(live.FulfilledCapacity))
	}
	instances, err := instancesOf(ctx, c, ref, fleet, fresh)
	if err != nil {
		return nil, fmt.Errorf("listing its instances: %w", err)
	}
	ids := slices.Compact(slices.Sorted(slices.Values(instanceIDs(instances))))
	return []nodes.Group{groupOf(ids, wantedNodes(fleet, len(ids)))}, nil
}

func groupOf(instances []string, wanted int) nodes.Group {
	machines := map[string]string{}
	for _, id := range instances {
		machines[id] = id
	}
	return nodes.Group{Machines: machines, Wanted: wanted, Tie: nodes.Tie{
		Text:    "a spec.providerID that ends in the ID of one of its instances",
		Machine: func(node workload.Node) string { return machines[instanceOf(node)] },
		Foreign: func(node workload.Node) bool { return node.ProviderID != "" && machines[instanceOf(node)] == "" },
	}}
}

func instanceOf(node workload.Node) string {
	return node.ProviderID[strings.LastIndex(node.ProviderID, "/")+1:]
}

func instancesOf(ctx context.Context, c *aws.Client, ref aws.Ref, fleet cty.Value, fresh client.Freshness) ([]aws.Instance, error) {
	if fresh.IsRefresh() && attr.NewConfig(fleet).Block(rollingKey).IsSet() && attr.At(fleet, fulfilledKey).Float() > 0 {
		return runningMembers(ctx, c, ref, fresh) // The refresh has just read this list, for all such fleets at once.
	}
	live := &aws.Fleet{Spec: aws.Spec{Type: fleetTypes.Clean(attr.At(fleet, typeKey).String())}}
	if live.Type == aws.Instant {
		var err error
		if live, err = c.GetFleet(ctx, ref, client.Freshness{}); err != nil {
			return nil, err
		}
	}
	instances, err := runningInstances(ctx, c, ref, live)
	if err != nil || !client.IsDirect(ctx) {
		return instances, err
	}
	// That list is refreshed only now and then, and the last look before a delete must miss no instance.
	tagged, err := runningMembers(ctx, c, ref, fresh)
	if aws.HasCode(err, "UnauthorizedOperation") {
		err = nil
	}
	return append(instances, tagged...), err
}

func runningMembers(ctx context.Context, c *aws.Client, ref aws.Ref, fresh client.Freshness) (running []aws.Instance, _ error) {
	members, err := c.Members(ctx, ref, fresh)
	for _, m := range members {
		if !m.Ending && !m.Stopped {
			running = append(running, aws.Instance{ID: m.ID})
		}
	}
	return running, err
}

// wantedNodes is one for each instance, or under min_fulfilled_percent for as many as make up that share of the target.
func wantedNodes(fleet cty.Value, listed int) int {
	target, fulfilled := attr.At(fleet, targetKey+"."+totalKey).Float(), attr.At(fleet, fulfilledKey).Float()
	instances := float64(max(listed, fewestInstances(fleet, min(target, fulfilled)))) // The list can lag behind the fleet.
	if percent := attr.At(fleet, minPercentKey).Float(); percent > 0 && percent < 100 && fulfilled > 0 {
		instances *= min(1, target*percent/100/fulfilled)
	}
	return int(math.Ceil(instances - 1e-6))
}

func fewestInstances(fleet cty.Value, capacity float64) int {
	if unless(attr.At(fleet, targetKey+"."+unitTypeKey).String(), plainUnits) != "" {
		return int(min(math.Ceil(capacity), 1))
	}
	heaviest := 1.0
	for _, config := range attr.At(fleet, templatesKey).Items() {
		for _, override := range config.Attr(overrideKey).Items() {
			heaviest = max(heaviest, override.Attr(weightKey).Float())
		}
	}
	return int(math.Ceil(capacity/heaviest - 1e-6))
}

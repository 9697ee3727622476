package pf9

import (
	"context"

	"github.com/hashicorp/go-cty/cty"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/nodes"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/forecast"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/swap"
)

// plannedRoles takes a set that is not known yet to stay as it is.
func plannedRoles(prior, planned cty.Value) swap.Roles {
	values := attr.Block{}
	for _, key := range []string{mastersKey, workersKey} {
		set := attr.At(planned, key)
		if !set.Value().IsWhollyKnown() {
			set = attr.At(prior, key)
		}
		var ids []string
		for _, id := range set.Items() {
			ids = append(ids, id.String())
		}
		values[key] = attr.StringList(ids)
	}
	want := expandRoles(values)
	want.Workers = swap.Without(want.Workers, want.Masters)
	return want
}

// detaches is a [lifecycle.Type.Detaches].
func detaches(prior, planned cty.Value) bool {
	return len(plannedRoles(prior, prior).Since(plannedRoles(prior, planned)).All()) > 0
}

// previewCluster is a [lifecycle.Type.Preview]: the detaches, and an upgrade for which Platform9 drains every node.
func previewCluster(ctx context.Context, call *lifecycle.Call, planned cty.Value) (outlook rollout.Outlook, err error) {
	have, want := plannedRoles(call.PlannedFrom, call.PlannedFrom), plannedRoles(call.PlannedFrom, planned)
	moves := swap.Plan(have, have, want)
	leaving := moves.Detached()
	if len(leaving) == 0 && !call.PlanReplacesNodes {
		return outlook, nil
	}
	census, err := plannedCensus(ctx, call)
	outlook.Left = moves.Preview(have.All(), nodesIn(census), !call.Finished)
	outlook.Operation, outlook.Nodes, outlook.ExtraNodes = forecast.Shrink, new(len(leaving)), new(min(len(leaving), len(swap.Without(want.All(), have.All()))))
	outlook.Batches = new(moves.Batches())
	if len(want.All()) >= len(have.All()) {
		outlook.Operation = forecast.Roll
	}
	if call.PlanReplacesNodes {
		outlook.Operation, outlook.Nodes, outlook.Batches, outlook.ByVendor = forecast.Upgrade, new(len(have.All())), nil, census.Machines()
	}
	return outlook, err
}

func plannedCensus(ctx context.Context, call *lifecycle.Call) (nodes.Census, error) {
	if call.Nodes == nil {
		return nodes.Census{}, nil
	}
	groups, err := clusterNodes(ctx, call.Meta, call.PlannedFrom, client.Recent())
	if err != nil {
		return nodes.Census{}, err
	}
	return call.Nodes(ctx, groups[0], client.Recent())
}

var architectures = map[string]string{"x86_64": "amd64", "aarch64": "arm64"}

// hostSuccessors describes the hosts that join. Whether the API counts cores or threads is not known, so their CPUs are not.
func hostSuccessors(ctx context.Context, meta any, prior, planned cty.Value) forecast.Successors {
	want := plannedRoles(prior, planned)
	s := forecast.Successors{Count: len(want.All()), Unrelated: true}
	c, err := connect(meta)
	if err != nil || !planned.GetAttr(workersKey).IsWhollyKnown() || !planned.GetAttr(mastersKey).IsWhollyKnown() {
		s.Count = forecast.AnyNumber
		return s
	}
	for _, id := range want.Since(plannedRoles(prior, prior)).All() {
		host, _ := c.Host(ctx, id) // What cannot be read is not known.
		s.Options = append(s.Options, forecast.Option{Type: &forecast.MachineType{Arch: architectures[host.Info.Value.Arch.String()], Bytes: host.MemoryBytes()}})
	}
	return s
}

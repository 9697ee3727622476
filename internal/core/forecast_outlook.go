package core

import (
	"cmp"
	"context"
	"fmt"

	"github.com/hashicorp/go-cty/cty"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/tfvalue"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/nodepools"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/nodes"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/forecast"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/rotation"
)

// outlook says which machines the plan takes away. With an error it still has the operation.
func (f *forecaster) outlook(ctx context.Context) (rollout.Outlook, error) {
	switch {
	case f.operation == lifecycle.Delete, f.operation == lifecycle.Replace:
		return f.outlookOfDelete(ctx), nil
	case f.operation == lifecycle.Rotate && isPending(f.plan.Prior):
		return f.outlookOfUnfinishedRotation(ctx)
	case f.operation == lifecycle.Rotate:
		f.runner.Successors = f.successorsOfRotation(f.plan, func() (from, to string) { return nameIn(f.plan.Prior), standInName(f.plan.Planned) })
		outlook := f.outlookOfWhole(ctx, forecast.Rotate)
		outlook.Left[0].AwaitsSuccessors = true
		if outlook.Nodes != nil {
			outlook.ExtraNodes = new(max(*outlook.Nodes, int(f.size().Start(f.plan.Planned))))
		}
		return outlook, nil
	case f.t.Preview != nil:
		return f.t.Preview(ctx, f.call(), f.plan.Planned)
	}
	return f.outlookOfVendor(ctx), nil
}

func nameIn(value cty.Value) string { return attr.At(value, nodepools.NameKey).String() }

func (f *forecaster) call() *lifecycle.Call {
	call := &lifecycle.Call{PlannedFrom: f.plan.Prior, PlanReplacesNodes: f.operation.ReplacesNodes(), Finished: attr.At(f.plan.Prior, lifecycle.ReadyKey).Bool(), Rollout: f.runner}
	call.Meta, _ = f.meta().(*lifecycle.Meta)
	call.SkipsDrains, _ = skipsDrains()
	if hasNodesBlock(f.settings) {
		call.Nodes = func(ctx context.Context, listed nodes.Group, fresh client.Freshness) (nodes.Census, error) {
			clusters, err := f.clusters()
			if err != nil {
				return f.take(nodes.Census{}, err), nil
			}
			return f.take(clusters.TakeOf(ctx, f.nodesSubject(object{Object: f.plan.Unchanged()}, f.settings), []nodes.Group{listed}, fresh)), nil
		}
	}
	return call
}

// endsCluster reports whether the plan deletes a whole cluster, whose pods have no other place to be asked about.
func (f *forecaster) endsCluster() bool {
	return f.t.Size == nil && (f.operation == lifecycle.Delete || f.operation == lifecycle.Replace)
}

func (f *forecaster) outlookOfDelete(ctx context.Context) rollout.Outlook {
	hasMachines := f.drainsOnDelete(f.plan.Prior) || f.endsCluster() && f.has(rolloutsKey)
	if !hasMachines || notesIn(f.plan.Private).Deleting {
		return rollout.Outlook{}
	}
	if f.operation == lifecycle.Replace {
		return f.outlookOfWhole(ctx, forecast.Replace)
	}
	return f.outlookOfWhole(ctx, forecast.Delete)
}

// outlookOfWhole is one retirement of all the object's machines.
func (f *forecaster) outlookOfWhole(ctx context.Context, operation forecast.Operation) rollout.Outlook {
	outlook := rollout.Outlook{Left: make([]rollout.Retirement, 1)}
	outlook.Operation, outlook.Nodes, outlook.Batches, outlook.ExtraNodes = operation, f.storedSize(), new(1), new(0)
	if hasNodesBlock(f.settings) {
		census := f.take(f.census(ctx, object{Object: f.plan.Unchanged()}, f.settings, client.Recent()))
		outlook.Left[0] = rollout.Retirement{Leaving: census.Machines(), Doubt: census.Unmatched}
		if len(census.Members) > 0 {
			outlook.Nodes = new(rollout.CountMachines(census.Machines()))
		}
	}
	if outlook.Nodes != nil && *outlook.Nodes == 0 {
		outlook.Operation = ""
	}
	return outlook
}

// storedSize is how many machines state shows, or nil if it does not tell.
func (f *forecaster) storedSize() *int {
	if f.t.Size == nil {
		return nil
	}
	size := int(f.liveSize(f.plan.Prior, storedReadyNodes(f.plan.Prior)))
	inMachines := f.t.Size.InMachines == nil || f.t.Size.InMachines(f.plan.Prior)
	if size == 0 && f.size().Autoscales(f.plan.Prior) || size > 0 && !inMachines {
		return nil
	}
	return &size
}

// outlookOfVendor is for an update whose victims the vendor picks and drains: an upgrade, or a pool's shrink.
func (f *forecaster) outlookOfVendor(ctx context.Context) rollout.Outlook {
	was, most := f.storedSize(), forecast.AnyNumber
	if f.t.Size != nil {
		most = f.mostNodes(f.plan.Planned)
	}
	operation := forecast.Roll
	switch {
	case f.operation == lifecycle.Roll:
	case was != nil && most < *was:
		operation = forecast.Shrink
	default:
		return rollout.Outlook{}
	}
	outlook := f.outlookOfWhole(ctx, operation)
	outlook.ByVendor, outlook.Left[0].Leaving, outlook.Batches = outlook.Left[0].Leaving, nil, nil
	if operation == forecast.Roll {
		outlook.Successors, outlook.ExtraNodes = true, nil
	} else {
		outlook.Nodes, outlook.Some = new(*was-most), most > 0
	}
	return outlook
}

func (f *forecaster) outlookOfUnfinishedRotation(ctx context.Context) (rollout.Outlook, error) {
	outlook := rollout.Outlook{Forecast: forecast.Forecast{Operation: forecast.Rotate}}
	p := f.newPoolPair(f.plan)
	strategy := &rotation.Rotation{Pools: p}
	err := p.useExistingStandIn(ctx)
	if err == nil {
		_, err = strategy.Next(ctx, client.Freshness{})
	}
	if err != nil {
		return outlook, cmp.Or(p.diags.Err(), err)
	}
	for _, o := range []object{p.pool, p.standIn} {
		if o.nodes != nil {
			f.take(*o.nodes, nil)
		} else if o.nodesUnread {
			f.take(f.census(ctx, o, f.settings, client.Recent()))
		}
	}
	f.runner.Successors, outlook.Left = f.successorsOfRotation(f.plan, p.renaming), strategy.Preview()

	leaving := 0
	if p.standIn.Exists() {
		leaving = int(p.sizeOf(p.standIn))
	}
	outlook.Batches, outlook.ExtraNodes = new(1), new(0)
	switch {
	case !p.pool.Exists():
		f.course, outlook.ExtraNodes = fmt.Sprintf("What is left is to create the pool again, and to delete its stand-in %q.", p.standInName), new(leaving)
	case !strategy.KeepsPool():
		outlook.ExtraNodes = new(max(0, int(p.sizeOf(p.pool))-leaving))
		leaving += int(p.sizeOf(p.pool))
	case p.standIn.Exists():
		f.course, outlook.OnlyRemoves = fmt.Sprintf("The pool is as planned, and keeps its nodes. The apply only deletes its stand-in %q.", p.standInName), true
	default:
		f.course, outlook.OnlyRemoves = "The pool is as planned, and keeps its nodes. No stand-in is left to delete.", true
	}
	outlook.Nodes = &leaving
	return outlook, nil
}

// mostNodes is how many Nodes the plan allows a pool.
func (r *Resource) mostNodes(planned cty.Value) int {
	path := r.t.Size.Count
	if r.size().Autoscales(planned) {
		path = r.t.Size.Max
	}
	if !attr.At(planned, path).IsSet() || r.t.Size.Autoscaled != "" && !attr.At(planned, r.t.Size.Autoscaled).Known() {
		return forecast.AnyNumber
	}
	return int(r.size().At(planned, path))
}

// successorsOf is a [rollout.Runner.Successors], or nil for a type that cannot tell.
func (r *Resource) successorsOf(prior, planned cty.Value) func(context.Context) forecast.Successors {
	if r.t.Nodes == nil || r.t.Nodes.Successors == nil {
		return nil
	}
	return func(ctx context.Context) forecast.Successors {
		successors := r.t.Nodes.Successors(ctx, r.meta(), prior, planned)
		if r.t.Pool != nil {
			successors.Count = r.mostNodes(planned)
		}
		return successors
	}
}

// successorsOfRotation also has the name of the pool that the pods go to next, and of the one that they are on.
func (r *Resource) successorsOfRotation(c tfvalue.Change, renaming func() (from, to string)) func(context.Context) forecast.Successors {
	describe := r.successorsOf(c.Prior, c.Planned)
	if describe == nil {
		return nil
	}
	return func(ctx context.Context) forecast.Successors {
		successors := describe(ctx)
		successors.Renamed.From, successors.Renamed.To = renaming()
		return successors
	}
}

func (p *poolPair) renaming() (from, to string) {
	if p.standIn.Exists() {
		return p.standInName, nameIn(p.base)
	}
	return nameIn(p.base), p.standInName
}

package rollout

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/workload"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/drain"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/forecast"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/placement"
)

// Outlook is what a plan can tell of a rollout before it looks at any pod.
type Outlook struct {
	// Forecast has the operation, which is "" if no machine goes, and the numbers of machines.
	forecast.Forecast
	// Left are the retirements of the provider's own, as a [Strategy.Preview] gives them.
	Left []Retirement
	// ByVendor are the machines that the vendor drains. Some says that it picks only some of the machines that are given.
	ByVendor []Machine
	Some     bool
	// Successors says that the vendor puts new machines in their place, of which [Runner.Successors] tells.
	Successors bool
}

// OutlookOf counts the machines and the batches of a preview.
func OutlookOf(operation forecast.Operation, left []Retirement) Outlook {
	all, batches := merged(left), 0
	for _, one := range left {
		batches += min(len(one.Leaving), 1)
	}
	if batches == 0 {
		return Outlook{}
	}
	f := forecast.Forecast{Operation: operation, Nodes: new(CountMachines(all.Leaving)), Batches: &batches, ExtraNodes: new(0)}
	return Outlook{Forecast: f, Left: left}
}

// CountMachines counts once a machine that has several Nodes.
func CountMachines(machines []Machine) int {
	ids := map[string]bool{}
	for _, m := range machines {
		ids[m.ID] = true
	}
	return len(ids)
}

// merged is all that the retirements come to: what leaves in any of them, and what is left after the last.
func merged(left []Retirement) (all Retirement) {
	type key struct{ machine, node string }
	met := map[key]bool{}
	add := func(to *[]Machine, machines []Machine) {
		for _, m := range machines {
			k := key{machine: m.ID}
			if m.Node != nil {
				k.node = m.Node.Name
			}
			if !met[k] {
				*to, met[k] = append(*to, m), true
			}
		}
	}
	for _, one := range left {
		add(&all.Leaving, one.Leaving)
		all.AwaitsSuccessors, all.Doubt = all.AwaitsSuccessors || one.AwaitsSuccessors, max(all.Doubt, one.Doubt)
	}
	for _, one := range left {
		add(&all.Staying, slices.Concat(one.Successors, one.Staying))
	}
	return all
}

// futureOf gives the Nodes that are still to come. It is nil if nothing can be said of them.
func (r *Runner) futureOf(ctx context.Context, cluster drain.Cluster, all Retirement) (*placement.Change, error) {
	if !all.AwaitsSuccessors {
		return &placement.Change{}, nil
	}
	if r.Successors == nil {
		return nil, nil
	}
	successors, change := r.Successors(ctx), &placement.Change{}
	for _, node := range nodesOf(all.Staying) {
		if node.Unfit(r.StartupTaints) == "" { // One that is still starting counts as to come.
			successors.Count--
		}
	}
	isPassing := func(key string) bool { return placement.IsPassingTaint(key, r.StartupTaints) }
	_, err := cluster.Look(ctx, func(view *workload.View) {
		change.Future = []placement.Future{successors.Future(view, nodesOf(slices.Concat(all.Leaving, all.Staying)), isPassing)}
	})
	return change, err
}

// Foresee adds to an outlook what becomes of the pods. It changes nothing. Each Node is in the cluster that clusterOf gives.
func (r *Runner) Foresee(ctx context.Context, o *Outlook, clusterOf func(*workload.Node) drain.Cluster) error {
	own := merged(o.Left)
	if own.Doubt != "" {
		return errors.New(own.Doubt)
	}
	departure := forecast.Departure{KeepsBudgets: r.VendorKeepsBudgets, MayBeCreatedFirst: o.Operation == forecast.Replace}
	if r.Drains() {
		departure.Drain = r.Drain
	}
	o.Workloads = new(0)
	if !o.Some {
		o.Pods = new(0)
	}
	departure.Some = o.Some
	if err := r.foresee(ctx, o, departure, own, !o.Some, clusterOf); err != nil {
		return err
	}
	vendors := merged([]Retirement{{Leaving: own.Leaving}, {Staying: o.ByVendor}}).Staying
	judgesRoom := o.Successors || o.Operation == forecast.Shrink && !o.Some
	return r.foresee(ctx, o, forecast.Departure{KeepsBudgets: true, Some: o.Some}, Retirement{Leaving: vendors, AwaitsSuccessors: o.Successors}, judgesRoom, clusterOf)
}

func (r *Runner) foresee(ctx context.Context, o *Outlook, d forecast.Departure, all Retirement, judgesRoom bool, clusterOf func(*workload.Node) drain.Cluster) error {
	byCluster := map[drain.Cluster][]string{}
	for _, node := range nodesOf(all.Leaving) {
		byCluster[clusterOf(node)] = append(byCluster[clusterOf(node)], node.Name)
	}
	for cluster, names := range byCluster {
		var future *placement.Change
		var err error
		if judgesRoom {
			future, err = r.futureOf(ctx, cluster, all)
		}
		if err != nil {
			return err
		}
		_, err = cluster.Look(ctx, func(view *workload.View) {
			d.Nodes, d.Room = names, nil
			if future != nil {
				d.Room = new(drain.WithCordons(view, *future, all.nodes()))
			}
			o.Add(view, d, time.Now())
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Stuck gives the IDs of the machines that have a pod which could not leave now. It only guides a choice, so in doubt it gives none.
func (r *Runner) Stuck(ctx context.Context, machines []Machine) map[string]bool {
	if !r.Drains() {
		return nil
	}
	cluster, err := r.Connect(ctx)
	if err != nil {
		return nil
	}
	stuck := map[string]bool{}
	_, _ = cluster.Look(ctx, func(view *workload.View) {
		room := placement.New(view, drain.WithCordons(view, placement.Change{}, drain.Nodes{Staying: NodeNames(machines)}))
		for _, m := range machines {
			if m.Node != nil && r.Drain.HoldsAPod(view, m.Node.Name, room, time.Now()) {
				stuck[m.ID] = true
			}
		}
	})
	return stuck
}

package core

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hashicorp/go-cty/cty"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/workload"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/tfvalue"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/deadline"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/health"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/nodes"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/drain"
)

const skipDrainVariable = "FLEETPOOL_SKIP_DRAIN"

func skipsDrains() (bool, error) {
	return attr.NewConfig(cty.NullVal(cty.Bool)).BoolOrEnv(skipDrainVariable)
}

func hasDrainBlock(value cty.Value) bool { return len(attr.At(value, nodes.DrainPath).Items()) > 0 }

// drainsOnDelete reports whether the delete of an object would drain it, given a drain block.
func (r *Resource) drainsOnDelete(state cty.Value) bool {
	return r.t.Nodes != nil && r.t.Nodes.DeleteDrains != nil && r.t.Nodes.DeleteDrains(state)
}

// refuseLateDrain refuses a replacement that also adds the drain, which its delete would never see.
func (r *Resource) refuseLateDrain(plan tfvalue.Change) tfvalue.Diags {
	if !r.drainsOnDelete(plan.Prior) || hasDrainBlock(plan.Prior) || !hasDrainBlock(plan.Planned) {
		return nil
	}
	return tfvalue.Errorf("%s would be replaced without a drain", r.subject(plan.Prior)).Advise(
		"A delete sees only the old state, which has no drain block. Apply the %s block as the only change first, and then the change that replaces the %s.", nodes.BlockKey, r.t.Noun)
}

// drainer is an object's Nodes during one operation. It remembers the cordons that it may have to lift.
type drainer struct {
	r *Resource
	o object
	// settings is the state or plan that has the nodes block.
	settings cty.Value

	drains []*drain.Drain
	// machineOf is by the Node's UID.
	machineOf       map[string]string
	removed         []string
	warnings        tfvalue.Diags
	skipped, failed bool
}

func (r *Resource) newDrainer(o object, settings cty.Value) *drainer {
	return &drainer{r: r, o: o, settings: settings, machineOf: map[string]string{}}
}

// members lists the Nodes of these machines, or for nil of all.
func (d *drainer) members(ctx context.Context, machines []string, fresh client.Freshness) ([]nodes.Member, error) {
	census, err := d.r.census(ctx, d.o, d.settings, fresh)
	return slices.DeleteFunc(census.Members, func(m nodes.Member) bool { return machines != nil && !slices.Contains(machines, m.Machine) }), err
}

// Drains implements [lifecycle.Nodes].
func (d *drainer) Drains() bool { return hasDrainBlock(d.settings) }

// List implements [lifecycle.Nodes]. Of two Nodes of one machine it gives the Ready one.
func (d *drainer) List(ctx context.Context, machines []string, fresh client.Freshness) (map[string]workload.Node, error) {
	members, err := d.members(ctx, machines, fresh)
	byMachine := map[string]workload.Node{}
	for _, m := range members {
		if !byMachine[m.Machine].Ready {
			byMachine[m.Machine] = m.Node
		}
	}
	return byMachine, err
}

// Await implements [lifecycle.Nodes].
func (d *drainer) Await(ctx context.Context, machines []string) error {
	return client.LookAndWait(ctx, d.r.subject(d.o.Value), client.Progress{Status: "counting the new Nodes"}, func(ctx context.Context, fresh client.Freshness) (client.Progress, error) {
		listed, err := d.List(ctx, machines, fresh)
		if err != nil && nodes.IsTransient(err) && ctx.Err() == nil {
			return client.Progress{Status: "its Nodes cannot be read: " + err.Error()}, nil
		}
		h := nodes.HealthOf(machines, listed)
		return client.Progress{Done: h.State == health.Ready, Status: h.String()}, err
	})
}

// Cordon implements [lifecycle.Nodes].
func (d *drainer) Cordon(ctx context.Context, machines []string) error {
	// After a killed roll is reverted, the Nodes that it cordoned are the ones that the pods must move to.
	staying, err := d.members(ctx, nil, client.Freshness{})
	staying = slices.DeleteFunc(staying, func(m nodes.Member) bool {
		return slices.Contains(machines, m.Machine) || slices.Contains(d.removed, m.Machine)
	})
	if err == nil { // On an error, the drain below reports it.
		if err := (&nodes.Census{Members: staying}).LiftCordons(ctx); err != nil {
			return err
		}
	}
	return d.run(ctx, machines, (*drain.Drain).Cordon)
}

// Drain implements [lifecycle.Nodes].
func (d *drainer) Drain(ctx context.Context, machines []string) error {
	return d.run(ctx, machines, (*drain.Drain).Run)
}

// Removed implements [lifecycle.Nodes].
func (d *drainer) Removed(machines []string) { d.removed = append(d.removed, machines...) }

func (d *drainer) run(ctx context.Context, machines []string, work func(*drain.Drain, context.Context) error) error {
	subject := d.r.subject(d.o.Value)
	skip, err := skipsDrains()
	if skip && !d.skipped {
		d.warnings = append(d.warnings, tfvalue.Warning(subject+" was not drained, because "+skipDrainVariable+" is set", "Its pods end with their Nodes, whatever their disruption budgets say.")...)
	}
	if d.skipped = skip; skip || err != nil {
		return err
	}

	defer deadline.Pause(ctx)()
	settings, _ := nodes.SettingsIn(d.settings)
	run := &drain.Drain{Settings: *settings.Drain, Subject: subject}
	run.Nodes = func(ctx context.Context) (all []workload.Node, _ error) {
		members, err := d.members(ctx, machines, client.Freshness{})
		for _, m := range members {
			run.Cluster, d.machineOf[m.UID], all = m.Cluster, m.Machine, append(all, m.Node)
		}
		return all, err
	}
	d.drains, err = append(d.drains, run), work(run, ctx)
	for _, warning := range run.Warnings {
		d.warnings = append(d.warnings, tfvalue.Warning("the drain of "+subject+` did not finish, and on_timeout is "continue"`, warning)...)
	}
	if d.failed = err != nil; d.failed {
		return fmt.Errorf("draining: %w", err)
	}
	return nil
}

// finish adds the drain's part to the outcome of an operation. If the Nodes stay after all, it first lifts our cordons.
func (d *drainer) finish(ctx context.Context, outcome tfvalue.Diags, nodesStay bool) tfvalue.Diags {
	stays := func(node workload.Node) bool { return nodesStay && !slices.Contains(d.removed, d.machineOf[node.UID]) }
	for _, run := range d.drains {
		if err := run.Undo(ctx, stays); err != nil {
			d.warnings = append(d.warnings, tfvalue.Warning("some Nodes of "+d.r.subject(d.o.Value)+" are still cordoned", fmt.Sprintf("%s\n\nThe next plan shows an update that lifts the cordons.", err))...)
			break
		}
	}
	switch {
	case d.failed && errors.Is(ctx.Err(), context.Canceled):
		outcome = outcome.Explain("No machine was removed without its drain. Apply again to go on; the pods that have moved stay where they are.")
	case d.failed:
		outcome = outcome.Explain("No machine was removed without its drain. Make room for the pods, or fix what holds them, and apply again. " +
			"If they have nowhere to go, as when a cluster's last pools are destroyed, or if the cluster cannot be reached, set " + skipDrainVariable + "=true for one run. " +
			"The pods then end with their Nodes, whatever their budgets say.")
	}
	return append(d.warnings, outcome...)
}

// needsDrain is false for an object that a read has not found, or that the vendor is deleting already.
func (r *Resource) needsDrain(o object, settings cty.Value) bool {
	return hasDrainBlock(settings) && r.drainsOnDelete(o.Value) && o.health.State != "" && !o.is(health.Deleting)
}

// drainAndRemove deletes an object once its pods have moved.
func (r *Resource) drainAndRemove(ctx context.Context, o object, settings cty.Value, replacing bool) tfvalue.Diags {
	if !r.needsDrain(o, settings) {
		return r.remove(ctx, o, replacing)
	}
	d := r.newDrainer(o, settings)
	if err := d.Drain(ctx, nil); err != nil {
		return d.finish(ctx, tfvalue.Errorf("%s was not deleted: %s", r.subject(o.Value), err), true)
	}
	// A drain takes long, and someone may have deleted and re-created the object meanwhile.
	live, diags := r.read(client.Direct(ctx), o.Object)
	if live.wasRecreated(o.fingerprint) {
		diags = r.outdatedPlan(o.Value, "has been deleted and created again")
	}
	if diags.Failed() {
		return d.finish(ctx, diags, true)
	}
	return d.remove(ctx, replacing)
}

// remove deletes the drained object. A delete can be refused, or only drop the object from state.
func (d *drainer) remove(ctx context.Context, replacing bool) tfvalue.Diags {
	diags := d.r.remove(ctx, d.o, replacing)
	if len(diags) == 0 {
		return d.finish(ctx, nil, false)
	}
	lookCtx, cancel := client.LastLook(ctx)
	defer cancel()
	live, unread := d.r.read(client.Direct(lookCtx), d.o.Object)
	return d.finish(ctx, diags, unread.Failed() || (live.Exists() && !live.is(health.Deleting)))
}

// liftCordons undoes what a killed drain has left on an object's Nodes.
func (r *Resource) liftCordons(ctx context.Context, o object, settings cty.Value) error {
	census, err := r.census(ctx, o, settings, client.Within(checkAge))
	if err != nil {
		return err
	}
	return census.LiftCordons(ctx)
}

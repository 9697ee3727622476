package core

import (
	"context"
	"errors"
	"strings"

	"github.com/hashicorp/go-cty/cty"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/tfvalue"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/timeouts"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/health"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/nodes"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/drain"
)

const skipDrainVariable = "FLEETPOOL_SKIP_DRAIN"

func skipsDrains() (bool, error) {
	return attr.NewConfig(cty.NullVal(cty.Bool)).BoolOrEnv(skipDrainVariable)
}

// drainIn gives the drain that a state or a plan asks for, or nil.
func (r *Resource) drainIn(value cty.Value) *drain.Settings {
	if r.t.Nodes == nil {
		return nil
	}
	return r.t.Nodes.SettingsIn(value).Drain
}

// drainsOnDelete reports whether the delete of an object would drain it, given a drain.
func (r *Resource) drainsOnDelete(state cty.Value) bool {
	return r.t.Nodes != nil && r.t.Nodes.DeleteDrains != nil && r.t.Nodes.DeleteDrains(state)
}

// refuseLateDrain refuses a replacement that also adds the drain, which its delete would never see.
func (r *Resource) refuseLateDrain(plan tfvalue.Change) tfvalue.Diags {
	if !r.drainsOnDelete(plan.Prior) || r.drainIn(plan.Prior) != nil || r.drainIn(plan.Planned) == nil {
		return nil
	}
	return tfvalue.Errorf("%s would be replaced without a drain", r.subject(plan.Prior)).Advise(
		"A delete sees only the old state, which has no drain. Apply the %s block as the only change first, and then the change that replaces the %s.", nodes.BlockKey, r.t.Noun)
}

// newRunner is for one operation on an object. Settings is the state or the plan that says how it is to run.
func (r *Resource) newRunner(o object, settings cty.Value, operation timeouts.Operation) (*rollout.Runner, tfvalue.Diags) {
	runner := &rollout.Runner{
		Subject: r.subject(o.Value), Key: digest(r.t.Name + " " + r.t.ImportID(settings)),
		Limit: operation.Limit(settings, r.t.DefaultLimit), Drain: r.drainIn(settings), Pace: r.paceOf(r.t.ImportID(settings)),
	}
	if hasNodesBlock(settings) {
		runner.Successors, runner.StartupTaints = r.successorsOf(o.Value, settings), r.t.Nodes.SettingsIn(settings).StartupTaints
		runner.VendorKeepsBudgets = !r.t.Nodes.DrainsByDefault
		runner.Connect = func(ctx context.Context) (drain.Cluster, error) {
			clusters, err := r.clusters()
			if err != nil {
				return nil, err
			}
			return clusters.Connect(ctx, r.nodesSubject(o, settings))
		}
	}
	skip, err := skipsDrains()
	if err != nil && runner.Drain != nil {
		return nil, tfvalue.Errorf("%s", err).Advise("Nothing was changed.")
	}
	runner.Skipped, runner.RollsBack = skip && runner.Drain != nil, lifecycle.RollsBack(settings)
	// The delete of a cluster is no rollout, and one that the vendor has begun cannot be held.
	if operation == timeouts.Delete && (r.t.Size == nil || o.health.State == "" || o.is(health.Deleting)) {
		return runner, nil
	}
	return runner, r.addChecks(runner, settings)
}

// withOutcome adds the runner's part to the diagnostics of an operation.
func withOutcome(runner *rollout.Runner, diags tfvalue.Diags) (all tfvalue.Diags) {
	for _, warning := range runner.Warnings {
		all = append(all, tfvalue.Warning(warning.Summary, warning.Detail)...)
	}
	if runner.Undrained {
		all = append(all, tfvalue.Warning(runner.Subject+" was not drained, because "+skipDrainVariable+" is set", "Its pods end with their Nodes, whatever their disruption budgets say.")...)
	}
	all = append(all, warnOfSkippedChecks(runner)...)
	var atGate rollout.GateError
	switch err := runner.Err; {
	case runner.Back != nil:
		diags = explainWayBack(runner, diags)
	case errors.As(err, &atGate):
		diags = explainGate(atGate, diags)
	case holdIn(err) != nil:
		if !runner.Wrote {
			diags.Advise(nothingChanged)
		}
		diags = withHold(holdIn(err), diags)
	case errors.As(err, new(rollout.PausedError)):
		diags = asPaused(diags).Explain("Those Nodes stay cordoned, so that no more work starts there. Apply again once it has ended. To end it now, delete the pods, or set evict_jobs.")
	case !errors.As(err, new(rollout.DrainError)):
	case errors.Is(err, client.ErrInterrupted):
		diags = diags.Explain("No machine was removed without its drain. Apply again to go on; the pods that have moved stay where they are.")
	default:
		diags = diags.Explain("No machine was removed without its drain. Fix what is named, and apply again. " +
			"If the pods have nowhere to go, as when a cluster's last pools are destroyed, or if the cluster cannot be reached, set " + skipDrainVariable + "=true for one run. " +
			"The pods then end with their Nodes, whatever their budgets say.")
	}
	return append(all, diags...)
}

func asPaused(diags tfvalue.Diags) tfvalue.Diags {
	for _, one := range diags {
		if (tfvalue.Diags{one}).Failed() {
			one.Summary = "paused: " + strings.TrimPrefix(one.Summary, "paused: ")
		}
	}
	return diags
}

// errReported ends a rollout whose failure is in its diagnostics already.
var errReported = errors.New("see the diagnostics")

// drainAndRemove deletes an object once its pods have moved. Settings is the state of the resource.
func (r *Resource) drainAndRemove(ctx context.Context, o object, settings cty.Value, replacing bool) tfvalue.Diags {
	runner, diags := r.newRunner(o, settings, timeouts.Delete)
	if diags.Failed() {
		return diags
	}
	// There is nothing to drain in an object that a read has not found, or that the vendor is deleting already.
	if !r.drainsOnDelete(o.Value) || o.health.State == "" || o.is(health.Deleting) {
		runner.DrainedBefore = runner.Drain != nil && r.drainsOnDelete(o.Value)
		runner.Drain, runner.Skipped = nil, false
	}
	if !r.deleteRemovesNodes(o) {
		runner.Pace = nil
	}
	remove := func(ctx context.Context) (going bool, _ error) {
		going, diags = r.removeAndConfirm(ctx, o, replacing, runner.Drains())
		if diags.Failed() {
			return going, errReported
		}
		return going, nil
	}
	strategy := &rollout.Single{Stage: "delete", Read: func(ctx context.Context, fresh client.Freshness) (retirement rollout.Retirement, err error) {
		if runner.Drains() {
			retirement, err = r.retirementOf(ctx, o, settings, fresh)
		}
		retirement.Remove = remove
		return retirement, err
	}}
	if runner.Drains() && r.t.Nodes.DeniedDelete != nil {
		strategy.DryRun = func(ctx context.Context) []string { return r.t.Nodes.DeniedDelete(ctx, r.meta(), o.Value) }
	}
	err := runner.Run(ctx, strategy)
	if err != nil && !errors.Is(err, errReported) {
		diags = append(diags, tfvalue.Errorf("%s was not deleted: %s", r.subject(o.Value), err)...)
	}
	return withOutcome(runner, diags)
}

// retirementOf is that of a whole object.
func (r *Resource) retirementOf(ctx context.Context, o object, settings cty.Value, fresh client.Freshness) (rollout.Retirement, error) {
	if client.IsDirect(ctx) { // A drain takes long, and someone may have deleted and re-created the object meanwhile.
		live, diags := r.read(ctx, o.Object)
		if live.wasRecreated(o.fingerprint) {
			diags = r.outdatedPlan(o.Value, "has been deleted and created again")
		}
		if diags.Failed() || !live.Exists() {
			return rollout.Retirement{}, diags.Err()
		}
	}
	census, err := r.census(ctx, o, settings, fresh)
	if err != nil {
		return rollout.Retirement{}, rollout.Undrainable(err)
	}
	return rollout.Retirement{Leaving: census.Machines(), Doubt: census.Unmatched}, nil
}

// removeAndConfirm deletes an object. A delete can be refused, or only drop the object from state, so a drained one is read again.
func (r *Resource) removeAndConfirm(ctx context.Context, o object, replacing, drained bool) (going bool, _ tfvalue.Diags) {
	diags := r.remove(ctx, o, replacing)
	if len(diags) == 0 || !drained {
		return !diags.Failed(), diags
	}
	ctx, cancel := client.LastLook(ctx)
	defer cancel()
	live, unread := r.read(client.Direct(ctx), o.Object)
	return !unread.Failed() && (!live.Exists() || live.is(health.Deleting)), diags
}

// finishLeftover ends a rollout that has left marks on Nodes, although this update had no step of it to take.
func (r *Resource) finishLeftover(ctx context.Context, runner *rollout.Runner, o object) tfvalue.Diags {
	census, err := r.census(ctx, o, o.Value, client.Within(checkAge))
	if err == nil {
		err = runner.Run(ctx, rollout.Leftover(census.Machines()))
	}
	if err != nil {
		return tfvalue.Errorf("ending the unfinished rollout of %s: %s", r.subject(o.Value), err)
	}
	return nil
}

// liftCordons undoes what a killed drain has left on an object's Nodes.
func (r *Resource) liftCordons(ctx context.Context, o object, settings cty.Value) error {
	census, err := r.census(ctx, o, settings, client.Within(checkAge))
	if err != nil {
		return err
	}
	return census.LiftCordons(ctx)
}

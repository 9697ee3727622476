package core

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/hashicorp/go-cty/cty"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/tfvalue"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/timeouts"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/health"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/marks"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/nodes"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/report/advice"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/report/progress"
)

// Apply carries out a plan, when its rollout group lets it.
func (r *Resource) Apply(ctx context.Context, c tfvalue.Change) (tfvalue.Object, tfvalue.Diags) {
	if c.Prior.IsNull() && c.Deletes() { // Terraform 0.12 deletes a deposed entry that it knows to be gone.
		return c.Unchanged(), nil
	}
	state, diags := r.inRolloutGroup(ctx, c, func() (tfvalue.Object, tfvalue.Diags) {
		state, diags := r.keepingPlanned(c, func(c tfvalue.Change) (tfvalue.Object, tfvalue.Diags) { return r.applyInTime(ctx, c) })
		return state, append(r.endBatch(c, state), diags...)
	})
	state.Private = state.Private.With(intentKey, intent{})
	if summary, detail, due := progress.Warning(); due {
		diags = append(diags, tfvalue.Warning(summary, detail)...)
	}
	return state, diags
}

// takesTurn reports whether a change is one at which the members of a group take turns.
func (r *Resource) takesTurn(c tfvalue.Change) bool {
	return operationOf(c).ReplacesNodes() || (operationOf(c) == lifecycle.Update && r.t.Detaches != nil && r.t.Detaches(c.Prior, c.Planned))
}

func (r *Resource) inRolloutGroup(ctx context.Context, c tfvalue.Change, run func() (tfvalue.Object, tfvalue.Diags)) (tfvalue.Object, tfvalue.Diags) {
	meta, configured := r.meta().(*lifecycle.Meta)
	if !configured || !r.takesTurn(c) {
		return run()
	}
	leave, err := meta.RolloutGroups.Enter(ctx, attr.At(c.Planned, groupKey).String(), r.subject(c.Planned))
	if err != nil {
		return c.Unchanged(), tfvalue.Errorf("updating %s: %s", r.subject(c.Planned), err).Advise("Nothing was written to it. Fix the cause and apply again, or revert the change.")
	}
	state, diags := run()
	leave(diags.Failed() && !r.paceOf(r.t.ImportID(c.Prior)).Record().Held) // What holds this member holds the next, which then says so itself.
	return state, diags
}

// applyInTime sets the one deadline of an operation.
func (r *Resource) applyInTime(ctx context.Context, c tfvalue.Change) (tfvalue.Object, tfvalue.Diags) {
	operation, written := operationOf(c), c.Config
	limit, settings, run := timeouts.Update, c.Planned, r.update
	switch operation {
	case lifecycle.Create:
		limit = timeouts.Create
		run = func(ctx context.Context, c tfvalue.Change, turn *turn) (tfvalue.Object, tfvalue.Diags) {
			if kept := turn.takeKept(); kept != nil {
				return r.resumeLateCluster(ctx, *kept, written)
			}
			return r.create(ctx, c, turn)
		}
	case lifecycle.Replace, lifecycle.Delete:
		limit, settings, run = timeouts.Delete, c.Prior, r.delete
	case lifecycle.Rotate:
		run = r.rotate
	case lifecycle.Update, lifecycle.Roll:
	}
	ctx = progress.WithStep(progress.WithObject(ctx, r.subject(settings)), string(limit))
	unlimited := ctx
	ctx, cancel := r.withTimeout(ctx, limit, settings)
	defer cancel()
	writtenSize := notesIn(c.Private).WrittenSize
	c.Prior = r.completed(c.Prior)
	if !c.Deletes() {
		writtenSize = r.sizeIn(c.Config)
		c = r.sdk.ConfigAsPlanned(c)
	}
	if !c.Creates() {
		c.Planned = copied(c.Planned, c.Prior, nodes.ReadyKey, nodes.HadKey) // Hide these from the SDK's diff; the core sets them afterwards.
	}

	turn, err := r.turns.take(ctx, r.turnKey(settings), c.Deletes())
	if err != nil {
		return c.Unchanged(), tfvalue.Errorf("waiting for another operation on %s: %s", r.subject(settings), err)
	}
	defer turn.release()
	applied, diags := run(ctx, c, turn)
	if operation == lifecycle.Create && !diags.Failed() {
		diags = append(diags, r.soakGeneratedPool(unlimited, applied.Value)...)
	}

	if applied.Exists() {
		applied.Private = r.sdk.RecordConfiguredBlocks(c, applied.Private, diags.Failed())
		applied.Value = r.withUnfinishedCreate(applied, c.Prior, written, diags.Failed())
		left := notesIn(applied.Private)
		left.WrittenSize = writtenSize
		applied.Private = applied.Private.With(notesKey, left)
		applied.Value = withReadyNodes(r.withNulls(applied.Value), attr.At(applied.Value, nodes.ReadyKey).Value())
	}
	if operation == lifecycle.Create { // In a replacement, the delete has already repeated the plan's warnings.
		r.rememberStart(applied.Value, writtenSize)
		return applied, diags
	}
	if operation == lifecycle.Delete {
		return applied, append(r.lateShrinkWarning(c.Prior, writtenSize), diags...)
	}
	if turn.kept != nil { // What the plan said of a replacement does not hold.
		return applied, diags
	}
	return applied, append(intentIn(c.Private).warnings(), diags...)
}

// update writes what the plan changes, on top of the server's present copy.
func (r *Resource) update(ctx context.Context, c tfvalue.Change, _ *turn) (tfvalue.Object, tfvalue.Diags) {
	live, diags := r.readAllowingLag(client.Direct(ctx), c.Unchanged())
	if diags.Failed() {
		return c.Unchanged(), diags
	}
	switch {
	case !live.Exists():
		return c.Unchanged(), r.outdatedPlan(c.Prior, "has been deleted")
	case live.is(health.Deleting):
		return c.Unchanged(), r.outdatedPlan(c.Prior, "has begun to be deleted")
	case live.wasRecreated(fingerprintIn(c.Prior)):
		return c.Unchanged(), r.outdatedPlan(c.Prior, "has been deleted and created again")
	}
	rebased := c
	var conflicts []string
	if rebased.Prior, rebased.Planned, conflicts = r.rebase(c.Prior, c.Planned, live.Value); len(conflicts) > 0 {
		return c.Unchanged(), r.conflictingChange(c.Prior, conflicts)
	}

	if refusal := r.beginUpdate(rebased, operationOf(c).ReplacesNodes()); refusal.Failed() {
		return c.Unchanged(), refusal
	}

	live, more := r.nodesBeforeUpdate(ctx, live, c)
	diags = append(diags, more...)

	// If the last apply did not wait, its ready may come from a stale status, so this one waits in full.
	call := lifecycle.Call{Waits: r.waitsFor(c), Found: live.health.State, FoundIdentity: live.identity}
	call.Finished = isFinished(c.Unchanged()) && (r.waits(c.Prior) || !call.Waits)
	call.PlanReplacesNodes, call.PlannedFrom = operationOf(c).ReplacesNodes(), c.Prior
	written, more := r.write(ctx, r.sdk.ConfigAsPlanned(rebased), call, live.marks, live.marks)
	if written.wentBack {
		return r.stateAfterGoingBack(ctx, c), append(diags, more...)
	}
	if diags = append(diags, more...); !diags.Failed() && written.wasRecreated(live.fingerprint) {
		return c.Unchanged(), append(diags, tfvalue.Errorf("%s was deleted and created again during the wait", r.subject(c.Prior)).Advise(advice.PlanAgain)...)
	}

	entry := c.Prior
	if !diags.Failed() {
		if rollouts(c.Planned) > rollouts(c.Prior) || (call.PlanReplacesNodes && written.nodesReplaced) {
			entry = with(entry, values{rolloutsKey: cty.NumberIntVal(rollouts(c.Prior) + 1)})
		}
		diags = append(diags, r.healthWarning(written)...)
	}
	finished := r.finishedByWrite(rebased.Prior, call, written, diags.Failed())
	if written.health.State == "" {
		written.health = live.health
	}
	return r.stored(written, entry, finished), diags
}

// delete removes the object that the plan was made for, and no other.
func (r *Resource) delete(ctx context.Context, c tfvalue.Change, turn *turn) (tfvalue.Object, tfvalue.Diags) {
	gone, subject := tfvalue.Object{Value: c.Planned}, r.subject(c.Prior)
	live, diags := r.read(client.Direct(ctx), c.Unchanged())
	if diags.Failed() {
		return c.Unchanged(), diags
	}
	if owner := live.marks.adopted; owner != "" && owner != marker(c.Prior) && !isImport(c.Prior) {
		return gone, tfvalue.Warning(subject+" was not deleted, because a newer entry in state has adopted it", "Only this older entry was dropped. The object is still running.")
	}
	if turn.created == r.t.ImportID(c.Prior) {
		return gone, tfvalue.Warning(subject+" was not deleted, because this apply has just created or taken over the object of that name", "Only the older entry in state was dropped.")
	}
	next := cmp.Or(intentIn(c.Private).Successor, &successor{})
	if operationOf(c) == lifecycle.Replace && r.isOnlyLate(c.Prior, live) {
		return r.keepLateCluster(c, *next, turn)
	}
	if !live.is(health.Deleting) {
		if refusal := r.refuseIfProtected(c.Prior, "be deleted"); refusal.Failed() {
			return c.Unchanged(), refusal
		}
	}
	if refusal := r.refuseAfterTaint(c.Prior, live, *next); refusal.Failed() {
		return c.Unchanged(), refusal
	}
	if next.EndsMachines { // A tainted entry can never be updated to what the configuration says.
		c.Prior = with(c.Prior, values{r.t.EndsMachines: cty.True})
	}

	namesake := live.wasRecreated(fingerprintIn(c.Prior))
	if !namesake || isPending(c.Prior) {
		if diags = append(diags, r.deleteStandIn(ctx, c)...); diags.Failed() {
			return c.Unchanged(), diags
		}
	}
	if namesake {
		return gone, append(diags, tfvalue.Warning(subject+" was not deleted, because it has been created again since the plan",
			"The object that the plan was made for is gone, and has left state. The new one is someone else's, and is still running.")...)
	}
	live.Object = c.Unchanged()
	if diags = append(diags, r.drainAndRemove(ctx, live, c.Prior, operationOf(c) == lifecycle.Replace)...); diags.Failed() {
		return c.Unchanged(), diags
	}
	return gone, diags
}

func (r *Resource) deleteStandIn(ctx context.Context, c tfvalue.Change) tfvalue.Diags {
	search := r.searchForStandIns(ctx, c.Prior)
	standIn, diags := r.findStandIn(client.Direct(ctx), c.Prior, search, true)
	switch {
	case diags.Failed():
		return diags
	case standIn.Exists():
		return r.drainAndRemove(ctx, standIn, c.Prior, false)
	case search.err != nil && !errors.Is(search.err, client.ErrNotFound) && ctx.Err() == nil:
		return tfvalue.Warning("could not look for a stand-in of "+r.subject(c.Prior), fmt.Sprintf(
			"Listing its cluster's pools failed: %s\n\nIf a killed rotation left a stand-in, it is still running. It has the mark %s.", search.err, marks.StandInFor))
	}
	return nil
}

// outdatedPlan refuses a plan that was made for another object. What happened reads like "has been deleted".
func (r *Resource) outdatedPlan(state cty.Value, happened string) tfvalue.Diags {
	return tfvalue.Errorf("%s %s since the plan was made", r.subject(state), happened).Advise("Nothing was written to it. %s", advice.PlanAgain)
}

func (r *Resource) conflictingChange(state cty.Value, paths []string) tfvalue.Diags {
	return r.outdatedPlan(state, "has had "+strings.Join(paths, ", ")+" changed by someone else")
}

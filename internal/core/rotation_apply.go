package core

import (
	"context"
	"errors"
	"fmt"

	"github.com/hashicorp/go-cty/cty"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/tfvalue"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/timeouts"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/nodepools"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/nodes"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/report/advice"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/rotation"
)

// rotate carries out a plan of [Resource.planRotation].
func (r *Resource) rotate(ctx context.Context, c tfvalue.Change, _ *turn) (tfvalue.Object, tfvalue.Diags) {
	p := r.newPoolPair(c)
	soak, _ := attr.ParseDuration(attr.At(c.Planned, nodepools.SoakKey).String())
	strategy := &rotation.Rotation{
		Pools: p, Soak: soak, CreateLimit: timeouts.Create.Limit(c.Planned, r.t.DefaultLimit), DeleteLimit: timeouts.Delete.Limit(c.Planned, r.t.DefaultLimit),
	}
	runner, diags := r.newRunner(p.last, c.Planned, timeouts.Update)
	if diags.Failed() {
		return c.Unchanged(), diags
	}
	strategy.Drains, runner.Successors = runner.Drains(), r.successorsOfRotation(c, p.renaming)
	p.drains, p.hadNodes = runner.Drains(), attr.At(c.Prior, nodes.HadKey).Bool()

	err := p.useExistingStandIn(ctx)
	if err == nil && !hasNodesBlock(c.Planned) {
		err = p.report(r.liftCordonsOfKilledRotation(ctx, c, p.standIn))
	}
	if err == nil {
		err = runner.Run(ctx, strategy)
	}
	if err == nil {
		if p.last.nodes != nil { // The count is from before the runner lifted its marks.
			p.last.nodes.ForgetMarks()
		}
		entry := with(c.Prior, values{rolloutsKey: cty.NumberIntVal(rollouts(c.Prior) + 1)})
		return r.stored(p.last, entry, true), withOutcome(runner, p.diags)
	}

	switch {
	case errors.Is(err, rotation.ErrNameTaken):
		p.diags = append(p.diags, tfvalue.Errorf("%s exists and is not a stand-in for %s, so it is left alone; choose another %s", r.subject(p.standIn.Value), r.t.ImportID(c.Prior), nodepools.StandInNameKey)...)
	case !errors.Is(err, errReported):
		p.diags = append(p.diags, tfvalue.Errorf("rotating %s: %s", r.subject(c.Prior), err)...)
	}
	if runner.WentBack() {
		return r.stateAfterGoingBack(ctx, c), withOutcome(runner, p.diags)
	}
	p.tellWayBackApart()
	if !runner.Wrote {
		return c.Unchanged(), withOutcome(runner, p.diags)
	}
	p.diags.Advise("The rotation of %s through %q is unfinished. A pool that has nodes is deleted only once the other is ready. "+
		"Fix the cause and apply again to go on from here, or revert the change and apply that. Plan again first if you saved the plan.", r.t.ImportID(c.Prior), p.standInName)
	if holdIn(err) != nil {
		p.diags.Advise("The rotation is half done. The stand-in %q has the pods and keeps its full size, and the old pool is gone.", p.standInName)
	}
	// State keeps the old trigger and protection, so that the next plan is this one again.
	p.last.Value = copied(copied(p.last.Value, c.Planned, rotationSettings...), c.Prior, nodepools.TriggerKey, protectionKey)
	p.last.fingerprint = p.expected
	state := r.stored(p.last, c.Prior, isFinished(c.Unchanged()) && !p.touchedPool)
	state.Value = with(state.Value, values{nodepools.PendingKey: cty.True})
	return state, withOutcome(runner, p.diags)
}

func (r *Resource) newPoolPair(c tfvalue.Change) *poolPair {
	p := &poolPair{
		r: r, base: c.Prior, want: r.successorArguments(c), expected: fingerprintIn(c.Prior), made: map[rotation.Role]bool{},
		last: object{Object: c.Unchanged()}, standInName: standInName(c.Planned), marks: markSet{adopted: marker(c.Prior)},
	}
	p.standInMarks.standInFor = r.standInMark(c.Prior)
	if r.drainIn(c.Planned) != nil && !hasNodesBlock(c.Prior) {
		p.standInMarks.drains = "true"
	}
	if isTriggered(c) {
		// The new pool has the same spec as the old, so only this mark tells a rerun that it is the new one.
		p.marks.trigger = digest(fmt.Sprint(rollouts(c.Prior), " ", attr.At(c.Planned, nodepools.TriggerKey).String()))
		p.standInMarks.triggered = p.marks.trigger
	}
	return p
}

// liftCordonsOfKilledRotation is for a plan that has no nodes block. Going on would otherwise
// delete one pool while the other is cordoned, and leave the pods nowhere to go.
func (r *Resource) liftCordonsOfKilledRotation(ctx context.Context, c tfvalue.Change, standIn object) tfvalue.Diags {
	if skip, _ := skipsDrains(); skip || !standIn.Exists() {
		return nil
	}
	if !hasNodesBlock(c.Prior) && standIn.marks.drains != "" {
		return tfvalue.Errorf("the unfinished rotation of %s may have left Nodes cordoned, and there is no nodes block to reach them", r.subject(c.Prior)).Advise(advice.CordonsOutOfReach)
	}
	if r.drainIn(c.Prior) == nil && standIn.marks.drains == "" && !notesIn(c.Private).Cordoned {
		return nil
	}
	for _, o := range []object{{Object: c.Unchanged()}, standIn} {
		if err := r.liftCordons(ctx, o, c.Prior); err != nil {
			return tfvalue.Errorf("lifting the cordons that the unfinished rotation of %s may have left: %s", r.subject(c.Prior), err).Advise(advice.CordonsOutOfReach)
		}
	}
	return nil
}

// resumeWithoutState finishes a rotation whose state was lost with the job. It stores
// nothing unless it succeeds, since a tainted entry would take the stand-in down with it.
func (r *Resource) resumeWithoutState(ctx context.Context, c tfvalue.Change) (_ tfvalue.Object, _ tfvalue.Diags, resumed bool) {
	if standInName(c.Planned) == "" {
		return c.Unchanged(), nil, false
	}
	planned := cty.UnknownAsNull(c.Planned)
	known := r.named(with(planned, values{protectionKey: cty.False}), attr.At(planned, nodepools.NameKey).String())
	standIn, diags := r.findStandIn(ctx, known.Value, r.searchForStandIns(ctx, known.Value), true)
	if !standIn.Exists() || diags.Failed() {
		return c.Unchanged(), diags, diags.Failed()
	}
	if known, diags = r.Read(ctx, tfvalue.Object{Value: AsImported(known.Value)}); diags.Failed() || !isPending(known.Value) {
		return c.Unchanged(), diags, diags.Failed()
	}
	plan, diags := r.Plan(ctx, proposal(known.Value, c.Config))
	if diags.Failed() {
		return c.Unchanged(), diags, true
	}
	state, diags := r.inRolloutGroup(ctx, plan, func() (tfvalue.Object, tfvalue.Diags) { return r.rotate(ctx, plan, nil) })
	if diags.Failed() {
		return c.Unchanged(), diags, true
	}
	state.Value = with(state.Value, values{rolloutsKey: cty.Zero}) // The plan of the create showed 0.
	return state, diags, true
}

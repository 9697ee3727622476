package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/deadline"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/report/progress"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/drain"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/forecast"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/gate"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/schedule"
)

const (
	// maxSteps is several times what one stage takes when nobody else interferes.
	maxSteps = 60
	// forgetLimit is short, since drains are often skipped because the cluster cannot be reached.
	forgetLimit = 3 * time.Second
)

// ErrTakenOver ends a rollout that another job is carrying out too. Whatever it has begun is then that job's.
var ErrTakenOver = errors.New("another job has taken over its rollout")

// PausedError ends a rollout that has not failed, and that the next apply goes on with.
type PausedError struct{ error }

func (e PausedError) Unwrap() error { return e.error }

// DrainError ends a rollout whose pods could not be moved. No machine was removed without its drain.
type DrainError struct{ error }

func (e DrainError) Error() string { return "draining: " + e.error.Error() }
func (e DrainError) Unwrap() error { return e.error }

// Undrainable is for a strategy that cannot tell which Nodes to drain.
func Undrainable(cause error) error { return DrainError{cause} }

// Runner carries out the rollouts of one object during one operation.
type Runner struct {
	// Subject reads like "node pool a/b", and Key is the [drain.Drain.Key].
	Subject, Key string
	// Limit bounds each stage. It does not count drains and soaks.
	Limit deadline.Limit
	// Connect is nil without a nodes block.
	Connect func(context.Context) (drain.Cluster, error)
	// Drain is nil if no pods are moved. Skipped says that the user has turned off, for this run, a drain that is configured.
	Drain   *drain.Settings
	Skipped bool
	// DrainedBefore says that the vendor has an earlier run's delete, which may have ended red and kept its record.
	DrainedBefore bool
	// Checks gate its rollouts, unless the user has turned them off for this run.
	Checks      []gate.Check
	SkipsChecks bool
	// RollsBack has a [Reversible] strategy go back after a failure.
	RollsBack bool
	// Pace says when a batch may begin.
	Pace *schedule.Pace
	// VendorKeepsBudgets says that, with no drain, the vendor does its own.
	VendorKeepsBudgets bool
	// Successors, if set, describes the Nodes that the change adds. StartupTaints are the user's own.
	Successors    func(context.Context) forecast.Successors
	StartupTaints []string

	Outcome
}

// Outcome is what the runs so far have come to.
type Outcome struct {
	Ran bool
	// Wrote says that something may have been changed, at the vendor or in the cluster.
	Wrote bool
	// Undrained says that machines were removed while Skipped.
	Undrained bool
	Warnings  []drain.Warning
	Err       error
	// Unchecked says that checks would have been asked, but for SkipsChecks.
	Unchecked bool
	// Back is nil unless Err called for going back.
	Back *WayBack
}

// Drains reports whether pods are moved before a machine goes.
func (r *Runner) Drains() bool { return r.Drain != nil && !r.Skipped }

// run is one rollout.
type run struct {
	*Runner
	strategy Strategy
	// drain is nil unless pods are moved.
	drain   *drain.Drain
	checked bool
	// retiring is the retirement that has begun, and whose machines are still there.
	retiring *retiring
	// back says that it is the return from a failed run, and reverts that its own goal is what ran before.
	back, reverts bool
	// passed says that the checks have allowed the first write. While a retirement is gated, watch asks them.
	passed, gated bool
	watch         *gate.Watch
	// removed says that the batch under way has removed machines, and hold why the next did not begin.
	removed bool
	hold    *schedule.Hold
}

// Run carries out a strategy's steps until it has none left. A default limit on ctx stands still meanwhile, since each stage has its own.
func (r *Runner) Run(ctx context.Context, strategy Strategy) error {
	defer deadline.Pause(ctx)()
	ctx = progress.WithObject(ctx, r.Subject)
	run := &run{Runner: r, strategy: strategy}
	r.Ran, r.Err = true, run.toEnd(ctx)
	run.goBack(ctx, r.Err)
	return r.Err
}

func (r *run) toEnd(ctx context.Context) error {
	step, err := r.start(ctx)
	for err == nil && !step.IsDone() {
		step, err = r.stage(ctx, step)
	}
	return r.endOrPause(ctx, err)
}

// start reads, and gives the first step.
func (r *run) start(ctx context.Context) (Step, error) {
	ctx, cancel := r.Limit.ApplyPausable(ctx)
	defer cancel()
	if r.Drains() {
		d := &drain.Drain{Settings: *r.Drain, Key: r.Key, Subject: r.Subject}
		var err error
		if d.Cluster, err = r.Connect(ctx); err == nil {
			err = d.Start(ctx)
		}
		if err != nil {
			return Step{}, DrainError{err}
		}
		d.Cluster = pacedCluster{d.Cluster, r.Pace}
		r.drain = d
	}
	step, err := r.strategy.Next(ctx, client.Freshness{})
	if err == nil && step.IsDone() {
		err = r.checkOnce(ctx, step)
	}
	return step, err
}

// stage carries out the steps of one stage, and gives the first of the next.
func (r *run) stage(ctx context.Context, step Step) (Step, error) {
	name := step.Stage
	ctx, cancel := cmp.Or(step.Limit, r.Limit).ApplyPausable(progress.WithStep(ctx, r.shownStage(step)))
	defer cancel()
	for range maxSteps {
		var err error
		if step, err = r.carryOut(ctx, step); err != nil || step.IsDone() || step.Stage != name {
			return step, err
		}
	}
	return step, fmt.Errorf("it is no further after %d steps; something else keeps changing it", maxSteps)
}

// carryOut gives the step that follows.
func (r *run) carryOut(ctx context.Context, step Step) (Step, error) {
	step = r.noteDirection(step)
	if r.retiring != nil && !r.retiring.outlasts(ctx, step) {
		r.abandon(ctx, step)
	}
	if step.Waits {
		return r.wait(ctx, step)
	}
	if ctx.Err() != nil {
		return step, client.Stopped(ctx)
	}
	if hold := r.beginBatch(step); hold != nil {
		return r.pause(ctx, hold)
	}
	if err := r.checkOnce(ctx, step); err != nil {
		return step, err
	}
	if err := r.passChecksOnce(ctx, step); err != nil {
		return step, err
	}
	if step.Retire != nil {
		return r.retireGated(ctx, step)
	}
	r.Wrote = true
	r.Pace.Commit()
	stop := progress.Say(ctx, step.Status)
	err := step.Write(ctx)
	stop()
	if err != nil {
		return step, err
	}
	return r.strategy.Next(ctx, client.Freshness{})
}

func (r *run) wait(ctx context.Context, step Step) (next Step, _ error) {
	last := client.Progress{Status: step.Status, Cause: step.Cause}
	err := client.Wait(ctx, r.Subject, last, func(ctx context.Context, fresh client.Freshness) (_ client.Progress, err error) {
		next, err = r.strategy.Next(ctx, fresh)
		if next.Waits {
			last.Status, last.Cause = next.Status, next.Cause
		}
		last.Done = !next.Waits || next.Stage != step.Stage
		return last, err
	})
	return next, err
}

// end leaves the cluster as the outcome calls for.
func (r *run) end(ctx context.Context, err error) error {
	if r.drain == nil {
		if err == nil && (r.Skipped || r.DrainedBefore) {
			r.forget(ctx)
		}
		return err
	}
	defer func() { r.Warnings = append(r.Warnings, r.drain.Warnings...) }()
	switch {
	case err == nil:
		if err := r.drain.Finish(ctx); err != nil {
			return DrainError{err}
		}
	case errors.Is(err, ErrTakenOver):
	case errors.As(err, new(PausedError)), errors.As(err, new(*drain.BlockedError)):
		r.drain.UndoButForWork(ctx)
	default:
		lifted := deadline.Lifted(ctx)
		err = r.putBack(lifted, err)
		if t := r.retiring; t != nil && (t.EndsObject || t.MachinesOutlive) { // The vendor has no trace of these, so a revert would plan nothing.
			r.drain.UndoButForShortage(lifted)
		} else {
			r.drain.Undo(lifted)
		}
	}
	return err
}

// putBack mends what the failed retirement has broken. After Ctrl-C nothing more is evicted.
func (r *run) putBack(ctx context.Context, failure error) error {
	if r.retiring == nil || ctx.Err() != nil {
		return failure
	}
	if err := r.retiring.move.PutBack(ctx); err != nil {
		return fmt.Errorf("%w\n\nPutting the pods back on the old Nodes did not finish: %s\n\nA revert of the change mends that", failure, err.Error())
	}
	return failure
}

// forget drops what an earlier run has recorded, so that a later rollout does not wait for pods that have since been given up.
func (r *run) forget(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, forgetLimit)
	defer cancel()
	if cluster, err := r.Connect(ctx); err == nil {
		_ = drain.Forget(ctx, cluster, r.Key)
	}
}

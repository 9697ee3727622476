package rollout

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/deadline"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/gate"
)

// GateError ends a rollout at one of its health checks.
type GateError struct {
	Check *gate.Error
	// Step reads like "roll, batch 2".
	Step string
	// Running is the [Reversible.Running] at that moment.
	Running string
}

func (e GateError) Error() string { return fmt.Sprintf("%s: %s", e.Step, e.Check) }
func (e GateError) Unwrap() error { return e.Check }

// PassChecks is for a rollout that the vendor carries out. The step reads like "before the change".
func (r *Runner) PassChecks(ctx context.Context, step string) error {
	if err := r.pass(ctx); err != nil {
		r.Err = (&run{Runner: r}).atGate(step, err)
		return r.Err
	}
	return nil
}

func (r *Runner) pass(ctx context.Context) error {
	if r.SkipsChecks {
		r.Unchecked = true
		return nil
	}
	return gate.Pass(ctx, r.Checks)
}

// atGate gives a check's error in place of one that wraps it.
func (r *run) atGate(step string, err error) error {
	failure := GateError{Step: step}
	if !errors.As(err, &failure.Check) {
		return err
	}
	if reversible, ok := r.strategy.(Reversible); ok {
		failure.Running = reversible.Running()
	}
	return failure
}

// passChecksOnce comes before the first write of a rollout that has machines left to take away.
func (r *run) passChecksOnce(ctx context.Context, step Step) error {
	if r.passed || step.Back || len(r.Checks) == 0 {
		return nil
	}
	if step.Retire == nil && !slices.ContainsFunc(r.strategy.Preview(), func(left Retirement) bool { return left.What != "" }) {
		return nil
	}
	r.passed = true
	return r.atGate("before the first write of this apply", r.pass(ctx))
}

// retireGated is [run.retire] under the eyes of the checks.
func (r *run) retireGated(ctx context.Context, step Step) (Step, error) {
	if step.Retire.Back || len(r.Checks) == 0 || r.SkipsChecks {
		return r.retire(ctx, step.Retire)
	}
	r.gated = true
	defer r.stopWatching()
	next, err := r.retire(ctx, step.Retire)
	limit := new(client.TimeoutError)
	if r.watch != nil && errors.As(err, &limit) && !errors.As(err, new(*gate.Error)) {
		// A check that cannot tell has stopped the evictions, so the pods are not to blame. A bad one may only echo their trouble.
		if holder := r.watch.Blame(limit); holder != nil && !holder.IsBad() {
			err = holder
		}
	}
	return next, r.atGate(step.Stage, err)
}

// watchChecks has the checks asked until the retirement ends, and waits for their first answers.
func (r *run) watchChecks(ctx context.Context) error {
	if !r.gated {
		return nil
	}
	r.watch = gate.Start(ctx, r.Checks)
	if r.drain != nil {
		r.drain.Gate = r.watch.Look
	}
	return r.heldByChecks(ctx, r.watch.AwaitFirst)
}

func (r *run) stopWatching() {
	if r.watch != nil {
		r.watch.Stop()
	}
	if r.drain != nil {
		r.drain.Gate = nil
	}
	r.watch, r.gated = nil, false
}

// awaitChecks comes before the last look, since it may take long.
func (r *run) awaitChecks(ctx context.Context) error {
	if r.watch == nil {
		return nil
	}
	return r.heldByChecks(ctx, r.watch.Await)
}

// heldByChecks limits a wait by the drain's timeout too, since Nodes may be cordoned meanwhile.
func (r *run) heldByChecks(ctx context.Context, await func(context.Context) error) error {
	if r.drain != nil {
		var cancel context.CancelFunc
		ctx, cancel = deadline.Limit{Duration: r.Drain.Timeout, Setting: "nodes.drain.timeout"}.Apply(ctx)
		defer cancel()
	}
	return await(ctx)
}

// checksPass reports whether each check's last answer is good.
func (r *run) checksPass() (bool, error) {
	if r.watch == nil {
		return true, nil
	}
	holdup, err := r.watch.Look()
	return holdup == "", err
}

// sleepWatching ends early once a check has failed.
func (r *run) sleepWatching(ctx context.Context, soak time.Duration) error {
	var failed <-chan struct{}
	if r.watch != nil {
		failed = r.watch.Failed()
	}
	select {
	case <-time.After(soak):
		return nil
	case <-failed:
		_, err := r.watch.Look()
		return err
	case <-ctx.Done():
		return client.Stopped(ctx)
	}
}

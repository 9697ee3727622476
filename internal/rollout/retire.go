package rollout

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/deadline"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/report/progress"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/drain"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/schedule"
)

// lookAgainPause lets a cache catch up with a direct read that it disagrees with.
const lookAgainPause = 500 * time.Millisecond

// retiring is a retirement that has begun.
type retiring struct {
	*Retirement
	// move is nil unless pods are moved.
	move   *drain.Move
	soaked bool
}

// outlasts reports whether the retirement can go on after this step. A wait may be only for a busy API.
func (t *retiring) outlasts(ctx context.Context, step Step) bool {
	if step.Waits {
		return t.move == nil || !t.move.HasLostSuccessor(ctx)
	}
	return t.covers(step.Retire)
}

// abandon gives up the retirement that has begun. Another one takes its Nodes over as they are.
func (r *run) abandon(ctx context.Context, next Step) {
	if r.drain != nil && next.Retire == nil {
		r.drain.Uncordon(ctx)
	}
	r.retiring = nil
}

// retire is the one way in which machines are removed. It gives the step that follows, which is this one again if the last look did not pass.
func (r *run) retire(ctx context.Context, chosen *Retirement) (Step, error) {
	if r.retiring == nil {
		r.retiring = &retiring{Retirement: chosen}
	}
	t := r.retiring
	if r.drain != nil || t.Soak > 0 || r.gated {
		err := r.moveAndSoak(ctx, t)
		if errors.Is(err, drain.ErrSuccessorLost) {
			r.abandon(ctx, Step{})
			return r.lookAgain(ctx)
		}
		if err == nil {
			err = r.awaitChecks(ctx)
		}
		if err != nil {
			return Step{}, err
		}
		next, err := r.strategy.Next(client.Direct(ctx), client.Freshness{})
		if err != nil || !t.covers(next.Retire) {
			return next, err
		}
		chosen = next.Retire
	}

	mayGo, err := r.mayGo(ctx, t, chosen)
	if mayGo && err == nil {
		mayGo, err = r.checksPass()
	}
	if err != nil {
		return Step{}, DrainError{err}
	}
	if !mayGo {
		return r.lookAgain(ctx)
	}
	if ctx.Err() != nil {
		return Step{}, client.Stopped(ctx)
	}

	r.Wrote = true
	r.Pace.Commit()
	going, err := r.remove(ctx, chosen)
	if going {
		r.retiring, r.Undrained, r.removed = nil, r.Skipped, true
	}
	if going && t.move != nil {
		t.move.Removed(chosen.MachinesOutlive)
	}
	if err != nil {
		return Step{}, err
	}
	return r.strategy.Next(ctx, client.Freshness{})
}

// remove drops the record of an object's drain first, since after a kill nobody would. The last look has just found the workloads whole.
func (r *run) remove(ctx context.Context, chosen *Retirement) (going bool, err error) {
	if r.drain == nil || !chosen.EndsObject {
		return chosen.Remove(ctx)
	}
	r.drain.DropRecord(ctx)
	if going, err = chosen.Remove(ctx); !going {
		r.drain.RestoreRecord(ctx)
	}
	return going, err
}

func (r *run) lookAgain(ctx context.Context) (Step, error) {
	if client.Sleep(ctx, lookAgainPause) != nil {
		return Step{}, client.Stopped(ctx)
	}
	return r.strategy.Next(ctx, client.Freshness{})
}

func (r *run) moveAndSoak(ctx context.Context, t *retiring) error {
	if r.drain == nil {
		return r.soakUndrained(ctx, t)
	}
	if t.move == nil {
		t.move = r.drain.Move(t.nodes())
	}
	err := r.drainAndSoak(ctx, t)
	switch {
	case err == nil:
		return nil
	case errors.As(err, new(*schedule.Hold)):
		return PausedError{err}
	case errors.Is(err, drain.ErrWorkRuns):
		return PausedError{DrainError{err}}
	}
	return DrainError{err}
}

func (r *run) drainAndSoak(ctx context.Context, t *retiring) error {
	if t.Doubt != "" {
		return errors.New(t.Doubt)
	}
	if err := t.move.AwaitSuccessors(ctx); err != nil {
		return err
	}
	r.Wrote = true
	defer deadline.Pause(ctx)()
	if err := r.watchChecks(ctx); err != nil {
		return err
	}
	for {
		err := t.move.Run(ctx)
		if err != nil || t.soaked {
			return err
		}
		if t.soaked, err = t.move.Soak(ctx, t.Soak); err != nil || t.soaked {
			return err
		}
	}
}

func (r *run) soakUndrained(ctx context.Context, t *retiring) error {
	if err := r.watchChecks(ctx); err != nil || t.soaked || t.Soak == 0 {
		return err
	}
	defer deadline.Pause(ctx)()
	defer progress.Say(ctx, "soaking for "+t.Soak.String())()
	if err := r.sleepWatching(ctx, t.Soak); err != nil {
		return fmt.Errorf("soaking before the removal of %s: %w", t.What, err)
	}
	t.soaked = true
	return nil
}

// mayGo is the cluster's part of the last look.
func (r *run) mayGo(ctx context.Context, t *retiring, chosen *Retirement) (bool, error) {
	if t.move == nil {
		return true, r.liftFromOthers(ctx, chosen)
	}
	if chosen.Doubt != "" {
		return false, errors.New(chosen.Doubt)
	}
	defer deadline.Pause(ctx)()
	empty, err := t.move.IsStillEmpty(ctx)
	t.soaked = empty // Whatever has to move or recover now has not soaked.
	return empty, err
}

// liftFromOthers is for a run that does not drain, after a killed one that did. The pods must be able to start on the Nodes that stay.
func (r *run) liftFromOthers(ctx context.Context, t *Retirement) error {
	others := nodesOf(slices.Concat(t.Successors, t.Staying, t.Later))
	if !slices.ContainsFunc(others, drain.IsMarked) {
		return nil
	}
	cluster, err := r.Connect(ctx)
	if err != nil {
		return err
	}
	return drain.Lift(ctx, cluster, others)
}

package rotation

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/deadline"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/report/progress"
)

// maxSteps is several times what the longest rotation takes when nobody else interferes.
const maxSteps = 40

// ErrNameTaken says that a pool has the stand-in's name and is not ours.
var ErrNameTaken = errors.New("the stand-in's name is taken")

// Pools are a pool and its stand-in on a server. Each write returns when it has settled.
type Pools interface {
	// Look reads both, past every cache.
	Look(ctx context.Context) (pool, standIn Observed, err error)
	Create(ctx context.Context, role Role) error
	// Settle brings one to the plan, as far as it changes in place, and waits until it is ready.
	Settle(ctx context.Context, role Role) error
	// Drain moves the pods off one that is about to be deleted, and reports whether there was anything to do.
	Drain(ctx context.Context, role Role) (drained bool, _ error)
	Delete(ctx context.Context, role Role) error
}

// Rotation is one apply's part of a rotation.
type Rotation struct {
	// Subject reads like "node pool a/b".
	Subject string
	Pools   Pools
	// Soak is the pause before a pool is retired.
	Soak time.Duration
	// Patience is how long to wait while neither pool is ready.
	Patience deadline.Limit

	settled map[Role]bool
}

// Run reads both pools, decides, acts and repeats, until the pool is as planned and no stand-in is left.
func (r Rotation) Run(ctx context.Context) error {
	r.settled = map[Role]bool{}
	var soakedFor, drainedFor step
	for range maxSteps {
		next, err := r.decide(ctx)
		if err != nil || next.action == finish {
			return err
		}
		ctx := progress.WithStep(ctx, "rotation, "+next.String())
		if next.action == retire && r.Soak > 0 && next != soakedFor {
			// The pools may change during the soak, so look again before the delete.
			if soakedFor = next; r.soak(ctx) != nil {
				return fmt.Errorf("soaking before the delete of the %s: %w", next.role, client.Stopped(ctx))
			}
			continue
		}
		if (next.action == retire || next.action == discard) && next != drainedFor {
			// The pools may have changed during the drain, so look again.
			drainedFor = next
			if drained, err := r.Pools.Drain(ctx, next.role); err != nil {
				return err
			} else if drained {
				continue
			}
		}
		if soakedFor, drainedFor = (step{}), (step{}); ctx.Err() != nil {
			return client.Stopped(ctx)
		}
		if err := r.act(ctx, next); err != nil {
			return err
		}
	}
	return fmt.Errorf("it is not finished after %d steps; something else keeps changing the two pools", maxSteps)
}

func (r Rotation) soak(ctx context.Context) error {
	defer progress.Say(ctx, "soaking for "+r.Soak.String())()
	return client.Sleep(ctx, r.Soak)
}

func (r Rotation) look(ctx context.Context) (pool, standIn Observed, err error) {
	pool, standIn, err = r.Pools.Look(ctx)
	r.settled[Pool], r.settled[StandIn] = r.settled[Pool] && pool.Exists, r.settled[StandIn] && standIn.Exists
	pool.settled, standIn.settled = r.settled[Pool], r.settled[StandIn]
	return pool, standIn, err
}

func (r Rotation) decide(ctx context.Context) (step, error) {
	pool, standIn, err := r.look(ctx)
	return nextStep(pool, standIn), err
}

func (r Rotation) act(ctx context.Context, s step) error {
	r.settled[s.role] = s.action == create || s.action == settle
	switch s.action {
	case create:
		return r.Pools.Create(ctx, s.role)
	case settle:
		return r.Pools.Settle(ctx, s.role)
	case retire, discard:
		return r.Pools.Delete(ctx, s.role)
	case waitForEither:
		return r.waitForEither(ctx)
	default:
		return ErrNameTaken
	}
}

func (r Rotation) waitForEither(ctx context.Context) error {
	ctx, cancel := r.Patience.Apply(ctx)
	defer cancel()
	return client.Wait(ctx, r.Subject, client.Progress{Status: "neither pool is ready"}, func(ctx context.Context, _ client.Freshness) (client.Progress, error) {
		pool, standIn, err := r.look(ctx)
		return client.Progress{
			Done:   nextStep(pool, standIn).action != waitForEither,
			Status: fmt.Sprintf("neither pool is ready, so neither can be deleted: the pool is %s; the stand-in is %s", pool.Health, standIn.Health),
		}, err
	})
}

package rotation

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/deadline"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/health"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout"
)

// maxWrites is several times what the longest rotation takes when nobody else interferes.
const maxWrites = 40

// ErrNameTaken says that a pool has the stand-in's name and is not ours.
var ErrNameTaken = errors.New("the stand-in's name is taken")

// Pools are a pool and its stand-in on a server. Each write returns when it has settled.
type Pools interface {
	// Read reads both, past every cache.
	Read(ctx context.Context) (pool, standIn Observed, err error)
	Create(ctx context.Context, role Role) error
	// Settle brings one to the plan, as far as it changes in place, and waits until it is ready.
	Settle(ctx context.Context, role Role) error
	// Delete is a [rollout.Retirement.Remove].
	Delete(ctx context.Context, role Role) (going bool, _ error)
}

// Rotation is a [rollout.Strategy]. It ends when the pool is as planned and no stand-in is left.
type Rotation struct {
	Pools Pools
	// Soak is how long pods run on the other pool before one is deleted.
	Soak   time.Duration
	Drains bool
	// The limits are those of one create and one delete. Other steps have the runner's.
	CreateLimit, DeleteLimit deadline.Limit

	pool, standIn Observed
	writes        int
}

// Next implements [rollout.Strategy].
func (r *Rotation) Next(ctx context.Context, _ client.Freshness) (rollout.Step, error) {
	pool, standIn, err := r.Pools.Read(ctx)
	if err != nil {
		return rollout.Step{}, err
	}
	pool.settled, standIn.settled = r.pool.settled && pool.Exists, r.standIn.settled && standIn.Exists
	r.pool, r.standIn = pool, standIn

	next := nextStep(pool, standIn)
	step := rollout.Step{Stage: "rotation, " + next.String(), Place: placeOf(next, standIn), Back: standIn.Undone}
	if r.Drains && (pool.Unread || standIn.Unread) {
		step.Waits, step.Status = true, "its Nodes cannot be read"
		return step, nil
	}
	switch next.action {
	case finish:
		return rollout.Step{}, nil
	case refuseName:
		return step, ErrNameTaken
	case waitForEither:
		step.Waits = true
		step.Status = fmt.Sprintf("neither pool is ready, so neither can be deleted: the pool is %s; the stand-in is %s", pool.Health, standIn.Health)
	case create:
		step.Write, step.Limit = r.write(next.role, r.Pools.Create), r.CreateLimit
	case settle:
		step.Write = r.write(next.role, r.Pools.Settle)
	case retire, discard:
		step.Retire, step.Limit = r.retirement(next), r.DeleteLimit
	}
	if r.writes >= maxWrites {
		return step, fmt.Errorf("it is not finished after %d steps; something else keeps changing the two pools", maxWrites)
	}
	return step, nil
}

func (r *Rotation) observed(role Role) (this, other *Observed) {
	if role == Pool {
		return &r.pool, &r.standIn
	}
	return &r.standIn, &r.pool
}

func (r *Rotation) write(role Role, send func(context.Context, Role) error) func(context.Context) error {
	return func(ctx context.Context) error {
		this, _ := r.observed(role)
		this.settled = true
		r.writes++
		return send(ctx, role)
	}
}

func (r *Rotation) retirement(s step) *rollout.Retirement {
	retirement := r.preview(s.role)
	if s.action == retire {
		retirement.Soak = r.Soak
	}
	retirement.Remove = func(ctx context.Context) (bool, error) {
		this, _ := r.observed(s.role)
		this.settled = false
		r.writes++
		return r.Pools.Delete(ctx, s.role)
	}
	return &retirement
}

func (r *Rotation) preview(role Role) rollout.Retirement {
	this, other := r.observed(role)
	retirement := rollout.Retirement{What: "the " + string(role), Successors: other.Usable, Staying: other.Unusable, Back: r.standIn.Undone || (role == StandIn && !this.Current && !other.Current)}
	if this.Health.State == health.Deleting { // The vendor is moving its pods already.
		return retirement
	}
	retirement.Leaving = slices.Concat(this.Usable, this.Unusable)
	if len(other.Usable)+len(other.Unusable) == 0 { // Otherwise this is the right cluster, and the machines have left it.
		retirement.Doubt = this.Doubt
	}
	return retirement
}

// KeepsPool reports whether the last read found the pool as planned.
func (r *Rotation) KeepsPool() bool { return r.pool.Exists && r.pool.Current }

// Preview implements [rollout.Strategy]. It has the pools that are there now, and must go.
func (r *Rotation) Preview() (left []rollout.Retirement) {
	for _, role := range []Role{Pool, StandIn} {
		this, _ := r.observed(role)
		if !this.isOurs() {
			continue
		}
		retirement := r.preview(role)
		retirement.AwaitsSuccessors = true
		if role == Pool && this.Current {
			retirement = rollout.Retirement{Staying: retirement.Leaving}
		}
		left = append(left, retirement)
	}
	return left
}

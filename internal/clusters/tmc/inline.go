package tmc

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/health"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/tmc/settle"
)

const poolReadsInFlight = 10

// inlinePool is a pool that a cluster resource lists.
type inlinePool[P any] struct {
	name string
	// pool is the newest copy known: the user's until the server's has been seen.
	pool *P
	// block is what the user wrote for that copy.
	block attr.Block
	// write is what remains to be waited for.
	write *settle.Write[P]
	// mayBeStale is set by a wait: whether the pool's status may date from before the write.
	mayBeStale *bool
}

// inlinePools carries a cluster's inline pools through one operation. However far
// that gets, members is what state should hold.
type inlinePools[P any] struct {
	call   *lifecycle.Call
	object func(name string) settle.Object[P]
	create func(ctx context.Context, want *P) (*P, error)
	update func(ctx context.Context, from, to *P) (api.Update[P], error)
	delete func(ctx context.Context, name, uid string) error
	// asPrior gives what state would hold for a live pool that is taken over for want.
	asPrior func(live, want *P) *P

	// mayBeLate, if set, reports whether the cluster may have yet to make its first pools.
	mayBeLate func() bool
	// adopts lets a new member take over a pool that has its name.
	adopts bool

	members []*inlinePool[P]
	// dropped are the members that the configuration no longer lists.
	dropped []droppedPool
	// wrote is whether any write may have reached the server.
	wrote bool
	// stillImported is for imported_pools after a write that failed, so that the rerun treats the pools alike.
	stillImported []string
}

// droppedPool keeps the uid from the start of an update, since the delete comes after a wait.
type droppedPool struct{ name, uid string }

func findPool[P any](all []*inlinePool[P], name string) *inlinePool[P] {
	if i := slices.IndexFunc(all, func(p *inlinePool[P]) bool { return p.name == name }); i >= 0 {
		return all[i]
	}
	return nil
}

func namesOf[P any](all []*inlinePool[P]) (names []string) {
	for _, member := range all {
		names = append(names, member.name)
	}
	return names
}

func (r *inlinePools[P]) forget(name string) {
	r.members = slices.DeleteFunc(r.members, func(p *inlinePool[P]) bool { return p.name == name })
}

func (r *inlinePools[P]) late() bool { return r.mayBeLate != nil && r.mayBeLate() }

// refresh reads the members. It forgets those that are missing, unless they may be yet to come.
func (r *inlinePools[P]) refresh(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(poolReadsInFlight)
	for _, member := range r.members {
		group.Go(func() error {
			pool, err := r.object(member.name).Get(ctx, client.Recent())
			if err != nil && !errors.Is(err, client.ErrNotFound) {
				return aboutPool(member.name, err)
			}
			if err == nil || !r.late() {
				member.pool = pool
			}
			return nil
		})
	}
	err := group.Wait()
	r.members = slices.DeleteFunc(r.members, func(p *inlinePool[P]) bool { return p.pool == nil })
	return err
}

// health is that of the cluster together with its members.
func (r *inlinePools[P]) health(cluster health.Health) health.Health {
	parts := []health.Health{cluster}
	for _, member := range r.members {
		h := r.object(member.name).Judge(member.pool).Health
		if member.mayBeStale != nil {
			h.MayBeStale = *member.mayBeStale
		}
		parts = append(parts, asPartOfCluster(member.name, h))
	}
	return health.Worst(parts...)
}

// effect is the most disruptive effect among the pools' writes.
func (r *inlinePools[P]) effect() (effect settle.Effect) {
	for _, member := range r.members {
		if member.write != nil {
			effect = max(effect, member.write.Effect)
		}
	}
	return effect
}

// write creates and changes pools, in the user's order. Of the members that are
// not wanted, it forgets those that only an import brought, and notes the rest for [inlinePools.settle].
func (r *inlinePools[P]) write(ctx context.Context, wanted []*inlinePool[P], imported []string) (err error) {
	defer func() {
		if err != nil {
			r.stillImported = imported
		}
	}()
	for _, name := range namesOf(r.members) {
		switch {
		case findPool(wanted, name) != nil:
		case slices.Contains(imported, name):
			r.forget(name)
		default:
			if err := r.noteDropped(ctx, name); err != nil {
				return aboutPool(name, err)
			}
		}
	}
	defer func() {
		r.members = attr.InOrderOf(r.members, wanted, func(p *inlinePool[P]) string { return p.name })
	}()
	for _, want := range wanted {
		write, err := r.writeOne(ctx, want)
		r.wrote = r.wrote || client.Uncertain(err) || (err == nil && write.Sent())
		if errors.Is(err, client.ErrExists) {
			return fmt.Errorf("node pool %s already exists and this resource does not manage it; "+
				"if a killed job left it, apply once with FLEETPOOL_ADOPT_EXISTING=true, and otherwise choose another name", want.name)
		}
		if client.Uncertain(err) && findPool(r.members, want.name) == nil {
			r.members = append(r.members, want) // The next refresh finds out whether it was made.
		}
		if err != nil {
			return aboutPool(want.name, err)
		}
		r.forget(want.name)
		r.members = append(r.members, &inlinePool[P]{name: want.name, pool: write.After, block: want.block, write: &write})
	}
	return nil
}

func (r *inlinePools[P]) noteDropped(ctx context.Context, name string) error {
	pool, err := r.object(name).Get(ctx, client.Freshness{})
	switch {
	case err == nil:
		r.dropped = append(r.dropped, droppedPool{name, r.object(name).Judge(pool).Meta.UID})
	case errors.Is(err, client.ErrNotFound) && r.late():
		r.dropped = append(r.dropped, droppedPool{name: name})
	case errors.Is(err, client.ErrNotFound):
		r.forget(name)
	default:
		return err
	}
	return nil
}

func (r *inlinePools[P]) writeOne(ctx context.Context, want *inlinePool[P]) (settle.Write[P], error) {
	if prior := findPool(r.members, want.name); prior != nil {
		return r.change(ctx, want.name, prior.pool, want.pool)
	}
	created, err := r.create(ctx, want.pool)
	if !errors.Is(err, client.ErrExists) || !r.adopts {
		return settle.Created(r.call, want.pool, created), err
	}
	live, err := r.object(want.name).Get(ctx, client.Freshness{})
	if err != nil {
		return settle.Write[P]{}, err
	}
	write, err := r.change(ctx, want.name, r.asPrior(live, want.pool), want.pool)
	write.Goal = settle.Goal(r.call, settle.NewNodes)
	return write, err
}

func (r *inlinePools[P]) change(ctx context.Context, name string, from, to *P) (write settle.Write[P], err error) {
	var update api.Update[P]
	unchanged := reflect.DeepEqual(from, to)
	if unchanged {
		update.Before, err = r.object(name).Get(ctx, client.Within(time.Second))
		update.After = update.Before
	} else {
		update, err = r.update(ctx, from, to)
	}
	switch {
	case !errors.Is(err, client.ErrNotFound):
		return r.object(name).Updated(r.call, from, to, update), err
	case !r.late():
		return write, fmt.Errorf("it has been deleted since the plan was made: %w", err)
	case !unchanged:
		return write, fmt.Errorf("it cannot be changed until the cluster has made it: %w", err)
	}
	return r.firstPool(to), nil
}

// firstPool is the write of a pool that is part of its cluster's create.
func (r *inlinePools[P]) firstPool(want *P) settle.Write[P] {
	write := settle.Created(r.call, want, want)
	write.MayBeLate = r.late
	return write
}

// settle waits for the pools and their cluster together. Dropped pools go only
// once the others are ready, so that capacity is replaced before it is taken
// away; the cluster is then judged last, since they may be what ails it.
func (r *inlinePools[P]) settle(ctx context.Context, cluster func(context.Context) error) error {
	var waits []func(context.Context) error
	for _, member := range r.members {
		if member.write == nil {
			continue
		}
		if len(r.dropped) > 0 {
			member.write.Goal = beforeADelete(member.write.Goal)
		}
		waits = append(waits, func(ctx context.Context) error {
			seen, err := r.object(member.name).Wait(ctx, *member.write)
			member.pool, member.mayBeStale = seen.Copy, &seen.Health.MayBeStale
			return aboutPool(member.name, err)
		})
	}
	if len(r.dropped) == 0 {
		return together(ctx, append([]func(context.Context) error{cluster}, waits...)...)
	}
	if err := together(ctx, waits...); err != nil {
		return err
	}
	if err := r.confirm(ctx); err != nil {
		return err
	}
	if err := r.drop(ctx); err != nil {
		return err
	}
	return cluster(ctx)
}

// beforeADelete is the goal that the other pools must meet before one is deleted, even with wait_for_ready off.
func beforeADelete(goal health.Goal) health.Goal {
	if goal.Tolerated == health.Degraded {
		return health.Goal{Tolerated: health.Degraded}
	}
	return health.Goal{}
}

// confirm reads the pools that stay once more, since the wait for one may have ended long before the last.
func (r *inlinePools[P]) confirm(ctx context.Context) error {
	for _, member := range r.members {
		if member.write == nil {
			continue
		}
		object := r.object(member.name)
		seen, err := object.AwaitAfresh(ctx, object.See(member.pool), member.write.Goal)
		member.pool = seen.Copy
		if err != nil {
			return aboutPool(member.name, err)
		}
	}
	return nil
}

func (r *inlinePools[P]) drop(ctx context.Context) error {
	var waits []func(context.Context) error
	var mu sync.Mutex
	for _, pool := range r.dropped {
		r.wrote = true
		object := r.object(pool.name)
		uid, err := object.StartDelete(ctx, pool.uid, func(ctx context.Context, uid string) error { return r.delete(ctx, pool.name, uid) })
		if err != nil {
			return fmt.Errorf("deleting node pool %s, which still runs and stays in state: %w", pool.name, err)
		}
		waits = append(waits, func(ctx context.Context) error {
			if err := object.AwaitGone(ctx, uid); err != nil {
				return fmt.Errorf("deleting node pool %s: %w", pool.name, err)
			}
			mu.Lock()
			defer mu.Unlock()
			r.forget(pool.name)
			return nil
		})
	}
	return together(ctx, waits...)
}

func aboutPool(name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("node pool %s: %w", name, err)
}

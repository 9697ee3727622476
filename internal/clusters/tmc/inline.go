package tmc

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"golang.org/x/sync/errgroup"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/lifecycle"
	pools "github.com/fleetpool/terraform-provider-fleetpool/internal/nodepools/tmc"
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
	write *pools.Write[P]
}

// roster carries a cluster's inline pools through one operation. However far
// that gets, members is what state should hold.
type roster[P any] struct {
	subject func(name string) pools.Subject[P]
	create  func(ctx context.Context, want *P) (*P, error)
	update  func(ctx context.Context, from, to *P) (api.Update[P], error)
	delete  func(ctx context.Context, name string) error

	members []*inlinePool[P]
	// dropped are the members that the configuration no longer lists.
	dropped []string
	// wrote is whether any write may have reached the server.
	wrote bool
}

func findPool[P any](all []*inlinePool[P], name string) *inlinePool[P] {
	if i := slices.IndexFunc(all, func(p *inlinePool[P]) bool { return p.name == name }); i >= 0 {
		return all[i]
	}
	return nil
}

func (r *roster[P]) names() []string {
	var names []string
	for _, member := range r.members {
		names = append(names, member.name)
	}
	return names
}

func (r *roster[P]) forget(name string) {
	r.members = slices.DeleteFunc(r.members, func(p *inlinePool[P]) bool { return p.name == name })
}

// refresh reads the members. It forgets those that are missing, unless they may be yet to come.
func (r *roster[P]) refresh(ctx context.Context, mayBeLate bool) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(poolReadsInFlight)
	for _, member := range r.members {
		group.Go(func() error {
			pool, err := r.subject(member.name).Get(ctx, client.Recent())
			if err != nil && !errors.Is(err, client.ErrNotFound) {
				return aboutPool(member.name, err)
			}
			if err == nil || !mayBeLate {
				member.pool = pool
			}
			return nil
		})
	}
	err := group.Wait()
	r.members = slices.DeleteFunc(r.members, func(p *inlinePool[P]) bool { return p.pool == nil })
	return err
}

// health is that of the least healthy member.
func (r *roster[P]) health() lifecycle.Health {
	health := lifecycle.Settled
	for _, member := range r.members {
		_, o := r.subject(member.name).Look(member.pool)
		if health = worst(health, pools.PhaseHealth(o.Phase)); member.write != nil && !member.write.Conclusive() {
			health = worst(health, lifecycle.Pending)
		}
	}
	return health
}

// write creates and changes pools, in the user's order. Of the members that are
// not wanted, it forgets those that only an import brought, and notes the rest for [roster.settle].
func (r *roster[P]) write(ctx context.Context, wanted []*inlinePool[P], imported []string, waits bool) error {
	for _, name := range r.names() {
		switch {
		case findPool(wanted, name) != nil:
		case slices.Contains(imported, name):
			r.forget(name)
		default:
			r.dropped = append(r.dropped, name)
		}
	}
	defer func() {
		r.members = attr.InOrderOf(r.members, wanted, func(p *inlinePool[P]) string { return p.name })
	}()
	for _, want := range wanted {
		write, err := r.writeOne(ctx, want)
		r.wrote = r.wrote || client.Uncertain(err) || (err == nil && write.Reply != write.Before)
		if errors.Is(err, client.ErrExists) {
			return fmt.Errorf("node pool %s already exists and this resource does not manage it; choose another name, or import the cluster again to take the pool over", want.name)
		}
		if client.Uncertain(err) && findPool(r.members, want.name) == nil {
			r.members = append(r.members, want) // The next refresh finds out whether it was made.
		}
		if err != nil {
			return aboutPool(want.name, err)
		}
		write.ShownIsEnough = !waits
		r.forget(want.name)
		r.members = append(r.members, &inlinePool[P]{name: want.name, pool: write.Reply, block: want.block, write: &write})
	}
	return nil
}

func (r *roster[P]) writeOne(ctx context.Context, want *inlinePool[P]) (write pools.Write[P], err error) {
	if prior := findPool(r.members, want.name); prior != nil {
		var update api.Update[P]
		if reflect.DeepEqual(prior.pool, want.pool) {
			update.Before, err = r.subject(want.name).Get(ctx, client.Within(time.Second))
			update.After = update.Before
		} else {
			update, err = r.update(ctx, prior.pool, want.pool)
		}
		if !errors.Is(err, client.ErrNotFound) {
			return pools.Write[P]{From: prior.pool, To: want.pool, Before: update.Before, Reply: update.After}, err
		}
		r.forget(want.name)
	}
	created, err := r.create(ctx, want.pool)
	return pools.Write[P]{To: want.pool, Reply: created}, err
}

// settle waits for the pools and their cluster together. Dropped pools go only
// once the others are ready, so that capacity is replaced before it is taken
// away; the cluster is then judged last, since they may be what ails it.
func (r *roster[P]) settle(ctx context.Context, cluster func(context.Context) error) error {
	var waits []func(context.Context) error
	for _, member := range r.members {
		if member.write != nil {
			waits = append(waits, func(ctx context.Context) (err error) {
				member.pool, err = r.subject(member.name).Wait(ctx, *member.write)
				return aboutPool(member.name, err)
			})
		}
	}
	if len(r.dropped) == 0 {
		return together(ctx, append([]func(context.Context) error{cluster}, waits...)...)
	}
	if err := together(ctx, waits...); err != nil {
		return err
	}
	if err := r.drop(ctx); err != nil {
		return err
	}
	return cluster(ctx)
}

func (r *roster[P]) drop(ctx context.Context) error {
	var waits []func(context.Context) error
	var mu sync.Mutex
	for _, name := range r.dropped {
		r.wrote = true
		if err := r.delete(ctx, name); err != nil {
			return fmt.Errorf("deleting node pool %s, which still runs and stays in state: %w", name, err)
		}
		waits = append(waits, func(ctx context.Context) error {
			if err := r.subject(name).WaitGone(ctx, ""); err != nil {
				return fmt.Errorf("deleting node pool %s: %w", name, err)
			}
			mu.Lock()
			defer mu.Unlock()
			r.forget(name)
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

func importedPoolsSchema() *schema.Schema {
	return &schema.Schema{
		Type: schema.TypeList,
		Description: "Names of the pools that an import found. While there are any, the plan shows an update. " +
			"It lets go of those that the configuration does not list, without touching them, and empties this list.",
		Computed: true,
		Elem:     attr.StringElem(),
	}
}

func importedPools(d attr.Getter) []string {
	return attr.Prior(d, importedPoolsKey).Strings(importedPoolsKey)
}

// planAfterImport plans the update that empties imported_pools. Without one, a
// pool that is taken out of the configuration much later would be let go too.
func planAfterImport(statusKeys ...string) schema.CustomizeDiffFunc {
	return func(_ context.Context, d *schema.ResourceDiff, _ any) error {
		if len(importedPools(d)) == 0 {
			return nil
		}
		errs := []error{d.SetNew(importedPoolsKey, []string{}), d.SetNewComputed(lifecycle.ReadyKey)}
		for _, key := range statusKeys {
			errs = append(errs, d.SetNewComputed(key))
		}
		return errors.Join(errs...)
	}
}

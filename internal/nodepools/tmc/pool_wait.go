package tmc

import (
	"context"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/tmc"
)

// PoolSubject is a node pool as its waiter sees it.
func PoolSubject(c *api.Client, name api.PoolName) Subject[api.Pool] {
	return Subject[api.Pool]{
		Name: "node pool " + poolID(name),
		Get: func(ctx context.Context, fresh client.Freshness) (*api.Pool, error) {
			return c.GetPool(ctx, name, fresh)
		},
		Look:    func(pool *api.Pool) (api.Meta, Observation) { return pool.Meta, Observe(pool.Status) },
		Unshown: unshownInPool,
		SetsToWork: func(w Write[api.Pool]) bool {
			return len(unshownInPool(&api.Pool{Spec: w.From.Spec}, &api.Pool{Spec: w.To.Spec}, w.Before)) > 0
		},
	}
}

package settle

import (
	"context"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/tmc/classspec"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/tmc/poolspec"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/tmc/status"
)

// Pool is a pool of a cluster that has no ClusterClass, inline or on its own.
func Pool(c *api.Client, name api.PoolName) Object[api.Pool] {
	return Object[api.Pool]{
		Name: "node pool " + name.Parent().String() + "/" + name.Name,
		Get: func(ctx context.Context, fresh client.Freshness) (*api.Pool, error) {
			return c.GetPool(ctx, name, fresh)
		},
		Judge:   func(pool *api.Pool) status.Reading { return status.Of(pool.Meta, pool.Status, time.Now()) },
		Unshown: poolspec.Unshown,
		SizeOnly: func(pool *api.Pool) *api.Pool {
			return &api.Pool{Spec: api.PoolSpec{WorkerNodeCount: pool.Spec.WorkerNodeCount}}
		},
		Effect: func(from, to *api.Pool) Effect {
			return EffectOf(poolspec.Changes(from.Spec, to.Spec), poolspec.NeedsNewNodes(from.Spec, to.Spec))
		},
	}
}

// ClassPool is a pool of a ClusterClass cluster, inline or on its own.
func ClassPool(c *api.Client, name api.ClassPoolName) Object[api.ClassPool] {
	return Object[api.ClassPool]{
		Name: "node pool " + name.Parent().String() + "/" + name.Name,
		Get: func(ctx context.Context, fresh client.Freshness) (*api.ClassPool, error) {
			return c.GetClassPool(ctx, name, fresh)
		},
		Judge:   func(pool *api.ClassPool) status.Reading { return status.Of(pool.Meta, pool.Status, time.Now()) },
		Unshown: classspec.Unshown,
		SizeOnly: func(pool *api.ClassPool) *api.ClassPool {
			var sized api.ClassPool
			sized.Spec.Replicas = pool.Spec.Replicas
			return &sized
		},
		Effect: func(from, to *api.ClassPool) Effect {
			return EffectOf(classspec.CausesWork(from.Spec, to.Spec), classspec.NeedsNewNodes(from.Spec, to.Spec))
		},
	}
}

// EffectOf picks the greatest effect that holds.
func EffectOf(causesWork, needsNewNodes bool) Effect {
	switch {
	case needsNewNodes:
		return NewNodes
	case causesWork:
		return WorkOnPresentNodes
	}
	return NoWork
}

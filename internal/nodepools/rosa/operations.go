package rosa

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/ocm"
)

// clusterAge is how old a cluster may be where its state does not matter.
const clusterAge = 30 * time.Second

var errDefaultGone = errors.New("this name is kept for the default pool that a cluster is installed with; " +
	"the cluster has no such pool, and once deleted it cannot be made again, so choose another name")

// readPool returns [client.ErrNotFound] if the pool or its cluster is gone.
func readPool(ctx context.Context, c *ocm.Client, ref ocm.PoolRef, fresh client.Freshness) (Seen, error) {
	cluster, err := c.GetCluster(ctx, ref.Cluster, clusterAge)
	if err != nil {
		return Seen{}, err
	}
	if err := checkKind(ref.Kind, cluster); err != nil {
		return Seen{}, err
	}
	pool, err := c.GetPool(ctx, ref, fresh)
	if err != nil {
		return Seen{}, err
	}
	return Seen{Cluster: cluster, Pool: pool, Ready: nodesProgress(pool).Done}, nil
}

// createPool makes a new pool and waits for it. With an error, a Pool in the
// result exists and is ours. A taken name is [client.ErrExists].
func createPool(ctx context.Context, c *ocm.Client, want Spec) (Seen, error) {
	cluster, err := waitCluster(ctx, c, want.PoolRef)
	if err != nil {
		return Seen{}, err
	}
	pool, err := fitToCluster(want, cluster)
	if err != nil {
		return Seen{}, err
	}
	created, err := c.CreatePool(ctx, pool)
	if err != nil {
		return Seen{}, err
	}
	return waitPool(ctx, c, want, Seen{Cluster: cluster, Pool: created}, wroteCreate)
}

// takeOver brings a pool that we did not create to the configuration. It
// writes nothing if a fixed attribute differs.
func takeOver(ctx context.Context, c *ocm.Client, want Spec) (Seen, error) {
	if _, err := waitCluster(ctx, c, want.PoolRef); err != nil {
		return Seen{}, err
	}
	live, err := readPool(ctx, c, want.PoolRef, client.Freshness{})
	if errors.Is(err, client.ErrNotFound) && isDefault(want.PoolRef) {
		return Seen{}, errDefaultGone
	}
	if err != nil {
		return Seen{}, err
	}
	if err := checkFixed(want, live); err != nil {
		return Seen{}, err
	}
	return bringTo(ctx, c, live.Pool, want, live)
}

// updatePool changes a pool that was last known as from, and waits for it.
// With an error, a Pool in the result means that the write may have landed.
func updatePool(ctx context.Context, c *ocm.Client, from *ocm.Pool, want Spec) (Seen, error) {
	live, err := readPool(ctx, c, want.PoolRef, client.Freshness{})
	if err != nil {
		return Seen{}, err
	}
	return bringTo(ctx, c, from, want, live)
}

func bringTo(ctx context.Context, c *ocm.Client, from *ocm.Pool, want Spec, live Seen) (Seen, error) {
	if want.KeepDrain {
		want.DrainMinutes = live.Pool.DrainMinutes
	}
	if err := checkSize(want.Size, live.Pool, live.Cluster); err != nil {
		return Seen{}, err
	}
	upgrade, scheduledNow, err := settleVersion(ctx, c, from.Version, want, live)
	if err != nil {
		return Seen{}, err
	}

	// The live copy may be stale, so what the user changed is sent whatever it shows.
	fields := slices.Concat(ocm.Differences(from, &want.Pool), ocm.Differences(live.Pool, &want.Pool))
	wrote := wroteNothing
	live.Ready = false
	// Red Hat's provider follows a new upgrade policy with a PATCH, so that is the sequence known to work.
	if len(fields) > 0 || scheduledNow {
		reply, err := c.UpdatePool(ctx, &want.Pool, fields)
		if client.Uncertain(err) {
			return live, err
		}
		if err != nil {
			return Seen{}, err
		}
		live.Pool, wrote = reply, wroteUpdate
	}
	if upgrade != nil && want.WaitForUpgrade {
		if live.Pool, err = waitUpgrade(ctx, c, live.Pool, *upgrade); err != nil {
			return live, err
		}
	}
	return waitPool(ctx, c, want, live, wrote)
}

// deletePool returns when the pool is gone. A cluster's refusal to give up its
// only pool is [ocm.ErrLastPool].
func deletePool(ctx context.Context, c *ocm.Client, ref ocm.PoolRef) error {
	if err := c.DeletePool(ctx, ref); err != nil {
		return err
	}
	return client.Wait(ctx, "machine pool "+importID(ref), client.Progress{Status: "delete accepted"}, func(ctx context.Context, fresh client.Freshness) (client.Progress, error) {
		pool, err := c.GetPool(ctx, ref, fresh)
		if errors.Is(err, client.ErrNotFound) {
			return client.Progress{Done: true, Status: "gone"}, nil
		}
		if err != nil {
			return client.Progress{}, err
		}
		return client.Progress{Status: fmt.Sprintf("delete accepted, still listed (%s)", nodesProgress(pool).Status)}, nil
	})
}

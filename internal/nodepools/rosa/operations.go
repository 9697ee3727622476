package rosa

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/ocm"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
)

// clusterAge is how old a cluster may be where its state does not matter.
const clusterAge = 30 * time.Second

var (
	errDefaultGone = errors.New("this name is kept for the default pool that a cluster is installed with; " +
		"the cluster has no such pool, and once deleted it cannot be made again, so choose another name")
	errBeingDeleted     = errors.New("the pool is being deleted")
	errChangedMeanwhile = errors.New("someone else has changed the pool since the plan; plan again")
)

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
	return Seen{Cluster: cluster, Pool: pool}, nil
}

// createPool makes a new pool and waits for it. With an error, a Pool in the
// result exists and is ours. A taken name is [client.ErrExists].
func createPool(ctx context.Context, call *lifecycle.Call, c *ocm.Client, want Spec) (_ Seen, err error) {
	end := c.Siblings(want.Cluster).Begin()
	defer func() { end(err == nil) }()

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
	w := poolWait{want: want, goal: call.Goal(true), wrote: true, last: Seen{Cluster: cluster, Pool: created}}
	return w.run(ctx, c)
}

// takeOver brings a pool that we did not create to the configuration. It
// writes nothing if a fixed attribute differs.
func takeOver(ctx context.Context, call *lifecycle.Call, c *ocm.Client, want Spec) (Seen, error) {
	if _, err := waitCluster(ctx, c, want.PoolRef); err != nil {
		return Seen{}, err
	}
	live, err := readPool(ctx, c, want.PoolRef, client.Freshness{})
	if errors.Is(err, client.ErrNotFound) {
		return Seen{}, errDefaultGone
	}
	if err != nil {
		return Seen{}, err
	}
	if err := checkFixed(want, live); err != nil {
		return Seen{}, err
	}
	return changePool(ctx, call, c, Spec{Pool: *live.Pool}, want, live)
}

// updatePool sends what differs between from and want, and waits for it.
// With an error, a Pool in the result means that a write may have landed.
func updatePool(ctx context.Context, call *lifecycle.Call, c *ocm.Client, from, want Spec) (Seen, error) {
	live, err := readPool(ctx, c, want.PoolRef, client.Freshness{})
	if err != nil {
		return Seen{}, err
	}
	return changePool(ctx, call, c, from, want, live)
}

func changePool(ctx context.Context, call *lifecycle.Call, c *ocm.Client, from, want Spec, live Seen) (_ Seen, err error) {
	if live.Pool.Deleting() {
		return Seen{}, errBeingDeleted
	}
	fields := ocm.Differences(&from.Pool, &want.Pool)
	if slices.Contains(fields, ocm.FieldSize) {
		if err := checkSize(want.Size, live.Pool, live.Cluster); err != nil {
			return Seen{}, err
		}
	}
	if want.Untainted() > from.Untainted() {
		end := c.Siblings(want.Cluster).Begin()
		defer func() { end(err == nil) }()
	}

	upgrade, rescheduled, err := settleVersion(ctx, call, c, from, want, live)
	if want.WaitForUpgrade {
		live.Upgrade = upgrade
	}
	w := poolWait{from: &from.Pool, want: want, goal: call.Goal(needsNewNodes(from, want, live)), wrote: len(fields) > 0}
	w.last, w.fixed = live, fixedPart(live.Pool)
	if err == nil && w.wrote {
		w.last.Pool, err = patchPool(ctx, c, live.Pool, want, fields)
	}
	switch {
	case err == nil:
		return w.run(ctx, c)
	// State must hold the version of an upgrade that was scheduled, or a revert would not cancel it.
	case rescheduled || client.Uncertain(err):
		return live, err
	}
	return Seen{}, err
}

// needsNewNodes is also true for a shrink, since that too must be waited for.
func needsNewNodes(from, want Spec, live Seen) bool {
	resized := want.Size != from.Size && (want.Size.Min > from.Size.Min || live.Pool.Status.Nodes > want.Size.Max)
	return resized || live.Upgrade != nil ||
		!ocm.SameItems(from.KubeletConfigs, want.KubeletConfigs) || !ocm.SameItems(from.TuningConfigs, want.TuningConfigs)
}

// patchPool sends the fields once the cluster can spare the nodes that they take from it.
func patchPool(ctx context.Context, c *ocm.Client, live *ocm.Pool, want Spec, fields []ocm.Field) (reply *ocm.Pool, err error) {
	waited := false
	err = c.Siblings(want.Cluster).Retry(ctx, func() (err error) {
		if waited {
			now, err := c.GetPool(ctx, want.PoolRef, client.Freshness{})
			if err != nil {
				return err
			}
			if fixedPart(now) != fixedPart(live) || now.Deleting() || len(among(ocm.Differences(now, live), fields)) > 0 {
				return errChangedMeanwhile
			}
		}
		waited = true
		reply, err = c.UpdatePool(ctx, &want.Pool, fields)
		return err
	})
	return reply, err
}

func among(fields, allowed []ocm.Field) []ocm.Field {
	return slices.DeleteFunc(fields, func(f ocm.Field) bool { return !slices.Contains(allowed, f) })
}

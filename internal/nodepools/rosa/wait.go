package rosa

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/ocm"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/health"
)

// pollShare lets the waiters of one tick share a read of their cluster.
const pollShare = 200 * time.Millisecond

// waitCluster waits until a cluster can take the pool.
func waitCluster(ctx context.Context, c *ocm.Client, ref ocm.PoolRef) (*ocm.Cluster, error) {
	var cluster *ocm.Cluster
	look := func(ctx context.Context, _ client.Freshness) (_ client.Progress, err error) {
		cluster, err = c.GetCluster(ctx, ref.Cluster, pollShare)
		if err := checkTakesPools(ref.Cluster, cluster, err); err != nil {
			return client.Progress{}, err
		}
		return client.Progress{Done: cluster.State == ocm.ClusterReady, Status: "the cluster is " + cluster.Describe()}, checkKind(ref.Kind, cluster)
	}
	progress, err := look(ctx, client.Freshness{})
	if err == nil {
		err = client.Wait(ctx, "machine pool "+importID(ref), progress, look)
	}
	return cluster, err
}

func watch(c *ocm.Client, ref ocm.PoolRef) client.Watch[*ocm.Pool] {
	return client.Watch[*ocm.Pool]{
		Subject: "machine pool " + importID(ref),
		Get: func(ctx context.Context, fresh client.Freshness) (*ocm.Pool, error) {
			return c.GetPool(ctx, ref, fresh)
		},
	}
}

// poolWait is the wait of a create or an update.
type poolWait struct {
	// from is nil for a create.
	from  *ocm.Pool
	want  Spec
	goal  health.Goal
	wrote bool
	last  Seen
	// fixed is the [fixedPart] of the first read. The reply to a write need not have all of it.
	fixed string
	// upgradeListed is when the upgrade in last was last found.
	upgradeListed time.Time
}

// run waits until a read shows the write and meets the goal. It returns the last copy that it saw, also with an error.
func (w *poolWait) run(ctx context.Context, c *ocm.Client) (Seen, error) {
	started := time.Now()
	w.upgradeListed = started
	progress, err := w.progress(0)
	if err != nil {
		return w.last, err
	}
	// A write's reply may only echo the request, so a read has the last word.
	progress.Done = progress.Done && !w.wrote

	pools := watch(c, w.want.PoolRef)
	if w.from == nil {
		pools.MayBeUnseen = client.UnseenFor(ocm.StaleLimit)
	}
	err = pools.Until(ctx, progress, func(ctx context.Context, pool *ocm.Pool) (client.Progress, error) {
		if err := w.see(ctx, c, pool); err != nil {
			return client.Progress{}, err
		}
		return w.progress(time.Since(started))
	})
	return w.last, err
}

// see keeps a read, unless it is of a namesake.
func (w *poolWait) see(ctx context.Context, c *ocm.Client, pool *ocm.Pool) error {
	if w.fixed == "" && pool.InstanceType == w.want.InstanceType {
		w.fixed = fixedPart(pool)
	}
	if fixedPart(pool) != w.fixed {
		return fmt.Errorf("%w, and another pool has its name", client.ErrDeletedMeanwhile)
	}
	if !maps.Equal(pool.Tags, w.last.Pool.Tags) {
		// Read the cluster again, or a tag that it has just been given would look like the pool's own.
		cluster, err := c.GetCluster(ctx, pool.Cluster, pollShare)
		if err != nil {
			return err
		}
		w.last.Cluster = cluster
	}
	w.last.Pool = pool
	if w.last.Upgrade == nil {
		return nil
	}
	return w.seeUpgrade(ctx, c)
}

func (w *poolWait) seeUpgrade(ctx context.Context, c *ocm.Client) error {
	pool := w.last.Pool
	arrived := compareVersions(pool.Version, w.want.Version) >= 0
	now, err := c.GetUpgrade(ctx, pool.PoolRef, w.last.Upgrade.ID)
	// A policy that has ended may be taken off the list.
	switch gone := errors.Is(err, client.ErrNotFound); {
	case err != nil && !gone:
		return err
	case arrived && !now.Running() && !now.Failed():
		w.last.Upgrade = nil
	case !gone:
		w.last.Upgrade, w.upgradeListed = &now, time.Now()
	case time.Since(w.upgradeListed) >= ocm.StaleLimit:
		return fmt.Errorf("the upgrade to %s was removed, and the pool still runs %s", w.want.Version, pool.Version)
	}
	return nil
}

// progress is the settle rule. A copy that lacks the write is stale, or about someone else's write, and so is its status.
func (w *poolWait) progress(sinceWrite time.Duration) (client.Progress, error) {
	h, unshown := healthOf(w.last), w.unshown()
	switch {
	case h.State == health.Deleting:
		return client.Progress{}, errBeingDeleted
	case h.Failed:
		return client.Progress{}, errors.New(h.Reason)
	case len(unshown) > 0 && sinceWrite >= ocm.StaleLimit:
		return client.Progress{}, fmt.Errorf("OCM accepted the change but shows other values for %s; someone else may have changed the pool", joinFields(unshown))
	case len(unshown) > 0:
		return client.Progress{Status: "accepted, not yet showing " + joinFields(unshown)}, nil
	}
	// wait_for_upgrade holds without wait_for_ready too.
	return client.Progress{Done: w.goal.Met(h) && w.last.Upgrade == nil, Status: h.String()}, nil
}

// unshown lists the written fields that the last read lacks.
func (w *poolWait) unshown() []ocm.Field {
	got, want := w.last.Pool, &w.want.Pool
	fields, before := ocm.Differences(got, want), map[string]string{}
	if w.from != nil {
		fields, before = among(fields, ocm.Differences(w.from, want)), w.from.Labels
	}
	return slices.DeleteFunc(fields, func(field ocm.Field) bool {
		return (field == ocm.FieldSize && w.from == nil && w.want.ExternallyScaled) ||
			(field == ocm.FieldLabels && showsChangedLabels(got.Labels, before, want.Labels))
	})
}

// showsChangedLabels ignores the keys that the write left as they were.
func showsChangedLabels(got, before, after map[string]string) bool {
	agree := func(a, b map[string]string, key string) bool {
		x, inA := a[key]
		y, inB := b[key]
		return x == y && inA == inB
	}
	for _, labels := range []map[string]string{before, after} {
		for key := range labels {
			if !agree(before, after, key) && !agree(got, after, key) {
				return false
			}
		}
	}
	return true
}

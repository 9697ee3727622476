package rosa

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/ocm"
)

// pollShare lets the waiters of one tick share a read of their cluster.
const pollShare = 200 * time.Millisecond

// write is what went before a wait.
type write int

const (
	wroteNothing write = iota
	wroteCreate
	wroteUpdate
)

// waitCluster waits until a cluster can take the pool.
func waitCluster(ctx context.Context, c *ocm.Client, ref ocm.PoolRef) (*ocm.Cluster, error) {
	var cluster *ocm.Cluster
	look := func(ctx context.Context, _ client.Freshness) (_ client.Progress, err error) {
		cluster, err = c.GetCluster(ctx, ref.Cluster, pollShare)
		switch {
		case errors.Is(err, client.ErrNotFound):
			return client.Progress{}, fmt.Errorf("there is no cluster with the ID %q (a cluster's name will not do): %w", ref.Cluster, err)
		case err != nil:
			return client.Progress{}, err
		case cluster.State == ocm.ClusterError, cluster.State == ocm.ClusterUninstalling:
			return client.Progress{}, fmt.Errorf("the cluster cannot take a pool in state %s", cluster.Describe())
		}
		return client.Progress{Done: cluster.State == ocm.ClusterReady, Status: "the cluster is " + cluster.Describe()}, checkKind(ref.Kind, cluster)
	}
	progress, err := look(ctx, client.Freshness{})
	if err == nil {
		err = client.Wait(ctx, "machine pool "+importID(ref), progress, look)
	}
	return cluster, err
}

// nodesProgress says whether a pool has its nodes. OCM has no marker of failure.
func nodesProgress(p *ocm.Pool) client.Progress {
	if p.Kind == ocm.Classic {
		return client.Progress{Done: true, Status: "OCM shows no nodes of a classic pool"}
	}
	nodes := p.Status.Nodes
	status := fmt.Sprintf("%d of %d nodes", nodes, p.Size.Min)
	if p.Size.Autoscaled {
		status = fmt.Sprintf("%d nodes, for autoscaling from %d to %d", nodes, p.Size.Min, p.Size.Max)
	}
	if p.Status.Message != "" {
		return client.Progress{Status: status + ": " + p.Status.Message}
	}
	return client.Progress{Done: p.Size.Min <= nodes && nodes <= p.Size.Max, Status: status}
}

// poolProgress is the settle rule. A copy that lacks the write is stale, and so is its status.
func poolProgress(want Spec, got *ocm.Pool, sinceWrite time.Duration) (client.Progress, error) {
	unshown := ocm.Differences(got, &want.Pool)
	switch {
	case len(unshown) > 0 && sinceWrite >= ocm.StaleLimit:
		return client.Progress{}, fmt.Errorf("OCM accepted the change but shows other values for %s", joinFields(unshown))
	case len(unshown) > 0:
		return client.Progress{Status: "accepted, not yet showing " + joinFields(unshown)}, nil
	}
	progress := nodesProgress(got)
	progress.Done = progress.Done || !want.WaitForReady
	return progress, nil
}

// waitPool waits until a read shows the write and, if wanted, the nodes. It
// returns the last copy that it saw, also with an error.
func waitPool(ctx context.Context, c *ocm.Client, want Spec, last Seen, wrote write) (Seen, error) {
	started := time.Now()
	progress, err := poolProgress(want, last.Pool, 0)
	if err != nil {
		return last, err
	}
	// A write's reply may only echo the request, so a read has the last word.
	progress.Done = progress.Done && wrote == wroteNothing

	visible := wrote != wroteCreate
	err = client.Wait(ctx, "machine pool "+importID(want.PoolRef), progress, func(ctx context.Context, fresh client.Freshness) (client.Progress, error) {
		if !visible {
			fresh = fresh.JustCreated(started)
		}
		pool, err := c.GetPool(ctx, want.PoolRef, fresh)
		switch {
		case err == nil:
			visible, last.Pool = true, pool
			return poolProgress(want, pool, time.Since(started))
		case !errors.Is(err, client.ErrNotFound):
			return client.Progress{}, err
		case !visible && time.Since(started) < ocm.StaleLimit:
			return client.Progress{Status: "accepted, not yet visible"}, nil
		}
		return client.Progress{}, fmt.Errorf("it was deleted during the wait: %w", err)
	})
	last.Ready = err == nil && nodesProgress(last.Pool).Done
	return last, err
}

// waitUpgrade waits until the pool runs the upgrade's version. It returns the
// last copy that it saw, also with an error.
func waitUpgrade(ctx context.Context, c *ocm.Client, pool *ocm.Pool, upgrade ocm.Upgrade) (*ocm.Pool, error) {
	subject := "the upgrade to " + upgrade.Version
	lastListed := time.Now()
	err := client.Wait(ctx, "machine pool "+importID(pool.PoolRef), client.Progress{Status: subject + " is " + upgrade.Describe()},
		func(ctx context.Context, fresh client.Freshness) (client.Progress, error) {
			read, err := c.GetPool(ctx, pool.PoolRef, fresh)
			if err != nil {
				return client.Progress{}, err
			}
			pool = read
			arrived := compareVersions(pool.Version, upgrade.Version) >= 0
			now, err := c.GetUpgrade(ctx, pool.PoolRef, upgrade.ID)
			// A policy that has ended may be taken off the list.
			switch gone := errors.Is(err, client.ErrNotFound); {
			case gone && (arrived || time.Since(lastListed) < ocm.StaleLimit):
				return client.Progress{Done: arrived, Status: subject + " is no longer listed"}, nil
			case gone:
				return client.Progress{}, fmt.Errorf("%s was removed, and the pool still runs %s", subject, pool.Version)
			case err != nil:
				return client.Progress{}, err
			case now.Failed():
				return client.Progress{}, fmt.Errorf("%s ended as %s", subject, now.Describe())
			}
			lastListed = time.Now()
			return client.Progress{Done: arrived && !now.Running(), Status: subject + " is " + now.Describe()}, nil
		})
	return pool, err
}

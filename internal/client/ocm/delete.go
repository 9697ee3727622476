package ocm

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/marks"
)

// minUntainted is how many replicas without taints OCM keeps in a hosted cluster.
const minUntainted = 2

// ErrNeeded marks a write that OCM refused because it would leave the cluster too few nodes.
var ErrNeeded = errors.New("the cluster cannot spare this pool's nodes")

// saysNeeded goes by the text, since every refusal has the same status and code.
func saysNeeded(err error) bool {
	return refused(err) && slices.ContainsFunc([]string{
		"replicas without taints", "machine pool able to run ocp workload", "last node pool can not be deleted",
	}, func(text string) bool { return strings.Contains(strings.ToLower(err.Error()), text) })
}

// SetMarked puts the [marks.PoolDeleting] on a pool that was just read, or takes it off.
func (c *Client) SetMarked(ctx context.Context, pool *Pool, marked bool) error {
	want := *pool
	if marked {
		want.Labels = map[string]string{marks.PoolDeleting: "true"}
		maps.Copy(want.Labels, pool.Labels)
	}
	_, err := c.UpdatePool(ctx, &want, []Field{FieldLabels})
	return err
}

// DeletePool asks for a pool to be deleted. A pool that is already gone is no error. A refusal may match [ErrNeeded].
func (c *Client) DeletePool(ctx context.Context, ref PoolRef) error {
	defer c.pools.Wrote(ref.family(), ref.Name)
	// A cluster that is being uninstalled takes its pools along.
	busy := func(s ClusterState) bool { return s.passing() || s == ClusterUninstalling }
	err := c.whileBusy(ctx, ref.Cluster, busy, func() error {
		return c.do(ctx, request{method: http.MethodDelete, path: ref.path()}, nil)
	})
	switch {
	case errors.Is(err, client.ErrNotFound):
		return nil
	// The text of a refused delete is not always known, so the other pools decide too.
	case saysNeeded(err), refused(err) && c.isIndispensable(ctx, ref):
		return fmt.Errorf("%w: %w", ErrNeeded, err)
	}
	return err
}

// IsOnlyPool reports whether a list shows the pool, and no other that is staying.
func (c *Client) IsOnlyPool(ctx context.Context, ref PoolRef) bool {
	pools, err := c.ListPools(ctx, ref.Kind, ref.Cluster)
	listed := slices.ContainsFunc(pools, func(p *Pool) bool { return p.PoolRef == ref })
	return err == nil && listed && !slices.ContainsFunc(pools, func(p *Pool) bool { return p.PoolRef != ref && !p.Deleting() })
}

// isIndispensable reports whether a list shows that OCM will keep the pool for as long as it keeps the cluster.
func (c *Client) isIndispensable(ctx context.Context, ref PoolRef) bool {
	pools, err := c.ListPools(ctx, ref.Kind, ref.Cluster)
	return err == nil && indispensable(ref, pools)
}

func indispensable(ref PoolRef, pools []*Pool) bool {
	i := slices.IndexFunc(pools, func(p *Pool) bool { return p.PoolRef == ref })
	if i < 0 {
		return false
	}
	others, untainted := 0, 0
	for _, p := range pools {
		if p.PoolRef != ref && !p.Deleting() {
			others++
			untainted += p.Untainted()
		}
	}
	return others == 0 || (ref.Kind == Hosted && pools[i].Untainted() > 0 && untainted < minUntainted)
}

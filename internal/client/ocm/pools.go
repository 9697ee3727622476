package ocm

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
)

// StaleLimit is how long a read may lag behind a write.
const StaleLimit = 15 * time.Second

// ErrLastPool marks a refused delete of a cluster's only pool.
var ErrLastPool = errors.New("it is the cluster's last pool")

var errOthersLeaving = errors.New("the cluster's other pools are being deleted")

func userTagsOnly() url.Values { return url.Values{"fetchUserTagsOnly": {"true"}} }

// GetPool reads a pool. It returns [client.ErrNotFound] if the pool or its cluster is gone.
func (c *Client) GetPool(ctx context.Context, ref PoolRef, fresh client.Freshness) (*Pool, error) {
	return c.pools.Get(ctx, ref.family(), ref.Name, fresh)
}

func (c *Client) getPool(ctx context.Context, f family, name string) (*Pool, error) {
	return c.poolCall(ctx, f, request{method: http.MethodGet, path: f.pool(name).path()})
}

// poolCall makes a call that answers with one pool.
func (c *Client) poolCall(ctx context.Context, f family, r request) (*Pool, error) {
	r.query = userTagsOnly()
	reply := emptyWirePool(f.kind)
	if err := c.do(ctx, r, reply); err != nil {
		return nil, err
	}
	pool := reply.pool(f)
	if pool.Name == "" {
		return nil, r.unusable(errors.New("the reply holds no pool"))
	}
	return pool, nil
}

// ListPools returns the pools of a cluster, by name.
func (c *Client) ListPools(ctx context.Context, kind Kind, cluster string) ([]*Pool, error) {
	listing, err := c.listPools(ctx, family{kind, cluster}, client.ResendAlways)
	return byKey(listing.Items), err
}

func (c *Client) listPools(ctx context.Context, f family, resend client.Resend) (client.Listing[*Pool], error) {
	raw, err := list(ctx, c, request{path: f.path(), query: userTagsOnly(), resend: resend}, func(item json.RawMessage) string {
		var base poolBase
		_ = json.Unmarshal(item, &base) // The full decoding below reports it.
		return base.ID
	})
	listing := client.Listing[*Pool]{Items: map[string]*Pool{}, Calls: raw.Calls}
	if err != nil {
		return listing, err
	}
	for name, item := range raw.Items {
		wire := emptyWirePool(f.kind)
		if err := json.Unmarshal(item, wire); err != nil {
			return listing, fmt.Errorf("reading the reply: %w", err)
		}
		listing.Items[name] = wire.pool(f)
	}
	return listing, nil
}

// CreatePool creates a pool once. It returns [client.ErrExists] if the name is someone else's.
func (c *Client) CreatePool(ctx context.Context, want *Pool) (*Pool, error) {
	f := want.family()
	if _, err := c.pools.Probe(ctx, f, want.Name); err == nil {
		return nil, client.ErrExists
	} else if !errors.Is(err, client.ErrNotFound) {
		return nil, err
	}

	c.setLeaving(want.PoolRef, false)
	defer c.pools.Wrote(f, want.Name)
	var lostAt time.Time
	return client.CreateOnce(ctx, client.Create[*Pool]{
		Send: func(ctx context.Context) (pool *Pool, err error) {
			err = c.whileBusy(ctx, want.Cluster, ClusterState.passing, func() error {
				pool, err = c.poolCall(ctx, f, request{method: http.MethodPost, path: f.path(), body: createBody(want), resend: client.ResendIfRefused})
				// The status for a taken name is not known, so a read decides.
				if refused(err) {
					if _, readErr := c.getPool(ctx, f, want.Name); readErr == nil {
						return client.ErrExists
					}
				}
				return err
			})
			switch {
			case client.Uncertain(err):
				lostAt = time.Now()
			case refused(err) && time.Since(lostAt) < StaleLimit:
				// What is in the way may be our own pool, which reads do not show yet.
				err = client.MarkUncertain(err)
			}
			return pool, err
		},
		Find: func(ctx context.Context) (*Pool, error) {
			pool, err := c.getPool(ctx, f, want.Name)
			if err == nil && (pool.InstanceType != want.InstanceType || len(Differences(pool, want)) > 0) {
				return nil, client.ErrExists
			}
			return pool, err
		},
	})
}

// UpdatePool sends want's size and the given fields, and returns the reply.
func (c *Client) UpdatePool(ctx context.Context, want *Pool, fields []Field) (pool *Pool, err error) {
	defer c.pools.Wrote(want.family(), want.Name)
	err = c.whileBusy(ctx, want.Cluster, ClusterState.passing, func() error {
		pool, err = c.poolCall(ctx, want.family(), request{method: http.MethodPatch, path: want.path(), body: patchBody(want, fields)})
		return err
	})
	return pool, err
}

// DeletePool asks for a pool to be deleted. A pool that is already gone is no
// error. A refusal matches [ErrLastPool] if the cluster lists no other pool.
func (c *Client) DeletePool(ctx context.Context, ref PoolRef) error {
	defer c.pools.Wrote(ref.family(), ref.Name)
	// A cluster that is being uninstalled takes its pools along.
	busy := func(s ClusterState) bool { return s.passing() || s == ClusterUninstalling }
	err := client.Retry(ctx, func(err error) bool { return errors.Is(err, errOthersLeaving) }, func() error {
		err := c.whileBusy(ctx, ref.Cluster, busy, func() error {
			c.setLeaving(ref, true)
			err := c.do(ctx, request{method: http.MethodDelete, path: ref.path()}, nil)
			c.setLeaving(ref, err == nil)
			return err
		})
		if refused(err) && ctx.Err() == nil {
			return c.explainRefusedDelete(ctx, ref, err)
		}
		return err
	})
	if errors.Is(err, client.ErrNotFound) {
		return nil
	}
	return err
}

// explainRefusedDelete looks at what else the cluster has. When one destroy
// takes all its pools, the last is refused while the others are still listed.
func (c *Client) explainRefusedDelete(ctx context.Context, ref PoolRef, refusal error) error {
	pools, err := c.ListPools(ctx, ref.Kind, ref.Cluster)
	switch {
	case errors.Is(err, client.ErrNotFound):
		return err
	case err != nil || len(pools) == 0:
		return refusal
	case len(pools) == 1 && pools[0].PoolRef == ref:
		return fmt.Errorf("%w: %w", ErrLastPool, refusal)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, pool := range pools {
		if pool.PoolRef != ref && !c.leaving[pool.PoolRef] {
			return refusal
		}
	}
	return fmt.Errorf("%w: %w", errOthersLeaving, refusal)
}

func (c *Client) setLeaving(ref PoolRef, leaving bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.leaving[ref] = leaving
}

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

func userTagsOnly() url.Values { return url.Values{"fetchUserTagsOnly": {"true"}} }

// GetPool reads a pool. It returns [client.ErrNotFound] if the pool or its cluster is gone.
func (c *Client) GetPool(ctx context.Context, ref PoolRef, fresh client.Freshness) (*Pool, error) {
	return c.pools.Get(ctx, ref.family(), ref.Name, fresh)
}

func (c *Client) getPool(ctx context.Context, f family, name string) (*Pool, error) {
	return c.poolCall(ctx, f, request{method: http.MethodGet, path: f.pool(name).path()})
}

// FindPools names a cluster's pools with that key, from the list that a refresh shares. Every caller passes the same keyOf.
func (c *Client) FindPools(ctx context.Context, kind Kind, cluster string, keyOf func(*Pool) string, key string) ([]string, error) {
	names, err := c.pools.Find(ctx, family{kind, cluster}, keyOf, key)
	if errors.Is(err, client.ErrNotFound) {
		return nil, nil
	}
	return names, err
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

// UpdatePool sends the given fields of want, and returns the reply. A refusal may match [ErrNeeded].
func (c *Client) UpdatePool(ctx context.Context, want *Pool, fields []Field) (pool *Pool, err error) {
	defer c.pools.Wrote(want.family(), want.Name)
	err = c.whileBusy(ctx, want.Cluster, ClusterState.passing, func() error {
		pool, err = c.poolCall(ctx, want.family(), request{method: http.MethodPatch, path: want.path(), body: patchBody(want, fields)})
		return err
	})
	if saysNeeded(err) {
		err = fmt.Errorf("%w: %w", ErrNeeded, err)
	}
	return pool, err
}

package tmc

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
)

var errStillDeleting = errors.New("an earlier pool of this name is still being deleted")

func (n ClusterName) query(prefix string) url.Values {
	return url.Values{prefix + ".managementClusterName": {n.ManagementCluster}, prefix + ".provisionerName": {n.Provisioner}}
}

func (n PoolName) path() string { return client.Path("clusters", n.Cluster, "nodepools", n.Name) }

// GetPool reads a pool. It returns [client.ErrNotFound] if the pool or its cluster is gone.
func (c *Client) GetPool(ctx context.Context, name PoolName, fresh client.Freshness) (*Pool, error) {
	return c.pools.Get(ctx, name.Parent(), name.Name, fresh)
}

func (c *Client) getPool(ctx context.Context, cluster ClusterName, name string) (*Pool, error) {
	pool, _, err := c.readPool(ctx, cluster.Pool(name))
	return pool, err
}

func (c *Client) readPool(ctx context.Context, name PoolName) (*Pool, json.RawMessage, error) {
	return c.poolCall(ctx, request{method: http.MethodGet, path: name.path(), query: name.Parent().query("fullName")})
}

// poolCall makes a call that answers with one pool.
func (c *Client) poolCall(ctx context.Context, r request) (*Pool, json.RawMessage, error) {
	var reply struct {
		Pool json.RawMessage `json:"nodepool"`
	}
	if err := c.do(ctx, r, &reply); err != nil {
		return nil, nil, err
	}
	if len(reply.Pool) == 0 || string(reply.Pool) == "null" {
		return nil, nil, r.unusable(errors.New("the reply holds no node pool"))
	}
	var pool Pool
	if err := json.Unmarshal(reply.Pool, &pool); err != nil {
		return nil, nil, r.unusable(fmt.Errorf("reading the reply: %w", err))
	}
	return &pool, reply.Pool, nil
}

func (c *Client) listPools(ctx context.Context, cluster ClusterName, resend client.Resend) (client.Listing[*Pool], error) {
	listing, err := client.AllPages(ctx, func(ctx context.Context, offset int) (client.Page[*Pool], error) {
		var reply struct {
			Pools []Pool `json:"nodepools"`
			Total int    `json:"totalCount,string"`
		}
		err := c.do(ctx, request{
			method: http.MethodGet,
			path:   client.Path("clusters", cluster.Name, "nodepools"),
			query:  paged(cluster.query("searchScope"), offset),
			resend: resend,
		}, &reply)
		page := client.Page[*Pool]{Items: map[string]*Pool{}, Total: reply.Total}
		for i, pool := range reply.Pools {
			page.Items[fmt.Sprintf("%q", pool.FullName)] = &reply.Pools[i]
		}
		return page, err
	})
	// The search scope is inferred and takes wildcards, so it is not trusted.
	ours := make(map[string]*Pool, len(listing.Items))
	for _, pool := range listing.Items {
		if pool.FullName.Parent() == cluster {
			ours[pool.FullName.Name] = pool
		}
	}
	listing.Items = ours
	return listing, err
}

// CreatePool creates a pool once. It returns [client.ErrExists] if the name is someone else's.
func (c *Client) CreatePool(ctx context.Context, want *Pool) (*Pool, error) {
	name := want.FullName
	err := client.Retry(ctx, func(err error) bool { return errors.Is(err, errStillDeleting) }, func() error {
		switch existing, err := c.pools.Probe(ctx, name.Parent(), name.Name); {
		case errors.Is(err, client.ErrNotFound):
			return nil
		case err != nil:
			return err
		case existing.Status.Phase == PhaseDeleting:
			return errStillDeleting
		}
		return client.ErrExists
	})
	if err != nil {
		return nil, err
	}

	defer c.pools.Wrote(name.Parent(), name.Name)
	return client.CreateOnce(ctx, client.Create[*Pool]{
		Send: func(ctx context.Context) (pool *Pool, err error) {
			err = c.whileBusy(ctx, name.Parent(), func() error {
				pool, _, err = c.poolCall(ctx, request{
					method: http.MethodPost,
					path:   client.Path("clusters", name.Cluster, "nodepools"),
					body:   map[string]*Pool{"nodepool": want},
					resend: client.ResendIfRefused,
				})
				return err
			})
			if hasCode(err, codeAlreadyExists) {
				return nil, client.ErrExists
			}
			return pool, err
		},
		Find: func(ctx context.Context) (*Pool, error) {
			pool, _, err := c.readPool(ctx, name)
			if err == nil && (pool.Spec.WorkerNodeCount != want.Spec.WorkerNodeCount || pool.Meta.Description != want.Meta.Description) {
				return nil, client.ErrExists
			}
			return pool, err
		},
	})
}

// PoolUpdate is what an update saw.
type PoolUpdate struct {
	// Before is the pool as first read. It is set even when the write fails.
	Before *Pool
	// After is the write's reply, or the last read if there was nothing to write.
	After *Pool
}

// UpdatePool changes what differs between from and to, and nothing else.
func (c *Client) UpdatePool(ctx context.Context, from, to *Pool) (PoolUpdate, error) {
	var update PoolUpdate
	name := to.FullName
	defer c.pools.Wrote(name.Parent(), name.Name)
	err := c.whileBusy(ctx, name.Parent(), func() error {
		current, raw, err := c.readPool(ctx, name)
		if err != nil {
			return err
		}
		if update.After = current; update.Before == nil {
			update.Before = current
		}
		edited, changed, err := edit(raw, from, to)
		if err != nil || !changed {
			return err
		}
		// The server leaves a count of zero out of its replies.
		if spec := as[object](edited["spec"]); spec != nil && spec["workerNodeCount"] == nil {
			spec["workerNodeCount"] = "0"
		}
		written, _, err := c.poolCall(ctx, request{method: http.MethodPut, path: name.path(), body: object{"nodepool": edited}})
		if err == nil {
			update.After = written
		}
		if nothingToUpdate(err) {
			return nil
		}
		return err
	})
	return update, err
}

// DeletePool asks for a pool to be deleted. A pool that is already gone is no error.
func (c *Client) DeletePool(ctx context.Context, name PoolName) error {
	defer c.pools.Wrote(name.Parent(), name.Name)
	err := c.whileBusy(ctx, name.Parent(), func() error {
		return c.do(ctx, request{method: http.MethodDelete, path: name.path(), query: name.Parent().query("fullName")}, nil)
	})
	if errors.Is(err, client.ErrNotFound) {
		return nil
	}
	return err
}

// nothingToUpdate matches on text because the code is that of any bad argument.
func nothingToUpdate(err error) bool {
	return hasCode(err, codeInvalidArgument) && strings.Contains(strings.ToLower(err.Error()), "nothing to update")
}

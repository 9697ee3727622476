package tmc

import (
	"context"
	"fmt"
	"net/url"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
)

func (n ClusterName) query(prefix string) url.Values {
	return url.Values{prefix + ".managementClusterName": {n.ManagementCluster}, prefix + ".provisionerName": {n.Provisioner}}
}

func (c *Client) pool(name PoolName) route[Pool] {
	return route[Pool]{
		client: c, key: "nodepool", collection: client.Path("clusters", name.Cluster, "nodepools"), name: name.Name,
		query: name.Parent().query("fullName"), guard: whileBusy(c.clusterBusy(name.Parent())),
		parent: c.cluster(name.Parent()).path() + "?" + name.Parent().query("fullName").Encode(),
	}
}

// GetPool reads a pool. It returns [client.ErrNotFound] if the pool or its cluster is gone.
func (c *Client) GetPool(ctx context.Context, name PoolName, fresh client.Freshness) (*Pool, error) {
	return c.pools.Get(ctx, name.Parent(), name.Name, fresh)
}

func (c *Client) getPool(ctx context.Context, cluster ClusterName, name string) (*Pool, error) {
	return c.pool(cluster.Pool(name)).get(ctx)
}

// ListPools returns a cluster's pools in the order of their names.
func (c *Client) ListPools(ctx context.Context, cluster ClusterName) ([]*Pool, error) {
	return sorted(c.listPools(ctx, cluster, client.ResendAlways))
}

func (c *Client) listPools(ctx context.Context, cluster ClusterName, resend client.Resend) (client.Listing[*Pool], error) {
	req := request{path: client.Path("clusters", cluster.Name, "nodepools"), query: cluster.query("searchScope"), resend: resend}
	listing, err := list(ctx, c, req, "nodepools", func(pool *Pool) string { return fmt.Sprintf("%q", pool.FullName) })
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
	err := awaitFreeName(ctx, func() (Phase, error) {
		existing, err := c.pools.Probe(ctx, name.Parent(), name.Name)
		if err != nil {
			return "", err
		}
		return existing.Status.Phase, nil
	})
	if err != nil {
		return nil, err
	}
	defer c.pools.Wrote(name.Parent(), name.Name)
	return c.pool(name).create(ctx, want, func(found *Pool) bool {
		return found.Spec.WorkerNodeCount == want.Spec.WorkerNodeCount && found.Meta.Description == want.Meta.Description
	})
}

// UpdatePool changes what differs between from and to, and nothing else.
func (c *Client) UpdatePool(ctx context.Context, from, to *Pool) (Update[Pool], error) {
	name := to.FullName
	defer c.pools.Wrote(name.Parent(), name.Name)
	return c.pool(name).update(ctx, from.Meta.UID, from, to, func(_ *Pool, body object) bool {
		// The server leaves a count of zero out of its replies.
		if spec := within(body, "spec"); spec["workerNodeCount"] == nil {
			spec["workerNodeCount"] = "0"
		}
		return false
	})
}

// DeletePool asks for a pool to be deleted. A pool that is already gone is no error, and the last one may give a [LastPoolError].
func (c *Client) DeletePool(ctx context.Context, name PoolName, uid string) error {
	defer c.pools.Wrote(name.Parent(), name.Name)
	return deletePool(ctx, name, func() error { return c.pool(name).delete(ctx, uid, nil) }, c.PoolStates)
}

// FindPools names a cluster's pools that have the annotation. Every caller must pass the same key.
func (c *Client) FindPools(ctx context.Context, cluster ClusterName, key, value string) ([]string, error) {
	return c.pools.Find(ctx, cluster, func(pool *Pool) string { return pool.Meta.Annotations[key] }, value)
}

package tmc

import (
	"context"

	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/listing"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/tmc/family"
)

func listPools(ctx context.Context, c *api.Client, cluster *api.Cluster) (listed []listing.Object, err error) {
	if cluster.Spec.TKG() == nil {
		return nil, nil
	}
	pools, err := c.ListPools(ctx, cluster.FullName)
	for _, pool := range pools {
		if !pool.Status.Phase.Leaving() {
			listed = append(listed, listedPool(pool.FullName, family.Cluster))
		}
	}
	return listed, err
}

func listClassPools(ctx context.Context, c *api.Client, cluster *api.Cluster) (listed []listing.Object, err error) {
	pools, err := c.ListClassPools(ctx, cluster.FullName)
	for _, pool := range pools {
		if !pool.Status.Phase.Leaving() {
			listed = append(listed, listedPool(cluster.FullName.Pool(pool.FullName.Name), family.ClassCluster))
		}
	}
	return listed, err
}

func listedPool(name api.PoolName, owner string) listing.Object {
	return listing.Object{ID: poolID(name), Name: name.Name, Cluster: name.Cluster, Owner: listing.Ref{Type: owner, ID: name.Parent().String()}}
}

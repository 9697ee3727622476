package tmc

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/listing"
)

// The type names of the two families of cluster, whose imports hold pools inline.
const (
	ClusterResourceName      = "fleetpool_tmc_cluster"
	ClassClusterResourceName = "fleetpool_tmc_tanzu_kubernetes_cluster"
)

// ListFamily lists what each cluster in scope gives, for the clusters of the named resource type.
func ListFamily(family string, each func(context.Context, *api.Client, *api.Cluster) ([]listing.Object, error)) listing.Func {
	return func(ctx context.Context, meta any, scope listing.Scope) ([]listing.Object, error) {
		c, err := lifecycle.Connect[*api.Client](meta, api.System)
		if err != nil {
			return nil, err
		}
		clusters, listErr := c.ListClusters(ctx)
		if listErr != nil {
			listErr = fmt.Errorf("listing clusters: %w", listErr)
		}
		clusters = slices.DeleteFunc(clusters, func(cluster *api.Cluster) bool {
			return cluster.Status.Phase.Leaving() || !scope.Covers(cluster.FullName.Name, cluster.FullName.String(), cluster.Meta.UID)
		})
		found, err := listing.Each(clusters, func(cluster *api.Cluster) (listed []listing.Object, err error) {
			hasClass, err := c.HasClass(ctx, cluster)
			if err == nil && hasClass == (family == ClassClusterResourceName) {
				listed, err = each(ctx, c, cluster)
			}
			// A cluster may go while it is being listed.
			if err != nil && !errors.Is(err, client.ErrNotFound) {
				return listed, fmt.Errorf("cluster %s: %w", cluster.FullName, err)
			}
			return listed, nil
		})
		return found, errors.Join(listErr, err)
	}
}

func listPools(ctx context.Context, c *api.Client, cluster *api.Cluster) (listed []listing.Object, err error) {
	if cluster.Spec.TKG() == nil {
		return nil, nil
	}
	pools, err := c.ListPools(ctx, cluster.FullName)
	for _, pool := range pools {
		if !pool.Status.Phase.Leaving() {
			listed = append(listed, listedPool(pool.FullName, ClusterResourceName))
		}
	}
	return listed, err
}

func listClassPools(ctx context.Context, c *api.Client, cluster *api.Cluster) (listed []listing.Object, err error) {
	pools, err := c.ListClassPools(ctx, cluster.FullName)
	for _, pool := range pools {
		if !pool.Status.Phase.Leaving() {
			listed = append(listed, listedPool(cluster.FullName.Pool(pool.FullName.Name), ClassClusterResourceName))
		}
	}
	return listed, err
}

func listedPool(name api.PoolName, owner string) listing.Object {
	return listing.Object{ID: poolID(name), Name: name.Name, Cluster: name.Cluster, Owner: listing.Ref{Type: owner, ID: name.Parent().String()}}
}

package rosa

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/ocm"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/listing"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/marks"
)

func listPools(kind ocm.Kind) listing.Func {
	return func(ctx context.Context, meta any, scope listing.Scope) ([]listing.Object, error) {
		c, err := lifecycle.Connect[*ocm.Client](meta, ocm.System)
		if err != nil {
			return nil, err
		}
		clusters, clustersErr := c.ListClusters(ctx)
		clusters = slices.DeleteFunc(clusters, func(cluster ocm.Cluster) bool {
			return cluster.Kind() != kind || cluster.State == ocm.ClusterUninstalling || !scope.Covers(cluster.ID, cluster.Name)
		})
		found, err := listing.Each(clusters, func(cluster ocm.Cluster) (listed []listing.Object, _ error) {
			pools, err := c.ListPools(ctx, kind, cluster.ID)
			if err != nil && !errors.Is(err, client.ErrNotFound) {
				return nil, fmt.Errorf("listing the machine pools of cluster %s: %w", cluster.ID, err)
			}
			for _, pool := range pools {
				if pool.Deleting() && !scope.Leaving {
					continue
				}
				object := listing.Object{ID: importID(pool.PoolRef), Name: pool.Name, Cluster: cluster.Name}
				if scope.Judge {
					object.Status = listedStatus(&cluster, pool)
				}
				if scope.Nodes {
					object.Nodes = listedNodes(&cluster, pool)
				}
				listed = append(listed, object)
			}
			return listed, nil
		})
		return found, errors.Join(clustersErr, err)
	}
}

// listedStatus leaves upgrade policies out, as a pool without wait_for_upgrade does. They would cost a call for each pool.
func listedStatus(cluster *ocm.Cluster, pool *ocm.Pool) listing.Status {
	return listing.Status{
		Health: healthOf(Seen{Cluster: cluster, Pool: pool}), Wanted: new(pool.Size.Min),
		Version: cmp.Or(pool.Version, cluster.Version.RawID), StandInFor: pool.Labels[marks.StandInFor], Shape: shapeOf(pool),
	}
}

// shapeOf is what a stand-in shares with the new pool alone. Under a trigger the old pool has the same, so it is "" until that has gone.
func shapeOf(pool *ocm.Pool) string {
	if awaited := pool.Labels[marks.Triggered]; awaited != "" && awaited != pool.Labels[marks.Trigger] {
		return ""
	}
	tags := maps.Clone(pool.Tags)
	maps.DeleteFunc(tags, func(key, _ string) bool { return isSystemTag(key) })
	return identityOf(pool, tags) + " " + pool.Version
}

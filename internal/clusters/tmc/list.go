package tmc

import (
	"cmp"
	"context"
	"time"

	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/listing"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/tmc/status"
)

// listCluster judges a cluster without its pools, which are listed on their own: no server knows which of them are inline.
func listCluster(_ context.Context, _ *api.Client, cluster *api.Cluster, scope listing.Scope) ([]listing.Object, error) {
	object := listedCluster(cluster)
	if scope.Judge {
		object.Status = listing.Status{Health: status.OfCluster(cluster, time.Now()).Health, Version: cluster.Status.ServerVersion}
	}
	return []listing.Object{object}, nil
}

// listClassCluster judges as [listCluster] does. The common route has no phase for an update, so the family's own is read.
func listClassCluster(ctx context.Context, c *api.Client, common *api.Cluster, scope listing.Scope) ([]listing.Object, error) {
	object := listedCluster(common)
	if scope.Judge {
		cluster, err := c.GetClassCluster(ctx, common.FullName)
		if err != nil {
			return nil, err
		}
		own := status.Of(cluster.Meta, cluster.Status, time.Now()).Health
		object.Status = listing.Status{Health: classClusterHealth(own, common, false), Version: cmp.Or(common.Status.ServerVersion, cluster.Spec.Topology.Version)}
	}
	return []listing.Object{object}, nil
}

func listedCluster(cluster *api.Cluster) listing.Object {
	return listing.Object{ID: cluster.FullName.String(), Name: cluster.FullName.Name}
}

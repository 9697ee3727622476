package tmc

import (
	"context"
	"time"

	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/listing"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/marks"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/nodes"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/tmc/family"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/tmc/status"
)

func listPools(ctx context.Context, c *api.Client, cluster *api.Cluster, scope listing.Scope) (listed []listing.Object, err error) {
	if cluster.Spec.TKG() == nil {
		return nil, nil
	}
	pools, err := c.ListPools(ctx, cluster.FullName)
	for _, pool := range pools {
		if pool.Status.Phase.Leaving() && !scope.Leaving {
			continue
		}
		object := listedPool(pool.FullName, family.Cluster)
		if scope.Judge {
			object.Status = listedStatus(pool.Meta, pool.Status, int(pool.Spec.WorkerNodeCount))
			object.Nodes = listedNodes(scope, pool.FullName, int(pool.Spec.WorkerNodeCount))
			if pool.Spec.AWS != nil {
				object.Status.Version = pool.Spec.AWS.Version
			}
		}
		listed = append(listed, object)
	}
	return listed, err
}

func listClassPools(ctx context.Context, c *api.Client, cluster *api.Cluster, scope listing.Scope) (listed []listing.Object, err error) {
	pools, err := c.ListClassPools(ctx, cluster.FullName)
	for _, pool := range pools {
		if pool.Status.Phase.Leaving() && !scope.Leaving {
			continue
		}
		object, wanted := listedPool(cluster.FullName.Pool(pool.FullName.Name), family.ClassCluster), pool.Spec.Replicas
		if pool.Spec.Autoscales() {
			wanted = pool.Spec.AutoScaling.MinCount
		}
		if scope.Judge {
			object.Status = listedStatus(pool.Meta, pool.Status, wanted)
			object.Nodes = listedNodes(scope, cluster.FullName.Pool(pool.FullName.Name), wanted)
		}
		listed = append(listed, object)
	}
	return listed, err
}

func listedPool(name api.PoolName, owner string) listing.Object {
	return listing.Object{ID: poolID(name), Name: name.Name, Cluster: name.Cluster, Owner: listing.Ref{Type: owner, ID: name.Parent().String()}}
}

func listedStatus(meta api.Meta, s api.PoolStatus, wanted int) listing.Status {
	created, _ := time.Parse(time.RFC3339, meta.CreationTime) // Without it, a rotation seems to be in its first half.
	return listing.Status{Health: status.Of(meta, s, time.Now()).Health, Wanted: &wanted, StandInFor: meta.Annotations[marks.StandInFor], Created: created}
}

func listedNodes(scope listing.Scope, name api.PoolName, wanted int) []nodes.Group {
	if !scope.Nodes {
		return nil
	}
	return []nodes.Group{{Cluster: name.Parent().String(), Tie: poolTie(name.Cluster, name.Name), Wanted: wanted}}
}

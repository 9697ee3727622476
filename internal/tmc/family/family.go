// Package family tells TMC's two families of cluster apart: those built from a ClusterClass, and the rest.
package family

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/listing"
)

// The resource type of each family's clusters.
const (
	Cluster      = "fleetpool_tmc_cluster"
	ClassCluster = "fleetpool_tmc_tanzu_kubernetes_cluster"
)

// Each lists what one cluster gives.
type Each func(context.Context, *api.Client, *api.Cluster, listing.Scope) ([]listing.Object, error)

// List lists what each cluster in scope gives, for the clusters of the named resource type.
func List(family string, each Each) listing.Func {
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
			return (cluster.Status.Phase.Leaving() && !scope.Leaving) || !scope.Covers(cluster.FullName.Name, cluster.FullName.String(), cluster.Meta.UID)
		})
		found, err := listing.Each(clusters, func(cluster *api.Cluster) (listed []listing.Object, err error) {
			hasClass, err := c.HasClass(ctx, cluster)
			if err == nil && hasClass == (family == ClassCluster) {
				listed, err = each(ctx, c, cluster, scope)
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

package tmc

import (
	"context"
	"errors"
	"fmt"

	"github.com/hashicorp/go-cty/cty"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/tmc/poolspec"
)

// checkCluster is the [lifecycle.Type.CheckSuccessor] of the pools of one family of clusters.
func checkCluster(wantsClass bool) func(context.Context, *lifecycle.Meta, string, cty.Value) error {
	return func(ctx context.Context, meta *lifecycle.Meta, _ string, config cty.Value) error {
		text := func(key string) string { return attr.At(config, key).String() }
		name := api.ClusterName{ManagementCluster: text(managementClusterKey), Provisioner: text(provisionerKey), Name: text(clusterKey)}
		c, err := lifecycle.Connect[*api.Client](meta, api.System)
		if errors.Is(err, lifecycle.ErrUnknownConfig) || name.ManagementCluster == "" || name.Provisioner == "" || name.Name == "" {
			return nil
		}
		if err != nil {
			return err
		}
		if _, planned := meta.NewClusters.Load(name.String()); planned {
			return nil
		}
		cluster, err := c.GetCluster(ctx, name, client.Recent())
		if errors.Is(err, client.ErrNotFound) {
			return fmt.Errorf("there is no cluster %s", name)
		}
		if err != nil {
			return nil //nolint:nilerr // The user may have the right to manage pools, and none to read their cluster.
		}
		switch hasClass, err := c.HasClass(ctx, cluster); {
		case cluster.Status.Phase.Leaving():
			return fmt.Errorf("cluster %s is being deleted", name)
		case cluster.Attached():
			return fmt.Errorf("cluster %s is attached, so TMC gives it no pools", name)
		case err == nil && hasClass && !wantsClass:
			return fmt.Errorf("cluster %s is built from a ClusterClass, so its pools are %s", name, ClassPoolResourceName)
		case err == nil && !hasClass && wantsClass:
			return fmt.Errorf("cluster %s is not built from a ClusterClass", name)
		case err == nil && !hasClass:
			return checkKind(cluster, config)
		}
		return nil
	}
}

func checkKind(cluster *api.Cluster, config cty.Value) error {
	if kind := poolspec.KindOf(cluster.Spec); kind != "" && attr.NewConfig(config).Block(specKey).Block(kind).IsUnset() {
		return fmt.Errorf("cluster %s takes only pools with a %s block", cluster.FullName, kind)
	}
	return nil
}

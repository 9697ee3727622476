package tmc

import (
	"context"
	"fmt"
	"slices"

	"github.com/hashicorp/go-cty/cty"

	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
)

// checkProvisionerExists is a [lifecycle.Type.CheckSuccessor].
func checkProvisionerExists(ctx context.Context, meta *lifecycle.Meta, _ string, config cty.Value) error {
	management, provisioner := attr.At(config, managementClusterKey).String(), attr.At(config, provisionerKey).String()
	c, err := lifecycle.Connect[*api.Client](meta, api.System)
	if err != nil || management == "" || management == api.AttachedName {
		return nil //nolint:nilerr // The refresh reports it.
	}
	// The create needs no right to list them, so a list that fails or is empty proves nothing.
	if names, err := c.ManagementClusters(ctx); err == nil && len(names) > 0 && !slices.Contains(names, management) {
		return fmt.Errorf("there is no management cluster %q", management)
	}
	if names, err := c.Provisioners(ctx, management); err == nil && len(names) > 0 && provisioner != "" && !slices.Contains(names, provisioner) {
		return fmt.Errorf("management cluster %s has no provisioner %q", management, provisioner)
	}
	return nil
}

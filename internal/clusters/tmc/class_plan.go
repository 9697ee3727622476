package tmc

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/clusters/upgrade"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/tmc/classrules"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/tmc/classspec"
)

// checkClassCluster holds the rules that span attributes and need no server.
func checkClassCluster(config attr.Config) diag.Diagnostics {
	spec := config.Block(specKey)
	if spec.Known() && !spec.IsSet() {
		return spec.Errorf("must be given, with a %s block in it", topologyKey)
	}
	topology := spec.Block(topologyKey)
	var names []attr.Config
	var diags diag.Diagnostics
	for _, pool := range topology.Attr(nodePoolKey).Items() {
		names = append(names, pool.Attr(nameKey))
		diags = append(diags, classspec.CheckPool(pool.Block(specKey))...)
	}
	diags = append(diags, checkDistinct(names, "")...)
	if description := topology.Block(controlPlaneKey).Block(metaKey).Attr(descriptionKey); description.String() != "" {
		diags = append(diags, description.Warnf("has no effect: TMC's API has no description for a control plane")...)
	}
	return diags
}

func checkClassUpgrade(_ context.Context, d *schema.ResourceDiff, _ any) error {
	if d.Id() == "" || d.HasChanges(nameKeys...) {
		return nil
	}
	return checkVersion(d, specKey+"."+topologyKey+"."+versionKey, upgrade.Check)
}

// checkAgainstClass checks what is known of a new or changed topology.
// Terraform plans again during the apply, when the rest is known too.
func checkAgainstClass(ctx context.Context, d *schema.ResourceDiff, call *lifecycle.Call) error {
	topology := attr.NewConfig(d.GetRawConfig()).Block(specKey).Block(topologyKey)
	class := topology.Attr(clusterClassKey)
	known := class.Known() && d.NewValueKnown(managementClusterKey) && d.NewValueKnown(provisionerKey)
	if !known || len(d.GetChangedKeysPrefix(specKey+".0."+topologyKey)) == 0 {
		return nil
	}
	c, err := lifecycle.Connect[*api.Client](call.Meta, api.System)
	if errors.Is(err, lifecycle.ErrUnknownConfig) {
		return nil
	}
	if err != nil {
		return err
	}

	inUse := expandClassCluster(attr.Prior(d, clusterKeys...)).Spec.Topology.Class
	name := cmp.Or(class.String(), inUse)
	rules, err := classrules.Load(ctx, c, expandName(attr.Values(d, nameKeys...)), name)
	switch {
	case errors.Is(err, classrules.ErrNoClass) && name == inUse:
		return nil // It was withdrawn after the cluster was built.
	case errors.Is(err, classrules.ErrNoClass):
		return fmt.Errorf("%s: %w", class.Name(), err)
	case rules == nil:
		return err
	}
	errs := []error{rules.CheckVariables(topology.Attr(variablesKey)), rules.CheckOverrides(topology.Block(controlPlaneKey))}
	for _, pool := range topology.Attr(nodePoolKey).Items() {
		errs = append(errs, rules.CheckPool(pool.Block(specKey)))
	}
	return errors.Join(errs...)
}

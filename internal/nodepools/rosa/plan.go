package rosa

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/ocm"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/lifecycle"
)

func (t poolType) plan(ctx context.Context, d *schema.ResourceDiff, meta any) error {
	want := t.wanted(d, d.GetRawConfig())
	if d.Id() == "" {
		return t.planCreate(ctx, d, meta, want)
	}
	prior := attr.Prior(d, t.keys()...)
	from := t.expand(prior)
	if forcing := forcingReplacement(t.attributes, d.GetChangedKeysPrefix("")); len(forcing) > 0 {
		if isDefault(from.PoolRef) {
			return fmt.Errorf("changing %s would replace the default pool %s, which cannot be made again once it is deleted; "+
				"add a pool of another name, then remove this resource to delete the pool, or `terraform state rm` it to leave it running",
				strings.Join(forcing, " and "), importID(from.PoolRef))
		}
		return nil // Terraform plans the successor as a create.
	}

	if t.kind == ocm.Classic && want.Size != from.Size {
		cluster, _, err := plannedCluster(ctx, meta, want.PoolRef)
		if err == nil && cluster != nil {
			placed := from.Pool
			placed.Zones = append(placed.Zones, prior.Strings(zonesKey)...)
			err = checkSize(want.Size, &placed, cluster)
		}
		if err != nil {
			return err
		}
	}
	if t.kind == ocm.Hosted {
		if err := planVersion(d, from.Version, want, prior.String(currentVersionKey)); err != nil {
			return err
		}
	}
	return lifecycle.PlanReady(t.status...)(ctx, d, meta)
}

// planVersion plans an update for as long as an upgrade is to be waited for.
func planVersion(d *schema.ResourceDiff, from string, want Spec, running string) error {
	if err := checkNoDowngrade(from, want.Version, running); err != nil {
		return err
	}
	changes := len(d.GetChangedKeysPrefix("")) > 0
	if !d.NewValueKnown(versionKey) || (compareVersions(want.Version, running) > 0 && (changes || want.WaitForUpgrade)) {
		return d.SetNewComputed(currentVersionKey)
	}
	return nil
}

// planCreate applies the rules that need the cluster, as far as their inputs are known. Create applies them again.
func (t poolType) planCreate(ctx context.Context, d *schema.ResourceDiff, meta any, want Spec) error {
	config := attr.NewConfig(d.GetRawConfig())
	if !config.Attr(clusterKey).IsSet() {
		return nil
	}
	cluster, c, err := plannedCluster(ctx, meta, want.PoolRef)
	if err != nil || cluster == nil {
		return err
	}
	if isDefault(want.PoolRef) {
		if cluster.State != ocm.ClusterReady || !config.Value().IsWhollyKnown() {
			return nil
		}
		return planTakeOver(ctx, c, want)
	}
	for _, key := range []string{nameKey, zoneKey, subnetKey, multiZoneKey} {
		if !config.Attr(key).Known() {
			return nil
		}
	}
	if cluster.State != ocm.ClusterReady && len(cluster.Nodes.Zones) == 0 {
		return nil // Its zones are yet to be chosen.
	}
	_, err = fitToCluster(want, cluster)
	return err
}

func planTakeOver(ctx context.Context, c *ocm.Client, want Spec) error {
	live, err := readPool(ctx, c, want.PoolRef, client.Recent())
	if errors.Is(err, client.ErrNotFound) {
		err = errDefaultGone
	}
	if err == nil {
		err = errors.Join(checkFixed(want, live), checkSize(want.Size, live.Pool, live.Cluster), checkNoDowngrade("", want.Version, live.Pool.Version))
	}
	if err != nil {
		return fmt.Errorf("taking over machine pool %s: %w", importID(want.PoolRef), err)
	}
	return nil
}

// plannedCluster returns no cluster if it cannot be known yet. One that is
// missing fails the apply, not the plan, which may be about to make it anew.
func plannedCluster(ctx context.Context, meta any, ref ocm.PoolRef) (*ocm.Cluster, *ocm.Client, error) {
	c, err := lifecycle.Connect[*ocm.Client](meta, ocm.System)
	if errors.Is(err, lifecycle.ErrUnknownConfig) {
		return nil, nil, nil
	}
	if err != nil {
		return nil, nil, err
	}
	cluster, err := c.GetCluster(ctx, ref.Cluster, clusterAge)
	if errors.Is(err, client.ErrNotFound) {
		return nil, nil, nil
	}
	if err != nil {
		return nil, nil, fmt.Errorf("reading cluster %s: %w", ref.Cluster, err)
	}
	return cluster, c, checkKind(ref.Kind, cluster)
}

// forcingReplacement names the ForceNew attributes among changed keys such as aws_node_pool.0.tags.team.
func forcingReplacement(attributes map[string]*schema.Schema, changed []string) []string {
	var names []string
	for _, key := range changed {
		steps := strings.Split(key, ".")
		name, s := steps[0], attributes[steps[0]]
		if s == nil {
			continue
		}
		if block, ok := s.Elem.(*schema.Resource); ok && len(steps) > 2 {
			name, s = name+"."+steps[2], block.Schema[steps[2]]
		}
		if s != nil && s.ForceNew {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

package rosa

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/ocm"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
)

func (t poolType) plan(ctx context.Context, d *schema.ResourceDiff, call *lifecycle.Call) error {
	if t.kind == ocm.Hosted {
		if err := planRollouts(d); err != nil {
			return err
		}
	}
	want := t.wanted(d, d.GetRawConfig())
	if d.Id() == "" {
		return t.planCreate(ctx, d, call.Meta, want)
	}
	if forcesReplacement(t.attributes, d.GetChangedKeysPrefix("")) {
		return nil // The successor is planned as a create.
	}
	prior := attr.Prior(d, t.keys()...)
	from := t.expand(prior)

	if t.kind == ocm.Classic && want.Size != from.Size {
		cluster, _, err := plannedCluster(ctx, call.Meta, want.PoolRef)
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
		rotateForNodeSettings(call, d.GetRawState(), d.GetRawPlan())
		return planVersion(ctx, d, call.Meta, from, want, prior.String(currentVersionKey))
	}
	return nil
}

// planVersion refuses an upgrade that cannot be, and plans an update for as long as one is to be waited for.
func planVersion(ctx context.Context, d *schema.ResourceDiff, meta any, from, want Spec, running string) error {
	if err := checkNoDowngrade(from.Version, want.Version, running); err != nil {
		return err
	}
	raised := compareVersions(want.Version, running) > 0
	if raised && changesUpgrade(from, want, running) && d.NewValueKnown(upgradeAtKey) {
		if want.InGroup && !want.UpgradeAt.IsZero() {
			return errorAt(upgradeAtKey, "cannot be combined with %s for the upgrade to %s, because OCM starts it at that time whatever the group's other pools are doing; "+
				"leave %[3]s out to upgrade them one after the other, or leave %[1]s out and give each pool its own time", lifecycle.GroupKey, want.Version, upgradeAtKey)
		}
		if err := planUpgrade(ctx, meta, from, want, running); err != nil {
			return err
		}
	}
	changes := len(d.GetChangedKeysPrefix("")) > 0
	if !d.NewValueKnown(versionKey) || (raised && (changes || want.WaitForUpgrade)) {
		return d.SetNewComputed(currentVersionKey)
	}
	return nil
}

// planUpgrade leaves it to the apply to report a failed read, and an upgrade in progress, which may have ended by then.
func planUpgrade(ctx context.Context, meta any, from, want Spec, running string) error {
	if c, err := lifecycle.Connect[*ocm.Client](meta, ocm.System); err == nil {
		if open, err := c.OpenUpgrades(ctx, want.PoolRef); err == nil && !slices.ContainsFunc(open, ocm.Upgrade.Running) {
			_, err = decideUpgrade(from, want, running, open, time.Now())
			return err
		}
	}
	return nil
}

// checkInstanceType keeps a mistyped type from costing the pool that is deleted to make way for it.
func checkInstanceType(ctx context.Context, meta any, want Spec) error {
	c, err := lifecycle.Connect[*ocm.Client](meta, ocm.System)
	if err == nil && want.InstanceType != "" && c.LacksMachineType(ctx, want.InstanceType) {
		path := cty.GetAttrPath(machineTypeKey)
		if want.Kind == ocm.Hosted {
			path = cty.GetAttrPath(nodePoolKey).IndexInt(0).GetAttr(instanceTypeKey)
		}
		return path.NewErrorf("%s must be an instance type that OCM offers, not %q; the data source %s lists them", attr.PathName(path), want.InstanceType, MachineTypesName)
	}
	return nil
}

// planCreate applies the rules that need the cluster, as far as their inputs are known. Create applies them again.
func (t poolType) planCreate(ctx context.Context, d *schema.ResourceDiff, meta any, want Spec) error {
	if !isDefault(want.PoolRef) {
		if err := checkInstanceType(ctx, meta, want); err != nil {
			return err
		}
	}
	config := attr.NewConfig(d.GetRawConfig())
	if !config.Attr(clusterKey).IsSet() {
		return nil
	}
	cluster, c, err := plannedCluster(ctx, meta, want.PoolRef)
	if err != nil || cluster == nil {
		return err
	}
	if isDefault(want.PoolRef) {
		// With a state, this is the SDK's second look at a replacement, which the core refuses.
		if cluster.State != ocm.ClusterReady || !config.Value().IsWhollyKnown() || !d.GetRawState().IsNull() {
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

// forcesReplacement looks for a ForceNew attribute among changed keys such as aws_node_pool.0.tags.team.
func forcesReplacement(attributes map[string]*schema.Schema, changed []string) bool {
	return slices.ContainsFunc(changed, func(key string) bool {
		steps := strings.Split(key, ".")
		s := attributes[steps[0]]
		if s == nil {
			return false
		}
		if block, ok := s.Elem.(*schema.Resource); ok && len(steps) > 2 {
			s = block.Schema[steps[2]]
		}
		return s != nil && s.ForceNew
	})
}

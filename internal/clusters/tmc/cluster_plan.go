package tmc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/clusters/upgrade"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/report/advice"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/tmc/blockdiff"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/tmc/poolspec"
)

// checkCluster holds the rules that span attributes.
func checkCluster(config attr.Config) diag.Diagnostics {
	spec, attach := config.Block(specKey), config.Block(attachKey)
	var kinds []string
	for _, kind := range kindKeys {
		if spec.Block(kind).IsSet() {
			kinds = append(kinds, kind)
		}
	}
	switch {
	case len(kinds) > 1:
		return spec.Errorf("must hold at most one kind of cluster, but has %s", strings.Join(kinds, " and "))
	case len(kinds) == 0:
		return checkAttach(attach)
	case attach.IsSet():
		return attach.Errorf("is for a cluster that already runs, and cannot go with %s", spec.Attr(kinds[0]).Name())
	}

	kind, configs := poolConfigs(config)
	diags := poolspec.CheckVolumes(spec.Block(kind).Block(topologyKey).Block(controlPlaneKey).Attr(volumesKey))
	for _, name := range []attr.Config{config.Attr(managementClusterKey), config.Attr(provisionerKey)} {
		if name.Known() && cmp.Or(name.String(), api.AttachedName) == api.AttachedName {
			diags = append(diags, name.Errorf("must say where to build a %s cluster; unset means %q", kind, api.AttachedName)...)
		}
	}
	var names []attr.Config
	for _, pool := range configs {
		if nodes := pool.Block(specKey).Block(kind); nodes.Known() && !nodes.IsSet() {
			diags = append(diags, pool.Errorf("must have a spec block with a %s block in it", kind)...)
		}
		diags = append(diags, poolspec.CheckVolumes(pool.Block(specKey).Block(kind).Attr(volumesKey))...)
		names = append(names, pool.Block(infoKey).Attr(nameKey))
	}
	return append(diags, checkDistinct(names, defaultPoolName)...)
}

func checkAttach(attach attr.Config) diag.Diagnostics {
	file, raw := attach.Attr(kubeconfigFileKey), attach.Attr(kubeconfigRawKey)
	hasFile, hasRaw := strings.TrimSpace(file.String()) != "", strings.TrimSpace(raw.String()) != ""
	switch {
	case hasFile && hasRaw:
		return attach.Errorf("takes %s or %s, not both", kubeconfigFileKey, kubeconfigRawKey)
	case file.Known() && raw.Known() && (file.IsSet() || raw.IsSet()) && !hasFile && !hasRaw:
		return attach.Errorf("has an empty kubeconfig; leave both arguments unset to connect the cluster yourself")
	}
	return nil
}

func planCluster(ctx context.Context, d *schema.ResourceDiff, call *lifecycle.Call) error {
	config := attr.NewConfig(d.GetRawConfig())
	if d.Id() == "" {
		return checkNewCluster(d, config)
	}
	if planReplacement(call, d) {
		return nil
	}
	if err := errors.Join(refuseImpossibleUpgrade(d, config), refuseFixed(d, config), refuseFixedInPools(d, config)); err != nil {
		return err
	}
	return planAfterImport(ctx, d, call)
}

// checkNewCluster is not a rule for imports: TMC also lists clusters of other services, with no kind.
func checkNewCluster(d *schema.ResourceDiff, config attr.Config) error {
	for _, kind := range kindKeys {
		if block := config.Block(specKey).Block(kind); block.IsSet() || !block.Known() {
			return nil
		}
	}
	for _, key := range []string{managementClusterKey, provisionerKey} {
		if name := attr.Values(d, key).String(key); d.NewValueKnown(key) && name != api.AttachedName {
			return fmt.Errorf("%s is %q, so spec needs one of %s; to attach a cluster, leave it unset", key, name, strings.Join(kindKeys, ", "))
		}
	}
	return nil
}

// planReplacement replaces the cluster when a kubeconfig that it had changes,
// since that may be another cluster. It reports any replacement.
func planReplacement(call *lifecycle.Call, d *schema.ResourceDiff) bool {
	if d.HasChanges(nameKeys...) {
		return true
	}
	if !hasKubeconfig(attr.Prior(d, attachKey)) {
		return false
	}
	for _, key := range []string{kubeconfigFileKey, kubeconfigRawKey} {
		if key = attachKey + ".0." + key; d.HasChange(key) {
			call.Replace(key)
			return true
		}
	}
	return false
}

func refuseImpossibleUpgrade(d *schema.ResourceDiff, config attr.Config) error {
	kind, _ := poolConfigs(config)
	if kind == "" {
		return nil
	}
	return checkVersion(d, specKey+"."+kind+"."+distributionKey+"."+versionKey, upgrade.CheckMinor)
}

// checkVersion reads the plan, not the configuration, in which some CLIs keep what ignore_changes hides.
func checkVersion(d *schema.ResourceDiff, path string, check func(from, to string) error) error {
	to := attr.At(d.GetRawPlan(), path)
	if err := check(attr.At(d.GetRawState(), path).String(), to.String()); err != nil {
		return fmt.Errorf("%s %w", to.Name(), err)
	}
	return nil
}

// refuseFixed refuses a change that TMC is not known to take. What is still
// unknown is judged when Terraform plans again during the apply.
func refuseFixed(d *schema.ResourceDiff, config attr.Config) error {
	from, to := expandCluster(attr.Prior(d, clusterKeys...)).Spec, expandCluster(attr.Values(d, clusterKeys...)).Spec
	from.Group = to.Group
	var changed []string
	if poolspec.KindOf(from) == poolspec.KindOf(to) {
		if from.TKG() != nil {
			from.TKG().Distribution.Version = to.TKG().Distribution.Version
		}
		flat := func(spec api.ClusterSpec) attr.Block { return attr.Block{specKey: attr.List(flattenSpec(spec, nil))} }
		changed = blockdiff.Changed(flat(alignedWith(from, to)), flat(to))
	} else {
		changed = []string{specKey + "[0]." + cmp.Or(poolspec.KindOf(to), poolspec.KindOf(from))}
	}

	unknown := unknownPaths(config)
	changed = slices.DeleteFunc(changed, func(path string) bool {
		return slices.ContainsFunc(unknown, func(prefix string) bool {
			return path == prefix || strings.HasPrefix(path, prefix+".") || strings.HasPrefix(path, prefix+"[")
		})
	})
	if len(changed) == 0 {
		return nil
	}
	return fmt.Errorf("%s cannot be changed on %s, which exists. Put back the value that the cluster has. "+
		"Only a new cluster can have another. To have the next apply destroy this one with %s and create it again, run:%s",
		strings.Join(changed, ", "), clusterObject(d.Id()), clusterObject(d.Id()).Holds, advice.Command("taint"))
}

func unknownPaths(config attr.Config) (paths []string) {
	_ = cty.Walk(config.Value(), func(path cty.Path, value cty.Value) (bool, error) { // The callback gives no error.
		if !value.IsKnown() {
			paths = append(paths, attr.PathName(path))
		}
		return true, nil
	})
	return paths
}

// refuseFixedInPools refuses what replaces a standalone pool, but for the two
// classes, which TMC is known to take in place.
func refuseFixedInPools(d *schema.ResourceDiff, config attr.Config) error {
	prior, wanted := expandPools(attr.Prior(d, clusterKeys...)), wantedPools(d, config)
	kind, configs := poolConfigs(config)
	var errs []error
	for _, pool := range configs {
		from, to := findPool(prior, poolNameIn(pool)), findPool(wanted, poolNameIn(pool))
		if from == nil || to == nil {
			continue
		}
		for _, key := range fixedChanges(from.pool.Spec, to.pool.Spec) {
			if value := pool.Block(specKey).Block(kind).Attr(key); value.Value().IsWhollyKnown() {
				errs = append(errs, fmt.Errorf("%s cannot be changed this way on pool %q of %s, which exists. Give the pool another name: the new one is made before the old one is deleted, "+
					"and the cluster stays", value.Name(), to.name, clusterObject(d.Id())))
			}
		}
	}
	return errors.Join(errs...)
}

func fixedChanges(from, to api.PoolSpec) (keys []string) {
	note := func(key string, changed bool) {
		if changed {
			keys = append(keys, key)
		}
	}
	if a, b := from.ServiceVsphere, to.ServiceVsphere; a != nil && b != nil {
		note(failureDomainKey, a.FailureDomain != b.FailureDomain)
		note(volumesKey, len(a.Volumes) != len(b.Volumes))
	}
	if a, b := from.AWS, to.AWS; a != nil && b != nil {
		note(zoneKey, a.AvailabilityZone != b.AvailabilityZone)
		note(placementKey, !slices.Equal(a.NodePlacement, b.NodePlacement))
	}
	return keys
}

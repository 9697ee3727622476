package pf9

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/pf9"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/swap"
)

// systemTagPrefix starts the tags that Platform9 keeps on a cluster for itself.
const systemTagPrefix = "pf9-system:"

var (
	// putKeys are the attributes that a PUT changes, and nodeKeys those of them that reach the nodes.
	putKeys  = []string{detectionKey, certExpiryKey, registryKey, backupKey, tagsKey}
	nodeKeys = []string{detectionKey, registryKey, backupKey}
)

func clusterKeys() []string { return slices.Collect(maps.Keys(declared())) }

// planned returns the values that an apply is to reach.
func planned(d *schema.ResourceData) attr.Block {
	values := attr.Values(d, clusterKeys()...)
	// Get can mix up the old and new elements of a set whose blocks hold a map.
	values[addonsKey] = rawAddons(attr.NewConfig(d.GetRawPlan()))
	return values
}

func rawAddons(config attr.Config) []any {
	var blocks []attr.Block
	for _, item := range config.Attr(addonsKey).Items() {
		params := map[string]string{}
		if raw := item.Attr("params"); raw.IsSet() {
			for name, value := range raw.Value().AsValueMap() {
				if !value.IsNull() {
					params[name] = attr.NewConfig(value).String()
				}
			}
		}
		if name := item.Attr(nameKey).String(); name != "" {
			enabled := item.Attr("enabled")
			blocks = append(blocks, attr.Block{
				nameKey: name, "enabled": enabled.Bool() || !enabled.IsSet(), "version": item.Attr("version").String(), "params": attr.Map(params),
			})
		}
	}
	return attr.List(blocks...)
}

func expandAddon(b attr.Block) api.AddonSpec {
	return api.AddonSpec{Name: tidy(b.String(nameKey)), Enabled: b.Bool("enabled"), Version: strings.TrimSpace(b.String("version")), Params: b.StringMap("params")}
}

func expandAddons(values attr.Block) []api.AddonSpec {
	var specs []api.AddonSpec
	for _, b := range values.Blocks(addonsKey) {
		specs = append(specs, expandAddon(b))
	}
	slices.SortFunc(specs, func(a, b api.AddonSpec) int { return strings.Compare(a.Name, b.Name) })
	return specs
}

// changedAddons cuts each add-on down to what the plan changes in it, and leaves out those that it does not change.
func changedAddons(from, to attr.Block) (changed []api.AddonSpec) {
	before := map[string]api.AddonSpec{}
	for _, spec := range expandAddons(from) {
		before[spec.Name] = spec
	}
	for _, spec := range expandAddons(to) {
		if was, named := before[spec.Name]; named && was.Enabled == spec.Enabled {
			maps.DeleteFunc(spec.Params, func(name, value string) bool { old, had := was.Params[name]; return had && old == value })
			if spec.Version == was.Version {
				spec.Version = ""
			}
			if !spec.Enabled || (spec.Version == "" && len(spec.Params) == 0) {
				continue
			}
		}
		changed = append(changed, spec)
	}
	return changed
}

func rolesOf(nodes api.Nodes) swap.Roles {
	return swap.Roles{Masters: nodes.IDs(true), Workers: nodes.IDs(false)}
}

func expandRoles(values attr.Block) swap.Roles {
	ids := func(key string) []string {
		all := values.Strings(key)
		for i := range all {
			all[i] = uuid(all[i])
		}
		slices.Sort(all)
		return slices.Compact(all)
	}
	return swap.Roles{Masters: ids(mastersKey), Workers: ids(workersKey)}
}

// recordedRoles are the nodes that state says are in the cluster. The two sets cannot tell:
// SDKv2 stores a set as it was planned, even when a create fails.
func recordedRoles(state attr.Block) (r swap.Roles) {
	if !state.Has(nodeStatusKey) {
		return expandRoles(state)
	}
	for _, n := range state.Blocks(nodeStatusKey) {
		if n.Bool("is_master") {
			r.Masters = append(r.Masters, n.String(idKey))
		} else {
			r.Workers = append(r.Workers, n.String(idKey))
		}
	}
	return r
}

func expandCluster(values attr.Block, config attr.Config) api.NewCluster {
	nodes, k8s := expandRoles(values), values.Block(k8sKey)
	want := api.NewCluster{
		Masters: nodes.Masters, Workers: nodes.Workers,
		APIServerFlags: k8s.Strings(apiFlagsKey), ControllerManagerFlags: k8s.Strings(controllerFlagsKey), SchedulerFlags: k8s.Strings(schedulerFlagsKey),
	}
	top := topFields(&want.Settings)
	if canonical(pluginKey, values.String(pluginKey)) != calico {
		maps.DeleteFunc(top, func(key string, _ *api.Scalar) bool {
			return slices.Contains(calicoDefaults, key) && !config.Attr(key).IsSet()
		})
	}
	top.expand(declared(), values, config)
	for block, f := range blockFields(&want.Settings) {
		f.expand(nested(block), values.Block(block), config.Block(block))
	}
	want.EtcdBackup.Value, want.Tags.Value = expandBackup(values), expandTags(values.StringMap(tagsKey))
	return want
}

func expandTags(tags map[string]string) map[string]api.Scalar {
	out := map[string]api.Scalar{}
	for name, value := range tags {
		out[name] = api.Text(value)
	}
	return out
}

// expandBackup spells each schedule in one way, so that two can be compared. The schema has validated it.
func expandBackup(values attr.Block) api.Backup {
	if !values.Has(backupKey) {
		return api.Backup{Enabled: api.Count(0)}
	}
	b := values.Block(backupKey)
	backup := api.Backup{Enabled: api.Count(1), StorageType: api.Text(tidy(b.String("storage_type")))}
	backup.Storage.Value.LocalPath = api.Text(b.String("storage_local_path"))
	if daily := b.Block("daily"); b.Has("daily") {
		at, _ := parseTimeOfDay(daily.String("backup_time"))
		backup.DailyTime, backup.DailyCount = api.Text(at), api.Count(daily.Int(retainKey))
	}
	if interval := b.Block("interval"); b.Has("interval") {
		backup.IntervalCount = api.Count(interval.Int(retainKey))
		if minutes, _ := parseInterval(interval.String("backup_interval")); minutes%60 == 0 {
			backup.IntervalHours = api.Count(minutes / 60)
		} else {
			backup.IntervalMinutes = api.Count(minutes)
		}
	}
	return backup
}

// changes returns the body of a PUT, and the attributes in it: those that the plan changes and the
// cluster does not have yet. What the server does not report is taken to be as in known.
func changes(from, to, known attr.Block, cluster *api.Cluster) (body api.Settings, keys []string) {
	live := flattenSettings(cluster, known)
	// A system tag counts only while it is, or just was, configured.
	live[tagsKey] = attr.Map(managedTags(cluster, from.StringMap(tagsKey), to.StringMap(tagsKey)))
	for _, key := range putKeys {
		want := putBody(key, to)
		if !reflect.DeepEqual(want, putBody(key, from)) && !reflect.DeepEqual(want, putBody(key, live)) {
			setPut(&body, key, to)
			keys = append(keys, key)
		}
	}
	if to.Has(registryKey) && to.Block(registryKey).String(passwordKey) == from.Block(registryKey).String(passwordKey) {
		body.RegistryPassword = api.Scalar{} // Leave it out: the server may hold a password that it never shows.
	}
	if tags := body.Tags.Value; tags != nil {
		for name, value := range cluster.Tags.Value {
			if _, managed := live.StringMap(tagsKey)[name]; !managed {
				tags[name] = value
			}
		}
	}
	return body, keys
}

func putBody(key string, values attr.Block) api.Settings {
	var body api.Settings
	setPut(&body, key, values)
	return body
}

func setPut(body *api.Settings, key string, values attr.Block) {
	switch key {
	case tagsKey:
		body.Tags.Value = expandTags(values.StringMap(tagsKey))
	case backupKey:
		body.EtcdBackup.Value = expandBackup(values)
	case registryKey: // All of it, so that what was removed is cleared.
		for name, scalar := range blockFields(body)[registryKey] {
			*scalar = scalarOf(name, values.Block(registryKey)[name])
		}
	default:
		*topFields(body)[key] = scalarOf(key, values[key])
	}
}

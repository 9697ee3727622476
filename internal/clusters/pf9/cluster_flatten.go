package pf9

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/pf9"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/marks"
)

// snapshot is all that the server says about one cluster.
type snapshot struct {
	cluster *api.Cluster
	nodes   api.Nodes
	addons  api.Addons
}

func readWithoutAddons(ctx context.Context, c *api.Client, id string, fresh client.Freshness) (s snapshot, err error) {
	if s.cluster, err = c.Cluster(ctx, id, fresh); err == nil {
		s.nodes, err = c.Members(ctx, id, fresh)
	}
	return s, err
}

func readSnapshot(ctx context.Context, c *api.Client, id string, fresh client.Freshness) (s snapshot, err error) {
	if s, err = readWithoutAddons(ctx, c, id, fresh); err == nil {
		s.addons, err = c.Addons(ctx, id, fresh)
	}
	return s, err
}

// flattenSettings gives the attributes that a create sets. known, which may be nil, fills in for what is not reported.
func flattenSettings(c *api.Cluster, known attr.Block) attr.Block {
	settings := c.Settings // A copy, since the cluster is shared.
	settings.KubeRoleVersion = api.Text(c.Version())
	values := topFields(&settings).flatten(declared(), known)
	blocks := map[string]attr.Block{}
	for key, f := range blockFields(&settings) {
		blocks[key] = f.flatten(nested(key), known.Block(key))
		values[key] = attr.List(blocks[key])
	}
	blocks[etcdKey]["enable_encryption"], blocks[etcdKey]["version"] = c.EtcdEncryption.Bool(), c.EtcdVersion.String()

	properties := c.CloudProperties.Value
	for key, flags := range map[string]api.Scalar{
		apiFlagsKey: properties.APIServerFlags, controllerFlagsKey: properties.ControllerManagerFlags, schedulerFlagsKey: properties.SchedulerFlags,
	} {
		blocks[k8sKey][key] = attr.StringList(flags.Strings())
		if !flags.IsSet() {
			blocks[k8sKey][key] = attr.StringList(known.Block(k8sKey).Strings(key))
		}
	}
	if k8sIsEmpty(blocks[k8sKey]) && (!known.Has(k8sKey) || !k8sIsEmpty(known.Block(k8sKey))) {
		values[k8sKey] = attr.List()
	}
	if blocks[registryKey].String("url") == "" {
		values[registryKey] = attr.List()
	}
	values[backupKey] = flattenBackup(c.EtcdBackup.Value, known)
	return values
}

func flattenBackup(b api.Backup, known attr.Block) []any {
	if !b.Enabled.Bool() {
		return attr.List()
	}
	if known != nil { // The resource takes what an old cluster lacks as the default, and so plans no change.
		b.StorageType = api.Text(cmp.Or(b.StorageType.String(), defaultStorage))
		b.Storage.Value.LocalPath = api.Text(cmp.Or(b.Storage.Value.LocalPath.String(), defaultBackupPath))
		b.DailyCount, b.IntervalCount = api.Count(cmp.Or(b.DailyCount.Int(), defaultRetain)), api.Count(cmp.Or(b.IntervalCount.Int(), defaultRetain))
	}
	block := attr.Block{
		"storage_type": b.StorageType.String(), "storage_local_path": b.Storage.Value.LocalPath.String(),
		"daily": attr.List(), "interval": attr.List(),
	}
	if b.DailyTime.String() != "" {
		block["daily"] = attr.List(attr.Block{"backup_time": b.DailyTime.String(), retainKey: b.DailyCount.Int()})
	}
	if hours, minutes := b.IntervalHours.Int(), b.IntervalMinutes.Int(); hours != 0 {
		block["interval"] = attr.List(attr.Block{"backup_interval": fmt.Sprint(hours, "h"), retainKey: b.IntervalCount.Int()})
	} else if minutes != 0 {
		block["interval"] = attr.List(attr.Block{"backup_interval": fmt.Sprint(minutes, "m"), retainKey: b.IntervalCount.Int()})
	}
	if known.Has(backupKey) && expandBackup(known) == expandBackup(attr.Block{backupKey: attr.List(block)}) {
		return attr.List(known.Block(backupKey)) // The user's spelling.
	}
	return attr.List(block)
}

// flattenCluster gives what the resource and the data source have in common.
func flattenCluster(s snapshot, known attr.Block) attr.Block {
	c, next := s.cluster, ""
	if offers := c.Offers(); len(offers) > 0 {
		next = offers[0].Version
	}
	var addons []attr.Block
	for _, a := range liveAddons(s.addons) {
		addons = append(addons, attr.Block{nameKey: a.Name, "version": a.Version, "phase": a.Phase, "healthy": a.Healthy})
	}
	var nodes []attr.Block
	for _, n := range s.nodes {
		nodes = append(nodes, attr.Block{idKey: n.UUID.String(), nameKey: n.Name.String(), "is_master": n.IsMaster.Bool(), statusKey: n.Status.String()})
	}
	slices.SortFunc(nodes, func(a, b attr.Block) int { return cmp.Compare(a.String(idKey), b.String(idKey)) })
	values := flattenSettings(c, known)
	maps.Copy(values, attr.Block{
		mastersKey:              asSpelled(s.nodes.IDs(true), known.Strings(mastersKey)),
		workersKey:              asSpelled(s.nodes.IDs(false), known.Strings(workersKey)),
		nextVersionKey:          next,
		nodeStatusKey:           attr.List(nodes...),
		addonStatusKey:          attr.List(addons...),
		"created_at":            c.CreatedAt.String(),
		projectKey:              c.ProjectID.String(),
		"node_pool_name":        c.NodePoolName.String(),
		masterIPKey:             c.MasterIP.String(),
		"master_vip_vrouter_id": c.MasterVIPRouterID.String(),
		"masterless":            c.Masterless.Bool(),
		"calico_router_id":      c.CalicoRouterID.String(),
		"cloud_provider": attr.List(attr.Block{
			"uuid": c.CloudProviderUUID.String(), nameKey: c.CloudProviderName.String(), "type": c.CloudProviderType.String(),
		}),
		statusKey: attr.List(attr.Block{
			statusKey: c.Status.String(), "task_status": c.TaskStatus.String(), "task_error": taskError(c, known),
			"master_status": c.MasterStatus.String(), "worker_status": c.WorkerStatus.String(),
			lastOpKey: c.LastOp.String(), "last_ok": c.LastOK.String(),
		}),
	})
	return values
}

// taskError is the reason for a failure, which may quote the request.
func taskError(c *api.Cluster, known attr.Block) string {
	return client.Redact(c.TaskError.String(), c.RegistryPassword.String(), known.Block(registryKey).String(passwordKey))
}

// asSpelled returns the server's UUIDs in the user's letter case.
func asSpelled(ids, spellings []string) []any {
	var out []string
	for _, id := range ids {
		theirs := slices.DeleteFunc(slices.Clone(spellings), func(text string) bool { return uuid(text) != id })
		if len(theirs) == 0 {
			theirs = []string{id}
		}
		out = append(out, theirs...)
	}
	return attr.StringList(out)
}

func liveAddons(all api.Addons) []api.Addon {
	sorted := slices.SortedFunc(maps.Values(all), func(a, b api.Addon) int { return cmp.Compare(a.Name, b.Name) })
	return slices.DeleteFunc(sorted, func(a api.Addon) bool { return a.Deleting })
}

// flattenManaged is the resource's state: of add-ons and system tags, only what known names.
func flattenManaged(s snapshot, known attr.Block) attr.Block {
	values := flattenCluster(s, known)
	values[tagsKey] = attr.Map(managedTags(s.cluster, known.StringMap(tagsKey)))
	var addons []attr.Block
	for _, b := range known.Blocks(addonsKey) {
		addons = append(addons, flattenNamedAddon(b, s.addons))
	}
	values[addonsKey] = attr.List(addons...)
	return values
}

func flattenNamedAddon(named attr.Block, all api.Addons) attr.Block {
	spec, b := expandAddon(named), maps.Clone(named)
	a, live := all.Live(spec.Name)
	b["enabled"] = live
	if !live {
		return b
	}
	if spec.Version != "" && spec.Version != a.Version {
		b["version"] = a.Version
	}
	params := map[string]string{}
	for name := range spec.Params {
		params[name] = a.Params[name]
	}
	b["params"] = attr.Map(params)
	return b
}

func allTags(c *api.Cluster) map[string]string {
	tags := map[string]string{}
	for name, value := range c.Tags.Value {
		tags[name] = value.String()
	}
	return tags
}

// managedTags leaves out those of an unfinished swap, and the system tags that no configuration names.
func managedTags(c *api.Cluster, configured ...map[string]string) map[string]string {
	tags := allTags(c)
	maps.DeleteFunc(tags, func(name, _ string) bool {
		return marks.IsOrigin(name) || strings.HasPrefix(name, systemTagPrefix) && !slices.ContainsFunc(configured, func(named map[string]string) bool {
			_, ok := named[name]
			return ok
		})
	})
	return tags
}

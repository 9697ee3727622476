package claudie

import (
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/claudie"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/kube"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/marks"
)

// sameSpec reports whether two specs mean the same to Claudie.
func sameSpec(a, b *api.Spec) bool { return reflect.DeepEqual(flattenSpec(a), flattenSpec(b)) }

// flattenSpec also undoes the operator's rewrites: a zero reads as unset, an
// empty grouping as absent, and a time as whole seconds in UTC.
func flattenSpec(spec *api.Spec) []any {
	s := api.Value(spec)
	pools, balancers := api.Value(s.NodePools), api.Value(s.LoadBalancers)
	return grouping(attr.Block{
		"providers":      blocks(s.Providers, flattenProvider),
		"node_pools":     grouping(attr.Block{"dynamic_pool": blocks(pools.Dynamic, flattenDynamicPool), "static": blocks(pools.Static, flattenStaticPool)}),
		"kubernetes":     grouping(attr.Block{"clusters": blocks(api.Value(s.Kubernetes).Clusters, flattenCluster)}),
		"load_balancers": grouping(attr.Block{"roles": blocks(balancers.Roles, flattenRole), "clusters": blocks(balancers.Clusters, flattenBalancer)}),
	})
}

func flattenProvider(p api.Provider) attr.Block {
	if api.Value(api.Value(p.TemplatesRef).Name) == "" {
		p.TemplatesRef = nil
	}
	return attr.Block{
		"name":          p.Name,
		"provider_type": p.ProviderType,
		"secret_ref":    block(&p.SecretRef, flattenReference),
		"templates": block(p.Templates, func(t api.Templates) attr.Block {
			return attr.Block{"repository": t.Repository, "path": t.Path, "tag": api.Value(t.Tag)}
		}),
		"templates_ref": block(p.TemplatesRef, flattenReference),
	}
}

func flattenReference(r api.Reference) attr.Block {
	return attr.Block{"name": api.Value(r.Name), "namespace": api.Value(r.Namespace)}
}

func flattenDynamicPool(p api.DynamicPool) attr.Block {
	pool := flattenNodeMarks(p.NodeMarks, attr.Block{
		"name": p.Name,
		"provider_spec": attr.List(attr.Block{
			"name":                  p.ProviderSpec.Name,
			"region":                p.ProviderSpec.Region,
			"zone":                  api.Value(p.ProviderSpec.Zone),
			"external_network_name": api.Value(p.ProviderSpec.ExternalNetworkName),
		}),
		"server_type":       p.ServerType,
		"image":             p.Image,
		"count":             integer(p.Count),
		"autoscaler":        attr.List(),
		"storage_disk_size": "",
		"machine_spec": block(p.MachineSpec, func(m api.MachineSpec) attr.Block {
			return attr.Block{
				"cpu_count":        integer(m.CPUCount),
				"memory":           integer(m.Memory),
				"nvidia_gpu":       integer(m.NvidiaGPU),
				"nvidia_gpu_count": integer(m.NvidiaGPUCount),
				"nvidia_gpu_type":  api.Value(m.NvidiaGPUType),
			}
		}),
		"spot": api.Value(p.Spot),
	})
	if a := api.Value(p.Autoscaler); integer(a.Min) != 0 || integer(a.Max) != 0 {
		pool["autoscaler"] = attr.List(attr.Block{"min": integer(a.Min), "max": integer(a.Max)})
	}
	if p.StorageDiskSize != nil {
		pool["storage_disk_size"] = strconv.FormatInt(*p.StorageDiskSize, 10)
	}
	return pool
}

func flattenNodeMarks(m api.NodeMarks, pool attr.Block) attr.Block {
	pool["labels"], pool["annotations"] = attr.Map(m.Labels), attr.Map(m.Annotations)
	pool["taints"] = blocks(m.Taints, func(t api.Taint) attr.Block {
		if instant, err := parseInstant(t.TimeAdded); err == nil {
			t.TimeAdded = instant
		}
		return attr.Block{"key": t.Key, "effect": t.Effect, "value": api.Value(t.Value), "time_added": t.TimeAdded}
	})
	return pool
}

// parseInstant gives a time as the operator writes it back.
func parseInstant(text string) (string, error) {
	t, err := attr.ParseTime(text)
	if err != nil {
		return "", err
	}
	return t.Format(time.RFC3339), nil
}

// sentInstant respells only a time that the API would not take as it was written.
func sentInstant(text string) string {
	if _, err := time.Parse(time.RFC3339, text); err == nil {
		return text
	}
	if instant, err := parseInstant(text); err == nil {
		return instant
	}
	return text
}

func flattenStaticPool(p api.StaticPool) attr.Block {
	return flattenNodeMarks(p.NodeMarks, attr.Block{
		"name": p.Name,
		"nodes": blocks(p.Nodes, func(n api.StaticNode) attr.Block {
			return attr.Block{"endpoint": n.Endpoint, "secret_ref": block(&n.SecretRef, flattenReference), "username": api.Value(n.Username)}
		}),
		"ssh_port": integer(p.SSHPort),
	})
}

func flattenCluster(c api.Cluster) attr.Block {
	return attr.Block{
		"name":    c.Name,
		"version": c.Version,
		"network": c.Network,
		"pools":   attr.List(attr.Block{"control": texts(c.Pools.Control), "compute": texts(c.Pools.Compute)}),
		"installation_proxy": block(c.InstallationProxy, func(p api.InstallationProxy) attr.Block {
			return attr.Block{"mode": p.Mode, "endpoint": api.Value(p.Endpoint), "no_proxy": api.Value(p.NoProxy)}
		}),
	}
}

func flattenRole(r api.Role) attr.Block {
	return attr.Block{
		"name":         r.Name,
		"protocol":     r.Protocol,
		"port":         int(r.Port),
		"target_port":  int(r.TargetPort),
		"target_pools": texts(r.TargetPools),
		"settings": block(r.Settings, func(s api.RoleSettings) attr.Block {
			return attr.Block{"proxy_protocol": s.ProxyProtocol, "sticky_sessions": s.StickySessions}
		}),
	}
}

func flattenBalancer(b api.LoadBalancer) attr.Block {
	return attr.Block{
		"name":         b.Name,
		"roles":        texts(b.Roles),
		"pools":        texts(b.Pools),
		"targeted_k8s": b.TargetedK8s,
		"dns": block(b.DNS, func(d api.DNS) attr.Block {
			return attr.Block{"dns_zone": d.DNSZone, "provider": d.Provider, "hostname": api.Value(d.Hostname), "alternative_names": texts(d.AlternativeNames)}
		}),
	}
}

// flattenMetadata keeps the labels and annotations whose keys are in ours, and the provider's mark.
func flattenMetadata(live, ours kube.Metadata) []any {
	annotations := only(live.Annotations, ours.Annotations)
	maps.Copy(annotations, only(live.Annotations, map[string]string{marks.Adopted: ""}))
	return attr.List(attr.Block{
		"name":        live.Name,
		"namespace":   live.Namespace,
		"labels":      attr.Map(only(live.Labels, ours.Labels)),
		"annotations": attr.Map(annotations),
	})
}

func only(all, keys map[string]string) map[string]string {
	kept := map[string]string{}
	for key := range keys {
		if value, ok := all[key]; ok {
			kept[key] = value
		}
	}
	return kept
}

func flattenStatus(s api.ManifestStatus) []any {
	return attr.List(attr.Block{
		"state": s.State,
		"clusters": blocks(slices.Sorted(maps.Keys(s.Clusters)), func(name string) attr.Block {
			c := s.Clusters[name]
			return attr.Block{"name": name, "state": c.State, "phase": c.Phase, "message": c.Message}
		}),
	})
}

func blocks[T any](items []T, flatten func(T) attr.Block) []any {
	list := make([]attr.Block, len(items))
	for i, item := range items {
		list[i] = flatten(item)
	}
	return attr.List(list...)
}

func block[T any](item *T, flatten func(T) attr.Block) []any {
	if item == nil {
		return attr.List()
	}
	return attr.List(flatten(*item))
}

// grouping is a block that holds only blocks, and is absent when they all are.
func grouping(b attr.Block) []any {
	for key := range b {
		if b.Has(key) {
			return attr.List(b)
		}
	}
	return attr.List()
}

func integer(n *int64) int { return int(api.Value(n)) }

// texts makes nil and empty compare equal.
func texts(list []string) []string { return append([]string{}, list...) }

func ticked(words []string) string { return "`" + strings.Join(words, "`, `") + "`" }

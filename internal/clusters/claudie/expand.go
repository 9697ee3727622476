package claudie

import (
	"github.com/hashicorp/go-cty/cty"

	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/claudie"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/kube"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
)

// expandManifest reads raw values, since only they tell a zero from unset.
func expandManifest(c attr.Config) api.InputManifest {
	metadata := c.Block(metadataKey)
	return api.InputManifest{
		APIVersion: api.APIVersion,
		Kind:       api.InputManifestKind,
		Metadata: kube.Metadata{
			Name:        metadata.Attr("name").String(),
			Namespace:   metadata.Attr("namespace").String(),
			Labels:      metadata.Attr("labels").StringMap(),
			Annotations: metadata.Attr("annotations").StringMap(),
		},
		Spec: ifSet(c.Block(specKey), expandSpec),
	}
}

func expandSpec(c attr.Config) api.Spec {
	return api.Spec{
		Providers: each(c.Attr("providers"), expandProvider),
		NodePools: ifSet(c.Block("node_pools"), func(c attr.Config) api.NodePools {
			return api.NodePools{Dynamic: each(c.Attr("dynamic_pool"), expandDynamicPool), Static: each(c.Attr("static"), expandStaticPool)}
		}),
		Kubernetes: ifSet(c.Block("kubernetes"), func(c attr.Config) api.Kubernetes {
			return api.Kubernetes{Clusters: each(c.Attr("clusters"), expandCluster)}
		}),
		LoadBalancers: ifSet(c.Block("load_balancers"), func(c attr.Config) api.LoadBalancers {
			return api.LoadBalancers{Roles: each(c.Attr("roles"), expandRole), Clusters: each(c.Attr("clusters"), expandBalancer)}
		}),
	}
}

func expandProvider(c attr.Config) api.Provider {
	return api.Provider{
		Name:         c.Attr("name").String(),
		ProviderType: c.Attr("provider_type").String(),
		SecretRef:    expandReference(c.Block("secret_ref")),
		Templates: ifSet(c.Block("templates"), func(c attr.Config) api.Templates {
			return api.Templates{Repository: c.Attr("repository").String(), Path: c.Attr("path").String(), Tag: text(c.Attr("tag"))}
		}),
		TemplatesRef: ifSet(c.Block("templates_ref"), expandReference),
	}
}

func expandReference(c attr.Config) api.Reference {
	return api.Reference{Name: text(c.Attr("name")), Namespace: text(c.Attr("namespace"))}
}

func expandDynamicPool(c attr.Config) api.DynamicPool {
	place := c.Block("provider_spec")
	pool := api.DynamicPool{
		Name: c.Attr("name").String(),
		ProviderSpec: api.ProviderSpec{
			Name:                place.Attr("name").String(),
			Region:              place.Attr("region").String(),
			Zone:                text(place.Attr("zone")),
			ExternalNetworkName: text(place.Attr("external_network_name")),
		},
		ServerType: c.Attr("server_type").String(),
		Image:      c.Attr("image").String(),
		Count:      number(c.Attr("count")),
		Autoscaler: ifSet(c.Block("autoscaler"), func(c attr.Config) api.Autoscaler {
			return api.Autoscaler{Min: number(c.Attr("min")), Max: number(c.Attr("max"))}
		}),
		MachineSpec: ifSet(c.Block("machine_spec"), func(c attr.Config) api.MachineSpec {
			return api.MachineSpec{
				CPUCount:       number(c.Attr("cpu_count")),
				Memory:         number(c.Attr("memory")),
				NvidiaGPU:      number(c.Attr("nvidia_gpu")),
				NvidiaGPUCount: number(c.Attr("nvidia_gpu_count")),
				NvidiaGPUType:  text(c.Attr("nvidia_gpu_type")),
			}
		}),
		Spot:      ifSet(c.Attr("spot"), attr.Config.Bool),
		NodeMarks: expandNodeMarks(c),
	}
	if size, err := attr.ParseCount(c.Attr("storage_disk_size").String()); err == nil {
		pool.StorageDiskSize = &size
	}
	return pool
}

func expandNodeMarks(c attr.Config) api.NodeMarks {
	return api.NodeMarks{
		Labels:      c.Attr("labels").StringMap(),
		Annotations: c.Attr("annotations").StringMap(),
		Taints: each(c.Attr("taints"), func(c attr.Config) api.Taint {
			return api.Taint{Key: c.Attr("key").String(), Effect: c.Attr("effect").String(), Value: text(c.Attr("value")), TimeAdded: sentInstant(c.Attr("time_added").String())}
		}),
	}
}

func expandStaticPool(c attr.Config) api.StaticPool {
	return api.StaticPool{
		Name: c.Attr("name").String(),
		Nodes: each(c.Attr("nodes"), func(c attr.Config) api.StaticNode {
			return api.StaticNode{Endpoint: c.Attr("endpoint").String(), SecretRef: expandReference(c.Block("secret_ref")), Username: text(c.Attr("username"))}
		}),
		SSHPort:   number(c.Attr("ssh_port")),
		NodeMarks: expandNodeMarks(c),
	}
}

func expandCluster(c attr.Config) api.Cluster {
	pools := c.Block("pools")
	return api.Cluster{
		Name:    c.Attr("name").String(),
		Version: c.Attr("version").String(),
		Network: c.Attr("network").String(),
		Pools:   api.ClusterPools{Control: stringList(pools.Attr("control")), Compute: stringList(pools.Attr("compute"))},
		InstallationProxy: ifSet(c.Block("installation_proxy"), func(c attr.Config) api.InstallationProxy {
			return api.InstallationProxy{Mode: c.Attr("mode").String(), Endpoint: text(c.Attr("endpoint")), NoProxy: text(c.Attr("no_proxy"))}
		}),
	}
}

func expandRole(c attr.Config) api.Role {
	return api.Role{
		Name:        c.Attr("name").String(),
		Protocol:    c.Attr("protocol").String(),
		Port:        whole(c.Attr("port")),
		TargetPort:  whole(c.Attr("target_port")),
		TargetPools: stringList(c.Attr("target_pools")),
		Settings: ifSet(c.Block("settings"), func(c attr.Config) api.RoleSettings {
			return api.RoleSettings{ProxyProtocol: c.Attr("proxy_protocol").Bool(), StickySessions: c.Attr("sticky_sessions").Bool()}
		}),
	}
}

func expandBalancer(c attr.Config) api.LoadBalancer {
	return api.LoadBalancer{
		Name:        c.Attr("name").String(),
		Roles:       stringList(c.Attr("roles")),
		Pools:       stringList(c.Attr("pools")),
		TargetedK8s: c.Attr("targeted_k8s").String(),
		DNS: ifSet(c.Block("dns"), func(c attr.Config) api.DNS {
			return api.DNS{
				DNSZone:          c.Attr("dns_zone").String(),
				Provider:         c.Attr("provider").String(),
				Hostname:         text(c.Attr("hostname")),
				AlternativeNames: api.Value(ifSet(c.Attr("alternative_names"), stringList)),
			}
		}),
	}
}

func ifSet[T any](c attr.Config, expand func(attr.Config) T) *T {
	if !c.IsSet() {
		return nil
	}
	return new(expand(c))
}

// each gives nil for no items.
func each[T any](c attr.Config, expand func(attr.Config) T) (all []T) {
	for _, item := range c.Items() {
		all = append(all, expand(item))
	}
	return all
}

func text(c attr.Config) *string { return ifSet(c, attr.Config.String) }

func number(c attr.Config) *int64 { return ifSet(c, whole) }

// whole gives 0 for what is unset or unknown.
func whole(c attr.Config) (n int64) {
	if c.IsSet() {
		n, _ = c.Value().AsBigFloat().Int64()
	}
	return n
}

// stringList gives [] for no items.
func stringList(c attr.Config) []string { return append([]string{}, each(c, attr.Config.String)...) }

// asWritten returns the planned values, with the configuration deciding between
// zero and unset. The plan has zeros that nobody set, and the configuration
// alone would override ignore_changes.
func asWritten(planned, configured cty.Value) cty.Value {
	t := planned.Type()
	switch {
	case attr.IsZero(planned) && attr.IsZero(configured):
		return configured
	case attr.IsZero(planned) && !t.IsListType():
		return cty.NullVal(t)
	case attr.IsZero(planned) || !planned.IsKnown():
		return planned
	case t.IsObjectType():
		values := planned.AsValueMap()
		for name, value := range values {
			other := cty.NullVal(value.Type())
			if configured.IsKnown() && !configured.IsNull() {
				other = configured.GetAttr(name)
			}
			values[name] = asWritten(value, other)
		}
		return cty.ObjectVal(values)
	case t.IsListType() && t.ElementType().IsObjectType():
		items, others := planned.AsValueSlice(), attr.NewConfig(configured).Items()
		for i := range items {
			other := cty.NullVal(t.ElementType())
			if i < len(others) {
				other = others[i].Value()
			}
			items[i] = asWritten(items[i], other)
		}
		return cty.ListVal(items)
	}
	return planned
}

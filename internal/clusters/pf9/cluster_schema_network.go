package pf9

import (
	"fmt"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/validation"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
)

const (
	calico            = "calico"
	defaultContainers = "10.20.0.0/16"
	defaultServices   = "10.21.0.0/16"
)

func networkSchema() map[string]*schema.Schema {
	return map[string]*schema.Schema{
		pluginKey: {
			Type:        schema.TypeString,
			Description: "Pod network: `calico` or `flannel`.",
			Optional:    true,
			ForceNew:    true,
			Default:     calico,
		},
		containersKey: {
			Type:        schema.TypeString,
			Description: "Address range of pods. It must not overlap `services_cidr`.",
			Optional:    true,
			ForceNew:    true,
			Default:     defaultContainers,
		},
		servicesKey: {
			Type:        schema.TypeString,
			Description: "Address range of services.",
			Optional:    true,
			ForceNew:    true,
			Default:     defaultServices,
		},
		"mtu_size": {
			Type:         schema.TypeInt,
			Description:  "MTU of the pod network, in bytes.",
			Optional:     true,
			ForceNew:     true,
			Default:      1440,
			ValidateFunc: validation.IntBetween(1, 65535),
		},
		"ipv6": {
			Type:        schema.TypeBool,
			Description: "Whether the cluster uses IPv6, which needs Calico.",
			Optional:    true,
			Computed:    true,
			ForceNew:    true,
		},
		"k8s_api_port": {
			Type:         schema.TypeInt,
			Description:  "Port of the Kubernetes API.",
			Optional:     true,
			Computed:     true,
			ForceNew:     true,
			ValidateFunc: validation.IntBetween(1, 65535),
		},
		"external_dns_name": {
			Type:        schema.TypeString,
			Description: "DNS name under which clients reach the Kubernetes API.",
			Optional:    true,
			ForceNew:    true,
		},
		vipKey: {
			Type:        schema.TypeString,
			Description: "Virtual IP that the masters share. It needs `master_vip_iface`." + fixedNote,
			Optional:    true,
			Computed:    true,
		},
		vipInterfaceKey: {
			Type:        schema.TypeString,
			Description: "Network interface that carries the virtual IP." + fixedNote,
			Optional:    true,
			Computed:    true,
		},
		"interface_detection_method": {
			Type:        schema.TypeString,
			Description: "How a node picks its interface: `FirstFound`, `InterfaceName` or `InterfaceReachableIP`.",
			Optional:    true,
			ForceNew:    true,
			Default:     "FirstFound",
		},
		"interface_name": {
			Type:        schema.TypeString,
			Description: "Interface for the `InterfaceName` method.",
			Optional:    true,
			Computed:    true,
			ForceNew:    true,
		},
		"interface_reachable_ip": {
			Type:        schema.TypeString,
			Description: "Address for the `InterfaceReachableIP` method.",
			Optional:    true,
			Computed:    true,
			ForceNew:    true,
		},
		"flannel_iface_label": {
			Type:        schema.TypeString,
			Description: "Interface that Flannel uses between nodes.",
			Optional:    true,
			ForceNew:    true,
		},
		"flannel_public_iface_label": {
			Type:        schema.TypeString,
			Description: "Interface whose address Flannel announces to other nodes.",
			Optional:    true,
			ForceNew:    true,
		},
	}
}

func calicoSchema() map[string]*schema.Schema {
	return map[string]*schema.Schema{
		"calico_ip_ip_mode": {
			Type:        schema.TypeString,
			Description: "When Calico wraps traffic in IP-in-IP: `Always`, `CrossSubnet` or `Never`." + fixedNote,
			Optional:    true,
			Default:     "Always",
		},
		"calico_nat_outgoing": {
			Type:        schema.TypeBool,
			Description: "Whether IPv4 traffic that leaves the pod network is masqueraded." + fixedNote,
			Optional:    true,
			Default:     true,
		},
		"calico_v4_block_size": {
			Type:        schema.TypeString,
			Description: "Prefix length of the IPv4 block that each node gets." + fixedNote,
			Optional:    true,
			Default:     "26",
		},
		"calico_ipv4": {
			Type:        schema.TypeString,
			Description: "Whether Calico looks for a node's IPv4 address: `autodetect` or `none`.",
			Optional:    true,
			Computed:    true,
			ForceNew:    true,
		},
		detectionKey: {
			Type:        schema.TypeString,
			Description: "How it looks: `first-found`, `can-reach=ADDRESS`, `interface=REGEX` or `skip-interface=REGEX`.",
			Optional:    true,
			Default:     "first-found",
		},
		"calico_ipv6": {
			Type:        schema.TypeString,
			Description: "Whether Calico looks for a node's IPv6 address: `autodetect` or `none`.",
			Optional:    true,
			Computed:    true,
			ForceNew:    true,
		},
		"calico_ipv6_detection_method": {
			Type:        schema.TypeString,
			Description: "How it looks for the IPv6 address, in the same forms as for IPv4.",
			Optional:    true,
			Computed:    true,
			ForceNew:    true,
		},
		"calico_ipv6_pool_block_size": {
			Type:        schema.TypeString,
			Description: "Prefix length of the IPv6 block that each node gets.",
			Optional:    true,
			Computed:    true,
			ForceNew:    true,
		},
		"calico_ipv6_pool_cidr": {
			Type:        schema.TypeString,
			Description: "Address range of Calico's IPv6 pool." + fixedNote,
			Optional:    true,
			Computed:    true,
		},
		"calico_ipv6_pool_nat_outgoing": {
			Type:        schema.TypeBool,
			Description: "Whether IPv6 traffic that leaves the pod network is masqueraded.",
			Optional:    true,
			Computed:    true,
			ForceNew:    true,
		},
		"felix_ipv6_support": {
			Type:        schema.TypeBool,
			Description: "Whether Calico's Felix agent handles IPv6.",
			Optional:    true,
			Computed:    true,
			ForceNew:    true,
		},
		limitsKey: {
			Type:        schema.TypeList,
			Description: "Resource limits of Calico's pods." + fixedNote,
			Optional:    true,
			Computed:    true,
			MaxItems:    1,
			Elem: &schema.Resource{Schema: map[string]*schema.Schema{
				"node_cpu_limit": {
					Type:        schema.TypeString,
					Description: "CPU limit of calico-node, such as `250m`.",
					Optional:    true,
					Computed:    true,
				},
				"node_memory_limit": {
					Type:        schema.TypeString,
					Description: "Memory limit of calico-node, such as `500Mi`.",
					Optional:    true,
					Computed:    true,
				},
				"typha_cpu_limit": {
					Type:        schema.TypeString,
					Description: "CPU limit of Typha, such as `250m`.",
					Optional:    true,
					Computed:    true,
				},
				"typha_memory_limit": {
					Type:        schema.TypeString,
					Description: "Memory limit of Typha, such as `500Mi`.",
					Optional:    true,
					Computed:    true,
				},
				"controller_cpu_limit": {
					Type:        schema.TypeString,
					Description: "CPU limit of the controller, such as `250m`.",
					Optional:    true,
					Computed:    true,
				},
				"controller_memory_limit": {
					Type:        schema.TypeString,
					Description: "Memory limit of the controller, such as `500Mi`.",
					Optional:    true,
					Computed:    true,
				},
			}},
		},
	}
}

// unlessCalico adds to a suppressor: a cluster that does not run Calico is not held to Calico's defaults.
func unlessCalico(fallback any, same schema.SchemaDiffSuppressFunc) schema.SchemaDiffSuppressFunc {
	return func(key, before, after string, d *schema.ResourceData) bool {
		if before != "" && after == fmt.Sprint(fallback) && canonical(pluginKey, attr.Values(d, pluginKey).String(pluginKey)) != calico {
			return true
		}
		return same != nil && same(key, before, after, d)
	}
}

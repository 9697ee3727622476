package pf9

import (
	"context"
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/pf9"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
)

var hostFilters = filterNames{idKey, "hostname", "os_family", "arch", "os_info", "message", "role_status", "responding", "roles"}

func dataSourceHost() *schema.Resource {
	return &schema.Resource{
		Description: "Reads one Platform9 host: the machine behind a node.",
		Schema: map[string]*schema.Schema{
			idKey:                idSchema("ID of the host, which is also its node's UUID."),
			"hostname":           attr.Computed(schema.TypeString, "Its host name."),
			"os_family":          attr.Computed(schema.TypeString, "Family of its operating system."),
			"os_info":            attr.Computed(schema.TypeString, "Name and release of its operating system."),
			"arch":               attr.Computed(schema.TypeString, "Its processor architecture."),
			"responding":         attr.Computed(schema.TypeBool, "Whether its agent is in touch with Platform9."),
			"last_response_time": attr.Computed(schema.TypeString, "When a host that is not responding last did."),
			"message":            attr.Computed(schema.TypeString, "Warning about the host, if there is one."),
			"roles":              computedStrings("Its roles. A node has `pf9-kube`."),
			"role_status":        attr.Computed(schema.TypeString, "`ok` or `failed` once its roles have been applied."),
			"interfaces": computedBlocks("Its network interfaces, sorted by name.", map[string]*schema.Schema{
				nameKey: attr.Computed(schema.TypeString, "Name of the interface."),
				"ip":    attr.Computed(schema.TypeString, "Its address."),
			}),
		},
		ReadWithoutTimeout: reading("host", readHost),
	}
}

func readHost(ctx context.Context, c *api.Client, d *schema.ResourceData) (attr.Block, error) {
	host, err := c.Host(ctx, configuredID(d))
	return flattenHost(host), err
}

func flattenHost(h api.Host) attr.Block {
	var interfaces []attr.Block
	for _, name := range slices.Sorted(maps.Keys(h.Addresses())) {
		interfaces = append(interfaces, attr.Block{nameKey: name, "ip": h.Addresses()[name].String()})
	}
	info := h.Info.Value
	return attr.Block{
		idKey: h.ID.String(), "hostname": info.Hostname.String(), "os_family": info.OSFamily.String(), "os_info": info.OSInfo.String(),
		"arch": info.Arch.String(), "responding": info.Responding.Bool(), "last_response_time": info.LastResponse.String(),
		"message": h.Message(), "roles": attr.StringList(h.Roles.Strings()), "role_status": h.RoleStatus.String(), "interfaces": attr.List(interfaces...),
	}
}

func dataSourceHosts() *schema.Resource {
	return &schema.Resource{
		Description: "Finds Platform9 hosts. The `roles` filter matches if any of a host's roles does.",
		Schema: map[string]*schema.Schema{
			filtersKey: hostFilters.filtersSchema(),
			"host_ids": computedStrings("IDs of the hosts that match, sorted by host name."),
		},
		ReadWithoutTimeout: reading("hosts", readHosts),
	}
}

func readHosts(ctx context.Context, c *api.Client, d *schema.ResourceData) (attr.Block, error) {
	all, err := hostFilters.expand(d)
	if err != nil {
		return nil, err
	}
	hosts, err := c.Hosts(ctx)
	var entries []attr.Block
	for _, h := range hosts {
		entries = append(entries, flattenHost(h))
	}
	_, ids := all.keep(entries, "hostname")
	return attr.Block{"host_ids": ids}, err
}

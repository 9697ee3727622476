package pf9

import (
	"context"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/pf9"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
)

var (
	nodeFilters = filterNames{
		idKey, nameKey, statusKey, "primary_ip", "is_master", "api_responding", "cluster_name", "cluster_uuid", "node_pool_name", "node_pool_uuid",
	}
	poolFilters = filterNames{nameKey, "cloud_provider_name", "cloud_provider_uuid"}
)

func nodeSchema() map[string]*schema.Schema {
	return map[string]*schema.Schema{
		idKey:            attr.Computed(schema.TypeString, "UUID of the node."),
		nameKey:          attr.Computed(schema.TypeString, "Its host name."),
		statusKey:        attr.Computed(schema.TypeString, "`ok`, `converging` or `failed`."),
		"primary_ip":     attr.Computed(schema.TypeString, "Its main address, or empty while it has none."),
		"is_master":      attr.Computed(schema.TypeBool, "Whether it is a master."),
		"api_responding": attr.Computed(schema.TypeBool, "Whether the Kubernetes API answers on it, which only a master's can."),
		"cluster_name":   attr.Computed(schema.TypeString, "Name of its cluster, or empty if it is free."),
		"cluster_uuid":   attr.Computed(schema.TypeString, "UUID of its cluster, or empty if it is free."),
		"node_pool_name": attr.Computed(schema.TypeString, "Name of its node pool."),
		"node_pool_uuid": attr.Computed(schema.TypeString, "UUID of its node pool."),
	}
}

func flattenNode(n api.Node) attr.Block {
	return attr.Block{
		idKey: n.UUID.String(), nameKey: n.Name.String(), statusKey: n.Status.String(), "primary_ip": n.IP(),
		"is_master": n.IsMaster.Bool(), "api_responding": n.APIResponding.Bool(),
		"cluster_name": n.ClusterName.String(), "cluster_uuid": n.ClusterUUID.String(),
		"node_pool_name": n.NodePoolName.String(), "node_pool_uuid": n.NodePoolUUID.String(),
	}
}

func dataSourceNode() *schema.Resource {
	attributes := nodeSchema()
	attributes[idKey] = idSchema("UUID of the node.")
	attributes[projectKey] = attr.Computed(schema.TypeString, "ID of its tenant.")
	attributes["actual_kube_role_version"] = attr.Computed(schema.TypeString, "Kubernetes release that is installed on it.")
	return &schema.Resource{Description: "Reads one Platform9 node.", Schema: attributes, ReadWithoutTimeout: reading("node", readNode)}
}

func readNode(ctx context.Context, c *api.Client, d *schema.ResourceData) (attr.Block, error) {
	n, err := c.Node(ctx, configuredID(d))
	values := flattenNode(n)
	values[projectKey], values["actual_kube_role_version"] = n.ProjectID.String(), n.Version.String()
	return values, err
}

func dataSourceNodes() *schema.Resource {
	return &schema.Resource{
		Description: "Finds Platform9 nodes. A free node has an empty `cluster_name`. To pick nodes for a cluster, allow " +
			"that cluster's name too, or they drop out of the result once they are attached.",
		Schema: map[string]*schema.Schema{
			filtersKey: nodeFilters.filtersSchema(),
			filterKey:  nodeFilters.filterSchema(false),
			"node_ids": computedStrings("UUIDs of the nodes that match, sorted by name."),
			"nodes":    computedBlocks("The same nodes, in the same order.", nodeSchema()),
		},
		ReadWithoutTimeout: reading("nodes", readNodes),
	}
}

func readNodes(ctx context.Context, c *api.Client, d *schema.ResourceData) (attr.Block, error) {
	all, err := nodeFilters.expand(d)
	if err != nil {
		return nil, err
	}
	nodes, err := c.Nodes(ctx)
	var entries []attr.Block
	for _, n := range nodes {
		entries = append(entries, flattenNode(n))
	}
	kept, ids := all.keep(entries, nameKey)
	return attr.Block{"node_ids": ids, "nodes": attr.List(kept...)}, err
}

func dataSourceNodePools() *schema.Resource {
	return &schema.Resource{
		Description: "Finds Platform9 node pools.",
		Schema: map[string]*schema.Schema{
			filterKey: poolFilters.filterSchema(true),
			"nodepools": computedBlocks("The node pools that match, sorted by name.", map[string]*schema.Schema{
				idKey:                 attr.Computed(schema.TypeString, "UUID of the node pool."),
				nameKey:               attr.Computed(schema.TypeString, "Its name."),
				"cloud_provider_name": attr.Computed(schema.TypeString, "Name of its cloud provider."),
				"cloud_provider_uuid": attr.Computed(schema.TypeString, "UUID of its cloud provider."),
			}),
		},
		ReadWithoutTimeout: reading("nodepools", readNodePools),
	}
}

func readNodePools(ctx context.Context, c *api.Client, d *schema.ResourceData) (attr.Block, error) {
	all, err := poolFilters.expand(d)
	if err != nil {
		return nil, err
	}
	pools, err := c.NodePools(ctx)
	var entries []attr.Block
	for _, p := range pools {
		entries = append(entries, attr.Block{
			idKey: p.UUID.String(), nameKey: p.Name.String(),
			"cloud_provider_name": p.CloudProviderName.String(), "cloud_provider_uuid": p.CloudProviderUUID.String(),
		})
	}
	kept, _ := all.keep(entries, nameKey)
	return attr.Block{"nodepools": attr.List(kept...)}, err
}

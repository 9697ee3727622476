package pf9

import (
	"context"
	"fmt"
	"slices"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/pf9"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/listing"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/nodes"
)

var clusterFilters = filterNames{nameKey, "tenant", "tenant_id", anyTag}

func dataSourceClusters() *schema.Resource {
	return &schema.Resource{
		Description: "Finds Platform9 clusters in all of the user's tenants. It logs in to each tenant that the filters leave.",
		Schema: listing.WithAttributes(map[string]*schema.Schema{
			filtersKey:    clusterFilters.filtersSchema(),
			"cluster_ids": computedStrings("UUIDs of the clusters that match, sorted by name."),
			"clusters": computedBlocks("The same clusters, in the same order.", map[string]*schema.Schema{
				nameKey:     attr.Computed(schema.TypeString, "Name of the cluster."),
				"import_id": attr.Computed(schema.TypeString, "ID that imports it, with the provider logged in to its tenant."),
				"tenant":    attr.Computed(schema.TypeString, "Name of its tenant."),
				"tenant_id": attr.Computed(schema.TypeString, "ID of its tenant."),
			}),
		}),
		ReadWithoutTimeout: reading("clusters", readClusters),
	}
}

func readClusters(ctx context.Context, c *api.Client, d *schema.ResourceData) (attr.Block, error) {
	all, err := clusterFilters.expand(d)
	if err != nil {
		return nil, err
	}
	projects, err := c.Projects(ctx)
	if err != nil {
		return nil, err
	}
	onTenant := slices.DeleteFunc(slices.Clone(all), func(f filter) bool { return f.name != "tenant" && f.name != "tenant_id" })
	projects = slices.DeleteFunc(projects, func(p api.Project) bool { return !onTenant.match(attr.Block{"tenant": p.Name, "tenant_id": p.ID}) })
	found, objects, err := listClusters(ctx, c, projects, all, true)
	if err != nil {
		return nil, err
	}
	var ids []string
	var clusters []attr.Block
	for _, entry := range found {
		ids = append(ids, entry.String(idKey))
		clusters = append(clusters, attr.Block{nameKey: entry[nameKey], "import_id": entry[idKey], "tenant": entry["tenant"], "tenant_id": entry["tenant_id"]})
	}
	values := listing.Flatten(objects)
	values["cluster_ids"], values["clusters"] = ids, attr.List(clusters...)
	return values, nil
}

// listImportable keeps to the provider's own tenant, since an import cannot reach another.
func listImportable(ctx context.Context, meta any, scope listing.Scope) ([]listing.Object, error) {
	c, err := connect(meta)
	if err != nil {
		return nil, err
	}
	home, err := c.Project(ctx)
	if err != nil {
		return nil, err
	}
	_, objects, err := listClusters(ctx, c, []api.Project{home}, nil, scope.Judge)
	return slices.DeleteFunc(objects, func(o listing.Object) bool { return !scope.Covers(o.Name, o.ID) }), err
}

// listClusters serves both the data source and export, so that they give the same import IDs. Its two results are in the same order.
func listClusters(ctx context.Context, c *api.Client, projects []api.Project, all filters, judge bool) ([]attr.Block, []listing.Object, error) {
	var entries []attr.Block
	statuses, groups := map[string]listing.Status{}, map[string][]nodes.Group{}
	for _, p := range projects {
		clusters, err := c.ClustersOf(ctx, p)
		var members map[string]api.Nodes
		if err == nil && judge && len(clusters) > 0 {
			members, err = c.MembersOf(ctx, p)
		}
		if err != nil {
			return nil, nil, fmt.Errorf("tenant %s: %w", p.Name, err)
		}
		for _, cluster := range clusters {
			id := clusterIDForm.Join(cluster.UUID.String())
			entry := attr.Block{idKey: id, nameKey: cluster.Name.String(), "tenant": p.Name, "tenant_id": p.ID}
			for name, value := range allTags(&cluster) {
				entry[tagFilter+name] = value
			}
			entries = append(entries, entry)
			if judge {
				seen := snapshot{cluster: &cluster, nodes: members[cluster.UUID.String()]}
				statuses[id] = listing.Status{Health: clusterHealth(seen, nil), Version: cluster.KubeRoleVersion.String()}
				group := groupOf(seen.nodes)
				group.Cluster = id
				groups[id] = []nodes.Group{group}
			}
		}
	}
	kept, _ := all.keep(entries, nameKey)
	var objects []listing.Object
	for _, entry := range kept {
		id := entry.String(idKey)
		objects = append(objects, listing.Object{ID: id, Name: entry.String(nameKey), Status: statuses[id], Nodes: groups[id]})
	}
	return kept, objects, nil
}

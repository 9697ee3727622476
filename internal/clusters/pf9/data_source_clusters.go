package pf9

import (
	"context"
	"fmt"
	"slices"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/attr"
	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/pf9"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/listing"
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
	found, err := listClusters(ctx, c, projects, all)
	if err != nil {
		return nil, err
	}
	var ids []string
	var clusters []attr.Block
	var listed []listing.Object
	for _, entry := range found {
		ids = append(ids, entry.String(idKey))
		listed = append(listed, listing.Object{ID: entry.String(idKey), Name: entry.String(nameKey)})
		clusters = append(clusters, attr.Block{nameKey: entry[nameKey], "import_id": entry[idKey], "tenant": entry["tenant"], "tenant_id": entry["tenant_id"]})
	}
	values := listing.Flatten(listed)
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
	found, err := listClusters(ctx, c, []api.Project{home}, nil)
	var listed []listing.Object
	for _, entry := range found {
		if id, name := entry.String(idKey), entry.String(nameKey); scope.Covers(name, id) {
			listed = append(listed, listing.Object{ID: id, Name: name})
		}
	}
	return listed, err
}

// listClusters is the one list behind both, so that they give the same import IDs.
func listClusters(ctx context.Context, c *api.Client, projects []api.Project, all filters) ([]attr.Block, error) {
	var entries []attr.Block
	for _, p := range projects {
		clusters, err := c.ClustersOf(ctx, p)
		if err != nil {
			return nil, fmt.Errorf("tenant %s: %w", p.Name, err)
		}
		for _, cluster := range clusters {
			entry := attr.Block{idKey: clusterIDForm.Join(cluster.UUID.String()), nameKey: cluster.Name.String(), "tenant": p.Name, "tenant_id": p.ID}
			for name, value := range allTags(&cluster) {
				entry[tagFilter+name] = value
			}
			entries = append(entries, entry)
		}
	}
	kept, _ := all.keep(entries, nameKey)
	return kept, nil
}

package protocol

import (
	"cmp"
	"context"

	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/listing"
)

const (
	clusterKey         = "cluster"
	clusterDescription = "Keeps only the cluster of this name, or what belongs to it."
)

// listDataSource declares the plural data source of a resource type.
func listDataSource(t lifecycle.Type) *schema.Resource {
	return &schema.Resource{
		Description: "Lists every object that `" + t.Name + "` could import, for `for_each` in an `import` block, with its health, for a `check` block.",
		Schema: listing.WithAttributes(map[string]*schema.Schema{
			clusterKey: {
				Type:        schema.TypeString,
				Description: clusterDescription,
				Optional:    true,
			},
		}),
		ReadWithoutTimeout: func(ctx context.Context, d *schema.ResourceData, meta any) diag.Diagnostics {
			scope := listing.Scope{Cluster: attr.Values(d, clusterKey).String(clusterKey), Judge: true}
			objects, err := t.List(ctx, meta, scope)
			if err != nil {
				// A partial list under for_each would plan to destroy the rest.
				return diag.Errorf("listing %s: %s", t.Name, err)
			}
			d.SetId(cmp.Or(scope.Cluster, "all"))
			return diag.FromErr(listing.Flatten(objects).Store(d))
		},
	}
}

package pf9

import (
	"cmp"
	"context"
	"strings"

	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/pf9"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
)

// reading adapts a function that returns a data source's values. The configured id is kept as
// it was typed; a data source without one takes the id among the values, or else the noun.
func reading(noun string, read func(context.Context, *api.Client, *schema.ResourceData) (attr.Block, error)) schema.ReadContextFunc {
	return func(ctx context.Context, d *schema.ResourceData, meta any) diag.Diagnostics {
		id := attr.NewConfig(d.GetRawConfig()).Attr(idKey).String()
		c, err := connect(meta)
		var values attr.Block
		if err == nil {
			values, err = read(ctx, c, d)
		}
		if err != nil {
			return diag.Errorf("reading %s: %s", strings.TrimSpace(noun+" "+uuid(id)), err)
		}
		d.SetId(cmp.Or(id, values.String(idKey), noun))
		delete(values, idKey)
		return diag.FromErr(values.Store(d))
	}
}

func configuredID(d *schema.ResourceData) string {
	return uuid(attr.NewConfig(d.GetRawConfig()).Attr(idKey).String())
}

func idSchema(description string) *schema.Schema {
	return &schema.Schema{Type: schema.TypeString, Description: description, Required: true, ValidateDiagFunc: attr.Valid(parseUUID)}
}

func computedStrings(description string) *schema.Schema {
	return &schema.Schema{Type: schema.TypeList, Description: description, Computed: true, Elem: attr.StringElem()}
}

func computedBlocks(description string, attributes map[string]*schema.Schema) *schema.Schema {
	return &schema.Schema{Type: schema.TypeList, Description: description, Computed: true, Elem: &schema.Resource{Schema: attributes}}
}

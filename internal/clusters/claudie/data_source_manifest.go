package claudie

import (
	"context"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
)

// dataSourceManifest has no rule of its own: the SDK takes none for a data
// source, so the provider's server calls [CheckManifest].
func dataSourceManifest() *schema.Resource {
	attributes := manifestSchema(false)
	attributes[yamlKey] = &schema.Schema{Type: schema.TypeString, Computed: true, Description: "The manifest as YAML."}
	return &schema.Resource{
		Description: "Checks a Claudie InputManifest and renders it as YAML. It contacts nothing and builds nothing; the resource of the same name applies a manifest and waits for it.",
		Schema:      attributes,
		ReadContext: dataSourceManifestRead,
	}
}

// RenderManifest returns the data source's state for a configuration.
func RenderManifest(config cty.Value) (cty.Value, diag.Diagnostics) {
	c := attr.NewConfig(config)
	document, diags := render(c)
	metadata, state := c.Block(metadataKey), config.AsValueMap()
	state["id"] = cty.StringVal(manifestIDForm.Join(metadata.Attr("namespace").String(), metadata.Attr("name").String()))
	state[yamlKey], state[validateKey] = cty.StringVal(document), cty.BoolVal(validates(c))
	return cty.ObjectVal(state), diags
}

func dataSourceManifestRead(_ context.Context, d *schema.ResourceData, _ any) diag.Diagnostics {
	state, diags := RenderManifest(d.GetRawConfig())
	d.SetId(state.GetAttr("id").AsString())
	return append(diags, diag.FromErr(d.Set(yamlKey, state.GetAttr(yamlKey).AsString()))...)
}

package claudie

import (
	"context"

	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/attr"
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

func dataSourceManifestRead(_ context.Context, d *schema.ResourceData, _ any) diag.Diagnostics {
	config := attr.NewConfig(d.GetRawConfig())
	document, diags := render(config)
	if diags.HasError() {
		return diags
	}
	metadata := config.Block(metadataKey)
	d.SetId(manifestIDForm.Join(metadata.Attr("namespace").String(), metadata.Attr("name").String()))
	return diag.FromErr(d.Set(yamlKey, document))
}

package sdkfix

import (
	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/tfvalue"
)

// ConfigAsPlanned replaces the configuration's values with the planned ones, and keeps only
// what is unset. Terraform leaves ignore_changes out of the configuration at every
// apply, and before 0.14 at plan too, so its values must never reach a resource.
func (r *Resource) ConfigAsPlanned(c tfvalue.Change) tfvalue.Change {
	c.Config = blockAsPlanned(c.Config, c.Planned, r.attributes)
	return c
}

func blockAsPlanned(config, planned cty.Value, attributes map[string]*schema.Schema) cty.Value {
	if !config.IsKnown() || !planned.IsKnown() || config.IsNull() || planned.IsNull() {
		return config
	}
	values := config.AsValueMap()
	for key, s := range attributes {
		if attr.IsArgument(s) {
			values[key] = argumentAsPlanned(values[key], planned.GetAttr(key), s)
		}
	}
	return cty.ObjectVal(values)
}

func argumentAsPlanned(config, planned cty.Value, s *schema.Schema) cty.Value {
	nested, hasBlocks := s.Elem.(*schema.Resource)
	unset := config.IsNull() || (attr.IsBlock(s) && attr.IsZero(config))
	switch {
	case !planned.IsKnown(), attr.IsZero(config) && attr.IsZero(planned):
		return config
	case unset && (s.Computed || s.Default != nil || s.DiffSuppressFunc != nil):
		return config // The planned value is a default or the server's, not the user's.
	case !hasBlocks:
		return planned
	case !config.IsKnown() || attr.IsZero(config) || attr.IsZero(planned) || config.LengthInt() != planned.LengthInt():
		return attr.EachBlock(planned, func(block cty.Value) cty.Value { return attr.Arguments(block, nested.Schema) })
	case s.Type == schema.TypeSet:
		return config // Its blocks cannot be paired with the plan's.
	}
	blocks := config.AsValueSlice()
	for i, block := range planned.AsValueSlice() {
		blocks[i] = blockAsPlanned(blocks[i], block, nested.Schema)
	}
	return cty.ListVal(blocks)
}

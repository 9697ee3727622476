package sdkfix

import (
	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/go-cty/cty/gocty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
)

// WithMissingDefaults fills in the defaults that a state lacks. The SDK applies none
// to an import, or to a state from before the argument existed, and then plans an update for them.
func (r *Resource) WithMissingDefaults(state cty.Value) cty.Value {
	return withMissingDefaults(state, r.attributes)
}

// withMissingDefaults also goes into the blocks that there is only one of.
func withMissingDefaults(state cty.Value, attributes map[string]*schema.Schema) cty.Value {
	if state.IsNull() {
		return state
	}
	for key, s := range attributes {
		if nested, isBlock := s.Elem.(*schema.Resource); isBlock && s.Type == schema.TypeList && s.MaxItems == 1 {
			if block := attr.NewConfig(state).Block(key); block.IsSet() {
				if filled := withMissingDefaults(block.Value(), nested.Schema); !filled.RawEquals(block.Value()) {
					state = attr.With(state, key, cty.ListVal([]cty.Value{filled}))
				}
			}
		}
		if s.Default == nil || !state.GetAttr(key).IsNull() {
			continue
		}
		if value, err := gocty.ToCtyValue(s.Default, state.GetAttr(key).Type()); err == nil {
			state = attr.With(state, key, value)
		}
	}
	return state
}

package sdkfix

import (
	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/go-cty/cty/gocty"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
)

// WithMissingDefaults fills in the top-level defaults that a state lacks. The SDK applies none
// to an import, or to a state from before the argument existed, and then plans an update for them.
func (r *Resource) WithMissingDefaults(state cty.Value) cty.Value {
	if state.IsNull() {
		return state
	}
	for key, s := range r.attributes {
		if s.Default == nil || !state.GetAttr(key).IsNull() {
			continue
		}
		if value, err := gocty.ToCtyValue(s.Default, state.GetAttr(key).Type()); err == nil {
			state = attr.With(state, key, value)
		}
	}
	return state
}

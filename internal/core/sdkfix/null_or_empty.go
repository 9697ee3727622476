package sdkfix

import (
	"github.com/hashicorp/go-cty/cty"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
)

// withEmptiesAsStored plans each collection that stays empty as state has it, null or not. The SDK
// decides that by whether anything else changes, which can differ between Terraform's two plans.
func withEmptiesAsStored(prior, planned cty.Value) cty.Value {
	if prior.IsNull() || planned.RawEquals(prior) {
		return planned
	}
	planned, _ = cty.Transform(planned, func(path cty.Path, value cty.Value) (cty.Value, error) { // The callback returns no error.
		if !value.Type().IsCollectionType() || !attr.IsZero(value) {
			return value, nil
		}
		if stored, err := path.Apply(prior); err == nil && attr.IsZero(stored) {
			value = stored
		}
		return value, nil
	})
	return planned
}

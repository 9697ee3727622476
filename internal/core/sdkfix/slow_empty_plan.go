package sdkfix

import (
	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/go-cty/cty/gocty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/tfvalue"
)

// plainlyChangesNothing spares the SDK the usual plan, in which nothing differs. It would copy the whole
// schema for the CustomizeDiff and flatten every value, which for a large schema is half of a plan's time.
func (r *Resource) plainlyChangesNothing(c tfvalue.Change) bool {
	return r.t.CustomizesNothing != nil && !c.Creates() && r.t.CustomizesNothing(r.meta(), c.Prior, c.Planned, differingKeys(c.Prior, c.Planned, r.attributes))
}

func differingKeys(stored, proposed cty.Value, attributes map[string]*schema.Schema) (keys []string) {
	for key := range stored.Type().AttributeTypes() {
		if !isAsStored(stored.GetAttr(key), proposed.GetAttr(key), attributes[key]) {
			keys = append(keys, key)
		}
	}
	return keys
}

// isAsStored errs towards no, which only costs a full plan. s is nil for the SDK's own id and timeouts.
func isAsStored(stored, proposed cty.Value, s *schema.Schema) bool {
	if s == nil {
		return proposed.RawEquals(stored)
	}
	nested, hasBlocks := s.Elem.(*schema.Resource)
	switch {
	case !proposed.IsKnown(), s.DefaultFunc != nil:
		return false
	case proposed.IsNull() && s.Default != nil:
		byDefault, err := gocty.ToCtyValue(s.Default, stored.Type())
		return err == nil && byDefault.RawEquals(stored)
	case proposed.IsNull():
		return stored.IsNull() || attr.IsZero(stored)
	case !hasBlocks || s.Type != schema.TypeList || stored.IsNull() || stored.LengthInt() != proposed.LengthInt():
		return proposed.RawEquals(stored)
	}
	blocks := stored.AsValueSlice()
	for i, block := range proposed.AsValueSlice() {
		if blocks[i].IsNull() || block.IsNull() || !block.IsKnown() || len(differingKeys(blocks[i], block, nested.Schema)) > 0 {
			return false
		}
	}
	return true
}

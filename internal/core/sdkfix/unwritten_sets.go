package sdkfix

import (
	"context"
	"time"

	"github.com/hashicorp/go-cty/cty"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/tfvalue"
)

const rereadLimit = 5 * time.Second

// withoutUnwrittenSets corrects state after a failed update. The SDK stores every
// set as it was planned, whatever the resource set and in spite of Partial.
func (r *Resource) withoutUnwrittenSets(ctx context.Context, prior cty.Value, applied tfvalue.Object) tfvalue.Object {
	var suspect []string
	for name, valueType := range prior.Type().AttributeTypes() {
		if holdsSet(valueType) && !applied.Value.GetAttr(name).RawEquals(prior.GetAttr(name)) {
			suspect = append(suspect, name)
		}
	}
	if len(suspect) == 0 {
		return applied
	}

	ctx, cancel := context.WithTimeout(ctx, rereadLimit)
	defer cancel()
	truth := prior // If this read fails, the next refresh corrects state.
	if live, failure := r.Read(ctx, &lifecycle.Call{}, applied); !failure.Failed() && live.Exists() {
		truth = live.Value
	}
	for _, name := range suspect {
		applied.Value = attr.With(applied.Value, name, truth.GetAttr(name))
	}
	return applied
}

func holdsSet(t cty.Type) bool {
	switch {
	case t.IsSetType():
		return true
	case t.IsCollectionType():
		return holdsSet(t.ElementType())
	case t.IsObjectType():
		for _, attribute := range t.AttributeTypes() {
			if holdsSet(attribute) {
				return true
			}
		}
	}
	return false
}

package steps

import (
	"context"
	"time"

	"github.com/hashicorp/go-cty/cty"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/attr"
)

const rereadLimit = 5 * time.Second

// TrueSets corrects state after a failed update. The SDK stores every set as it
// was planned, whatever the resource set and in spite of Partial.
type TrueSets struct{ Runner }

// Apply implements [Runner].
func (t TrueSets) Apply(ctx context.Context, c Change) (Object, Diags) {
	applied, diags := t.Runner.Apply(ctx, c)
	if !diags.Failed() || c.Creates() || c.Deletes() || !applied.Exists() {
		return applied, diags
	}
	var suspect []string
	for name, valueType := range c.Prior.Type().AttributeTypes() {
		if holdsSet(valueType) && !applied.Value.GetAttr(name).RawEquals(c.Prior.GetAttr(name)) {
			suspect = append(suspect, name)
		}
	}
	if len(suspect) == 0 {
		return applied, diags
	}

	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), rereadLimit)
	defer cancel()
	truth := c.Prior // If the server cannot say, the next plan at least shows the change again.
	if live, failure := t.Read(ctx, applied); !failure.Failed() && live.Exists() {
		truth = live.Value
	}
	for _, name := range suspect {
		applied.Value = attr.With(applied.Value, name, truth.GetAttr(name))
	}
	return applied, diags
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

package adopt

import (
	"context"

	"github.com/hashicorp/go-cty/cty"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/steps"
)

// readAfterKill does not trust ready in state, which knows nothing of a killed
// job's writes. A changed argument is waited for, since a good status beside it
// may be left from before the write. A changed status must prove readiness anew.
func (a Runner) readAfterKill(ctx context.Context, current steps.Object) (steps.Object, steps.Diags) {
	read, diags := a.Runner.Read(ctx, current)
	if diags.Failed() || !read.Exists() {
		return read, diags
	}
	moved := false
	for key, s := range a.schema {
		if key == lifecycle.ReadyKey || key == markerKey || !differ(current.Value.GetAttr(key), read.Value.GetAttr(key)) {
			continue
		}
		if s.Required || s.Optional {
			return read.WithReady(false), diags
		}
		moved = true
	}
	if moved {
		return a.Runner.Read(ctx, current.WithReady(false))
	}
	return read, diags
}

// differ takes null and empty as the same, because the SDK stores either.
func differ(a, b cty.Value) bool { return !emptyAsNull(a).RawEquals(emptyAsNull(b)) }

func emptyAsNull(value cty.Value) cty.Value {
	value, _ = cty.Transform(value, func(_ cty.Path, v cty.Value) (cty.Value, error) { // It never fails.
		empty := v.RawEquals(cty.StringVal("")) || v.RawEquals(cty.False) || v.RawEquals(cty.Zero)
		if empty || (!v.IsNull() && v.Type().IsCollectionType() && v.LengthInt() == 0) {
			return cty.NullVal(v.Type()), nil
		}
		return v, nil
	})
	return value
}

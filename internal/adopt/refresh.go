package adopt

import (
	"context"

	"github.com/hashicorp/go-cty/cty"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/steps"
)

// readAfterKill does not trust ready in state, which knows nothing of a killed
// job's writes. Work in progress is waited for. So is a changed argument, since
// a good status beside it may be left from before the write.
func (a Runner) readAfterKill(ctx context.Context, current steps.Object) (steps.Object, steps.Diags) {
	read, diags := a.Runner.Read(ctx, current.WithReady(false))
	if diags.Failed() {
		return current, diags
	}
	if !read.Exists() {
		return read, diags
	}
	for key, s := range a.schema {
		if (s.Required || s.Optional) && differ(current.Value.GetAttr(key), read.Value.GetAttr(key)) {
			return read.WithReady(false), diags
		}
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

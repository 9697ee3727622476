package nodepools

import (
	"context"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/go-cty/cty/convert"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/steps"
)

const (
	externalKey  = "externally_scaled"
	liveCountKey = "live_count"
)

// Scaling leaves the count of a pool or fleet to an outside scaler.
type Scaling struct {
	steps.Runner
	size lifecycle.Size
}

// WrapScaling declares externally_scaled on the resource and returns its runner.
func WrapScaling(next steps.Runner, size lifecycle.Size, r *schema.Resource) Scaling {
	r.Schema[externalKey] = &schema.Schema{
		Type:        schema.TypeBool,
		Description: "With `true`, `" + size.Count + "` is used at create only. Later plans ignore it and updates keep the live count. Unlike `ignore_changes`, it can come from a variable.",
		Optional:    true,
	}
	r.Schema[liveCountKey] = &schema.Schema{
		Type:        schema.TypeInt,
		Description: "The size that the server reports, whoever set it; 0 where it reports none.",
		Computed:    true,
	}
	return Scaling{Runner: next, size: size}
}

// Read implements [steps.Runner].
func (s Scaling) Read(ctx context.Context, current steps.Object) (steps.Object, steps.Diags) {
	read, diags := s.Runner.Read(ctx, current)
	return s.withLiveCount(read), diags
}

// Plan implements [steps.Runner].
func (s Scaling) Plan(ctx context.Context, c steps.Change) (steps.Change, steps.Diags) {
	if s.external(c) {
		s.pin(&c, c.Prior)
	}
	c, diags := s.Runner.Plan(ctx, c)
	if !c.Deletes() && !c.Planned.RawEquals(c.Prior) {
		c.Planned = attr.With(c.Planned, liveCountKey, cty.UnknownVal(cty.Number))
	}
	return c, diags
}

// Apply implements [steps.Runner].
func (s Scaling) Apply(ctx context.Context, c steps.Change) (steps.Object, steps.Diags) {
	if s.external(c) {
		// The scaler may have moved since the plan, and some APIs want the count in every write.
		live, diags := s.Runner.Read(ctx, c.Unchanged())
		if diags.Failed() {
			return c.Unchanged(), diags
		}
		if live.Exists() {
			for _, path := range s.pin(&c, live.Value) {
				c.Prior = attr.With(c.Prior, path, attr.At(live.Value, path).Value())
			}
		}
	}
	applied, diags := s.Runner.Apply(ctx, c)
	return s.withLiveCount(applied), diags
}

// external is false while either side autoscales, since there is then no count to keep.
func (s Scaling) external(c steps.Change) bool {
	return !c.Creates() && attr.At(c.Config, externalKey).Bool() && !autoscaled(s.size, c.Config) && !autoscaled(s.size, c.Prior)
}

// pin puts the live counts in place of the configured ones, and returns their paths.
func (s Scaling) pin(c *steps.Change, live cty.Value) []string {
	var pinned []string
	for _, path := range append([]string{s.size.Count}, s.size.Shares...) {
		if configured := attr.At(c.Config, path); attr.At(live, path).IsSet() && (configured.IsSet() || !configured.Known()) {
			c.Set(path, attr.At(live, path).Value())
			pinned = append(pinned, path)
		}
	}
	return pinned
}

func (s Scaling) withLiveCount(o steps.Object) steps.Object {
	if o.Exists() {
		count, _ := liveCount(s.size, o.Value)
		o.Value = attr.With(o.Value, liveCountKey, cty.NumberIntVal(count))
	}
	return o
}

func autoscaled(size lifecycle.Size, value cty.Value) bool {
	return size.Autoscaled != "" && attr.At(value, size.Autoscaled).Bool()
}

// liveCount is a pool's size, if its API shows one.
func liveCount(size lifecycle.Size, state cty.Value) (count int64, shown bool) {
	if !autoscaled(size, state) {
		return number(state, size.Count), true
	}
	if size.Running == "" {
		return 0, false
	}
	return number(state, size.Running), true
}

// number reads a count that is held as a number or as a string.
func number(object cty.Value, path string) int64 {
	value, err := convert.Convert(attr.At(object, path).Value(), cty.Number)
	if err != nil {
		count, _ := attr.ParseCount(attr.At(object, path).String())
		return count
	}
	return int64(attr.NewConfig(value).Float())
}

// withNumber is the reverse of [number].
func withNumber(object cty.Value, path string, n int64) cty.Value {
	value := cty.NumberIntVal(n)
	if attr.At(object, path).Value().Type() == cty.String {
		value = cty.StringVal(value.AsBigFloat().Text('f', 0))
	}
	return attr.With(object, path, value)
}

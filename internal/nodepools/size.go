package nodepools

import (
	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/go-cty/cty/convert"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/tfvalue"
)

// The attributes that [DeclareScaling] adds.
const (
	ExternallyScaledKey = "externally_scaled"
	LiveCountKey        = "live_count"
)

// Size reads and sets the size of a pool or a fleet, in a state, a plan or a configuration.
type Size lifecycle.Size

// DeclareScaling adds externally_scaled and live_count to a pool or a fleet.
func DeclareScaling(size lifecycle.Size, r *schema.Resource) {
	r.Schema[ExternallyScaledKey] = &schema.Schema{
		Type:        schema.TypeBool,
		Description: "With `true`, `" + size.Count + "` is used at create only. Later plans ignore it and updates keep the live count. A replacement is refused while the configured count is below the live one.",
		Optional:    true,
	}
	r.Schema[LiveCountKey] = &schema.Schema{
		Type:        schema.TypeInt,
		Description: "The target size on the server, whoever set it. It does not say how many nodes run.",
		Computed:    true,
	}
	if size.Running != "" {
		r.Schema[LiveCountKey].Description += " While the pool autoscales it has no target, and this is the number of its nodes."
	} else if size.Autoscaled != "" {
		r.Schema[LiveCountKey].Description += " While the pool autoscales it is 0, because the API does not show the number of its nodes."
	}
}

// Autoscales reports whether the platform's own autoscaler is on.
func (s Size) Autoscales(object cty.Value) bool {
	return s.Autoscaled != "" && attr.At(object, s.Autoscaled).Bool()
}

// HidesLive reports whether only its Nodes can tell how large the object is.
func (s Size) HidesLive(object cty.Value) bool {
	return s.Autoscales(object) && (s.Running == "" || s.RunningMayBeOld)
}

// Live is the size that a state shows, or 0 if the API shows none.
func (s Size) Live(state cty.Value) int64 {
	switch {
	case !s.Autoscales(state):
		return number(state, s.Count)
	case s.Running == "":
		return 0
	}
	return number(state, s.Running)
}

// Shrinks reports whether the plan allows fewer nodes than may run now.
func (s Size) Shrinks(prior, planned cty.Value) bool {
	running, bound := s.Live(prior), s.Count
	if s.Autoscales(prior) && running == 0 {
		running = number(prior, s.Max)
	}
	if s.Autoscales(planned) {
		bound = s.Max
	}
	return attr.At(planned, bound).IsSet() && number(planned, bound) < running
}

// StartPath is the attribute that a new object takes its size from.
func (s Size) StartPath(object cty.Value) string {
	if s.Autoscales(object) {
		return s.Min
	}
	return s.Count
}

// Start is the size at which such an object would be created.
func (s Size) Start(object cty.Value) int64 { return number(object, s.StartPath(object)) }

// Most is the upper bound of an autoscaled object.
func (s Size) Most(object cty.Value) int64 { return number(object, s.Max) }

// StartingAt makes an object start with that many nodes, within its autoscaler's bounds.
func (s Size) StartingAt(object cty.Value, size int64) cty.Value {
	if s.Autoscales(object) {
		size = min(max(size, number(object, s.Min)), s.Most(object))
	}
	return withNumber(object, s.StartPath(object), size)
}

// KeepOutsideSize puts the stored counts in place of the proposed ones, if someone else owns them.
// While either side autoscales there is no count to keep.
func (s Size) KeepOutsideSize(c tfvalue.Change) tfvalue.Change {
	if !attr.At(c.Config, ExternallyScaledKey).Bool() || s.Autoscales(c.Config) || s.Autoscales(c.Prior) {
		return c
	}
	for _, path := range append([]string{s.Count}, s.Shares...) {
		if stored := attr.At(c.Prior, path); stored.IsSet() && !attr.At(c.Config, path).IsUnset() {
			c.Set(path, stored.Value())
		}
	}
	return c
}

// At is the count at one of the paths.
func (Size) At(object cty.Value, path string) int64 { return number(object, path) }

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

package steps

import (
	"context"

	"github.com/hashicorp/go-cty/cty"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/lifecycle"
)

// Marks are what the provider notes on the server's copy, and hides from plans.
type Marks struct {
	// Adopted is the random marker of the state entry that adopted the object.
	Adopted string
	// StandInFor says whose stand-in a pool is.
	StandInFor string
}

func (m *Marks) byKey() map[string]*string {
	return map[string]*string{lifecycle.AdoptedMark: &m.Adopted, lifecycle.StandInMark: &m.StandInFor}
}

// HideMarks keeps [Marks] in the maps at the given paths. The resource sees
// them as entries like any other, and Terraform does not see them.
type HideMarks struct {
	Runner
	Paths []string
}

// Read implements [Runner].
func (h HideMarks) Read(ctx context.Context, current Object) (Object, Diags) {
	read, diags := h.Runner.Read(ctx, current)
	return h.hide(read, current.Value), diags
}

// Apply implements [Runner].
func (h HideMarks) Apply(ctx context.Context, c Change) (Object, Diags) {
	planned := c.Planned
	if !c.Deletes() {
		c.Prior = h.show(c.Prior, c.PriorMarks, h.Paths)
		c.Planned = h.show(c.Planned, c.Marks, h.Paths)
		c.Config = h.show(c.Config, c.Marks, h.Paths[:1]) // The others are computed from it.
	}
	applied, diags := h.Runner.Apply(ctx, c)
	return h.hide(applied, planned), diags
}

func (HideMarks) show(object cty.Value, marks Marks, paths []string) cty.Value {
	if object.IsNull() || marks == (Marks{}) {
		return object
	}
	for i, path := range paths {
		at := attr.At(object, path)
		if i > 0 && !at.Known() {
			continue
		}
		entries := map[string]cty.Value{}
		if at.IsSet() && at.Value().LengthInt() > 0 {
			entries = at.Value().AsValueMap()
		}
		for key, mark := range marks.byKey() {
			if *mark != "" {
				entries[key] = cty.StringVal(*mark)
			}
		}
		object = attr.With(object, path, cty.MapVal(entries))
	}
	return object
}

// hide moves the marks out of the value. A map left empty is null if it is in like.
func (h HideMarks) hide(o Object, like cty.Value) Object {
	for _, path := range h.Paths {
		at := attr.At(o.Value, path)
		if !at.IsSet() {
			continue
		}
		entries := at.Value().AsValueMap()
		before := len(entries)
		for key, mark := range o.Marks.byKey() {
			if value, ok := entries[key]; ok {
				*mark = attr.NewConfig(value).String()
				delete(entries, key)
			}
		}
		switch was := attr.At(like, path); {
		case len(entries) == before:
		case len(entries) > 0:
			o.Value = attr.With(o.Value, path, cty.MapVal(entries))
		case was.Known() && !was.IsSet() && !like.IsNull():
			o.Value = attr.With(o.Value, path, cty.NullVal(at.Value().Type()))
		default:
			o.Value = attr.With(o.Value, path, cty.MapValEmpty(cty.String))
		}
	}
	return o
}

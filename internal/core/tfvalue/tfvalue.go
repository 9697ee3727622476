// Package tfvalue holds what passes between Terraform and a resource in each
// step of a run: an [Object], a [Change] and [Diags], as decoded values.
package tfvalue

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
)

// Object is a resource's state.
type Object struct {
	Value   cty.Value
	Private Private
}

// ID is the resource's ID, or "" if there is no object.
func (o Object) ID() string { return attr.At(o.Value, "id").String() }

// Exists reports whether there is an object.
func (o Object) Exists() bool { return !o.Value.IsNull() }

// Change is a create, an update or a delete.
type Change struct {
	Prior, Planned, Config cty.Value
	Private                Private
	// Replace lists the attributes that force a replacement.
	Replace []*tftypes.AttributePath
}

// Creates reports whether there is no object yet.
func (c Change) Creates() bool { return c.Prior.IsNull() && !c.Planned.IsNull() }

// Deletes reports whether there is to be no object.
func (c Change) Deletes() bool { return c.Planned.IsNull() }

// Unchanged is the result of an apply that did nothing.
func (c Change) Unchanged() Object { return Object{Value: c.Prior, Private: c.Private} }

// Set puts a value in both the configuration and the plan.
func (c *Change) Set(path string, value cty.Value) {
	c.Config, c.Planned = attr.With(c.Config, path, value), attr.With(c.Planned, path, value)
}

// Cause is an attribute whose change replaces an object or its nodes.
type Cause struct {
	// Name is its path without indexes, such as "spec.class".
	Name string
	// Known is false while the new value is unknown, and so may turn out unchanged.
	Known bool
}

// Causes are in the order of their names.
type Causes []Cause

// Certain reports whether any of them is known.
func (c Causes) Certain() bool {
	return slices.ContainsFunc(c, func(cause Cause) bool { return cause.Known })
}

func (c Causes) String() string {
	names := make([]string, len(c))
	for i, cause := range c {
		names[i] = cause.Name
	}
	return strings.Join(slices.Compact(names), ", ")
}

// Causes are the attributes that force a replacement, less the id that the SDK adds.
func (c Change) Causes() Causes {
	var causes Causes
	for _, path := range c.Replace {
		var names []string
		value := attr.NewConfig(c.Config)
		for _, step := range path.Steps() {
			switch step := step.(type) {
			case tftypes.AttributeName:
				names, value = append(names, string(step)), value.Attr(string(step))
			case tftypes.ElementKeyInt:
				if items := value.Items(); int(step) < len(items) {
					value = items[step]
				}
			}
		}
		if name := strings.Join(names, "."); name != "id" {
			causes = append(causes, Cause{Name: name, Known: value.Value().IsWhollyKnown()})
		}
	}
	slices.SortFunc(causes, func(a, b Cause) int { return cmp.Compare(a.Name, b.Name) })
	return causes
}

// Package steps is a resource as Terraform drives it: import, read, plan and
// apply, on decoded values. What holds for many resources and spans several of
// their operations, such as adoption or rotation, wraps a [Runner] once, and so
// each resource stays plain CRUD.
package steps

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/lifecycle"
)

// Runner runs the operations of one resource type.
type Runner interface {
	Import(ctx context.Context, id string) (Object, Diags)
	// Read gives a null value for an object that is gone.
	Read(ctx context.Context, current Object) (Object, Diags)
	// Plan takes Terraform's proposal in Planned, and returns the plan there.
	Plan(ctx context.Context, c Change) (Change, Diags)
	Apply(ctx context.Context, c Change) (Object, Diags)
}

// Object is a resource's state.
type Object struct {
	Value   cty.Value
	Private []byte
	// Marks are those on the server's copy, as of a read.
	Marks Marks
	// Probing is set by [Object.Probe].
	Probing bool
}

// ID is the resource's ID, or "" if there is no object.
func (o Object) ID() string { return attr.At(o.Value, "id").String() }

// Exists reports whether there is an object.
func (o Object) Exists() bool { return !o.Value.IsNull() }

// Change is a create, an update or a delete.
type Change struct {
	Prior, Planned, Config cty.Value
	Private                []byte
	// Replace lists the attributes that force a replacement.
	Replace []*tftypes.AttributePath
	// PriorMarks are on the server's copy, and Marks are to be.
	PriorMarks, Marks Marks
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

// Replacing spells the attributes that force a replacement, less the id that the SDK adds.
func (c Change) Replacing() []string {
	var names []string
	for _, path := range c.Replace {
		var parts []string
		for _, step := range path.Steps() {
			if name, ok := step.(tftypes.AttributeName); ok {
				parts = append(parts, string(name))
			}
		}
		if name := strings.Join(parts, "."); name != "id" {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Fetch gives the state that `terraform import` would store.
func Fetch(ctx context.Context, r Runner, id string) (Object, Diags) {
	imported, diags := r.Import(ctx, id)
	if diags.Failed() {
		return imported, diags
	}
	read, more := r.Read(ctx, imported)
	return read, append(diags, more...)
}

// Propose plans the change from an object, which may be null, to a configuration.
func Propose(ctx context.Context, r Runner, from Object, config cty.Value) (Change, Diags) {
	c := Change{Prior: from.Value, Planned: config, Config: config, Private: from.Private, PriorMarks: from.Marks, Marks: from.Marks}
	if from.Exists() {
		// The SDK itself keeps the other computed values that a configuration lacks.
		c.Planned = attr.With(config, "id", cty.StringVal(from.ID()))
	}
	return r.Plan(ctx, c)
}

// Destroy deletes an object.
func Destroy(ctx context.Context, r Runner, o Object) Diags {
	none := cty.NullVal(o.Value.Type())
	_, diags := r.Apply(ctx, Change{Prior: o.Value, Planned: none, Config: none, Private: o.Private})
	return diags
}

// WithReady returns the object with ready set, if its type has one. An update from false waits.
func (o Object) WithReady(ready bool) Object {
	if o.Value.Type().HasAttribute(lifecycle.ReadyKey) {
		o.Value = attr.With(o.Value, lifecycle.ReadyKey, cty.BoolVal(ready))
	}
	return o
}

// Probe returns an object whose read has ready false only if it has failed.
func (o Object) Probe() Object {
	o.Probing = true
	return o.WithReady(true)
}

// Diags are errors and warnings as the protocol carries them.
type Diags []*tfprotov5.Diagnostic

// Errorf is one error.
func Errorf(format string, args ...any) Diags {
	return Diags{{Severity: tfprotov5.DiagnosticSeverityError, Summary: fmt.Sprintf(format, args...)}}
}

// Warnf is one warning.
func Warnf(format string, args ...any) Diags {
	return Diags{{Severity: tfprotov5.DiagnosticSeverityWarning, Summary: fmt.Sprintf(format, args...)}}
}

// Failed reports whether there is an error.
func (d Diags) Failed() bool { return d.Err() != nil }

// Err joins the errors, or is nil if there are only warnings.
func (d Diags) Err() error {
	var errs []error
	for _, one := range d {
		if one.Severity == tfprotov5.DiagnosticSeverityError {
			errs = append(errs, errors.New(strings.TrimSpace(one.Summary+"\n"+one.Detail)))
		}
	}
	return errors.Join(errs...)
}

// Advise replaces the advice of each error, since what follows from a failure
// depends on what the step was part of.
func (d Diags) Advise(format string, args ...any) Diags {
	for _, one := range d {
		if one.Severity == tfprotov5.DiagnosticSeverityError {
			one.Detail = fmt.Sprintf(format, args...)
		}
	}
	return d
}

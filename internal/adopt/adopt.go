// Package adopt lets a create take over an object that a killed job left
// behind, and keeps an older entry in state from deleting it.
package adopt

import (
	"context"
	"crypto/rand"
	"strings"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/advice"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/steps"
)

const (
	markerKey = "adoption_marker"
	// fromServer stands in state between an import and its read, the one read
	// that may copy the marker. If any read did, a deposed entry would come to own the object.
	fromServer = "(importing)"
)

// Runner adds adoption to a resource.
type Runner struct {
	steps.Runner
	t      lifecycle.Type
	meta   func() any
	schema map[string]*schema.Schema
}

// Wrap declares the marker on the resource and returns its runner.
func Wrap(next steps.Runner, t lifecycle.Type, r *schema.Resource, meta func() any) Runner {
	r.Schema[markerKey] = &schema.Schema{
		Type:        schema.TypeString,
		Description: "Random value that ties this entry in state to an object that `adopt_existing` took over; otherwise empty. An entry with another value never deletes that object.",
		Computed:    true,
	}
	return Runner{Runner: next, t: t, meta: meta, schema: r.Schema}
}

func marker(value cty.Value) string { return attr.At(value, markerKey).String() }

func withMarker(o steps.Object, marker string) steps.Object {
	if o.Exists() {
		o.Value = attr.With(o.Value, markerKey, cty.StringVal(marker))
	}
	return o
}

// Import implements [steps.Runner].
func (a Runner) Import(ctx context.Context, id string) (steps.Object, steps.Diags) {
	imported, diags := a.Runner.Import(ctx, id)
	return withMarker(imported, fromServer), diags
}

// Read implements [steps.Runner].
func (a Runner) Read(ctx context.Context, current steps.Object) (steps.Object, steps.Diags) {
	if marker(current.Value) == fromServer {
		read, diags := a.Runner.Read(ctx, current)
		return withMarker(read, read.Marks.Adopted), diags
	}
	refresh := a.Runner.Read
	if a.enabled() && !current.Probing {
		refresh = a.readAfterKill
	}
	read, diags := refresh(ctx, current)
	return withMarker(read, marker(current.Value)), diags
}

// Apply implements [steps.Runner].
func (a Runner) Apply(ctx context.Context, c steps.Change) (steps.Object, steps.Diags) {
	if c.Deletes() {
		return a.delete(ctx, c)
	}
	if c.Creates() {
		existing, id, diags := a.find(ctx, c)
		if diags.Failed() {
			return c.Unchanged(), diags
		}
		if existing.Exists() {
			return a.takeOver(ctx, c, existing, id)
		}
	}
	// A write of the whole map of labels must carry the marker along.
	own := marker(c.Prior)
	c.PriorMarks.Adopted, c.Marks.Adopted = own, own
	applied, diags := a.Runner.Apply(ctx, c)
	return withMarker(applied, own), diags
}

func (a Runner) enabled() bool {
	meta, ok := a.meta().(*lifecycle.Meta)
	return ok && meta.AdoptExisting
}

// find looks for an object in the way of a create. Without adoption that is
// left to the create, unless the API would let it make a twin.
func (a Runner) find(ctx context.Context, c steps.Change) (_ steps.Object, importID string, _ steps.Diags) {
	if !a.enabled() && !a.t.NamesMayRepeat {
		return c.Unchanged(), "", nil
	}
	ids, err := a.locate(ctx, c.Planned)
	if err != nil {
		return c.Unchanged(), "", steps.Errorf("looking for an existing %s: %s", a.t.Name, err)
	}
	for _, id := range ids {
		existing, diags := steps.Fetch(ctx, a.Runner, id)
		if diags.Failed() {
			return c.Unchanged(), "", diags
		}
		if !existing.Exists() {
			continue
		}
		if !a.t.NamesMayRepeat {
			return existing, id, nil
		}
		// Here a namesake with other fixed parameters is what a replacement replaces.
		if plan, diags := steps.Propose(ctx, a.Runner, existing, c.Config); diags.Failed() || len(plan.Replacing()) == 0 {
			return existing, id, nil
		}
	}
	return c.Unchanged(), "", nil
}

func (a Runner) locate(ctx context.Context, planned cty.Value) ([]string, error) {
	if a.t.Locate != nil {
		return a.t.Locate(ctx, a.meta(), attr.NewConfig(planned))
	}
	if id := a.t.ImportID(planned); id != "" {
		return []string{id}, nil
	}
	return nil, nil // The name is yet to be generated.
}

// takeOver stores nothing unless it succeeds: a tainted entry would have the
// next apply destroy an object that we did not create.
func (a Runner) takeOver(ctx context.Context, c steps.Change, existing steps.Object, id string) (steps.Object, steps.Diags) {
	command := advice.ImportCommand(id)
	if !a.enabled() {
		return c.Unchanged(), steps.Errorf("creating %s: %s already exists with that name", a.t.Name, id).Advise("%s", advice.NameIsTaken(id))
	}
	plan, diags := steps.Propose(ctx, a.Runner, withMarker(existing, "").WithReady(false), c.Config)
	if fixed := plan.Replacing(); len(fixed) > 0 {
		diags = steps.Errorf("%s already exists and cannot be adopted: it differs in %s, which cannot be changed", id, strings.Join(fixed, ", "))
	}
	if diags.Failed() {
		return c.Unchanged(), diags.Advise("%s was not adopted, and nothing was changed. Choose another name, make the configuration match, or import it:%s", id, command)
	}

	plan.Marks.Adopted = strings.ToLower(rand.Text())
	adopted, diags := a.Runner.Apply(ctx, plan)
	if diags.Failed() {
		return c.Unchanged(), diags.Advise("%s already existed and is not in state, because it did not settle. Apply again to go on; to have it replaced, import it and taint it:%s", id, command)
	}
	warning := steps.Warnf("adopted %s %s, which already existed", a.t.Name, id)
	warning[0].Detail = "adopt_existing is on, so it was brought to the configuration and is now in state. A destroy deletes it."
	return withMarker(adopted, plan.Marks.Adopted), append(diags, warning...)
}

func (a Runner) delete(ctx context.Context, c steps.Change) (steps.Object, steps.Diags) {
	live, diags := a.Runner.Read(ctx, c.Unchanged())
	if diags.Failed() {
		return c.Unchanged(), diags
	}
	if owner := live.Marks.Adopted; owner != "" && owner != marker(c.Prior) {
		warning := steps.Warnf("%s %s was not deleted, because a newer entry in state has adopted it", a.t.Name, a.t.ImportID(live.Value))
		warning[0].Detail = "Only this older entry was dropped. The object is still running."
		return steps.Object{Value: c.Planned}, warning
	}
	return a.Runner.Apply(ctx, c)
}

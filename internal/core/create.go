package core

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"

	"github.com/hashicorp/go-cty/cty"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/tfvalue"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/health"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/nodepools"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/report/advice"
)

// importing stands in place of the marker between an import and its read.
const importing = "(importing)"

func marker(value cty.Value) string { return attr.At(value, markerKey).String() }

func isImport(state cty.Value) bool { return marker(state) == importing }

func newMarker() markSet { return markSet{adopted: strings.ToLower(rand.Text())} }

// create makes the planned object, once. If an object has its name already, it waits for that
// one's delete to finish, adopts it, or fails and leaves it alone.
func (r *Resource) create(ctx context.Context, c tfvalue.Change, turn *turn) (state tfvalue.Object, diags tfvalue.Diags) {
	defer func() {
		if state.Exists() {
			turn.created = r.t.ImportID(state.Value)
		}
	}()
	if refusal := r.beginReplacement(ctx, c, turn); refusal.Failed() {
		return c.Unchanged(), refusal
	}
	if r.t.Pool != nil {
		if state, diags, resumed := r.resumeWithoutState(ctx, c); resumed {
			return state, diags
		}
		c = nodepools.WithGeneratedName(c)
	}

	// Where the API refuses a second object of a name, the create itself finds out.
	var refusal tfvalue.Diags
	var taken bool
	if !r.adopts() && !r.t.NamesMayRepeat {
		if state, taken, refusal = r.trySend(ctx, c, markSet{}); state.Exists() || ctx.Err() != nil {
			return state, refusal
		}
	}
	namesake, id, diags := r.findNamesake(ctx, c)
	switch {
	case refusal.Failed() && (diags.Failed() || (!namesake.Exists() && !taken) || r.isTakenOverByCreate(namesake)):
		return c.Unchanged(), refusal
	case diags.Failed():
		return c.Unchanged(), diags
	case !namesake.Exists():
		return r.send(ctx, c, markSet{})
	case namesake.is(health.Deleting):
		return r.sendOnceGone(ctx, c, namesake)
	case r.adopts():
		return r.adopt(ctx, c, namesake, id)
	case turn.giveWayToDelete(ctx):
		if namesake, _, diags = r.findNamesake(ctx, c); !diags.Failed() && !namesake.Exists() {
			return r.send(ctx, c, markSet{})
		}
	}
	if refusal.Failed() {
		return c.Unchanged(), refusal
	}
	return c.Unchanged(), tfvalue.Errorf("creating %s: %s already exists with that name", r.subject(c.Planned), id).Advise("%s", advice.NameIsTaken(id))
}

func (r *Resource) send(ctx context.Context, c tfvalue.Change, m markSet) (tfvalue.Object, tfvalue.Diags) {
	state, _, diags := r.trySend(ctx, c, m)
	return state, diags
}

func (r *Resource) trySend(ctx context.Context, c tfvalue.Change, m markSet) (_ tfvalue.Object, nameWasTaken bool, _ tfvalue.Diags) {
	call := lifecycle.Call{Waits: r.waits(c.Planned)}
	created, diags := r.write(ctx, c, call, markSet{}, m)
	if diags.Failed() && created.Exists() && r.isTakenOverByCreate(created) { // Store nothing: Terraform would taint it, and then delete it.
		return c.Unchanged(), false, diags.Advise("It already existed, and is not in state. Fix the cause and apply again.")
	}
	return r.stored(created, newEntry(m), r.finishedByWrite(c.Prior, call, created, diags.Failed())), created.nameWasTaken, diags
}

func newEntry(m markSet) cty.Value { return cty.ObjectVal(values{markerKey: cty.StringVal(m.adopted)}) }

// sendOnceGone marks the new object, because state may hold a deposed entry for the one that is leaving.
func (r *Resource) sendOnceGone(ctx context.Context, c tfvalue.Change, leaving object) (tfvalue.Object, tfvalue.Diags) {
	watch := client.Watch[object]{Subject: r.subject(leaving.Value), Get: func(ctx context.Context, _ client.Freshness) (object, error) {
		seen, diags := r.read(client.Direct(ctx), leaving.Object)
		if !diags.Failed() && !seen.Exists() {
			return seen, client.ErrNotFound
		}
		return seen, diags.Err()
	}}
	err := watch.UntilGone(ctx, func(_ context.Context, seen object) (client.Progress, error) {
		return client.Progress{Done: !seen.is(health.Deleting), Status: seen.health.String()}, nil
	})
	if err != nil {
		return c.Unchanged(), tfvalue.Errorf("creating %s: %s: %s", r.subject(c.Planned), client.ErrNamesakeIsLeaving, err).
			Advise("%s", advice.NamesakeIsLeaving(r.t.ImportID(leaving.Value)))
	}
	return r.send(ctx, c, newMarker())
}

// isTakenOverByCreate reports whether "creating" the object means taking over one that always exists, such as a ROSA default pool.
func (r *Resource) isTakenOverByCreate(o object) bool {
	return r.t.Irreplaceable != nil && r.t.Irreplaceable(o.Value) != ""
}

func (r *Resource) adopts() bool {
	meta, ok := r.meta().(*lifecycle.Meta)
	return ok && meta.AdoptExisting
}

// findNamesake reads the object that is in the way of a create, if there is one.
func (r *Resource) findNamesake(ctx context.Context, c tfvalue.Change) (_ object, importID string, _ tfvalue.Diags) {
	none := object{Object: c.Unchanged()}
	ids := []string{r.t.ImportID(c.Planned)}
	if r.t.Locate != nil {
		var err error
		if ids, err = r.t.Locate(ctx, r.meta(), attr.NewConfig(c.Planned)); err != nil {
			return none, "", tfvalue.Errorf("looking for an existing %s: %s", r.t.Noun, err)
		}
	}
	for _, id := range ids {
		found, diags := r.readNamesake(ctx, id, c.Config)
		if diags.Failed() {
			return none, "", diags
		}
		if found.Exists() && (!r.t.NamesMayRepeat || r.wouldBeTwin(ctx, found, c)) {
			return found, id, nil
		}
	}
	return none, "", nil
}

func (r *Resource) readNamesake(ctx context.Context, id string, config cty.Value) (object, tfvalue.Diags) {
	imported, diags := r.sdk.Import(ctx, id)
	if diags.Failed() {
		return object{}, diags
	}
	found, diags := r.read(client.Direct(ctx), imported)
	if diags.Failed() {
		return object{}, diags
	}
	if found.Exists() && r.t.AsConfigured != nil {
		found.Value = r.t.AsConfigured(found.Value, config)
	}
	found.Value = r.completed(found.Value)
	return found, nil
}

// wouldBeTwin reports whether the create would duplicate the namesake. One that is being deleted,
// or differs in a fixed argument, is the old half of a replacement and no duplicate.
func (r *Resource) wouldBeTwin(ctx context.Context, namesake object, c tfvalue.Change) bool {
	plan, diags := r.sdk.Plan(ctx, proposal(namesake.Value, c.Config))
	return !namesake.is(health.Deleting) && (diags.Failed() || len(plan.Causes()) == 0)
}

// adopt stores nothing unless it succeeds: a tainted entry would have the
// next apply destroy an object that we did not create.
func (r *Resource) adopt(ctx context.Context, c tfvalue.Change, existing object, id string) (tfvalue.Object, tfvalue.Diags) {
	// An adoption never rotates, so what a pool would rather rotate for changes in place.
	change := proposal(existing.Value, with(c.Config, values{nodepools.StandInNameKey: cty.NullVal(cty.String)}))
	if r.t.Size != nil {
		change = r.size().KeepOutsideSize(change)
	}
	plan, diags := r.sdk.Plan(ctx, change)
	if fixed := plan.Causes(); len(fixed) > 0 {
		diags = tfvalue.Errorf("%s already exists and cannot be adopted: it differs in %s, which cannot be changed", id, fixed)
	}
	if diags.Failed() {
		return c.Unchanged(), diags.Advise("%s was not adopted, and nothing was changed. Choose another name, make the configuration match, or import it:%s", id, advice.ImportCommand(id))
	}

	plan.Planned, plan.Config = copied(plan.Planned, c.Config, nodepools.StandInNameKey), copied(plan.Config, c.Config, nodepools.StandInNameKey)
	plan, _ = r.planUpdate(plan)
	call, marked := lifecycle.Call{Waits: r.waitsFor(plan), PlannedFrom: plan.Prior, PlanReplacesNodes: operationOf(plan).ReplacesNodes()}, existing.marks
	marked.adopted = newMarker().adopted
	var adopted object
	_, diags = r.inRolloutGroup(ctx, plan, func() (_ tfvalue.Object, diags tfvalue.Diags) {
		if diags = r.beginUpdate(plan, call.PlanReplacesNodes); diags.Failed() {
			return c.Unchanged(), diags
		}
		adopted, diags = r.write(ctx, plan, call, existing.marks, marked)
		return adopted.Object, diags
	})
	if diags.Failed() && r.paceOf(r.t.ImportID(plan.Prior)).Record().Held {
		return c.Unchanged(), diags
	}
	if diags.Failed() {
		return c.Unchanged(), diags.Advise("%s already existed and is not in state, because it did not settle. Fix the cause and apply again to go on. "+
			"If it cannot recover, import it and then taint it; the next apply destroys it with all that runs on it, and creates it again:%s", id, advice.ImportCommand(id))
	}
	warning := tfvalue.Warning(fmt.Sprintf("adopted %s %s, which already existed", r.t.Name, id),
		"adopt_existing is on, so it was brought to the configuration and is now in state. A destroy deletes it.")
	return r.stored(adopted, newEntry(marked), r.finishedByWrite(plan.Prior, call, adopted, false)), append(diags, warning...)
}

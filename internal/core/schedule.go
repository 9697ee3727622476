package core

import (
	"context"
	"errors"
	"strings"

	"github.com/hashicorp/go-cty/cty"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/tfvalue"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/health"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/schedule"
)

// paceOf is that of the object with that import ID.
func (r *Resource) paceOf(id string) *schedule.Pace {
	meta, configured := r.meta().(*lifecycle.Meta)
	if !configured {
		return nil
	}
	return meta.Schedule.Pace(r.t.Name + " " + id)
}

// removesNodes reports whether an update takes Nodes away without replacing them, or with a null plan whether a delete takes any.
func (r *Resource) removesNodes(prior, planned cty.Value) bool {
	if r.t.RemovesNodes != nil {
		return r.t.RemovesNodes(prior, planned)
	}
	return r.t.Size != nil && (planned.IsNull() || r.size().Shrinks(prior, planned))
}

// deleteRemovesNodes is false for an object that wants no nodes, never got any, or is on its way out already.
func (r *Resource) deleteRemovesNodes(o object) bool {
	size := o.health.Size
	isEmpty := size != nil && size.Running == 0 && (size.Wanted == 0 || !isFinished(o.Object))
	return o.health.State != "" && !o.is(health.Deleting) && !isEmpty && r.removesNodes(o.Value, r.sdk.Null())
}

// beginUpdate counts an update in which the vendor takes Nodes away as one batch. A rollout's runner asks for each of its own.
func (r *Resource) beginUpdate(c tfvalue.Change, replacesNodes bool) tfvalue.Diags {
	if (replacesNodes && !r.t.RollsItself) || r.removesNodes(c.Prior, c.Planned) {
		return r.beginBatch(r.t.ImportID(c.Prior), "changed")
	}
	return nil
}

// beginReplacement holds the create of a replacement that comes before its delete, which then finds its batch begun.
// At apply, Terraform does not say that a create is one. Only a namesake that it would run beside shows it.
func (r *Resource) beginReplacement(ctx context.Context, c tfvalue.Change, turn *turn) tfvalue.Diags {
	meta, configured := r.meta().(*lifecycle.Meta)
	if !configured || !meta.Schedule.MayHold() || !r.t.NamesMayRepeat || isClosed(turn.deleteBegan) || !r.removesNodes(c.Planned, r.sdk.Null()) {
		return nil
	}
	ids, _ := r.t.Locate(ctx, meta, attr.NewConfig(c.Planned)) // The create looks again, and reports a failure.
	for _, id := range ids {
		old, diags := r.readNamesake(ctx, id, c.Config)
		if !diags.Failed() && old.Exists() && !old.is(health.Deleting) && !r.wouldBeTwin(ctx, old, c) {
			return r.beginBatch(r.t.ImportID(old.Value), "replaced")
		}
	}
	return nil
}

func (r *Resource) beginBatch(id, fate string) tfvalue.Diags {
	pace := r.paceOf(id)
	if hold := pace.Begin(false); hold != nil {
		return withHold(hold, tfvalue.Errorf("%s %s was not %s: %s", r.t.Noun, id, fate, hold).Advise(nothingChanged))
	}
	pace.Commit()
	return nil
}

// endBatch follows every operation on an object. A create has had a batch if it took over an object.
func (r *Resource) endBatch(c tfvalue.Change, state tfvalue.Object) tfvalue.Diags {
	object := c.Prior
	if c.Creates() {
		object = state.Value
	}
	if object.IsNull() {
		return nil
	}
	pace := r.paceOf(r.t.ImportID(object))
	pace.End()
	if !pace.Record().SkippedWindow {
		return nil
	}
	return tfvalue.Warning(r.subject(object)+" was not held by the maintenance_window, because "+skipGatesVariable+" is set", "Its Nodes may go outside every window.")
}

const nothingChanged = "Nothing was changed."

// holdIn gives the hold that a rollout ended with, or nil.
func holdIn(err error) (hold *schedule.Hold) {
	errors.As(err, &hold)
	return hold
}

// withHold completes the errors of an operation that the schedule has held.
func withHold(hold *schedule.Hold, diags tfvalue.Diags) tfvalue.Diags {
	next := "Apply again to go on."
	if !hold.Opens.IsZero() {
		next = "Apply again inside a window to go on. If it cannot wait, set " + skipGatesVariable + "=true for one run, which skips the health checks too."
	}
	for _, one := range diags {
		if (tfvalue.Diags{one}).Failed() {
			one.Detail = strings.TrimSpace(one.Detail + "\n\n" + next)
		}
	}
	if hold.Closed {
		return diags
	}
	return asPaused(diags)
}

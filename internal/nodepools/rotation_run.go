package nodepools

import (
	"context"
	"crypto/sha256"
	"fmt"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-log/tflog"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/deadline"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/steps"
)

// standIn is whatever pool has the stand-in's name.
type standIn struct {
	steps.Object
	// ours says that it carries this pool's mark.
	ours bool
}

// markFor derives from the ID, because nothing random would outlive a kill.
func markFor(id string) string { return fmt.Sprintf("%.12x", sha256.Sum256([]byte(id))) }

// readStandIn reads the stand-in of a pool through a copy of the pool's state,
// so that it has the same timeouts. Its ready is false only if it has failed.
func (r Rotation) readStandIn(ctx context.Context, pool steps.Object) (standIn, steps.Diags) {
	name := standInName(pool.Value)
	if name == "" {
		return standIn{Object: steps.Object{Value: cty.NullVal(pool.Value.Type())}}, nil
	}
	read, diags := r.Runner.Read(ctx, r.addressed(attr.With(pool.Value, nameKey, cty.StringVal(name))).Probe())
	return standIn{Object: read, ours: read.Exists() && read.Marks.StandInFor == markFor(r.t.ImportID(pool.Value))}, diags
}

// addressed is a state that Read can start from, as after an import.
func (r Rotation) addressed(value cty.Value) steps.Object {
	return steps.Object{Value: attr.With(value, "id", cty.StringVal(r.t.ImportID(value)))}
}

// rotationRun is one apply's part of a rotation.
type rotationRun struct {
	Rotation
	id string
	// config is the user's, except that every step waits.
	config cty.Value
	// last is the pool as last seen; pool is null while there is none.
	last, pool steps.Object
	standIn    standIn
	diags      steps.Diags
}

// resume does whatever is left to do, which may be a plain create or update.
func (r Rotation) resume(ctx context.Context, c steps.Change) (steps.Object, steps.Diags) {
	run, diags := r.survey(ctx, c)
	if diags.Failed() {
		return c.Unchanged(), diags
	}
	replace := !run.pool.Exists() || (run.standIn.ours && failed(run.pool))
	if !replace {
		plan, diags := steps.Propose(ctx, r.Runner, run.pool, run.config)
		if diags.Failed() {
			return c.Unchanged(), diags
		}
		replace = len(plan.Replacing()) > 0
	}
	if c.Creates() && !run.standIn.ours {
		applied, diags := r.Runner.Apply(ctx, c)
		return withPending(applied, false), diags
	}

	if limit, err := attr.ParseDuration(attr.At(c.Config, schema.TimeoutsConfigKey+"."+schema.TimeoutUpdate).String()); err == nil {
		var cancel context.CancelFunc
		ctx, cancel = deadline.Limit{Duration: limit, Setting: "timeouts.update"}.Apply(ctx)
		defer cancel()
	}
	if !replace && !run.standIn.ours {
		run.config = c.Config // No stand-in depends on this update's wait.
	}
	finished := run.finish(ctx, replace)
	if !finished {
		run.diags.Advise("The rotation of %s through %q is unfinished; no pool was deleted before another was ready. Apply again to go on from here.", run.id, standInName(c.Config))
		if c.Creates() {
			return c.Unchanged(), run.diags // A tainted entry would take the stand-in down with it.
		}
	}
	for _, key := range []string{standInNameKey, soakKey, lifecycle.WaitForReadyKey} {
		run.last.Value = attr.With(run.last.Value, key, attr.At(c.Planned, key).Value())
	}
	return withPending(run.last, !finished), run.diags
}

// survey reads the pool and its stand-in.
func (r Rotation) survey(ctx context.Context, c steps.Change) (*rotationRun, steps.Diags) {
	known := c.Unchanged()
	if c.Creates() {
		// A kill between the delete and the create leaves only the stand-in.
		known = r.addressed(cty.UnknownAsNull(c.Planned))
	}
	known.Value = attr.With(known.Value, standInNameKey, attr.At(c.Config, standInNameKey).Value())
	run := &rotationRun{Rotation: r, id: r.t.ImportID(known.Value), last: known, config: attr.With(c.Config, lifecycle.WaitForReadyKey, cty.True)}

	var diags steps.Diags
	if run.standIn, diags = r.readStandIn(ctx, known); diags.Failed() {
		return nil, diags
	}
	if run.pool.Value = cty.NullVal(known.Value.Type()); run.standIn.ours || !c.Creates() {
		run.pool, diags = r.Runner.Read(ctx, known.Probe())
	}
	return run, diags
}

// finish reports whether the pool is now as configured, with no stand-in left.
func (run *rotationRun) finish(ctx context.Context, replace bool) bool {
	size, sized := run.liveSize()
	if attr.At(run.config, externalKey).Bool() && sized && !autoscaled(*run.t.Size, run.config) {
		run.config = withNumber(run.config, run.t.Size.Count, size)
	}
	if replace {
		run.diags = append(run.diags, run.warnOfMinimum(run.config)...) // Terraform 0.12 drops the plan's warnings.
		// With no pool left and no stand-in, there is no capacity to keep.
		if (run.pool.Exists() || run.standIn.ours) && !run.raiseStandIn(ctx, size, sized) {
			return false
		}
		if run.pool.Exists() && !run.remove(ctx, &run.pool) {
			return false
		}
		start := run.config
		if autoscaled(*run.t.Size, start) {
			start = run.atSize(start, size, sized)
		}
		if !run.bring(ctx, &run.pool, start, steps.Marks{}) {
			return false
		}
	}
	if (!replace || autoscaled(*run.t.Size, run.config)) && !run.bring(ctx, &run.pool, run.config, run.pool.Marks) {
		return false
	}
	return !run.standIn.ours || run.remove(ctx, &run.standIn.Object)
}

// liveSize is the larger of the pool and its stand-in, if the API shows it.
func (run *rotationRun) liveSize() (size int64, shown bool) {
	for _, o := range []steps.Object{run.pool, run.standIn.Object} {
		if o.Exists() && (run.t.ImportID(o.Value) == run.id || run.standIn.ours) {
			count, ok := liveCount(*run.t.Size, o.Value)
			size, shown = max(size, count), shown || ok
		}
	}
	return size, shown
}

// atSize makes a configuration start with that many nodes, within its bounds.
func (run *rotationRun) atSize(config cty.Value, size int64, shown bool) cty.Value {
	switch paths := run.t.Size; {
	case !shown:
		return config
	case autoscaled(*paths, config):
		return withNumber(config, paths.Min, min(max(size, number(config, paths.Min)), number(config, paths.Max)))
	default:
		return withNumber(config, paths.Count, size)
	}
}

func (run *rotationRun) raiseStandIn(ctx context.Context, size int64, sized bool) bool {
	name := standInName(run.config)
	if run.standIn.Exists() && !run.standIn.ours {
		run.diags = steps.Errorf("pool %s exists and is not a stand-in for %s, so it is left alone; choose another %s", run.t.ImportID(run.standIn.Value), run.id, standInNameKey)
		return false
	}
	config := run.atSize(attr.With(run.config, nameKey, cty.StringVal(name)), size, sized)
	if run.standIn.ours {
		plan, diags := steps.Propose(ctx, run.Runner, run.standIn.Object, config)
		if run.fails(diags) {
			return false
		}
		outdated := len(plan.Replacing()) > 0
		switch {
		case failed(run.standIn.Object), outdated && run.pool.Exists() && !failed(run.pool) && run.await(ctx, &run.pool):
			if run.fails(steps.Destroy(ctx, run.Runner, run.standIn.Object)) {
				return false
			}
			run.standIn.Value = cty.NullVal(config.Type())
		case outdated:
			// It was made for an earlier configuration, but is the only capacity there is.
			return !run.diags.Failed() && run.await(ctx, &run.standIn.Object)
		}
	}
	run.standIn.ours = true
	return run.bring(ctx, &run.standIn.Object, config, steps.Marks{StandInFor: markFor(run.id)})
}

// bring creates or updates a pool, and waits until it is ready.
func (run *rotationRun) bring(ctx context.Context, o *steps.Object, config cty.Value, marks steps.Marks) bool {
	tflog.Info(ctx, "rotation of "+run.id+": bringing up "+attr.At(config, nameKey).String())
	from := *o
	if from.Exists() {
		from = from.WithReady(false)
	}
	plan, diags := steps.Propose(ctx, run.Runner, from, config)
	if run.fails(diags) {
		return false
	}
	plan.Marks = marks
	return run.apply(ctx, o, plan)
}

// await waits until a pool is ready, and changes nothing.
func (run *rotationRun) await(ctx context.Context, o *steps.Object) bool {
	same := attr.With(o.WithReady(false).Value, lifecycle.WaitForReadyKey, cty.True)
	return run.apply(ctx, o, steps.Change{
		Prior:   same,
		Planned: attr.With(same, lifecycle.ReadyKey, cty.UnknownVal(cty.Bool)),
		Config:  same,
		Private: o.Private, PriorMarks: o.Marks, Marks: o.Marks,
	})
}

func (run *rotationRun) apply(ctx context.Context, o *steps.Object, c steps.Change) bool {
	applied, diags := run.Runner.Apply(ctx, c)
	if *o = applied; run.t.ImportID(applied.Value) == run.id {
		run.last = applied
	}
	return !run.fails(diags)
}

// remove deletes a pool after the soak.
func (run *rotationRun) remove(ctx context.Context, o *steps.Object) bool {
	if soak, err := attr.ParseDuration(attr.At(run.config, soakKey).String()); err == nil {
		tflog.Info(ctx, fmt.Sprintf("rotation of %s: soaking for %s", run.id, soak))
		if client.Sleep(ctx, soak) != nil {
			return !run.fails(steps.Errorf("soaking before the delete of %s: %s", run.t.ImportID(o.Value), context.Cause(ctx)))
		}
	}
	tflog.Info(ctx, "rotation of "+run.id+": deleting "+run.t.ImportID(o.Value))
	if run.fails(steps.Destroy(ctx, run.Runner, *o)) {
		return false
	}
	*o = steps.Object{Value: cty.NullVal(o.Value.Type())}
	return true
}

func (run *rotationRun) fails(diags steps.Diags) bool {
	run.diags = append(run.diags, diags...)
	return diags.Failed()
}

// failed is for an object that was read from a probe.
func failed(o steps.Object) bool { return !attr.At(o.Value, lifecycle.ReadyKey).Bool() }

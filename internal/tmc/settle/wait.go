// Package settle waits until a write to a TMC object has taken effect.
package settle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/health"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/tmc/objectmeta"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/tmc/status"
)

// Object is one TMC object, of any type, as a wait sees it.
type Object[T any] struct {
	// Name reads like "node pool a/b/c/d".
	Name  string
	Get   func(context.Context, client.Freshness) (*T, error)
	Judge func(*T) status.Reading
	// Unshown names the attributes that differ between from and to, and for which got does not have the new value.
	Unshown func(from, to, got *T) []string
	// SizeOnly gives a pool that has this one's size and nothing else.
	SizeOnly func(*T) *T
	// Effect says what an update makes the platform do.
	Effect func(from, to *T) Effect
}

// Effect is what an update makes the platform do.
type Effect int

// The effects, from the least to the greatest.
const (
	NoWork Effect = iota
	WorkOnPresentNodes
	NewNodes
)

// Write is a create or update that is to be waited for.
type Write[T any] struct {
	// From and To are the object as it was and as it was asked to be. From is nil for a create.
	From, To *T
	// Update has no Before for a create.
	api.Update[T]
	Effect Effect
	Goal   health.Goal
	// MayBeLate, if set, reports whether a new object need not be visible yet.
	MayBeLate func() bool
	// finished says that the object had been ready since its last change.
	finished bool
}

// Sent reports whether the server took a write.
func (w Write[T]) Sent() bool { return w.After != w.Before }

// Created is the create of want, which the server answered with reply.
func Created[T any](call *lifecycle.Call, want, reply *T) Write[T] {
	return Write[T]{To: want, Update: api.Update[T]{After: reply}, Effect: NewNodes, Goal: call.Goal(true)}
}

// Updated is the update between from and to.
func (o Object[T]) Updated(call *lifecycle.Call, from, to *T, update api.Update[T]) Write[T] {
	effect := o.Effect(from, to)
	return Write[T]{From: from, To: to, Update: update, Effect: effect, Goal: Goal(call, effect), finished: call.Finished}
}

// Goal is what an update with that effect waits for. It never takes the work that it causes for work that it found.
func Goal(call *lifecycle.Call, effect Effect) health.Goal {
	goal := call.Goal(effect == NewNodes)
	if effect != NoWork && goal.Tolerated == health.Working {
		goal.Tolerated = ""
	}
	return goal
}

// Seen is a copy of an object with its health.
type Seen[T any] struct {
	Copy *T
	status.Reading
}

// See judges a copy.
func (o Object[T]) See(object *T) Seen[T] { return Seen[T]{object, o.Judge(object)} }

// Report tells the core about the copy that is stored.
func (s Seen[T]) Report(call *lifecycle.Call) { Report(call, s.Health, s.Meta) }

// Report tells the core about any TMC object.
func Report(call *lifecycle.Call, h health.Health, meta api.Meta) {
	call.Report(h, meta.UID)
	call.Revision = meta.UpdateTime
}

// Await waits until an object that was only read meets the goal.
func (o Object[T]) Await(ctx context.Context, current *T, goal health.Goal) (Seen[T], error) {
	return o.wait(ctx, Write[T]{From: current, To: current, Update: api.Update[T]{Before: current, After: current}}, rule{goal: goal})
}

// AwaitAfresh is [Object.Await] from a direct read. It returns last if that fails, or finds a namesake.
func (o Object[T]) AwaitAfresh(ctx context.Context, last Seen[T], goal health.Goal) (Seen[T], error) {
	current, err := o.Get(ctx, client.Freshness{})
	if errors.Is(err, client.ErrNotFound) || (err == nil && o.Judge(current).Meta.UID != last.Meta.UID) {
		err = client.ErrDeletedMeanwhile
	}
	if err != nil {
		return last, err
	}
	return o.Await(ctx, current, goal)
}

// Wait waits until a written object has settled. It returns the last copy that it saw, also with an error.
func (o Object[T]) Wait(ctx context.Context, w Write[T]) (Seen[T], error) {
	r := rule{goal: w.Goal}
	if w.Before != nil {
		before := o.Judge(w.Before)
		r.before, r.expectsWork = before.Phase, w.Effect != NoWork && w.Sent()
		r.followsOtherWrite = before.Health.MayBeStale && (w.Effect != NoWork || !w.finished)
	}
	return o.wait(ctx, w, r)
}

func (o Object[T]) wait(ctx context.Context, w Write[T], r rule) (Seen[T], error) {
	started, last := time.Now(), o.See(w.After)
	created, superseded := w.Before == nil, ""
	if !created && o.Judge(w.Before).Meta.ResourceVersion != last.Meta.ResourceVersion {
		superseded = o.Judge(w.Before).Meta.ResourceVersion
	}
	from := cmp.Or(w.From, new(T))
	if w.From == nil && w.Goal.ExternallyScaled { // Its owner may scale it before it is ready.
		from = o.SizeOnly(w.To)
	}
	observe := func(seen Seen[T]) (client.Progress, error) {
		look := observation{Reading: seen.Reading, unshown: o.Unshown(from, w.To, seen.Copy), elapsed: time.Since(started)}
		// Not every change can be seen: a variable that was removed looks like a default.
		if look.superseded = superseded != "" && seen.Meta.ResourceVersion == superseded; look.superseded && len(look.unshown) == 0 {
			look.unshown = []string{"the new " + objectmeta.ResourceVersionKey}
		}
		progress, err := r.observe(look)
		r.shown = r.shown || (len(look.unshown) == 0 && seen.Copy != w.After) || !w.Sent()
		last = seen
		last.Health.MayBeStale = r.leftover(look)
		return progress, err
	}
	progress, err := observe(last)
	if err != nil {
		return last, err
	}
	// A write's reply may only echo the request, so a read has the last word.
	progress.Done = progress.Done && !w.Sent()

	watch, unseen := o.watch(), created
	mayBeUnseen := func() bool {
		if unseen && w.MayBeLate != nil && w.MayBeLate() {
			started = time.Now()
		}
		return unseen && time.Since(started) < status.StaleLimit
	}
	if created {
		watch.MayBeUnseen = func(time.Duration, bool) bool { return mayBeUnseen() }
	}
	err = watch.Until(ctx, progress, func(_ context.Context, object *T) (client.Progress, error) {
		switch seen := o.See(object); {
		case last.Meta.UID == "" || seen.Meta.UID == last.Meta.UID:
			unseen = false
			return observe(seen)
		case mayBeUnseen(): // A stale read shows the earlier object of this name.
			return client.Progress{Status: "accepted, not yet visible"}, nil
		}
		return client.Progress{}, fmt.Errorf("%w, and another has its name", client.ErrDeletedMeanwhile)
	})
	return last, err
}

func (o Object[T]) watch() client.Watch[*T] { return client.Watch[*T]{Subject: o.Name, Get: o.Get} }

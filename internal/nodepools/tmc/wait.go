package tmc

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/tmc"
)

// Subject is one TMC object, of any type, as its waiter sees it.
type Subject[T any] struct {
	// Name reads like "node pool a/b/c/d".
	Name string
	Get  func(context.Context, client.Freshness) (*T, error)
	// Look gives the metadata, and the status without Unshown and Elapsed.
	Look func(*T) (api.Meta, Observation)
	// Unshown names the attributes that differ between from and to, and for which got does not have the new value.
	Unshown func(from, to, got *T) []string
	// SetsToWork reports whether an update should make the object busy.
	SetsToWork func(Write[T]) bool
}

// Write is a create or update that is to be waited for.
type Write[T any] struct {
	// From and To are the object as it was and as it was asked to be. From is nil for a create.
	From, To *T
	// Before is the server's copy ahead of an update; Reply is what the write returned.
	Before, Reply *T
	// ShownIsEnough skips the wait for READY.
	ShownIsEnough bool
	// MayBeLate, if set, reports whether a new object need not be visible yet.
	MayBeLate func() bool
}

// Conclusive reports whether READY at the end of the wait can be believed.
// Without a full wait, READY after an update may be left from before it.
func (w Write[T]) Conclusive() bool { return !w.ShownIsEnough || w.From == nil || w.Reply == w.Before }

// Unwritten is for waiting until an object that was only read is ready.
func Unwritten[T any](current *T) Write[T] {
	return Write[T]{From: current, To: current, Before: current, Reply: current}
}

// Wait waits until a written object has settled. It returns the last copy that
// it saw, also with an error.
func (s Subject[T]) Wait(ctx context.Context, w Write[T]) (*T, error) {
	created := w.From == nil
	rule := Settle{ShownIsEnough: w.ShownIsEnough}
	superseded := ""
	if created {
		w.From = new(T)
	} else {
		before, status := s.Look(w.Before)
		rule.Before, rule.SpecChanged = status.Phase, s.SetsToWork(w)
		if after, _ := s.Look(w.Reply); after.ResourceVersion != before.ResourceVersion {
			superseded = before.ResourceVersion
		}
	}

	started, last := time.Now(), w.Reply
	observe := func(object *T) (client.Progress, error) {
		last = object
		meta, o := s.Look(object)
		o.Unshown, o.Elapsed = s.Unshown(w.From, w.To, object), time.Since(started)
		// Not every change can be seen: a variable that was removed looks like a default.
		if len(o.Unshown) == 0 && superseded != "" && meta.ResourceVersion == superseded {
			o.Unshown = []string{"the new " + ResourceVersionKey}
		}
		return rule.Observe(o)
	}
	progress, err := observe(w.Reply)
	if err != nil {
		return last, err
	}
	// A write's reply may only echo the request, and the next read may not
	// have it yet, so a read has the last word.
	progress.Done = progress.Done && w.Reply == w.Before

	visible := !created
	err = client.Wait(ctx, s.Name, progress, func(ctx context.Context, fresh client.Freshness) (client.Progress, error) {
		if !visible && w.MayBeLate != nil && w.MayBeLate() {
			started = time.Now()
		}
		if !visible {
			fresh = fresh.JustCreated(started)
		}
		object, err := s.Get(ctx, fresh)
		switch {
		case err == nil:
			visible = true
			return observe(object)
		case !errors.Is(err, client.ErrNotFound):
			return client.Progress{}, err
		case !visible && time.Since(started) < StaleLimit:
			return client.Progress{Status: "accepted, not yet visible"}, nil
		}
		return client.Progress{}, fmt.Errorf("it was deleted during the wait: %w", err)
	})
	return last, err
}

// WaitGone waits for an object whose delete was accepted. One of the same name
// with another uid is a successor, and counts as gone.
func (s Subject[T]) WaitGone(ctx context.Context, uid string) error {
	started, deleting := time.Now(), false
	return client.Wait(ctx, s.Name, client.Progress{Status: "delete accepted"}, func(ctx context.Context, fresh client.Freshness) (client.Progress, error) {
		object, err := s.Get(ctx, fresh)
		if errors.Is(err, client.ErrNotFound) {
			return client.Progress{Done: true, Status: "gone"}, nil
		}
		if err != nil {
			return client.Progress{}, err
		}
		meta, o := s.Look(object)
		status := describePhase(o.Phase, o.Reason)
		if o.Phase.Leaving() {
			deleting, uid = true, meta.UID
		}
		switch {
		case uid != "" && meta.UID != uid && (deleting || time.Since(started) >= StaleLimit):
			return client.Progress{Done: true, Status: "gone"}, nil
		case deleting && o.Phase.Failed():
			return client.Progress{}, fmt.Errorf("it failed with phase %s", status)
		}
		return client.Progress{Status: status}, nil
	})
}

// Observe reads the status that pools and ClusterClass clusters have.
func Observe(status api.PoolStatus) Observation {
	return Observation{Phase: status.Phase, Reason: Reason(status.Conditions)}
}

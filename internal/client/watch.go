package client

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// ErrDeletedMeanwhile ends a wait whose object has gone, or has given way to a namesake.
var ErrDeletedMeanwhile = errors.New("it was deleted during the wait")

// Watch follows one object through a wait.
type Watch[T any] struct {
	// Subject reads like "node pool a/b".
	Subject string
	// Get returns [ErrNotFound] if there is no object.
	Get func(context.Context, Freshness) (T, error)
	// LookFirst reads once ahead of the first tick, for an API whose reply to a write does not show the object.
	LookFirst bool
	// MayBeUnseen is set after a create. It reports whether reads may still miss the object,
	// given the time waited and whether one has found it yet.
	MayBeUnseen func(waited time.Duration, seen bool) bool
}

// UnseenFor is the usual [Watch.MayBeUnseen]: a new object shows within the limit, and then stays.
func UnseenFor(limit time.Duration) func(time.Duration, bool) bool {
	return func(waited time.Duration, seen bool) bool { return !seen && waited < limit }
}

// Until polls until judge says that the object is done, or fails. The caller has just seen it as last.
func (w Watch[T]) Until(ctx context.Context, last Progress, judge func(context.Context, T) (Progress, error)) error {
	started, seen := time.Now(), false
	return wait(ctx, w.Subject, last, func(ctx context.Context, fresh Freshness) (Progress, error) {
		if w.MayBeUnseen != nil && !seen {
			fresh = fresh.JustCreated(started)
		}
		object, err := w.Get(ctx, fresh)
		switch {
		case err == nil:
			seen = true
			return judge(ctx, object)
		case !errors.Is(err, ErrNotFound):
			return Progress{}, err
		case w.MayBeUnseen != nil && w.MayBeUnseen(time.Since(started), seen):
			return Progress{Status: "accepted, not yet visible"}, nil
		}
		return Progress{}, fmt.Errorf("%w: %w", ErrDeletedMeanwhile, err)
	}, w.LookFirst)
}

// UntilGone polls until the object is not found, or judge says that what is there counts as gone.
func (w Watch[T]) UntilGone(ctx context.Context, judge func(context.Context, T) (Progress, error)) error {
	return wait(ctx, w.Subject, Progress{Status: "delete accepted"}, func(ctx context.Context, fresh Freshness) (Progress, error) {
		object, err := w.Get(ctx, fresh)
		if errors.Is(err, ErrNotFound) {
			return Progress{Done: true, Status: "gone"}, nil
		}
		if err != nil {
			return Progress{}, err
		}
		return judge(ctx, object)
	}, w.LookFirst)
}

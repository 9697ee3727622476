package client

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/hashicorp/terraform-plugin-log/tflog"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/report/progress"
)

const (
	minBackoff = 250 * time.Millisecond
	maxBackoff = 10 * time.Second
	// lastLookLimit bounds the look-up that follows an interrupted create.
	lastLookLimit = 3 * time.Second
)

// Retry repeats a step of several requests, such as read, edit and write, while
// again says so and ctx lasts. It is for failures that the transport cannot
// mend by sending the same bytes again.
func Retry(ctx context.Context, again func(error) bool, step func() error) error {
	var last error
	reporter := progress.Start(ctx, "")
	defer reporter.Stop()
	for attempt := 0; ; attempt++ {
		err := step()
		switch {
		case err != nil && ctx.Err() != nil && last != nil && !Uncertain(err):
			return gaveUp(ctx, last)
		case err == nil || ctx.Err() != nil || !again(err):
			return err
		}
		last = err
		var pause time.Duration
		if failure := (*APIError)(nil); errors.As(err, &failure) {
			pause = failure.RetryAfter
		}
		if Sleep(ctx, logPause(ctx, reporter, err, pause, attempt)) != nil {
			return gaveUp(ctx, err)
		}
	}
}

// Create describes a create on an API whose only guard against a repeat is the name.
type Create[T any] struct {
	// Send makes the request, with [ResendIfRefused]. It returns [ErrExists] when the name is taken.
	Send func(context.Context) (T, error)
	// Find reads the object directly. It returns [ErrNotFound] when there is
	// none, and [ErrExists] when the one it finds is not what Send asks for.
	Find func(context.Context) (T, error)
}

// CreateOnce ends with one object however many replies are lost. The caller has
// seen that the name was free, so an object found after a lost reply is ours.
func CreateOnce[T any](ctx context.Context, c Create[T]) (T, error) {
	var object T
	lost := false
	err := Retry(ctx, Uncertain, func() (err error) {
		object, err = c.Send(ctx)
		lost = lost || Uncertain(err)
		if !lost || err == nil || ctx.Err() != nil {
			return err
		}
		found, findErr := c.Find(context.WithValue(ctx, waitKey{}, true))
		switch {
		case !errors.Is(findErr, ErrNotFound):
			object = found
			return findErr
		case errors.Is(err, ErrExists):
			// The name is taken and the read is stale: look again.
			return MarkUncertain(errors.New("the object is not visible yet"))
		}
		return err
	})
	if err == nil || !lost {
		return object, err
	}
	if ctx.Err() != nil {
		if found, findErr := FindLate(ctx, c.Find); findErr == nil {
			return found, nil
		}
	}
	return object, MarkUncertain(err)
}

// FindLate looks for what a create with an unknown outcome made, even after ctx
// has ended. It looks again on [ErrNotFound], since a new object shows late.
func FindLate[T any](ctx context.Context, find func(context.Context) (T, error)) (T, error) {
	ctx, cancel := LastLook(ctx)
	defer cancel()
	for {
		found, err := find(ctx)
		if !errors.Is(err, ErrNotFound) || Sleep(ctx, minBackoff) != nil {
			return found, err
		}
	}
}

// Backoff is the jittered pause after the given failed attempt, counted from 0.
func Backoff(attempt int) time.Duration {
	ceiling := min(minBackoff<<min(attempt, 10), maxBackoff)
	return ceiling/2 + rand.N(ceiling/2) //nolint:gosec // Jitter needs no secrecy.
}

// logPause picks the pause before a retry, asked or else backoff, and logs it.
// Only a fault that does not pass at once is worth a line of progress.
func logPause(ctx context.Context, reporter *progress.Reporter, cause error, asked time.Duration, attempt int) time.Duration {
	if asked <= 0 {
		asked = Backoff(attempt)
	}
	tflog.Info(ctx, "retrying", map[string]any{"error": cause.Error(), "attempt": attempt + 1, "pause": asked.Round(time.Millisecond).String()})
	if attempt >= 2 || asked > maxBackoff {
		reporter.Report("retrying: " + withoutRequestID(cause))
	}
	return asked
}

// withoutRequestID gives the same text for each repeat of a failure.
func withoutRequestID(err error) string {
	failure := (*APIError)(nil)
	if !errors.As(err, &failure) {
		return err.Error()
	}
	plain := *failure
	plain.RequestID = ""
	return plain.Error()
}

// Sleep pauses for d, or returns the error of a ctx that ends first.
func Sleep(ctx context.Context, d time.Duration) error {
	if d <= 0 {
		return ctx.Err()
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}

// Stopped says why ctx ended, for a client whose library reports only that it did.
func Stopped(ctx context.Context) error { return gaveUp(ctx, nil) }

// LastLook returns a short-lived context that outlasts ctx, to learn what an
// operation left behind when it ran out of time.
func LastLook(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), lastLookLimit)
}

package client

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/report/progress"
)

const (
	minPoll = 400 * time.Millisecond
	maxPoll = 16 * minPoll
)

// epoch anchors the ticks that all waiters poll on, so that siblings ask at
// the same moment and one list call answers them all.
var epoch = time.Now()

// waitKey marks the context of a wait, in which a read outlasts [ReadLimit].
type waitKey struct{}

// Progress is a settle rule's verdict on one observation.
type Progress struct {
	Done bool
	// Status is reported when it changes, and the last one goes into a timeout's error.
	Status string
	// Cause is a reason that the server gives apart from the object. It is reported after Status.
	Cause string
}

func (p Progress) report() string {
	if p.Cause == "" {
		return p.Status
	}
	return p.Status + "; " + p.Cause
}

// Poll observes an object once, no older than fresh allows. An error ends the wait.
type Poll func(ctx context.Context, fresh Freshness) (Progress, error)

// Wait polls until the object has settled, poll fails or ctx ends. The first
// poll comes on the next tick; the caller has just seen the object as last.
func Wait(ctx context.Context, subject string, last Progress, poll Poll) error {
	return wait(ctx, subject, last, poll, false)
}

// LookAndWait is [Wait] with one direct read ahead of the first tick.
func LookAndWait(ctx context.Context, subject string, last Progress, poll Poll) error {
	return wait(ctx, subject, last, poll, true)
}

func wait(ctx context.Context, subject string, last Progress, poll Poll, atOnce bool) error {
	ctx = context.WithValue(ctx, waitKey{}, true)
	started := time.Now()
	reporter := progress.Start(ctx, subject)
	defer reporter.Stop()
	for ; ; atOnce = false {
		reporter.Report(last.report())
		if last.Done {
			return nil
		}

		var fresh Freshness
		if !atOnce {
			interval, now := pollInterval(time.Since(started)), time.Now()
			tick := now.Add(interval - (now.Sub(epoch)%interval+interval)%interval)
			if Sleep(ctx, time.Until(tick)) != nil {
				return stillWaiting(gaveUp(ctx, nil), last)
			}
			fresh = Freshness{since: tick, span: interval * 3 / 2}
		}
		next, err := poll(ctx, fresh)
		if err != nil && ctx.Err() != nil {
			if errors.Is(err, context.Canceled) {
				err = nil
			}
			return stillWaiting(gaveUp(ctx, err), last)
		}
		if err != nil {
			reporter.Report(Progress{Status: "stopped: " + err.Error(), Cause: next.Cause}.report())
			return err
		}
		last = next
	}
}

func stillWaiting(err error, last Progress) error {
	return fmt.Errorf("%w; last status: %s", err, last.Status)
}

// pollInterval stays within 5% of the time waited. It only ever doubles, so
// that the ticks of an old waiter are ticks of a young one too.
func pollInterval(waited time.Duration) time.Duration {
	interval := minPoll
	for interval < maxPoll && 2*interval <= waited/20 {
		interval *= 2
	}
	return interval
}

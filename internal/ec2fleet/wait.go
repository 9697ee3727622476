package ec2fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/aws"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/health"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/roll"
)

const (
	// visibleLimit is how long AWS advises to wait for a new ID to be known everywhere.
	visibleLimit = 5 * time.Minute
	// historyEvery spaces the history calls of a fleet that reports an error, and
	// quietHistoryEvery those of one that is merely short.
	historyEvery      = 2 * time.Second
	quietHistoryEvery = 15 * time.Second
	// clockSlack lets every event of a new fleet count as new, even if our clock is ahead.
	clockSlack = 15 * time.Minute
	// historyKept is a little less than EC2 keeps.
	historyKept = 47 * time.Hour
)

var (
	// hopeless are the events that no amount of waiting mends.
	hopeless = []string{"iamFleetRoleInvalid", "spotFleetRequestConfigurationInvalid", "spotInstanceCountLimitExceeded"}
	// setbacks explain a shortfall that may pass.
	setbacks = []string{"allLaunchSpecsTemporarilyBlacklisted", "launchSpecTemporarilyBlacklisted", "launchSpecUnusable", "fleetProgressHalted"}
)

// waitFleet waits until the rule is met. It returns the last copy that it saw and its health, also with an error.
func waitFleet(ctx context.Context, c *aws.Client, ref aws.Ref, rule *settle, last *aws.Fleet) (*aws.Fleet, health.Health, error) {
	started, visible := time.Now(), rule.created == nil
	past := history{c: c, ref: ref, wroteAt: rule.wroteAt, readAt: started.Add(-historyEvery)}
	progress := client.Progress{Status: "accepted"}
	var err error
	if rule.wroteAt.IsZero() && len(rule.set)+len(rule.removed) == 0 {
		progress, err = rule.observe(last, 0) // Nothing was written, so that read counts.
	}
	watch := watchFleet(c, ref, last.Type != aws.Instant)
	if rule.created != nil {
		// A read can miss a new fleet even after another has found it.
		watch.MayBeUnseen = func(waited time.Duration, seen bool) bool {
			return waited < roll.StaleLimit || (!seen && waited < visibleLimit)
		}
	}
	if err == nil {
		err = watch.Until(ctx, progress, func(ctx context.Context, fleet *aws.Fleet) (client.Progress, error) {
			visible, last = true, withOutcome(fleet, rule.created)
			progress, err := rule.observe(last, time.Since(started))
			if err == nil && !progress.Done && !rule.goal.NoWait && last.Type != aws.Instant && past.readIfDue(ctx, last) && past.hopeless() {
				err = fmt.Errorf("it cannot launch, and has %s", rule.health(last).Size)
			}
			if !progress.Done {
				progress.Cause = past.latest()
			}
			return progress, err
		})
	}

	h := rule.health(last)
	if err == nil {
		h.MayBeStale = h.MayBeStale && rule.goal.NoWait
		return last, h, nil
	}
	explained := errors.Is(err, client.ErrInterrupted) || errors.Is(err, client.ErrNotFound) || errors.Is(err, errOverwritten) || errors.As(err, new(shortfall))
	if explained || !visible || last.Type == aws.Instant {
		return last, h, err
	}
	if !past.hopeless() {
		ctx, cancel := client.LastLook(ctx)
		defer cancel()
		past.read(ctx)
	}
	err = fmt.Errorf("%w; %s", err, past.cause())
	if errors.Is(err, context.DeadlineExceeded) && !enough(last.FulfilledCapacity, last.Target.Total, rule.percent) {
		err = shortfall{error: err}
	}
	return last, h, err
}

// watchFleet shares its region's list only if the fleet is in it, which an instant or a deleted one is not.
func watchFleet(c *aws.Client, ref aws.Ref, listed bool) client.Watch[*aws.Fleet] {
	return client.Watch[*aws.Fleet]{
		Subject:   fleetObject(ref.ID).String(),
		LookFirst: true,
		Get: func(ctx context.Context, fresh client.Freshness) (*aws.Fleet, error) {
			if !listed {
				fresh = client.Freshness{}
			}
			return c.GetFleet(ctx, ref, fresh)
		},
	}
}

// withOutcome adds what only CreateFleet's reply may have told of an instant fleet.
func withOutcome(fleet, created *aws.Fleet) *aws.Fleet {
	if created == nil {
		return fleet
	}
	merged := *fleet
	if len(merged.Instances) == 0 {
		merged.Instances = created.Instances
	}
	if len(merged.Errors) == 0 {
		merged.Errors = created.Errors
	}
	return &merged
}

// history holds the events that explain why a fleet is short.
type history struct {
	c               *aws.Client
	ref             aws.Ref
	wroteAt, readAt time.Time
	// problems are oldest first.
	problems []aws.Event
	err      error
}

func (h *history) readIfDue(ctx context.Context, f *aws.Fleet) bool {
	every := quietHistoryEvery
	if f.ActivityStatus == aws.ActivityError {
		every = historyEvery
	} else if h.wroteAt.IsZero() {
		return false // An old error of a fleet that now reports none decides nothing.
	}
	if time.Since(h.readAt) < every {
		return false
	}
	h.read(ctx)
	return true
}

func (h *history) read(ctx context.Context) {
	since := time.Now().Add(-historyKept)
	if !h.wroteAt.IsZero() {
		since = h.wroteAt.Add(-time.Hour)
	}
	events, err := h.c.History(ctx, h.ref, since)
	h.readAt, h.err = time.Now(), err
	if err != nil {
		return
	}
	h.problems = slices.DeleteFunc(events, func(e aws.Event) bool {
		return !strings.Contains(e.Type, "error") && !slices.Contains(hopeless, e.SubType) && !slices.Contains(setbacks, e.SubType)
	})
}

// hopeless looks at the last minute of problems, but not at those from before the write, which may have mended them.
func (h *history) hopeless() bool {
	return slices.ContainsFunc(h.problems, func(e aws.Event) bool {
		return slices.Contains(hopeless, e.SubType) && !e.At.Before(h.wroteAt.Truncate(time.Millisecond)) &&
			h.problems[len(h.problems)-1].At.Sub(e.At) < time.Minute
	})
}

// latest is the newest problem, if there is one.
func (h *history) latest() string {
	if len(h.problems) == 0 {
		return ""
	}
	e := h.problems[len(h.problems)-1]
	return cmp.Or(e.Description, e.SubType)
}

// cause gives the latest event of each kind, newest first.
func (h *history) cause() string {
	var kinds, texts []string
	for _, e := range slices.Backward(h.problems) {
		if !slices.Contains(kinds, e.SubType) {
			kinds, texts = append(kinds, e.SubType), append(texts, e.SubType+": "+e.Description)
		}
	}
	switch {
	case len(texts) > 0:
		return "its history says " + strings.Join(texts, "; ")
	case h.err != nil:
		return "its history could not be read: " + h.err.Error()
	}
	return "its history names no cause yet"
}

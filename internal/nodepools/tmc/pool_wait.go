package tmc

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/tmc"
)

// PoolWrite is a create or update that is to be waited for.
type PoolWrite struct {
	// From and To are the pool as it was and as it was asked to be. From is nil for a create.
	From, To *api.Pool
	// Before is the server's copy ahead of an update; Reply is what the write returned.
	Before, Reply *api.Pool
	// ShownIsEnough skips the wait for READY.
	ShownIsEnough bool
}

// WaitPool waits until a written pool has settled. It returns the last copy
// that it saw, also with an error.
func WaitPool(ctx context.Context, c *api.Client, w PoolWrite) (*api.Pool, error) {
	created := w.From == nil
	rule := Settle{ShownIsEnough: w.ShownIsEnough}
	if created {
		w.From = &api.Pool{}
	} else {
		rule.Before = w.Before.Status.Phase
		rule.SpecChanged = len(unshownInPool(&api.Pool{Spec: w.From.Spec}, &api.Pool{Spec: w.To.Spec}, w.Before)) > 0
	}

	started, last := time.Now(), w.Reply
	observe := func(pool *api.Pool) (client.Progress, error) {
		last = pool
		return rule.Observe(Observation{
			Phase:   pool.Status.Phase,
			Reason:  Reason(pool.Status.Conditions),
			Unshown: unshownInPool(w.From, w.To, pool),
			Elapsed: time.Since(started),
		})
	}
	progress, err := observe(w.Reply)
	if err != nil {
		return last, err
	}
	// A write's reply may only echo the request, and the next read may not
	// have it yet, so a read has the last word.
	progress.Done = progress.Done && w.Reply == w.Before

	visible := !created
	err = client.Wait(ctx, "node pool "+poolID(w.To.FullName), progress, func(ctx context.Context, fresh client.Freshness) (client.Progress, error) {
		if !visible {
			fresh = fresh.JustCreated(started)
		}
		pool, err := c.GetPool(ctx, w.To.FullName, fresh)
		switch {
		case err == nil:
			visible = true
			return observe(pool)
		case !errors.Is(err, client.ErrNotFound):
			return client.Progress{}, err
		case !visible && time.Since(started) < StaleLimit:
			return client.Progress{Status: "accepted, not yet visible"}, nil
		}
		return client.Progress{}, fmt.Errorf("it was deleted during the wait: %w", err)
	})
	return last, err
}

// WaitPoolGone waits for a pool whose delete was accepted. A pool of the same
// name with another uid is a successor, and counts as gone.
func WaitPoolGone(ctx context.Context, c *api.Client, name api.PoolName, uid string) error {
	started, deleting := time.Now(), false
	return client.Wait(ctx, "node pool "+poolID(name), client.Progress{Status: "delete accepted"}, func(ctx context.Context, fresh client.Freshness) (client.Progress, error) {
		pool, err := c.GetPool(ctx, name, fresh)
		if errors.Is(err, client.ErrNotFound) {
			return client.Progress{Done: true, Status: "gone"}, nil
		}
		if err != nil {
			return client.Progress{}, err
		}
		phase := pool.Status.Phase
		status := describePhase(phase, Reason(pool.Status.Conditions))
		if phase == api.PhaseDeleting {
			deleting, uid = true, pool.Meta.UID
		}
		switch {
		case uid != "" && pool.Meta.UID != uid && (deleting || time.Since(started) >= StaleLimit):
			return client.Progress{Done: true, Status: "gone"}, nil
		case deleting && phase.Failed():
			return client.Progress{}, fmt.Errorf("it failed with phase %s", status)
		}
		return client.Progress{Status: status}, nil
	})
}

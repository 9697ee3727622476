package claudie

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/kube"
)

// stalledEventPause spaces the reads of Events while nothing happens.
const stalledEventPause = 5 * time.Second

// buildWait is the wait for Claudie to act on a write.
type buildWait struct {
	client  *kube.Client
	rule    *settling
	started time.Time
	last    *kube.InputManifest

	// excused are the warnings that Claudie has gone on working after.
	excused        warnings
	excuseIsDue    bool
	nextEventCheck time.Time
}

// waitBuilt waits until Claudie has finished the written manifest. It returns
// the last copy that it saw, also with an error.
func waitBuilt(ctx context.Context, c *kube.Client, written *kube.InputManifest, earlier warnings, settleTime time.Duration) (*kube.InputManifest, error) {
	w := &buildWait{client: c, rule: newSettling(written.Status, settleTime), started: time.Now(), last: written, excused: earlier}
	err := client.Wait(ctx, manifestObject(written.Metadata).String(), client.Progress{Status: describe(written)}, w.poll)
	return w.last, withWarnings(ctx, c, written, earlier, err)
}

func (w *buildWait) poll(ctx context.Context, fresh client.Freshness) (client.Progress, error) {
	m, err := w.client.GetInputManifest(ctx, w.last.Metadata.Namespace, w.last.Metadata.Name, fresh)
	switch {
	case errors.Is(err, client.ErrNotFound), err == nil && m.Metadata.UID != w.last.Metadata.UID:
		return client.Progress{}, errors.New("it was deleted during the wait")
	case err != nil:
		return client.Progress{}, err
	case m.Metadata.DeletionTimestamp != "":
		return client.Progress{}, kube.ErrTerminating
	}
	w.last = m
	verdict, active := w.rule.observe(m, time.Since(w.started))
	w.excuseIsDue = w.excuseIsDue || active
	progress := client.Progress{Status: describe(m), Done: verdict == finished}

	switch {
	case verdict == failed:
		return progress, fmt.Errorf("the build failed: %s", progress.Status)
	case verdict != working && w.excuseIsDue:
		w.excuseIsDue = false
		w.excused, err = readWarnings(ctx, w.client, m)
	case verdict == finished, verdict == stalled && time.Now().After(w.nextEventCheck):
		// Some refusals, such as of a Secret that lacks a key, leave the status as it was.
		w.nextEventCheck = time.Now().Add(stalledEventPause)
		var now warnings
		if now, err = readWarnings(ctx, w.client, m); len(now.since(w.excused)) > 0 {
			return progress, fmt.Errorf("the operator gave a warning and has done nothing since: %s", progress.Status)
		}
	}
	if verdict == resting && isIdle(m) {
		progress.Status += "; waiting for that to hold for " + settleTimeKey
	}
	return progress, err
}

// waitGone waits for the 404. No state shows it, and a successor of the same name counts too.
func waitGone(ctx context.Context, c *kube.Client, deleted *kube.InputManifest) error {
	name := deleted.Metadata
	pending := func(m *kube.InputManifest) client.Progress {
		status := describe(m)
		if finalizers := m.Metadata.Finalizers; len(finalizers) > 0 {
			status += fmt.Sprintf("; it is held by the finalizer %s, and removing that by hand would leave its machines running", strings.Join(finalizers, ", "))
		}
		return client.Progress{Status: status}
	}
	err := client.Wait(ctx, manifestObject(name).String(), pending(deleted), func(ctx context.Context, fresh client.Freshness) (client.Progress, error) {
		m, err := c.GetInputManifest(ctx, name.Namespace, name.Name, fresh)
		switch {
		case errors.Is(err, client.ErrNotFound), err == nil && m.Metadata.UID != name.UID:
			return client.Progress{Done: true, Status: "gone"}, nil
		case err != nil:
			return client.Progress{}, err
		}
		return pending(m), nil
	})
	// What blocks a delete, such as a missing Secret, may have been reported before it.
	return withWarnings(ctx, c, deleted, nil, err)
}

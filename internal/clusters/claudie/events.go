package claudie

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/kube"
)

const (
	// lastLookLimit bounds the read of Events for a failure's message.
	lastLookLimit  = 3 * time.Second
	maxEventsShown = 10
)

// warnings is the Warning Events of a manifest at one moment. New ones are
// found by comparing two of these, which needs no agreement between clocks.
type warnings []kube.Event

// readWarnings gives none to a user who may not list Events, so that the wait can still go by status.
func readWarnings(ctx context.Context, c *kube.Client, m *kube.InputManifest) (warnings, error) {
	events, err := c.Warnings(ctx, m.Metadata)
	if failure := (*client.APIError)(nil); errors.As(err, &failure) && failure.Status == http.StatusForbidden {
		return nil, nil
	}
	return events, err
}

// since keeps those that are new or have happened again.
func (w warnings) since(earlier warnings) warnings {
	versions := map[string]string{}
	for _, event := range earlier {
		versions[event.Metadata.Name] = event.Metadata.ResourceVersion
	}
	return slices.DeleteFunc(slices.Clone(w), func(e kube.Event) bool { return versions[e.Metadata.Name] == e.Metadata.ResourceVersion })
}

// withWarnings adds the Events since earlier to a failure, even when its time has run out.
func withWarnings(ctx context.Context, c *kube.Client, m *kube.InputManifest, earlier warnings, cause error) error {
	if cause == nil || errors.Is(cause, client.ErrInterrupted) {
		return cause
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastLookLimit)
	defer cancel()
	events, err := c.Warnings(ctx, m.Metadata)
	if err != nil {
		return fmt.Errorf("%w; its Events could not be read: %s", cause, err.Error())
	}
	var lines []string
	for _, event := range warnings(events).since(earlier) {
		if line := fmt.Sprintf("\nWarning Event %s: %s", event.Reason, event.Message); !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	return fmt.Errorf("%w%s", cause, strings.Join(lines[max(0, len(lines)-maxEventsShown):], ""))
}

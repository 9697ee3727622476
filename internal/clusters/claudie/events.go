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
	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/claudie"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/kube"
)

const maxEventsShown = 10

var errStandingWarning = errors.New("the operator gave a warning and has done nothing since")

// warnings is the Warning Events of a manifest at one moment. Within one job, new
// ones are found by comparing two of these, which needs no agreement between clocks.
type warnings []kube.Event

// readWarnings gives none to a user who may not list Events, so that the wait can still go by status.
func readWarnings(ctx context.Context, c *api.Client, m *api.InputManifest) (warnings, error) {
	events, err := c.Warnings(ctx, m)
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

// before keeps those that were last seen in an earlier second, which is all that some Events record.
func (w warnings) before(t time.Time) warnings {
	return slices.DeleteFunc(slices.Clone(w), func(e kube.Event) bool { return !e.LastSeen().Before(t.Truncate(time.Second)) })
}

// unanswered keeps those that no work has followed.
func (w warnings) unanswered(m *api.InputManifest) warnings {
	worked := lastWork(m)
	return slices.DeleteFunc(slices.Clone(w), func(e kube.Event) bool { return !e.LastSeen().IsZero() && worked.After(e.LastSeen()) })
}

// String starts a new line for each of the latest messages.
func (w warnings) String() string {
	var lines []string
	for _, event := range w {
		if line := fmt.Sprintf("\nWarning Event %s: %s", event.Reason, event.Message); !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines[max(0, len(lines)-maxEventsShown):], "")
}

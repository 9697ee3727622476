package claudie

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/claudie"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
)

// deleteEventPause spaces the reads of Events during a delete.
const deleteEventPause = 30 * time.Second

func resourceManifestDelete(ctx context.Context, d *schema.ResourceData, call *lifecycle.Call) diag.Diagnostics {
	c, live, err := findManifest(ctx, d, call.Meta, client.Freshness{})
	uid := call.FoundIdentity
	if errors.Is(err, client.ErrNotFound) || (err == nil && uid != "" && uid != live.Metadata.UID) {
		return nil
	}
	if err == nil && live.Metadata.DeletionTimestamp == "" {
		err = c.DeleteInputManifest(ctx, live)
	}
	if err == nil {
		err = waitGone(ctx, c, live)
	}
	if err != nil {
		return objectWithID(d.Id()).NotDeleted(err)
	}
	return nil
}

// waitGone waits for the 404, which no state announces. It reads the Events on
// the way, because a delete that has run out of time makes no further call.
func waitGone(ctx context.Context, c *api.Client, deleted *api.InputManifest) error {
	var events warnings
	nextEventCheck := time.Now().Add(time.Second)
	err := watch(c, deleted).UntilGone(ctx, func(ctx context.Context, m *api.InputManifest) (client.Progress, error) {
		if m.Metadata.UID != deleted.Metadata.UID {
			return client.Progress{Done: true, Status: "gone, and another has its name"}, nil
		}
		if time.Now().After(nextEventCheck) {
			nextEventCheck = time.Now().Add(deleteEventPause)
			if read, err := readWarnings(ctx, c, m); err == nil { // Events only add detail to an error, so do without them.
				events = read
			}
		}
		status := describe(m)
		if finalizers := m.Metadata.Finalizers; len(finalizers) > 0 {
			status += fmt.Sprintf("; it is held by the finalizer %s. Claudie needs the manifest's Secrets to finish, and removing the finalizer by hand would leave its machines running", strings.Join(finalizers, ", "))
		}
		return client.Progress{Status: status}, nil
	})
	if err != nil {
		return fmt.Errorf("%w%s", err, events)
	}
	return nil
}

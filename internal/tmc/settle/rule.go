package settle

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/health"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/tmc/status"
)

// observation is one look at an object after a write.
type observation struct {
	status.Reading
	// unshown names the attributes of the write that the object does not show.
	unshown []string
	// superseded marks the very copy that the write replaced.
	superseded bool
	// elapsed is the time since the write.
	elapsed time.Duration
}

// rule says when a written object has settled. It has no clock of its own.
type rule struct {
	goal health.Goal
	// before is the phase ahead of an update.
	before api.Phase
	// expectsWork makes before count only once a busy phase has been seen, or after [status.StaleLimit].
	expectsWork bool
	// followsOtherWrite does the same for a killed job's write, while the reads say that they may be stale.
	followsOtherWrite bool
	// shown is whether a read has shown the write.
	shown bool
}

// leftover reports whether the phase may be the one from before the write.
func (r *rule) leftover(o observation) bool {
	return o.elapsed < status.StaleLimit && r.before != "" && o.Phase == r.before &&
		(r.expectsWork || len(o.unshown) > 0 || (r.followsOtherWrite && o.Health.MayBeStale))
}

// observe judges one observation; an error ends the wait.
func (r *rule) observe(o observation) (client.Progress, error) {
	if o.Phase.Busy() && !o.superseded {
		r.expectsWork, r.followsOtherWrite = false, false
	}
	text, unshown := o.Text, strings.Join(o.unshown, ", ")
	late, leftover := o.elapsed >= status.StaleLimit, r.leftover(o)

	switch {
	case r.goal.NoWait && unshown == "":
		return client.Progress{Done: true, Status: text}, nil
	case o.Health.State == health.Deleting:
		return client.Progress{}, errors.New("it is being deleted; once it is gone, another apply creates it again")
	case unshown != "" && r.shown && !o.superseded:
		return client.Progress{}, fmt.Errorf("someone else changed %s during the wait", unshown)
	case o.Health.Failed && !leftover && !r.goal.NoWait:
		return client.Progress{}, fmt.Errorf("it failed with phase %s", text)
	case unshown != "" && late && (!o.Phase.Busy() || r.goal.NoWait):
		return client.Progress{}, fmt.Errorf("TMC accepted the write but does not show %s; it may not support that on this cluster, or someone else has changed it again", unshown)
	case unshown != "":
		text += ", not yet showing " + unshown
	case leftover:
		text += ", left from before the change"
	}
	return client.Progress{Done: r.goal.Met(o.Health) && !leftover && unshown == "", Status: text}, nil
}

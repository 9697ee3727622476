package tmc

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/lifecycle"
)

// StaleLimit is how long TMC may go on showing what was true before a write.
const StaleLimit = 15 * time.Second

// Observation is one look at a TMC object after a write.
type Observation struct {
	Phase api.Phase
	// Reason is the server's account of the phase, if any.
	Reason string
	// Unhealthy is a cluster's health, unless it is good.
	Unhealthy string
	// Unshown names the attributes of the write that the object does not show.
	Unshown []string
	// Elapsed is the time since the write.
	Elapsed time.Duration
}

// Settle is the rule for when a written object has settled. It has no clock of its own.
type Settle struct {
	// Before is the phase ahead of an update.
	Before api.Phase
	// SpecChanged makes Before count only once a busy phase has been seen, or after [StaleLimit].
	SpecChanged bool
	// ShownIsEnough ends the wait as soon as the object shows the write.
	ShownIsEnough bool
}

// Observe judges one observation; an error ends the wait.
func (s *Settle) Observe(o Observation) (client.Progress, error) {
	status := describePhase(o.Phase, o.Reason)
	if o.Phase == api.PhaseReady && o.Unhealthy != "" {
		status += ", " + o.Unhealthy
	}
	late := o.Elapsed >= StaleLimit
	if o.Phase.Busy() {
		s.SpecChanged = false
	}
	leftover := !late && s.Before != "" && o.Phase == s.Before && (s.SpecChanged || len(o.Unshown) > 0)

	switch {
	case s.ShownIsEnough && len(o.Unshown) == 0:
		return client.Progress{Done: true, Status: status}, nil
	case o.Phase.Leaving() && (late || len(o.Unshown) == 0):
		return client.Progress{}, errors.New("it is being deleted")
	case o.Phase.Failed() && !leftover && !s.ShownIsEnough:
		return client.Progress{}, fmt.Errorf("it failed with phase %s", status)
	case len(o.Unshown) > 0 && late && (!o.Phase.Busy() || s.ShownIsEnough):
		return client.Progress{}, fmt.Errorf("TMC accepted the write but does not show %s; it may not support that on this cluster", strings.Join(o.Unshown, ", "))
	case len(o.Unshown) > 0:
		status += ", not yet showing " + strings.Join(o.Unshown, ", ")
	case leftover:
		status += ", left from before the change"
	}
	return client.Progress{Done: o.Phase == api.PhaseReady && o.Unhealthy == "" && !leftover && len(o.Unshown) == 0, Status: status}, nil
}

// PhaseHealth says what a phase means for the ready attribute.
func PhaseHealth(phase api.Phase) lifecycle.Health {
	switch {
	case phase == api.PhaseReady:
		return lifecycle.Settled
	case phase.Failed(), phase.Leaving():
		return lifecycle.Failed
	}
	return lifecycle.Pending
}

// Reason gathers what the conditions that do not hold have to say.
func Reason(conditions map[string]api.Condition) string {
	var reasons []string
	for _, name := range slices.Sorted(maps.Keys(conditions)) {
		c := conditions[name]
		text := strings.Trim(c.Reason+": "+c.Message, ": ")
		if text != "" && (c.Status != "TRUE" || c.Severity == "ERROR") && !slices.Contains(reasons, text) {
			reasons = append(reasons, text)
		}
	}
	return strings.Join(reasons, "; ")
}

func describePhase(phase api.Phase, reason string) string {
	status := cmp.Or(string(phase), "no phase reported")
	if reason != "" {
		status += " (" + reason + ")"
	}
	return status
}

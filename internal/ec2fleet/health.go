package ec2fleet

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/aws"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/health"
)

// launchWindow is how long after its start a request or instant fleet may still be some job's unfinished create.
const launchWindow = time.Hour

// fleetHealth judges one read. percent is how much of the target is enough, and
// finished says that the fleet has been ready since its last change.
func fleetHealth(f *aws.Fleet, percent int, finished bool, now time.Time) health.Health {
	if recordOf(f) == nil {
		return ownHealth(f, percent, finished, now)
	}
	h := ownHealth(withoutRoll(f), percent, finished, now)
	if h.State == health.Ready && !recordOf(f).Paused {
		h.State, h.MayBeStale = health.Working, false
	}
	h.Reason = "unfinished roll; " + h.Reason
	return h
}

// ownHealth judges a fleet that has the user's own target.
func ownHealth(f *aws.Fleet, percent int, finished bool, now time.Time) health.Health {
	h := capacityHealth(f, percent)
	switch {
	case f.State == aws.StateDeletedRunning && hasExpired(f, now) && !deletedOnceFulfilled(f, percent):
		// Taken for deleted, it would leave state, and its instances would run on unseen.
		h.State, h.Failed = health.Down, true
		h.Reason = "it has expired, and its instances still run; give it a later " + validUntilKey + ", which replaces it, or destroy it"
	case f.State.Deleted() && !deletedOnceFulfilled(f, percent):
		h.State = health.Deleting
	case f.State == aws.StateFailed:
		h.State, h.Failed = health.Down, true
	case f.Type != aws.Instant && f.ValidFrom.After(now) && f.State != aws.StateModifying:
		h.State, h.Reason = health.Ready, "it starts at "+f.ValidFrom.UTC().Format(time.RFC3339)
	case f.Type != aws.Instant && !f.State.Deleted() && (f.State != aws.StateActive || f.ActivityStatus == aws.ActivityTerminating):
		h.State = health.Working
	case h.State == health.Ready:
		h.MayBeStale = statusLagsTarget(f)
	case f.Type != aws.Maintain && (finished || launchIsOver(f, now)):
		h.State, h.Final = health.Degraded, true
		h.Reason = "a fleet of type " + f.Type + " does not launch again, so only replacing it brings more"
	case f.Type == aws.Instant:
		h.State, h.Failed = health.Down, true
		h.Reason = strings.TrimSpace("an instant fleet does not try again\n\n" + launchErrors(f.Errors))
	}
	return h
}

// capacityHealth goes by the numbers alone. An activity status of error is no failure, since capacity may come back.
func capacityHealth(f *aws.Fleet, percent int) health.Health {
	h := health.Health{State: health.Ready, Reason: strings.TrimSuffix(string(f.State)+", "+f.ActivityStatus, ", "), Size: &health.Size{
		Wanted: float64(f.Target.Total), Running: f.FulfilledCapacity,
		Unit: cmp.Or(map[string]string{"vcpu": "vCPUs", "memory-mib": "MiB"}[f.Target.UnitType], "capacity units"),
	}}
	launching := f.ActivityStatus == aws.ActivityLaunching || f.ActivityStatus == aws.ActivityError
	switch {
	case !enough(2*f.FulfilledCapacity, f.Target.Total, percent):
		h.State = health.Down
	case !enough(f.FulfilledCapacity, f.Target.Total, percent):
		h.State = health.Degraded
	case launching && percent == 100 && !hasBothParts(f):
		h.State = health.Degraded
		h.Reason += fmt.Sprintf(", and %s on demand where %d should be", formatNumber(f.FulfilledOnDemandCapacity), splitOf(f.Target).onDemand)
	}
	return h
}

// hasBothParts reports whether the on-demand target and the spot target are each met.
func hasBothParts(f *aws.Fleet) bool {
	want := splitOf(f.Target)
	return enough(f.FulfilledOnDemandCapacity, want.onDemand, 100) && enough(f.FulfilledCapacity-f.FulfilledOnDemandCapacity, want.spot, 100)
}

// deletedOnceFulfilled spots a request fleet that AWS may have deleted for having done its job.
// It is still the resource: a new one would launch the capacity a second time.
func deletedOnceFulfilled(f *aws.Fleet, percent int) bool {
	fulfilled := f.ActivityStatus == aws.ActivityFulfilled || enough(f.FulfilledCapacity, f.Target.Total, percent)
	return f.Type == aws.Request && (f.Target.Total == 0 || (f.State == aws.StateDeletedRunning && fulfilled))
}

// hasExpired allows for the epoch, which EC2 may show for an unset time.
func hasExpired(f *aws.Fleet, now time.Time) bool {
	return f.ValidUntil.Unix() > 0 && f.ValidUntil.Before(now)
}

func launchIsOver(f *aws.Fleet, now time.Time) bool {
	old := !f.CreateTime.IsZero() && min(now.Sub(f.CreateTime), now.Sub(f.ValidFrom)) > launchWindow
	return old || (f.Type == aws.Request && f.ActivityStatus == aws.ActivityFulfilled)
}

// statusLagsTarget spots a fleet that is called fulfilled although its targets ask for other instances than it has.
func statusLagsTarget(f *aws.Fleet) bool {
	if f.Type != aws.Maintain || f.ActivityStatus != aws.ActivityFulfilled {
		return false
	}
	heaviest := 1.0
	for _, config := range f.LaunchTemplateConfigs {
		for _, o := range config.Overrides {
			heaviest = max(heaviest, o.WeightedCapacity)
		}
	}
	// Each of the two parts can overshoot by just under one instance, whose size in vCPUs or MiB is not known.
	spare := f.FulfilledCapacity - float64(f.Target.Total)
	shrinks := unless(f.Target.UnitType, plainUnits) == "" && cmp.Or(f.ExcessCapacityTerminationPolicy, terminateExcess) == terminateExcess
	return !hasBothParts(f) || (shrinks && spare > 2*(heaviest-1))
}

// enough allows for the rounding in a sum of weights such as 0.1.
func enough(fulfilled float64, target, percent int) bool {
	return fulfilled+1e-6 >= float64(target)*float64(percent)/100
}

package ec2fleet

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/aws"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/lifecycle"
)

// staleLimit is how long a status may be left over from before a write.
const staleLimit = 15 * time.Second

// settle is the rule for when a create or update has finished.
type settle struct {
	// percent is how much of the target is enough.
	percent int
	// shownIsEnough skips the wait for capacity.
	shownIsEnough bool

	// created is CreateFleet's reply; before is the fleet ahead of an update.
	created, before *aws.Fleet
	// want is what ModifyFleet was sent, if it was; set and removed are the changes of tags.
	want    *aws.Spec
	set     map[string]string
	removed []string
	// wroteAt is when capacity was last asked for; zero when an earlier wait is resumed.
	wroteAt time.Time

	sawWork bool
}

// shortfall is a wait that ended with too little capacity.
type shortfall struct{ error }

func (s shortfall) Unwrap() error { return s.error }

// observe judges one read, made the given time into the wait.
func (s *settle) observe(f *aws.Fleet, elapsed time.Duration) (client.Progress, error) {
	status := strings.Join(slices.DeleteFunc([]string{string(f.State), f.ActivityStatus, reached(f)}, func(s string) bool { return s == "" }), ", ")
	if f.State.Deleted() || f.State == aws.StateFailed {
		return client.Progress{Status: status}, fmt.Errorf("its state became %s, with %s", f.State, reached(f))
	}
	s.sawWork = s.sawWork || f.State == aws.StateModifying
	if keys := s.unshown(f, elapsed); len(keys) > 0 {
		return client.Progress{Status: status + ", not yet showing " + strings.Join(keys, " and ")}, nil
	}
	s.sawWork = s.sawWork || f.ActivityStatus == aws.ActivityLaunching || f.ActivityStatus == aws.ActivityTerminating

	switch state := health(f, s.percent); {
	case s.shownIsEnough:
	case f.Type == aws.Instant && state == lifecycle.Failed:
		return client.Progress{Status: status}, shortfall{errors.New(strings.TrimSpace(fmt.Sprintf("it launched %s, and an instant fleet does not try again\n\n%s", reached(f), launchErrors(f.Errors))))}
	case state != lifecycle.Settled, s.mayBeStale(f) && elapsed < staleLimit:
		return client.Progress{Status: status}, nil
	}
	return client.Progress{Done: true, Status: status}, nil
}

// unshown names what was written and the read lacks.
func (s *settle) unshown(f *aws.Fleet, elapsed time.Duration) (keys []string) {
	if s.want != nil {
		keys = unshown(*s.want, f)
	}
	tagsDiffer := slices.ContainsFunc(s.removed, func(key string) bool { _, kept := f.Tags[key]; return kept })
	for key, value := range s.set {
		shown, ok := f.Tags[key]
		tagsDiffer = tagsDiffer || !ok || shown != value
	}
	if tagsDiffer {
		keys = append(keys, tagsKey)
	}
	if s.created != nil && len(s.created.Instances) > 0 && f.FulfilledCapacity == 0 && elapsed < staleLimit {
		keys = append(keys, "the instances that it launched")
	}
	return keys
}

// mayBeStale spots a fleet that shows its new targets beside its old instances, and has yet to start on them.
func (s *settle) mayBeStale(f *aws.Fleet) bool {
	if s.want == nil || s.sawWork || startsLater(f) || f.FulfilledCapacity != s.before.FulfilledCapacity || f.FulfilledOnDemandCapacity != s.before.FulfilledOnDemandCapacity {
		return false
	}
	was, is := splitOf(s.before.Target), splitOf(f.Target)
	shrinks := f.Target.Total < s.before.Target.Total && f.FulfilledCapacity > float64(f.Target.Total) && s.want.ExcessCapacityTerminationPolicy == terminateExcess
	return shrinks ||
		(is.onDemand > was.onDemand && !enough(f.FulfilledOnDemandCapacity, is.onDemand, s.percent)) ||
		(is.spot > was.spot && !enough(f.FulfilledCapacity-f.FulfilledOnDemandCapacity, is.spot, s.percent))
}

// health is what one read says by itself.
func health(f *aws.Fleet, percent int) lifecycle.Health {
	full := enough(f.FulfilledCapacity, f.Target.Total, percent)
	if unfinished := f.ActivityStatus == aws.ActivityLaunching || f.ActivityStatus == aws.ActivityError; unfinished && percent == 100 {
		// Too much of one kind does not make up for the other.
		want := splitOf(f.Target)
		full = full && enough(f.FulfilledOnDemandCapacity, want.onDemand, percent) && enough(f.FulfilledCapacity-f.FulfilledOnDemandCapacity, want.spot, percent)
	}
	switch {
	case f.State == aws.StateFailed, f.Type == aws.Instant && !full:
		return lifecycle.Failed
	case f.Type == aws.Instant, startsLater(f) && (f.State == aws.StateSubmitted || f.State == aws.StateActive):
		return lifecycle.Settled
	case f.State != aws.StateActive, f.ActivityStatus == aws.ActivityTerminating:
		return lifecycle.Pending
	case full:
		return lifecycle.Settled
	case f.ActivityStatus == aws.ActivityError:
		return lifecycle.Failed
	}
	return lifecycle.Pending
}

// enough allows for the rounding in a sum of weights such as 0.1.
func enough(fulfilled float64, target, percent int) bool {
	return fulfilled+1e-6 >= float64(target)*float64(percent)/100
}

func startsLater(f *aws.Fleet) bool { return f.ValidFrom.After(time.Now()) }

func reached(f *aws.Fleet) string {
	unit := map[string]string{"vcpu": " vCPUs", "memory-mib": " MiB"}[f.Target.UnitType]
	return fmt.Sprintf("capacity %s of %d%s", formatNumber(f.FulfilledCapacity), f.Target.Total, unit)
}

package ec2fleet

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/aws"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/health"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/roll"
)

// settle is the rule for when a create or update has finished.
type settle struct {
	goal health.Goal
	// percent and finished are those of [fleetHealth].
	percent  int
	finished bool

	// created is CreateFleet's reply; before is the fleet ahead of an update.
	created, before *aws.Fleet
	// sent is what ModifyFleet was asked for, if anything; set and removed are the changes of tags.
	sent    *edit
	set     map[string]string
	removed []string
	// undoing has the opposite changes of tags.
	undoing *settle
	// wroteAt is when capacity was last asked for; zero when an earlier wait is resumed.
	wroteAt time.Time

	sawWork, sawEdit bool
}

// shortfall is a wait that ended with too little capacity.
type shortfall struct {
	error
	// final says that no further wait would bring more.
	final bool
}

func (s shortfall) Unwrap() error { return s.error }

func (s *settle) health(f *aws.Fleet) health.Health {
	h := fleetHealth(f, s.percent, s.finished, time.Now())
	h.MayBeStale = (h.MayBeStale && !s.finished && !s.sawWork) || s.hasNotStarted(f)
	return h
}

// observe judges one read, made the given time into the wait.
func (s *settle) observe(f *aws.Fleet, elapsed time.Duration) (client.Progress, error) {
	s.sawWork = s.sawWork || f.State == aws.StateModifying
	unshown := s.unshown(f, elapsed)
	if len(unshown) == 0 {
		s.sawEdit = true
		s.sawWork = s.sawWork || f.ActivityStatus == aws.ActivityLaunching || f.ActivityStatus == aws.ActivityTerminating
	}

	h := s.health(f)
	progress := client.Progress{Status: h.String()}
	switch {
	case h.State == health.Deleting, f.State == aws.StateFailed:
		return progress, fmt.Errorf("its state became %s, with %s", f.State, h.Size)
	case s.sent != nil && s.sent.hasThirdTotal(f) && (s.sawEdit || elapsed >= roll.StaleLimit):
		return progress, fmt.Errorf("%w, to %d", errOverwritten, f.Target.Total)
	case len(unshown) > 0:
		progress.Status += ", not yet showing " + strings.Join(unshown, " and ")
	case s.goal.Met(h):
		progress.Done = s.goal.NoWait || !h.MayBeStale || elapsed >= roll.StaleLimit
	case h.Failed, h.Final && s.created == nil:
		return progress, shortfall{error: fmt.Errorf("it has %s, and %s", h.Size, h.Reason), final: true}
	}
	return progress, nil
}

// unshown names what was written and the read lacks.
func (s *settle) unshown(f *aws.Fleet, elapsed time.Duration) (keys []string) {
	if s.sent != nil {
		keys = s.sent.unshown(f)
	}
	if s.tagsDiffer(f) {
		keys = append(keys, tagsKey)
	}
	if s.created != nil && len(s.created.Instances) > 0 && f.FulfilledCapacity == 0 && elapsed < roll.StaleLimit {
		keys = append(keys, "the instances that it launched")
	}
	return keys
}

func (s *settle) tagsDiffer(f *aws.Fleet) bool {
	for key, value := range s.set {
		if shown, ok := f.Tags[key]; !ok || shown != value {
			return true
		}
	}
	return slices.ContainsFunc(s.removed, func(key string) bool { _, kept := f.Tags[key]; return kept })
}

// hasNotStarted spots a fleet that shows its new targets beside its old instances.
func (s *settle) hasNotStarted(f *aws.Fleet) bool {
	if s.sent == nil || !s.sent.resizes() || s.sawWork || startsLater(f) ||
		f.FulfilledCapacity != s.before.FulfilledCapacity || f.FulfilledOnDemandCapacity != s.before.FulfilledOnDemandCapacity {
		return false
	}
	was, is := splitOf(s.before.Target), splitOf(f.Target)
	shrinks := f.Target.Total < s.before.Target.Total && f.FulfilledCapacity > float64(f.Target.Total) && s.sent.to.ExcessCapacityTerminationPolicy == terminateExcess
	return shrinks ||
		(is.onDemand > was.onDemand && !enough(f.FulfilledOnDemandCapacity, is.onDemand, s.percent)) ||
		(is.spot > was.spot && !enough(f.FulfilledCapacity-f.FulfilledOnDemandCapacity, is.spot, s.percent))
}

func startsLater(f *aws.Fleet) bool { return f.ValidFrom.After(time.Now()) }

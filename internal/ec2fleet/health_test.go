package ec2fleet

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/aws"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/health"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/roll"
)

// shown is a read of a new maintain fleet, with the given changes.
func shown(state aws.State, activity string, total int, fulfilled float64, changes ...func(*aws.Fleet)) *aws.Fleet {
	f := &aws.Fleet{
		Spec:  aws.Spec{Type: aws.Maintain, ExcessCapacityTerminationPolicy: terminateExcess, Target: aws.Target{Total: total, DefaultType: spot}},
		State: state, ActivityStatus: activity, FulfilledCapacity: fulfilled, CreateTime: time.Now(),
	}
	for _, change := range changes {
		change(f)
	}
	return f
}

func request(f *aws.Fleet)     { f.Type = aws.Request }
func instant(f *aws.Fleet)     { f.Type = aws.Instant }
func old(f *aws.Fleet)         { f.CreateTime = f.CreateTime.Add(-2 * launchWindow) }
func oneOnDemand(f *aws.Fleet) { f.Target.OnDemand = new(1) }

const (
	active               = aws.StateActive
	launching, fulfilled = aws.ActivityLaunching, aws.ActivityFulfilled
)

func TestFleetHealth(t *testing.T) {
	startsIn := func(d time.Duration) func(*aws.Fleet) { return func(f *aws.Fleet) { f.ValidFrom = time.Now().Add(d) } }
	heavy := func(f *aws.Fleet) {
		f.LaunchTemplateConfigs = []aws.TemplateConfig{{Overrides: []aws.Override{{WeightedCapacity: 4}}}}
	}
	ready, degraded, working := health.Health{State: health.Ready}, health.Health{State: health.Degraded}, health.Health{State: health.Working}
	down, deleting := health.Health{State: health.Down}, health.Health{State: health.Deleting}
	stale, final, failed := health.Health{State: health.Ready, MayBeStale: true}, health.Health{State: health.Degraded, Final: true}, health.Failure("")
	for name, c := range map[string]struct {
		fleet    *aws.Fleet
		percent  int
		finished bool
		want     health.Health
	}{
		"full":                        {shown(active, fulfilled, 4, 4), 100, false, ready},
		"full without a status":       {shown(active, "", 6, 7.5), 100, false, ready},
		"a sum of tenths":             {shown(active, "", 1, 0.9999999999999999), 100, false, ready},
		"a target of 0":               {shown(active, fulfilled, 0, 0), 100, false, ready},
		"called fulfilled but short":  {shown(active, fulfilled, 6, 5), 100, true, degraded},
		"half":                        {shown(active, aws.ActivityError, 4, 2), 100, true, degraded},
		"empty and launching":         {shown(active, launching, 4, 0), 100, true, down},
		"just under the share":        {shown(active, aws.ActivityError, 6, 5), 84, false, degraded},
		"just over the share":         {shown(active, aws.ActivityError, 6, 5), 83, false, ready},
		"a small share":               {shown(active, launching, 10, 2), 20, false, ready},
		"spot in place of on-demand":  {shown(active, launching, 4, 4, oneOnDemand), 100, false, degraded},
		"new parts, old status":       {shown(active, fulfilled, 4, 4, oneOnDemand), 100, false, stale},
		"a lower target, old status":  {shown(active, fulfilled, 2, 6), 100, false, stale},
		"an overshoot by weight":      {shown(active, fulfilled, 5, 8, heavy), 100, false, ready},
		"shrinking":                   {shown(active, aws.ActivityTerminating, 2, 3), 100, false, working},
		"modifying":                   {shown(aws.StateModifying, fulfilled, 4, 4), 100, false, working},
		"a state that we do not know": {shown("paused", "", 2, 2), 100, false, working},
		"not due yet":                 {shown(aws.StateSubmitted, "", 4, 0, startsIn(time.Hour)), 100, false, ready},
		"failed":                      {shown(aws.StateFailed, "", 2, 2), 100, true, failed},
		"ending its instances":        {shown(aws.StateDeletedTerminating, fulfilled, 2, 2), 100, true, deleting},
		"deleted and left running":    {shown(aws.StateDeletedRunning, fulfilled, 2, 2), 100, true, deleting},
		"an old maintain fleet":       {shown(active, launching, 4, 0, old), 100, false, down},

		"a new request":                       {shown(active, launching, 4, 0, request), 100, false, down},
		"a request that has just come due":    {shown(active, launching, 4, 0, request, old, startsIn(-time.Minute)), 100, false, down},
		"a finished request":                  {shown(active, launching, 4, 0, request), 100, true, final},
		"an old request":                      {shown(active, aws.ActivityError, 4, 0, request, old), 100, false, final},
		"a request that lost what it had":     {shown(active, fulfilled, 4, 1, request), 100, false, final},
		"a request deleted once fulfilled":    {shown(aws.StateDeletedRunning, "", 4, 4, request), 100, false, ready},
		"an empty one deleted once fulfilled": {shown(aws.StateDeleted, "", 0, 0, request), 100, false, ready},
		"a request deleted while short":       {shown(aws.StateDeletedRunning, launching, 4, 1, request), 100, false, deleting},
		"a request that is ending":            {shown(aws.StateDeletedTerminating, fulfilled, 4, 4, request), 100, true, deleting},
		"a short instant fleet":               {shown(active, fulfilled, 4, 3, instant), 100, false, failed},
		"an old short instant fleet":          {shown(active, fulfilled, 4, 1, instant, old), 100, false, final},
		"a finished instant fleet":            {shown(active, fulfilled, 4, 0, instant), 100, true, final},
	} {
		h := fleetHealth(c.fleet, c.percent, c.finished, time.Now())
		assert.Equal(t, []float64{float64(c.fleet.Target.Total), c.fleet.FulfilledCapacity}, []float64{h.Size.Wanted, h.Size.Running}, name)
		assert.NotEmpty(t, h.Reason, name)
		h.Size, h.Reason = nil, ""
		assert.Equal(t, c.want, h, name)
	}
}

func TestSettleRule(t *testing.T) {
	sent := func(from, to int) settle {
		before := shown(active, fulfilled, from, float64(from))
		return settle{before: before, sent: &edit{from: before.Spec, to: shown("", "", to, 0).Spec}}
	}
	retargeted := sent(2, 2)
	retargeted.sent.to.Context = "new"
	type look struct {
		fleet *aws.Fleet
		at    time.Duration
		// want is "done", or text in the status or the error.
		want string
	}
	for name, c := range map[string]struct {
		rule  settle
		looks []look
	}{
		"a shrink": {sent(6, 2), []look{
			{shown(active, fulfilled, 6, 6), time.Hour, "not yet showing target_capacity_specification"}, {shown(active, "", 2, 6), time.Second, "6 of 2"},
			{shown(active, aws.ActivityTerminating, 2, 3), time.Hour, "working"}, {shown(active, fulfilled, 2, 2), 0, "done"},
		}},
		"too large to shrink":   {sent(6, 2), []look{{shown(active, fulfilled, 2, 6), roll.StaleLimit, "done"}}},
		"a killed job's shrink": {settle{}, []look{{shown(active, fulfilled, 2, 6), 0, "6 of 2"}, {shown(active, fulfilled, 2, 2), 0, "done"}}},
		"someone else's resize": {sent(2, 4), []look{{shown(active, launching, 4, 3), 0, "3 of 4"}, {shown(active, fulfilled, 3, 3), 0, "someone else changed its target during the wait, to 3"}}},
		"a size not sent":       {retargeted, []look{{shown(active, fulfilled, 7, 7), 0, "done"}}},
		"a dip that was found":  {settle{goal: health.Goal{Tolerated: health.Degraded}}, []look{{shown(active, launching, 4, 1), 0, "down"}, {shown(active, launching, 4, 3), 0, "done"}}},
		"a wait with no end":    {settle{finished: true}, []look{{shown(active, launching, 4, 3, request), 0, "it has 3 of 4 capacity units, and a fleet of type request does not launch again"}}},
		"failed":                {settle{goal: health.Goal{NoWait: true}}, []look{{shown(aws.StateFailed, "", 2, 0), 0, "its state became failed"}}},
	} {
		c.rule.percent = 100
		for _, l := range c.looks {
			p, err := c.rule.observe(l.fleet, l.at)
			if err != nil {
				p.Status = err.Error()
			} else if p.Done {
				p.Status = "done"
			}
			assert.Contains(t, p.Status, l.want, name)
		}
	}
}

func TestModifyCarriesOnlyThePlannedChange(t *testing.T) {
	templates := func(version string) []aws.TemplateConfig {
		return []aws.TemplateConfig{{Template: aws.Template{Name: "workers", Version: version}}}
	}
	from := shown(active, "", 2, 2).Spec
	from.LaunchTemplateConfigs = templates("$Latest")
	live := from
	live.Target.Total, live.ExcessCapacityTerminationPolicy, live.LaunchTemplateConfigs = 7, "no-termination", templates("3")

	resized, pinned := from, from
	resized.Target.Total, pinned.LaunchTemplateConfigs = 9, templates("3")
	require.Equal(t, aws.Change{ExcessCapacityTerminationPolicy: "no-termination", Target: aws.Target{Total: 9}}, edit{from, resized}.change(live))
	require.Equal(t, aws.Change{ExcessCapacityTerminationPolicy: "no-termination", Target: aws.Target{Total: 7}, LaunchTemplateConfigs: templates("3")}, edit{from, pinned}.change(live))
}

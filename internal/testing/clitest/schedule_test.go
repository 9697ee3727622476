package clitest_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	limitVariable  = "FLEETPOOL_TIME_LIMIT"
	noWindowIsOpen = "no maintenance_window is open; the next opens on "
)

// window opens after that long and stays open for three hours. It also gives what an error says of its opening.
func (s *stage) window(after time.Duration) (hcl, opens string) {
	zone, err := time.LoadLocation("Asia/Kolkata")
	require.NoError(s.t, err)
	at := time.Now().Add(after).In(zone)
	return block("maintenance_window", fmt.Sprintf("days = [%q]\nstart = %q", strings.ToLower(at.Format("Mon")), at.Format("3:04 pm")), `duration = "3h"`, `time_zone = "asia/kolkata"`),
		at.Format("Monday 2006-01-02 at 15:04") + " (Asia/Kolkata)"
}

func TestWindowHoldsAllThatTakesNodesAway(t *testing.T) {
	s := once(t)
	s.EC2.AddVersion("workers")
	closed, opens := s.window(48 * time.Hour)
	open, _ := s.window(-time.Hour)
	connection := s.clusters
	s.clusters = connection + closed
	shrinking := s.addEach(everyKind, "less", "")
	renewing := []*resource{s.add(hostedPool, "rot", inProd), s.add(rollingFleet, "roll", inProd), s.add(classPool.with(`worker_class = "node-pool"`, `worker_class = "node-pool"`+"\nfailure_domain = $shape"), "vendor", "")}
	renewing[0].rotates = true
	s.resources = append(s.resources, &resource{kind: tmcPool, name: "tmc-more", size: 2})
	growing := s.resources[len(s.resources)-1]
	s.apply()

	growing.size++
	s.apply()
	for _, r := range shrinking {
		r.size--
	}
	for _, r := range renewing {
		r.shape = 1
	}
	held := slices.Concat(shrinking, renewing)
	result := s.start().Fails()
	for _, r := range held {
		s.says(result, r, noWindowIsOpen+opens, "Nothing was changed. Apply again inside a window")
	}
	assert.NotContains(t, result.Text, "paused")
	assert.Empty(t, s.vendorWrites())
	assert.Empty(t, s.clusterWrites())
	assert.Equal(t, updatesOf(held...), s.tf().Plan())

	result = s.destroy().Fails()
	for _, r := range s.resources {
		s.says(result, r, noWindowIsOpen)
	}
	assert.Empty(t, s.vendorWrites())

	s.clusters = connection + closed + open
	assert.NotContains(t, s.apply().Text, "maintenance_window")

	s.clusters, s.workspace.Env[skipGatesVariable] = connection+closed, "true"
	s.destroy().Succeeds()
}

func TestWindowHoldsAReplacementBeforeItsFirstHalf(t *testing.T) {
	each(t, func(s *stage) {
		closed, _ := s.window(48 * time.Hour)
		s.clusters += closed
		deletesFirst, createsFirst := s.add(fleet, "a", ""), s.add(fleet, "b", "")
		createsFirst.extra = block("lifecycle", "create_before_destroy = true")
		s.apply()

		deletesFirst.shape, createsFirst.shape = 1, 1
		result := s.start().Fails()
		s.says(result, deletesFirst, "was not deleted", noWindowIsOpen)
		s.says(result, createsFirst, "was not replaced", noWindowIsOpen)
		assert.Empty(s.t, s.vendorWrites())

		// The first batch of an apply is the whole replacement.
		s.workspace.Env[skipGatesVariable], s.workspace.Env[limitVariable] = "true", "1ms"
		s.start().Fails("Error: paused: ", "was not held by the maintenance_window, because "+skipGatesVariable+" is set")
		assert.Len(s.t, s.tf().Plan(), 1)
		s.apply()
		s.tf().PlansNothing()
	})
}

func TestTimeLimitPausesBetweenBatchesAndEachApplyGetsFurther(t *testing.T) {
	s := once(t)
	s.EC2.AddVersion("workers")
	rolling, rotating := s.add(rollingFleet, "web", inProd), s.add(hostedPool, "web", withDrain())
	rotating.rotates = true
	rolling.extra, rotating.extra = `rollout_group = "web"`, `rollout_group = "web"`
	s.apply()
	s.runAppsOn(rolling, rotating)

	rolling.shape, rotating.shape, s.workspace.Env[limitVariable] = 1, 1, "1ms"
	var said string
	for range 3 { // Each has two batches.
		result := s.start().Fails("Error: paused: ", "the time that "+limitVariable+" gives is up", "Apply again to go on.")
		assert.Equal(t, strings.Count(result.Text, "Error: "), strings.Count(result.Text, "Error: paused: "), result.Text)
		assert.Len(t, s.machines(rolling.name), 2)
		assert.Len(t, slices.Concat(s.machines(rotating.name), s.machines(rotating.standIn())), 2)
		s.hasNoTraceOfADrain()
		said += result.Text
	}
	said += s.apply().Text
	assert.Regexp(t, `Warning: the roll or shrink of \S+ \S+ is unfinished: paused between batches .*To go on, apply.*To go back, revert`, said)
	assert.Regexp(t, `Warning: the rotation of machine pool \S+ is unfinished: the old pool has been deleted .*To go on, apply.*To go back, revert`, said)
	s.keptBudgets(rolling, rotating)
	s.tf().PlansNothing()
}

func TestNoWindowHoldsTheRevertOfAPausedRollout(t *testing.T) {
	s := once(t)
	s.EC2.AddVersion("workers")
	rolling, rotating := s.add(rollingFleet, "web", inProd), s.add(hostedPool, "web", inProd)
	rotating.rotates = true
	s.apply()
	before := s.machineIDs(rolling.name)

	rolling.shape, rotating.shape, s.workspace.Env[limitVariable] = 1, 1, "1ms"
	for _, r := range s.resources {
		s.start("-target=" + r.address()).Fails("Error: paused: ")
	}
	delete(s.workspace.Env, limitVariable)
	closed, _ := s.window(48 * time.Hour)
	s.clusters += closed
	s.start().Fails(noWindowIsOpen)
	assert.Empty(t, s.vendorWrites())

	rolling.shape, rotating.shape = 0, 0
	s.apply()
	assert.Contains(t, s.machineIDs(rolling.name), before[0])
	assert.Equal(t, rotating.shapes[0], s.ROSA.NodePool("hcp", rotating.name).AWS.InstanceType)
	s.tf().PlansNothing()
}

func TestBadWindowsAndLimitsAreRefusedAtPlan(t *testing.T) {
	each(t, func(s *stage) {
		s.add(fleet, "a", "")
		s.clusters = block("maintenance_window", `days = ["Sat", "Mon-Fri"]`, `start = "24:00"`, `duration = "0s"`, `time_zone = "Berlin"`)
		s.tf().PlanFails("maintenance_window[0].days[1] must be one day", "maintenance_window[0].start must be a time of day",
			"maintenance_window[0].duration must be a duration above zero", "maintenance_window[0].time_zone must be a name")

		s.clusters = block("maintenance_window", `days = []`, `start = "2:00"`, `duration = "1h"`)
		s.workspace.Env[limitVariable], s.workspace.Env[skipGatesVariable] = "50", "maybe"
		s.tf().PlanFails("maintenance_window[0].days is empty, so the window would never open", limitVariable+" must be a duration", skipGatesVariable+" must be true or false")
	})
}

package clitest_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim/workload"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

func TestADrainThatIsStopped(t *testing.T) {
	each(t, func(s *stage) {
		t := s.t
		replaced := s.addEach([]*kind{tmcPool, classicPool, fleet}, "new", withDrain())
		rotated, detached := s.add(hostedPool, "rot", withDrain()), s.add(pf9Cluster, "less", withDrain())
		rotated.rotates = true
		s.apply()
		s.runAppsOn(s.resources...)
		s.addPool(spare)
		theirs := s.cordonAsSomeoneElse(replaced[0])
		before := map[*resource][]string{}
		for _, r := range s.resources {
			before[r] = s.machineIDs(r.name)
		}

		change := func(by int) {
			for _, r := range append(replaced, rotated) {
				r.shape = by
			}
			detached.size = 2 - by
		}
		stopInTheDrain := func(stop func(*acctest.Running) acctest.Result) acctest.Result {
			change(1)
			s.inject(sim.EvictionBlocked, "", 1)
			running := s.start()
			// One has the turn and has cordoned. The others wait, and have asked the scheduler to avoid their Nodes.
			for _, r := range s.resources {
				acctest.Await(t, "the marks of "+r.name, func() bool { return strings.Contains(fmt.Sprint(s.Workload.Nodes(r.name)), drainMark) })
			}
			acctest.Await(t, "an eviction", func() bool { return len(s.evictions()) > 0 })
			defer s.ClearFaults()
			return stop(running)
		}
		interrupt := func(running *acctest.Running) acctest.Result {
			running.Signal(syscall.SIGINT)
			return running.Wait() // Terraform 0.12 exits 0 after Ctrl-C, and drops the errors.
		}
		isIntact := func() {
			t.Helper()
			s.hasNoTraceOfADrain(theirs)
			for _, r := range s.resources {
				assert.Equal(t, before[r], s.machineIDs(r.name), r.name)
				assert.Contains(t, s.workspace.State(), r.address())
			}
		}

		assert.NotContains(t, stopInTheDrain(interrupt).Text, skipVariable)
		isIntact()

		stopInTheDrain(s.Kill)
		change(0)
		assert.Equal(t, updatesOf(s.resources...), s.tf().Plan())
		s.apply()
		isIntact()
		assert.Empty(t, s.machines(rotated.standIn()))
		s.tf().PlansNothing()

		stopInTheDrain(s.Kill)
		s.apply()
		s.keptBudgets(s.resources...)
		s.hasNoTraceOfADrain()
		s.hasReadyNodes(s.resources...)
		for _, r := range s.resources {
			assert.NotEqual(t, before[r], s.machineIDs(r.name), r.name)
		}
	})
}

func TestARevertThatTakesAwayTheOnlyWayToTheCordons(t *testing.T) {
	s := once(t)
	r := s.add(hostedPool, "web", "")
	r.rotates = true
	s.apply()
	s.runAppsOn(r)
	before := s.machineIDs(r.name)

	r.shape, r.nodes = 1, withDrain()
	s.inject(sim.EvictionBlocked, "", 1)
	running := s.start()
	s.awaitStatus("The disruption budget "+r.name+" needs 4 healthy pods and has 4", r)
	s.Kill(running)
	s.ClearFaults()

	r.shape, r.nodes = 0, ""
	s.says(s.start().Fails(), r, "may have left Nodes cordoned")
	assert.Empty(t, s.vendorWrites())

	r.nodes = withDrain()
	s.apply()
	s.hasNoTraceOfADrain()
	assert.Equal(t, before, s.machineIDs(r.name))
	assert.Empty(t, s.machines(r.standIn()))
	assert.Equal(t, 4, s.Workload.Reports()[r.name].FewestReady)
}

// killRotationInItsSoak leaves marks on the Nodes of both pools, and counts on the Lease.
func (s *stage) killRotationInItsSoak() *resource {
	r := s.add(hostedPool, "web", withDrain())
	r.rotates = true
	s.apply()
	s.runAppsOn(r)
	r.shape, r.extra = 1, `rotation_soak = "1h"`
	running := s.start()
	s.awaitStatus("soaking", r)
	s.Kill(running)
	s.Workload.EditLease("fleetpool", func(lease *workload.Lease) { lease.Spec.Holder = "" })
	require.NotEmpty(s.t, s.recordOnLease())
	r.extra = ""
	return r
}

func (s *stage) recordOnLease() map[string]string {
	lease, _ := s.Workload.Lease("fleetpool")
	return lease.Metadata.Annotations
}

// The marks keep an autoscaler off the new Nodes. After a last kill, they alone make the plan show the update that drops the counts.
func TestRerunOfARotationKeepsItsMarksOnTheNewNodes(t *testing.T) {
	s := once(t)
	s.killRotationInItsSoak()
	s.apply()

	writes := s.Requests().Writes()
	deleted := slices.IndexFunc(writes, func(r sim.Request) bool { return r.Method == http.MethodDelete })
	require.Positive(t, deleted)
	for _, r := range writes[:deleted] {
		assert.NotContains(t, string(r.Body), `"`+drainMark+`":null`, r.Path)
	}
	s.hasNoTraceOfADrain()
	assert.Empty(t, s.recordOnLease())
}

func TestRerunWithoutTheDrainDropsTheCountsWithTheMarks(t *testing.T) {
	s := once(t)
	r := s.killRotationInItsSoak()
	r.nodes = withDrain("enabled = false")
	s.apply()
	s.hasNoTraceOfADrain()
	assert.Empty(t, s.recordOnLease())
}

func TestUpdateWaitsForWhatAKilledDrainLeftShortThoughItsPlanSawNoMark(t *testing.T) {
	s := once(t)
	r := s.add(tmcPool, "web", withDrain())
	s.apply()
	app := appOn(r)
	app.NotReplaced = true
	s.run(app)
	s.addPool(spare)
	killWhileShort := func(args ...string) {
		running := s.start(args...)
		s.awaitStatus("has 3 of 4 pods Ready", r)
		s.Kill(running)
	}

	r.shape = 1
	killWhileShort()
	r.shape, r.size = 0, 3
	killWhileShort("-refresh=false")
	assert.NotEmpty(t, s.recordOnLease())
	assert.Empty(t, s.cordoned(r.name))
}

package clitest_test

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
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
		stopInTheDrain := func(signal syscall.Signal) acctest.Result {
			change(1)
			s.inject(sim.EvictionBlocked, "", 1)
			running := s.start()
			// One has the turn and has cordoned. The others wait, and have asked the scheduler to avoid their Nodes.
			for _, r := range s.resources {
				acctest.Await(t, "the marks of "+r.name, func() bool { return strings.Contains(fmt.Sprint(s.Workload.Nodes(r.name)), drainMark) })
			}
			acctest.Await(t, "an eviction", func() bool { return len(s.evictions()) > 0 })
			running.Signal(signal)
			defer s.ClearFaults()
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

		assert.NotContains(t, stopInTheDrain(syscall.SIGINT).Text, skipVariable)
		isIntact()

		stopInTheDrain(syscall.SIGKILL)
		change(0)
		assert.Equal(t, updatesOf(s.resources...), s.tf().Plan())
		s.apply()
		isIntact()
		assert.Empty(t, s.machines(rotated.standIn()))
		s.tf().PlansNothing()

		stopInTheDrain(syscall.SIGKILL)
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
	running.Signal(syscall.SIGKILL)
	running.Wait()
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

package clitest_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

func TestRolloutsThatRelease020LeftUnfinished(t *testing.T) {
	t.Parallel()
	release := acctest.BuildRelease(t, "ed6e26e")
	for _, shape := range []int{1, 0} {
		t.Run(fmt.Sprint("ends on shape ", shape), func(t *testing.T) {
			s := once(t)
			s.EC2.AddVersion("workers")
			rotated, rolled, replaced, detached := s.add(hostedPool, "rot", withDrain()), s.add(rollingFleet, "roll", withDrain()), s.add(tmcPool, "new", withDrain()), s.add(pf9Cluster, "less", withDrain())
			rotated.rotates = true
			change := func(to int) { rotated.shape, rolled.shape, replaced.shape, detached.size = to, to, to, 2-to }
			s.workspace.Env[acctest.OtherProvider] = release
			s.apply()
			s.runAppsOn(s.resources...)
			s.addPool(spare)
			before := map[*resource][]string{}
			for _, r := range s.resources {
				before[r] = s.machineIDs(r.name)
			}

			change(1)
			s.inject(sim.EvictionBlocked, "", 1)
			running := s.start()
			for _, r := range s.resources {
				acctest.Await(t, "the cordons of "+r.name, func() bool { return len(s.cordoned(r.name)) > 0 })
			}
			acctest.Await(t, "a Node's counts", func() bool { return strings.Contains(fmt.Sprint(s.Workload.Nodes("")), `"owners"`) })
			s.Kill(running)
			s.ClearFaults()

			delete(s.workspace.Env, acctest.OtherProvider)
			change(shape)
			s.apply()
			s.hasNoTraceOfADrain()
			s.hasReadyNodes(s.resources...)
			assert.Empty(t, s.machines(rotated.standIn()))
			for _, r := range s.resources {
				report := s.Workload.Reports()[r.name]
				assert.Equal(t, shape == 0, assert.ObjectsAreEqual(before[r], s.machineIDs(r.name)), r.name)
				assert.Equal(t, []int{4 - shape, 0}, []int{report.FewestReady, report.Lost}, r.name)
			}
			s.tf().PlansNothing()
		})
	}
}

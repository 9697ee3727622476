package clitest_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim/workload"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

func rollingWith(arguments ...string) *kind {
	return rollingFleet.with("rolling_update {}", block("rolling_update", arguments...))
}

func TestFleetRollsInStagesAndReplacesNamedInstances(t *testing.T) {
	each(t, func(s *stage) {
		t := s.t
		s.EC2.AddVersion("workers")
		r := s.add(rollingFleet, "web", inProd)
		r.size = 5
		s.other = fmt.Sprintf("output \"left\" { value = %s.outdated_instances }\n", r.address())
		s.apply()
		stage := func(replaced, left, rollouts int, arguments ...string) acctest.Result {
			t.Helper()
			before := s.machineIDs(r.name)
			r.kind = rollingWith(append(arguments, "batch_size = 2")...)
			result := s.apply()
			after := s.machineIDs(r.name)
			assert.Len(t, after, r.size, arguments)
			assert.Len(t, slices.DeleteFunc(before, func(id string) bool { return slices.Contains(after, id) }), replaced, arguments)
			assert.EqualValues(t, left, s.workspace.Output("left"), arguments)
			assert.EqualValues(t, rollouts, s.workspace.State()[r.address()].Get("rollouts"), arguments)
			s.hasNoTraceOfADrain()
			s.tf().PlansNothing()
			return result
		}
		r.shape = 1
		assert.Contains(t, stage(1, 4, 1, `up_to = "10%"`).Text, "changing launch_template_config will replace the nodes")
		r.shape = 0
		assert.Contains(t, stage(0, 1, 1, `up_to = "10%"`).Text, "up_to leaves 1 instance of the reverted configuration")
		r.shape = 1
		stage(0, 4, 1, `up_to = 0`)

		sick := s.machines(r.name)[4]
		s.Fault(sim.Fault{System: workload.System, Kind: sim.NodeNotReady, Name: sick.NodeName})
		result := stage(1, 4, 2, `up_to = 0`, fmt.Sprintf(`replace_instances = [" %s", "i-0fff"]`, strings.ToUpper(sick.ID)))
		assert.Contains(t, result.Text, "has no instance i-0fff")
		assert.NotContains(t, s.machineIDs(r.name), sick.ID)

		assert.Contains(t, stage(3, 1, 3, `up_to = 4`).Text, "changing rolling_update[0].up_to will replace the nodes")
		stage(1, 0, 4)

		r.kind = rollingWith(`up_to = "110%"`, `replace_instances = ["ip-10-0-0-1"]`)
		s.tf().PlanFails("rolling_update[0].up_to must be a whole number", "rolling_update[0].replace_instances[0] must be an instance's ID")
	})
}

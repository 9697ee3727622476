package clitest_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
)

func TestMembersOfAGroupTakeTurns(t *testing.T) {
	each(t, func(s *stage) {
		t := s.t
		s.EC2.AddVersion("workers")
		rotating, rolling := s.addEach(pools, "web", inProd), s.add(rollingFleet, "web", inProd)
		members, outsider := slices.Clone(s.resources), s.add(hostedPool, "other", inProd)
		for _, r := range s.resources {
			r.rotates = r != rolling
			r.extra = `rollout_group = "web"` + "\n" + block("timeouts", `create = "`+shortTimeout+`"`, `update = "`+shortTimeout+`"`)
		}
		outsider.extra = `rollout_group = "other"`
		s.apply()

		for _, r := range s.resources {
			r.shape = 1
		}
		for _, r := range rotating {
			s.inject(sim.NodeNeverJoins, r.standIn(), 1)
		}
		s.inject(sim.NodeNeverJoins, rolling.name, 1)
		result := s.start().Fails()
		started := s.turns(members)
		require.Len(t, started, 1)
		for _, r := range members {
			if r != started[0] {
				assert.Regexp(t, "was not started, because [^:]*"+s.mention(started[0])+`of rollout group "web"`, s.about(result, r))
			}
		}
		assert.Equal(t, outsider.shapes[1], s.ROSA.NodePool("hcp", outsider.name).AWS.InstanceType)
		assert.Equal(t, updatesOf(members...), s.tf().Plan())

		// With two soaks for each, the last member waits longer for its turn than its timeouts allow.
		s.ClearFaults()
		for _, r := range rotating {
			r.extra += `rotation_soak = "3s"`
		}
		s.apply()
		assert.Len(t, s.turns(members), len(members))
		s.hasReadyNodes(s.resources...)
		for address, instance := range s.workspace.State() {
			assert.EqualValues(t, 1, instance.Get("rollouts"), address)
		}
	})
}

// turns gives the member of each unbroken run of writes.
func (s *stage) turns(members []*resource) (turns []*resource) {
	for _, write := range s.vendorWrites() {
		wrote := func(r *resource) bool {
			return strings.Contains(write, r.name) || (r.kind == rollingFleet && strings.Contains(write, "Action="))
		}
		if i := slices.IndexFunc(members, wrote); i >= 0 {
			turns = append(turns, members[i])
		}
	}
	return slices.Compact(turns)
}

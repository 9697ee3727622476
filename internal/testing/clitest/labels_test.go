package clitest_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
)

func TestNewLabelsAndTaintsReachAHostedPoolsNodesOrAreCounted(t *testing.T) {
	s := once(t)
	labelled, tainted, fixed := s.add(hostedPool, "lab", inProd), s.add(hostedPool, "tnt", inProd), s.add(hostedPool, "fix", inProd)
	labelled.rotates, tainted.rotates = true, true
	s.apply()

	const taint = `taints = [{ key = "gpu", value = "yes", schedule_type = "NoSchedule" }]`
	relabelled := hostedPool.with("$labels", `{ tier = "gold" }`)
	relabelled.body = strings.Replace(relabelled.body, "$replicas", labelled.replicas(), 1)
	labelled.kind, fixed.kind, tainted.extra = relabelled, relabelled, taint
	applied := s.apply().Text
	assert.Contains(t, applied, "changing labels will rotate machine pool hcp,"+labelled.name)
	assert.Contains(t, applied, "changing taints will rotate machine pool hcp,"+tainted.name)
	assert.Equal(t, "gold", s.ROSA.NodePool("hcp", fixed.name).Labels["tier"])

	planned := s.workspace.Must("plan", "-detailed-exitcode").Text
	assert.Contains(t, planned, "2 of the 2 Nodes of machine pool hcp,"+fixed.name+" lack its labels or taints")
	assert.Equal(t, 1, strings.Count(planned, "Warning:"), "the Nodes of the rotated pools have theirs")
}

func TestRotatedAndAdoptedPoolsHaveOnlyTheirOwnLabels(t *testing.T) {
	s := once(t)
	hosted, classic := s.add(hostedPool, "a", inProd), s.add(classicPool, "a", inProd)
	trigger := func(value string) {
		for _, r := range s.resources {
			r.rotates, r.extra = true, `rotation_trigger = "`+value+`"`
		}
	}
	haveOwnLabels := func() {
		t.Helper()
		assert.Equal(t, map[string]string{"pool": hosted.name}, s.ROSA.NodePool("hcp", hosted.name).Labels)
		assert.Equal(t, map[string]string{"pool": classic.name}, s.ROSA.MachinePool("classic", classic.name).Labels)
		require.NotEmpty(t, s.ROSA.Machines())
		for _, machine := range s.ROSA.Machines() {
			for key := range machine.Labels {
				assert.NotContains(t, key, "fleetpool", machine.NodeName)
			}
		}
	}
	trigger("1")
	s.apply()
	trigger("2")
	assert.Equal(t, 2, strings.Count(s.apply().Text, "Modifications complete"))
	assert.Len(t, s.Requests().Calls(http.MethodDelete).Where(func(r sim.Request) bool { return strings.Contains(r.Path, "_pools/") }), 4)
	haveOwnLabels()

	s.workspace.Forget()
	s.workspace.Env["FLEETPOOL_ADOPT_EXISTING"] = "true"
	assert.Contains(t, s.apply().Text, "adopted")
	haveOwnLabels()
}

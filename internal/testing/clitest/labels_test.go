package clitest_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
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

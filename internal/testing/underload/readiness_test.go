package underload_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/controlplane"
)

func everyTypeWaitsForItsNodes(t *testing.T, e *estate) {
	// All share one cluster, so each tie must pass over the Nodes of the others, whose names start alike.
	c := e.addCluster(controlplane.Readiness | controlplane.ROSAClassic)
	total := 0
	for _, k := range everyKind {
		for label, size := range map[string]int{"web": 3, "web-2": 1} {
			total += e.add(resource{kind: k, cluster: c, label: label, size: size}).size + k.extraNodes
		}
	}
	sicken := func(r *resource) {
		e.Fault(sim.Fault{Kind: sim.NodeNotReady, System: sim.Workload, Name: r.label, Message: "the network plugin is not ready"})
	}
	stores := func(missing func(*resource) int) {
		t.Helper()
		state := e.workspace.State()
		for _, r := range e.resources {
			assert.EqualValues(t, r.size+r.extraNodes-missing(r), state[r.address()].Get("ready_nodes"), r)
		}
	}

	// A type that took the vendor's word would be done, one Node short, before the faults are lifted.
	for _, r := range e.resources {
		sicken(r)
	}
	applying := e.configured().StartApply("-parallelism=20")
	acctest.Await(t, "every Node", func() bool { return len(c.Nodes()) == total })
	c.ForgetRequests()
	acctest.Await(t, "more lists of Nodes", func() bool {
		return len(c.Requests().Where(func(r sim.Request) bool { return r.Path == "/api/v1/nodes" })) >= 8
	})
	e.ClearFaults()
	applying.Succeeds()
	stores(func(*resource) int { return 0 })
	e.workspace.PlansNothing()

	for _, r := range e.resources {
		if r.size > 1 {
			sicken(r)
		}
	}
	c.Settle()
	refreshed := e.workspace.Must("refresh")
	stores(func(r *resource) int { return min(r.size-1, 1) })
	if e.cli == acctest.Latest { // Terraform 0.12 drops these warnings.
		assert.Contains(t, refreshed.Text, "the network plugin is not ready")
	}
	assert.Equal(t, c.Requests(), c.Requests().Calls(http.MethodGet))
	assert.Empty(t, c.refusals())
}

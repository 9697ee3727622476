package underload_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/controlplane"
)

var (
	budgeted = controlplane.Workload{Name: "web", Replicas: 4, MinAvailable: 3}
	// unbudgeted loses one pod with each Node, and has only the drain's wait for the replacement to keep the other.
	unbudgeted = controlplane.Workload{Name: "plain", Replicas: 2, OnePerNode: true}
)

// keptTheBudget also checks that pods did move, and that the drain needed no other permission and left nothing behind.
func (c *cluster) keptTheBudget(t *testing.T, about fmt.Stringer) {
	t.Helper()
	assert.Equal(t, budgeted.MinAvailable, c.Fewest(budgeted.Name), "the fewest Ready pods under a budget, through %s", about)
	assert.Equal(t, unbudgeted.Replicas-1, c.Fewest(unbudgeted.Name), "the fewest Ready pods with no budget, through %s", about)
	assert.Empty(t, c.refusals(), about)
	assert.Empty(t, c.touched(), about)
	c.AwaitWhole(budgeted, unbudgeted)
}

func onlyADrainKeepsTheBudget(t *testing.T, e *estate) {
	alone := func(k *kind, label string, how method, drain string) *resource {
		return e.add(resource{kind: k, cluster: e.clusterFor(k), label: label, method: how, drain: drain})
	}
	kept := []*resource{alone(fleet, "kept", byCreateBeforeDestroy, drained), alone(pf9Cluster, "kept", inPlace, drained), alone(rollingFleet, "kept", inPlace, drained)}
	for _, k := range pools {
		kept = append(kept, alone(k, "kept", byRotation, drained))
	}
	// The simulator's vendors do not drain, so here the pods end with their machines.
	lost := []*resource{
		alone(fleet, "lost", byCreateBeforeDestroy, undrained), alone(pf9Cluster, "lost", inPlace, undrained),
		alone(rollingFleet, "lost", inPlace, undrained), alone(rosaHosted, "lost", byRotation, ""),
	}
	shrunk := alone(fleet, "shrunk", inPlace, drained)
	shrunk.size = 4

	// Two pools that rotate at once under the same pods, and two that take turns.
	for label, arguments := range map[string]string{"both": "", "turn": `rollout_group = "zones"`} {
		c := e.clusterFor(rosaHosted)
		for _, zone := range []string{"-a", "-b"} {
			kept = append(kept, e.add(resource{kind: rosaHosted, cluster: c, label: label + zone, size: 1, method: byRotation, drain: drained, arguments: arguments}))
		}
	}

	e.configured().Apply("-parallelism=20")
	before := map[*resource][]controlplane.Node{}
	for _, r := range slices.Concat(kept, lost) {
		before[r], r.changed = r.workers(), true
		r.cluster.Deploy(budgeted, unbudgeted)
	}
	shrunk.cluster.Deploy(budgeted)
	shrunk.size = 1
	e.configured().Apply("-parallelism=20")

	judged := map[*cluster]bool{}
	for _, r := range kept {
		if !judged[r.cluster] {
			r.cluster.keptTheBudget(t, r)
		}
		judged[r.cluster] = true
	}
	for _, r := range lost {
		assert.Less(t, r.cluster.Fewest(budgeted.Name), budgeted.MinAvailable, r)
		assert.Empty(t, r.cluster.writes(), r)
	}
	for r, workers := range before {
		e.isRenewed(r, workers)
	}
	assert.Equal(t, budgeted.MinAvailable, shrunk.cluster.Fewest(budgeted.Name), shrunk)
	assert.Len(t, shrunk.workers(), shrunk.size)
	assert.Empty(t, shrunk.cluster.touched())
	e.workspace.PlansNothing()
}

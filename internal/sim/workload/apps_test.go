package workload_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim/workload"
)

const moment = sim.Duration(time.Nanosecond)

func TestAnOperatorSwitchesOverOnlyToASchedulableNode(t *testing.T) {
	c := start(t, "a", "b", "c")
	require.NoError(t, c.Run(workload.App{Name: "db", Kind: workload.Operator, Replicas: 3}))
	assert.Equal(t, "primary", c.pods("db")[0].Labels["role"])
	c.Cordon("", nil)
	assert.Contains(t, c.evict(429, "db-0", "", ""), "db-primary")
	c.Uncordon("b")
	assert.Equal(t, "primary", c.pods("db")[1].Labels["role"])
	c.evict(201, "db-0", "", "")
}

func TestMishapsStrikeNewNodesOrNamedOnes(t *testing.T) {
	c := start(t, "a")
	require.NoError(t, c.Run(
		workload.App{Name: "agent", Kind: workload.DaemonSet, Mishap: workload.Mishap{NeverReady: true}},
		workload.App{Name: "slow", Kind: workload.DaemonSet, Mishap: workload.Mishap{On: []string{"zone-b"}, Delay: sim.Duration(time.Hour)}},
		workload.App{Name: "crash", Kind: workload.DaemonSet, Mishap: workload.Mishap{On: []string{"zone-c"}, CrashAfter: moment}},
	))
	c.rack.run("a", "b", "c")
	c.Observe()
	for app, ready := range map[string]int{"agent": 1, "slow": 2, "crash": 2} {
		assert.Equal(t, ready, c.Reports()[app].Ready, app)
	}
}

func TestPodsThatAreNotMadeAgain(t *testing.T) {
	c := start(t, "a", "b")
	require.NoError(t, c.Run(
		workload.App{Name: "once", Replicas: 3, Packed: true, NotReplaced: true},
		workload.App{Name: "job", Kind: workload.Job, RunsFor: moment},
	))
	c.evict(201, c.pods("once")[0].Name, "", "")
	assert.Equal(t, []string{"a", "a"}, c.Reports()["once"].Nodes)
	require.NoError(t, c.Change("once", func(app *workload.App) { app.NotReplaced = false }))
	assert.Equal(t, 3, c.Reports()["once"].Ready)

	assert.EqualValues(t, "Succeeded", c.pods("job")[0].Status.Phase)
	c.rack.run("c")
	assert.Equal(t, workload.Report{Completed: 1, Nodes: []string{}}, c.Reports()["job"])
}

func TestRequestsFillANode(t *testing.T) {
	c := start(t, "a")
	require.NoError(t, c.Run(workload.App{Name: "db", Kind: workload.StatefulSet, Replicas: 2, Requests: map[string]string{"cpu": "2"}}))
	assert.Contains(t, c.pods("db")[1].Status.Conditions[0].Message, "1 Insufficient cpu")
}

func TestFaultsOnArrivalSpareOldNodes(t *testing.T) {
	for _, kind := range []sim.Kind{sim.NodeCordoned, sim.NodeTainted, sim.NodeNoNetwork} {
		c := start(t, "a")
		require.NoError(t, c.server.Inject(sim.Fault{Kind: kind, System: workload.System, Count: sim.Always}))
		c.rack.run("a", "b")
		assert.Empty(t, c.Nodes("a")[0].Spec.Taints, kind)
		assert.Len(t, c.Nodes("b")[0].Spec.Taints, 1, kind)
		assert.True(t, c.Nodes("b")[0].Ready(), kind)
		c.server.ClearFaults()
		assert.Empty(t, c.Nodes("b")[0].Spec.Taints, kind)
	}
}

func TestTheOtherClusterHasNoneOfOurMachines(t *testing.T) {
	c := start(t, "a")
	other, err := workload.MountOther(c.server)
	require.NoError(t, err)
	assert.Len(t, other.Nodes(""), 2)
	assert.Empty(t, other.Nodes("a"))
	assert.Empty(t, other.Env())
}

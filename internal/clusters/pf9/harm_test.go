package pf9

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	simworkload "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/workload"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

func TestSwapHarmsNoWorkload(t *testing.T) {
	t.Parallel()
	type app = simworkload.App
	failing := simworkload.Mishap{NeverReady: true}
	fault := func(kind sim.Kind) func(*swapRig) {
		return func(g *swapRig) {
			g.Fault(sim.Fault{System: simworkload.System, Kind: kind, Name: g.successor, Count: sim.Always})
		}
	}
	for name, c := range map[string]struct {
		app     app
		prepare func(*swapRig)
		// fails is the cause of a swap that must stop, on each of two runs.
		fails       string
		fewestReady int
	}{
		"L1, pods never start":          {app: app{Replicas: 3, Mishap: failing}, fails: "has 2 of 3 pods Ready", fewestReady: 2},
		"L4, pods tolerate a cordon":    {app: app{Replicas: 4, MinAvailable: 3, Tolerates: []string{simworkload.EveryTaint}}, fails: "keep coming back", fewestReady: 3},
		"L7, pods are not made again":   {app: app{Replicas: 3, NotReplaced: true}, fails: "has 2 of 3 pods Ready", fewestReady: 2},
		"L8, pods share a Node":         {app: app{Replicas: 3, Packed: true}, fewestReady: 2},
		"L9, a Job runs on":             {app: app{Kind: simworkload.Job}, fails: "runs to completion", fewestReady: 1},
		"L10, the new Node is unusable": {app: app{}, prepare: fault(sim.NodeNoNetwork), fails: "has no network", fewestReady: 1},
		"L11, a DaemonSet fails":        {app: app{Kind: simworkload.DaemonSet, Mishap: failing}, fails: "is not Ready on Node", fewestReady: 1},
		"L21, an operator's database":   {app: app{Kind: simworkload.Operator, Replicas: 3}, fewestReady: 2},
		"a single replica starts first": {app: app{}, prepare: func(g *swapRig) { g.drain.StartFirst = true }, fewestReady: 1},
		"L5, cordons are refused": {
			app: app{Replicas: 3}, prepare: func(g *swapRig) { g.Workload.Switch(func(s *simworkload.Switches) { s.RefuseCordons = true }) }, fails: "422", fewestReady: 3,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g := newSwapRig(t)
			c.app.Name, c.app.On = "web", []string{g.old, g.successor}
			require.NoError(t, g.Workload.Run(c.app))
			acctest.Await(t, "the pods", func() bool { return g.Workload.Reports()["web"].FewestReady > 0 })
			if c.prepare != nil {
				c.prepare(g)
			}
			if c.fails == "" {
				require.NoError(t, g.apply(g.successor))
				assert.Empty(t, g.Workload.Nodes(g.old))
			} else {
				g.limit, g.drain.Timeout = 8*time.Second, 4*time.Second
				require.ErrorContains(t, g.apply(g.successor), c.fails)
				require.ErrorContains(t, g.apply(g.successor), c.fails)
				assert.Len(t, g.Workload.Nodes(g.old), 1)
			}
			assert.GreaterOrEqual(t, g.Workload.Reports()["web"].FewestReady, c.fewestReady)
		})
	}
}

package bench

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	simpf9 "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/pf9"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

const fiftyPlatform9Clusters = `resource "fleetpool_pf9_cluster" "this" {
  count        = 50
  name         = "edge-${count.index}"
  master_nodes = [format("a0de0000-0000-4000-8000-%012d", 2 * count.index + 1)]
  worker_nodes = [format("a0de0000-0000-4000-8000-%012d", 2 * count.index + 2)]
  addons {
    name = "coredns"
  }
}
`

func BenchmarkPlatform9Plan(b *testing.B) {
	server := acctest.StartSim(b, sim.Options{Settle: time.Second})
	api := simpf9.New(server.Server)
	api.AddNodes(100)
	w := acctest.NewWorkspace(b, acctest.Latest, server.Env()).Config(fiftyPlatform9Clusters)
	w.Apply("-parallelism=50")
	require.Len(b, api.Clusters(""), 50)

	// Whether the real server lists the add-ons of all clusters at once is unknown.
	for _, perCluster := range []bool{false, true} {
		api.Switch(func(s *simpf9.Switches) { s.SelectorRequired = perCluster })
		m := median(func() sample {
			server.ForgetRequests()
			spent := timed(b, func() { w.PlansNothing() })
			return sample{"seconds": spent.seconds, "calls": float64(len(server.Requests().Calls())), "logins": float64(len(server.Requests().Logins()))}
		})
		lists := map[bool]string{false: "one add-on list", true: "50 add-on lists"}[perCluster]
		figure(fmt.Sprintf("Platform9, no-change plan of 50, %s: seconds", lists), m["seconds"])
		atMost("  API calls", m["calls"], 60)
		atMost("  logins", m["logins"], 1)
	}
}

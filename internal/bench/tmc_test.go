package bench

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/acctest"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	simtmc "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/tmc"
)

const thirtyTMCPools = `resource "fleetpool_tmc_cluster_node_pool" "this" {
  count                   = 30
  management_cluster_name = "supervisor-1"
  provisioner_name        = "team-a"
  cluster_name            = "demo"
  name                    = "pool-${count.index}"
  spec {
    worker_node_count = 3
    tkg_service_vsphere {
      class         = "small"
      storage_class = "gold"
    }
  }
}
`

func BenchmarkTMCApply(b *testing.B) {
	apply := func(settle time.Duration) (cost, sim.Requests) {
		server := acctest.StartSim(b, sim.Options{Settle: settle})
		api := simtmc.New(server.Server)
		api.Seed()
		w := acctest.NewWorkspace(b, acctest.Latest, server.Env()).Config(thirtyTMCPools)
		w.Must("validate")
		spent := timed(b, func() { w.Apply() })
		require.Len(b, api.Pools(simtmc.Demo), 30)
		return spent, server.Requests()
	}
	m := median(func() sample {
		instant, _ := apply(0)
		slow, requests := apply(3 * time.Second)
		floor := 9 + instant.seconds // Three waves of ten.
		return sample{
			"seconds": slow.seconds, "floor": floor, "ratio": slow.seconds / floor, "memory": slow.peakMiB,
			"calls": float64(len(requests.Calls())), "logins": float64(len(requests.Logins())) / 2,
		}
	})
	figure("TMC, apply 30 pools of 3 s: seconds", m["seconds"])
	figure("  floor, seconds", m["floor"])
	atMost("  times the floor", m["ratio"], 1.25)
	atMost("  API calls", m["calls"], 90)
	atMost("  logins", m["logins"], 1)
	atMost("  provider's peak memory, MiB", m["memory"], 75)
}

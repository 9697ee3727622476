package bench

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	simocm "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/ocm"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

const hundredClassicPools = `resource "fleetpool_rosa_machine_pool" "this" {
  count        = 100
  cluster      = "classic"
  name         = "pool-${count.index}"
  machine_type = "m6i.xlarge"
  replicas     = 3
}
`

const hundredHostedPools = `resource "fleetpool_rosa_hcp_machine_pool" "this" {
  count       = 100
  cluster     = "hcp"
  name        = "pool-${count.index}"
  subnet_id   = "subnet-0a1"
  version     = "4.17.3"
  replicas    = 3
  auto_repair = true
  autoscaling { enabled = false }
  aws_node_pool { instance_type = "m6i.xlarge" }
}
`

func BenchmarkROSAPlan(b *testing.B) {
	for _, kind := range []struct{ name, cluster, config string }{
		{"classic", "classic", hundredClassicPools}, {"hosted", "hcp", hundredHostedPools},
	} {
		server := acctest.StartSim(b, sim.Options{})
		api := simocm.New(server.Server)
		api.Seed()
		w := acctest.NewWorkspace(b, acctest.Latest, server.Env()).Config(kind.config)
		w.Apply("-parallelism=50")
		require.Len(b, api.Pools(kind.cluster), 101)
		m := median(func() sample {
			server.ForgetRequests()
			spent := timed(b, func() { w.PlansNothing() })
			requests := server.Requests()
			return sample{"seconds": spent.seconds, "memory": spent.peakMiB, "calls": float64(len(requests.Calls())), "logins": float64(len(requests.Logins()))}
		})
		figure("ROSA, no-change plan of 100 "+kind.name+" pools: seconds", m["seconds"])
		atMost("  API calls", m["calls"], 10)
		atMost("  logins", m["logins"], 1)
		figure("  provider's peak memory, MiB", m["memory"])
	}
}

package bench

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/acctest"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	simec2 "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/ec2"
)

const hundredFleets = `resource "fleetpool_ec2_fleet" "this" {
  count               = 100
  type                = %q
  terminate_instances = true
  launch_template_config {
    launch_template_specification {
      launch_template_name = "workers"
      version              = "1"
    }
    override {
      instance_type = "m6i.large"
    }
  }
  target_capacity_specification {
    default_target_capacity_type = "spot"
    total_target_capacity        = 2
  }
}
`

func BenchmarkEC2Plan(b *testing.B) {
	for _, fleetType := range []string{"maintain", "instant"} {
		server := acctest.StartSim(b, sim.Options{})
		api := simec2.New(server.Server)
		api.Seed()
		w := acctest.NewWorkspace(b, acctest.Latest, server.Env()).Config(fmt.Sprintf(hundredFleets, fleetType))
		w.Apply()
		require.Len(b, api.Fleets(), 100)
		m := median(func() sample {
			server.ForgetRequests()
			spent := timed(b, func() { w.PlansNothing() })
			requests := server.Requests()
			return sample{"seconds": spent.seconds, "memory": spent.peakMiB, "calls": float64(len(requests.Calls())), "logins": float64(len(requests.Logins()))}
		})
		figure("EC2, no-change plan of 100 "+fleetType+" fleets: seconds", m["seconds"])
		atMost("  EC2 calls", m["calls"], 10)
		atMost("  STS calls", m["logins"], 1)
		atMost("  provider's peak memory, MiB", m["memory"], 75)
	}
}

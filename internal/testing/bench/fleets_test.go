package bench

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	simec2 "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/ec2"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

const fleetType = "fleetpool_ec2_fleet"

func fleets(count int, kind string, overrides int) string {
	return fmt.Sprintf(`resource "fleetpool_ec2_fleet" "this" {
  count               = %d
  type                = %q
  terminate_instances = true
  launch_template_config {
    launch_template_specification {
      launch_template_name = "workers"
      version              = "1"
    }
    dynamic "override" {
      for_each = range(%d)
      content {
        instance_type = "m6i.large"
        subnet_id     = format("subnet-%%08x", override.value)
      }
    }
  }
  target_capacity_specification {
    default_target_capacity_type = "spot"
    total_target_capacity        = 2
  }
}
`, count, kind, overrides)
}

func startEC2(b *testing.B, opts sim.Options) (acctest.Sim, *simec2.API) {
	server := acctest.StartSim(b, opts)
	api := simec2.New(server.Server)
	api.Seed()
	return server, api
}

var (
	applying   = []string{"apply", "-auto-approve"}
	destroying = []string{"destroy", "-auto-approve"}
	// planningNothing fails if anything is planned.
	planningNothing = []string{"plan", "-detailed-exitcode"}
)

func BenchmarkFleetsBesideThePeer(b *testing.B) {
	config := fleets(100, "maintain", 1)
	m := median(func() sample {
		s := sample{}
		for _, who := range []string{"ours", "peer", "idle"} {
			server, api := startEC2(b, sim.Options{})
			w := map[string]func() metered{
				"ours": func() metered { return ours(b, server.Env(), config) },
				"peer": func() metered { return peer(b, server.Env(), config) },
				"idle": func() metered { return idle(b, fleetType, config) },
			}[who]()
			apply := w.measure(applying...)
			require.Equal(b, who != "idle", len(api.Fleets()) == 100)
			plan := median(func() sample {
				server.ForgetRequests()
				spent := w.measure("plan")
				return sample{"plan": spent.seconds, "cpu": spent.cpu, "memory": max(apply.peakMiB, spent.peakMiB), "calls": float64(len(server.Requests().Calls()))}
			})
			for name, value := range plan {
				s[who+" "+name] = value
			}
			s[who+" apply"] = apply.seconds
			if who != "peer" { // It sleeps 5 minutes for each 10 fleets.
				w.PlansNothing()
				destroy := w.measure(destroying...)
				s[who+" destroy"], s[who+" memory"] = destroy.seconds, max(s[who+" memory"], destroy.peakMiB)
			}
		}
		return s
	})
	side := func(work, name string, others ...string) {
		figure(work, m["ours "+name])
		for _, who := range others {
			figure("  "+who, m[who+" "+name])
		}
	}
	side("No-change plan, 100 fleets: seconds", "plan", "peer", "idle")
	atLeast("  times faster than the peer", m["peer plan"]/m["ours plan"], 3)
	atMost("  times the idle provider", m["ours plan"]/m["idle plan"], 1.5)
	atMost("  EC2 calls", m["ours calls"], 10)
	figure("  the peer's calls", m["peer calls"])
	side("Provider's CPU in that plan: seconds", "cpu", "peer", "idle")
	side("Apply, 100 fleets: seconds", "apply", "peer", "idle")
	side("Destroy, 100 fleets: seconds", "destroy", "idle")
	atMost("  times the idle provider", m["ours destroy"]/m["idle destroy"], 1.5)
	side("Provider's peak memory in those runs: MiB", "memory", "peer", "idle")
	atMost("  share of the peer's", m["ours memory"]/m["peer memory"], 0.125)
}

func BenchmarkInstantFleets(b *testing.B) {
	server, _ := startEC2(b, sim.Options{})
	w := ours(b, server.Env(), fleets(100, "instant", 1))
	w.Apply("-parallelism=50")
	m := median(func() sample {
		server.ForgetRequests()
		return sample{"seconds": w.measure(planningNothing...).seconds, "calls": float64(len(server.Requests().Calls()))}
	})
	figure("No-change plan, 100 instant fleets: seconds", m["seconds"])
	atMost("  EC2 calls", m["calls"], 10)
}

func BenchmarkValidate(b *testing.B) {
	config := strings.Replace(fleets(1, "maintain", 1), "count               = 1\n", "", 1)
	own, floor := ours(b, nil, config), idle(b, fleetType, config)
	m := median(func() sample {
		return sample{"ours": own.measure("validate").seconds, "idle": floor.measure("validate").seconds}
	})
	figure("Validate one fleet: seconds", m["ours"])
	figure("  idle", m["idle"])
	atMost("  times the idle provider", m["ours"]/m["idle"], 1.5)
}

func BenchmarkManyOverrides(b *testing.B) {
	plan := func(overrides int) sample {
		server, _ := startEC2(b, sim.Options{})
		w := ours(b, server.Env(), fleets(1, "maintain", overrides))
		w.Apply()
		return median(func() sample {
			spent := w.measure(planningNothing...)
			return sample{"cpu": spent.cpu, "memory": spent.peakMiB}
		})
	}
	growth("Plan a fleet with 300 overrides", "30", plan(30), plan(300), 10)
}

func growth(work, usualSize string, usual, large sample, cpuLimit float64) {
	figure(work+": provider's CPU seconds", large["cpu"])
	atMost("  CPU, times that for "+usualSize, large["cpu"]/usual["cpu"], cpuLimit)
	atMost("  memory, times that for "+usualSize, large["memory"]/usual["memory"], 10)
}

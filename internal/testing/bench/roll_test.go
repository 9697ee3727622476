package bench

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	simec2 "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/ec2"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

func rollingFleets(count, instances, batch, version int) string {
	return strings.NewReplacer(
		"terminate_instances = true", fmt.Sprintf("rolling_update {\nbatch_size = %d\npause = \"0s\"\n}", batch),
		"total_target_capacity        = 2", fmt.Sprint("total_target_capacity = ", instances),
		`version              = "1"`, fmt.Sprint("version = ", version),
	).Replace(fleets(count, "maintain", 1))
}

func BenchmarkRoll(b *testing.B) {
	const batches, settle = 10, 2 * time.Second
	roll := func(instances int) sample {
		server, api := startEC2(b, sim.Options{Settle: settle})
		w := ours(b, server.Env(), rollingFleets(1, instances, instances/batches, 1))
		w.Apply()
		time.Sleep(settle) // Until reads show every instance.
		w.Config(rollingFleets(1, instances, instances/batches, 2))
		server.ForgetRequests()
		spent := w.measure(applying...)

		fleet := api.Fleets()[0]
		require.Len(b, fleet.Instances, 2*instances)
		require.Equal(b, fleet.Instances[instances:], fleet.Running())
		return sample{"seconds": spent.seconds, "calls": float64(len(simec2.Calls(server.Requests())))}
	}
	usual, large := median(func() sample { return roll(100) }), median(func() sample { return roll(1000) })
	figure("Roll 100 instances in batches of 10, each ready in 2 s: seconds", usual["seconds"])
	atMost("  times the floor of ten launches and ten shrinks", usual["seconds"]/(2*batches*settle.Seconds()), 1.25)
	figure("  EC2 calls", usual["calls"])
	figure("Roll 1,000 instances in batches of 100: seconds", large["seconds"])
	figure("  EC2 calls", large["calls"])
	atMost("  calls, times those for 100", large["calls"]/usual["calls"], 2)
}

func BenchmarkRollOneAtATime(b *testing.B) {
	const instances = 1000
	server, api := startEC2(b, sim.Options{})
	w := ours(b, server.Env(), rollingFleets(1, instances, 1, 1))
	w.Apply()
	w.Config(rollingFleets(1, instances, 1, 2))
	server.ForgetRequests()
	running := w.StartApply()
	// A whole roll takes longer than a command of a test may, and each instance costs the same.
	const sampled = 50
	acctest.Await(b, "the first instances", func() bool { return len(api.Fleets()[0].Instances) > instances+sampled })
	running.Signal(syscall.SIGKILL)
	running.Wait()

	replaced := len(api.Fleets()[0].Instances) - instances - 1
	atMost("Roll 1,000 instances one at a time, the first 50: EC2 calls for each", float64(len(simec2.Calls(server.Requests())))/float64(replaced), 20)
}

func BenchmarkPlanOfRollingFleets(b *testing.B) {
	server, _ := startEC2(b, sim.Options{})
	w := ours(b, server.Env(), rollingFleets(100, 2, 1, 1))
	w.Apply("-parallelism=50")
	m := median(func() sample {
		server.ForgetRequests()
		return sample{"seconds": w.measure(planningNothing...).seconds, "calls": float64(len(simec2.Calls(server.Requests())))}
	})
	figure("No-change plan, 100 fleets with rolling_update: seconds", m["seconds"])
	atMost("  EC2 calls", m["calls"], 15)
}

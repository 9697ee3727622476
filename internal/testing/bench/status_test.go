package bench

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	simocm "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/ocm"
	simtmc "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim/world"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/controlplane"
)

func statusCommand(b *testing.B, server acctest.Sim, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(b.Context(), acctest.ProviderBinary(b), append([]string{"status"}, args...)...)
	cmd.Env = os.Environ()
	for name, value := range server.Env() {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	return cmd
}

// statusOfPools measures one status of all five systems, of which one has that many pools over 10 clusters.
func statusOfPools(b *testing.B, s poolSystem, pools int) sample {
	server, systems := acctest.StartWorld(b, sim.Options{Latency: 200 * time.Millisecond})
	for i := range 10 {
		s.addCluster(systems, fmt.Sprintf("cluster-%d", i))
	}
	addFirstPool[s.name](systems)
	for i := 1; i < pools; i++ {
		s.copyPool(systems, fmt.Sprintf("cluster-%d", i%10), fmt.Sprintf("pool-%d", i))
	}
	cmd := statusCommand(b, server)
	spent := timed(b, func() {
		output, err := cmd.CombinedOutput()
		require.NoError(b, err, "%s", output)
		require.Equal(b, pools, strings.Count(string(output), "pool-"))
	})
	return sample{"seconds": spent.seconds, "memory": spent.peakMiB, "calls": float64(len(server.Requests().Calls()))}
}

var addFirstPool = map[string]func(world.World){
	"TMC": func(w world.World) {
		spec := simtmc.PoolSpec{Count: "3", ServiceVsphere: &simtmc.ServiceVsphere{Class: "small", StorageClass: "gold"}}
		w.TMC.AddPool(simtmc.Pool{FullName: tmcCluster("cluster-0").Pool("pool-0"), Spec: spec})
	},
	"ROSA hosted": func(w world.World) {
		common := simocm.Common{Link: simocm.Link{ID: "pool-0"}, Replicas: new(3)}
		w.ROSA.AddNodePool("cluster-0", simocm.NodePool{Common: common, Subnet: "subnet-0a1", AWS: simocm.NodeAWS{InstanceType: "m6i.xlarge"}})
	},
}

func BenchmarkStatus(b *testing.B) {
	for _, s := range poolSystems {
		usual := median(func() sample { return statusOfPools(b, s, 1000) })
		atMost("Status of 1,000 "+s.name+" pools over 10 clusters, 200 ms a call: seconds", usual["seconds"], 3)
		atMost("  peak memory, MiB", usual["memory"], 100)
		figure("  API calls", usual["calls"])
	}
}

func BenchmarkStatusWithNodes(b *testing.B) {
	const pools = 1000
	server, systems := acctest.StartWorld(b, sim.Options{})
	for i := range pools {
		systems.TMC.AddPool(simtmc.Pool{FullName: simtmc.Demo.Pool(fmt.Sprintf("pool-%d", i)), Spec: simtmc.PoolSpec{
			Count: "5", NodeLabels: map[string]string{"pool": "bench"}, ServiceVsphere: &simtmc.ServiceVsphere{Class: "small", StorageClass: "gold"},
		}})
	}
	c, _ := joinPools(b, controlplane.StartWithoutControllers(b), server, controlplane.Options{FullSize: true}, controlplane.Readiness)
	c.Settle()
	c.Freeze()

	run := func(judged int, args ...string) (spent cost, vendorCalls float64) {
		server.ForgetRequests()
		c.ForgetRequests()
		cmd := statusCommand(b, server, append(args, "--json")...)
		spent = timed(b, func() {
			output, err := cmd.CombinedOutput()
			require.NoError(b, err, "%.2000s", output)
			require.Equal(b, judged, strings.Count(string(output), `"ready_nodes": 5`))
		})
		return spent, float64(len(server.Requests().Calls()))
	}
	m := median(func() sample {
		without, callsWithout := run(0)
		with, calls := run(pools, "--kubeconfig", c.Kubeconfig(controlplane.Readiness))
		lists, pages := nodeLists(c)
		others := float64(len(c.Requests())) - pages + calls - callsWithout
		return sample{"seconds": with.seconds, "floor": without.seconds, "memory": with.peakMiB, "lists": lists, "pages": pages, "others": others}
	})
	figure("Status with --kubeconfig, 1,000 pools with 5,000 Nodes: seconds", m["seconds"])
	figure("  without it", m["floor"])
	atMost("  lists of Nodes", m["lists"], 1)
	figure("  their pages", m["pages"])
	figure("  other calls that it adds", m["others"])
	atMost("  peak memory, MiB", m["memory"], 150)
}

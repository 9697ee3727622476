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
)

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
	cmd := exec.CommandContext(b.Context(), acctest.ProviderBinary(b), "status")
	cmd.Env = os.Environ()
	for name, value := range server.Env() {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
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

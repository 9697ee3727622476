package bench

import (
	"fmt"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	simtmc "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

// exportPools measures one export of pools that are spread over 10 clusters.
func exportPools(b *testing.B, pools int) sample {
	server := acctest.StartSim(b, sim.Options{Latency: 200 * time.Millisecond})
	api := simtmc.New(server.Server)
	for i := range pools {
		cluster := simtmc.ClusterName{ManagementCluster: "m", Provisioner: "p", Name: fmt.Sprintf("c%d", i%10)}
		if i < 10 {
			api.AddCluster(cluster, simtmc.KindServiceVsphere)
		}
		spec := simtmc.PoolSpec{Count: "3", ServiceVsphere: &simtmc.ServiceVsphere{Class: "small", StorageClass: "gold"}}
		api.AddPool(simtmc.Pool{FullName: cluster.Pool(fmt.Sprintf("p%d", i)), Spec: spec})
	}
	cmd := exec.CommandContext(b.Context(), acctest.ProviderBinary(b), "export", "--type", "fleetpool_tmc_cluster_node_pool", "--out", b.TempDir())
	cmd.Env = os.Environ()
	for name, value := range server.Env() {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	spent := timed(b, func() {
		output, err := cmd.CombinedOutput()
		require.NoError(b, err, "%s", output)
		require.Contains(b, string(output), fmt.Sprintf("Exported %d objects", pools))
	})
	return sample{
		"seconds": spent.seconds, "memory": spent.peakMiB, "calls": float64(len(server.Requests().Calls())),
		"cpu": (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds(),
	}
}

func BenchmarkExport(b *testing.B) {
	usual := median(func() sample { return exportPools(b, 1000) })
	large := median(func() sample { return exportPools(b, 10000) })
	atMost("Export 1,000 pools over 10 clusters, 200 ms a call: seconds", usual["seconds"], 5)
	atMost("  peak memory, MiB", usual["memory"], 100)
	figure("  API calls", usual["calls"])
	growth("Export 10,000 pools", "1,000", usual, large, 12)
	for _, name := range []string{"seconds", "calls"} {
		atMost("  "+name+", times that for 1,000", large[name]/usual[name], 10)
	}
}

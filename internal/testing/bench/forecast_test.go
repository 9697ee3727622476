package bench

import (
	"bytes"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/forecast"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

// planRotations plans the rotation of a tenth of a cluster's Nodes, and then nothing.
func planRotations(b *testing.B, c *largeCluster) sample {
	server, _ := acctest.StartWorld(b, sim.Options{})
	pools := func(class string) string {
		settings := "temporary_name_for_rotation = \"spare-${count.index}\"\nnodes {\ncluster = \"bench\"\ndrain {}\n}"
		return fmt.Sprintf("provider \"fleetpool\" {\nworkload_cluster {\nname = \"bench\"\nconfig_path = %q\n}\n}\n", c.kubeconfig) +
			strings.Replace(joiningPools("pool", rotatingPools, c.nodes/rotatingShare/rotatingPools, settings), `"gold"`, class, 1)
	}
	w := ours(b, server.Env(), strings.Replace(pools(`"gold"`), "nodes {\ncluster = \"bench\"\ndrain {}\n}", "", 1))
	w.Apply()
	w.Config(pools(`"gold"`)).Apply() // The Nodes are older than the pools, so a create would not count them.
	c.podLists.Store(0)
	floor := w.measure(planningNothing...)
	idleLists := c.podLists.Swap(0)

	file := filepath.Join(b.TempDir(), "forecast.jsonl")
	w.Config(pools(`"silver"`)).Env[forecast.FileVariable] = file
	plan := w.measure("plan")
	told, err := forecast.File(file).Read()
	require.NoError(b, err)
	require.Len(b, told, rotatingPools)
	for _, one := range told {
		require.Equal(b, new(*one.Nodes*podsPerNode), one.Pods, one.Notes)
		require.Empty(b, one.Blockers)
	}
	return sample{
		"added": plan.seconds - floor.seconds, "cpu": plan.cpu, "memory": plan.peakMiB,
		"lists": float64(c.podLists.Load()), "idle lists": float64(idleLists),
	}
}

func BenchmarkForecast(b *testing.B) {
	program, err := filepath.EvalSymlinks(acctest.Tool(b, "kubernetes-client-1.34.3", "kubectl"))
	require.NoError(b, err)
	// Each size is a whole number of Nodes for every pool.
	small := median(func() sample { return planRotations(b, startLargeCluster(b, 600)) })
	tenfold := median(func() sample { return planRotations(b, startLargeCluster(b, 6000)) })

	c := startLargeCluster(b, 5000)
	m := median(func() sample {
		m := planRotations(b, c)
		var printed byteCount
		get := exec.CommandContext(b.Context(), program, "--kubeconfig="+c.kubeconfig, "get", "pods", "-A", "-o", "json")
		get.Env, get.Stdout, get.Stderr = []string{"HOME=" + b.TempDir()}, &printed, &bytes.Buffer{}
		peer := timedAs(program, func() { require.NoError(b, get.Run(), get.Stderr) })
		m["kubectl"], m["kubectl memory"], m["size"] = peer.seconds, peer.peakMiB, float64(printed)/1000/float64(c.nodes*podsPerNode)
		m["kubectl cpu"] = (get.ProcessState.UserTime() + get.ProcessState.SystemTime()).Seconds()
		return m
	})
	figure("Forecast, 20 rotations of 500 Nodes among 5,000 with 150,000 pods: seconds added", m["added"])
	figure("  kubectl get pods -A -o json", m["kubectl"])
	atMost("  the added time, times kubectl's", m["added"]/m["kubectl"], 1)
	figure("  provider's CPU, seconds", m["cpu"])
	figure("  kubectl's", m["kubectl cpu"])
	atMost("  provider's peak memory, MiB", m["memory"], 500)
	figure("  kubectl's", m["kubectl memory"])
	figure("  kB that kubectl prints for a pod", m["size"])
	atMost("  lists of pods", m["lists"], 1)
	figure("  in a plan with no rollout", m["idle lists"])
	require.Zero(b, m["idle lists"])
	atMost("  provider's CPU for 6,000 Nodes, times that for 600", tenfold["cpu"]/small["cpu"], 12)
}

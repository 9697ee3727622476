package bench

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/controlplane"
)

// joiningPools are TMC pools called NAME-N, whose Nodes have the label pool=NAME.
func joiningPools(name string, count, replicas int, nodesBlock string) string {
	return fmt.Sprintf(`resource "fleetpool_tmc_cluster_node_pool" %[1]q {
  count                   = %[2]d
  management_cluster_name = "supervisor-1"
  provisioner_name        = "team-a"
  cluster_name            = "demo"
  name                    = "%[1]s-${count.index}"
  spec {
    worker_node_count = %[3]d
    node_labels       = { pool = %[1]q }
    tkg_service_vsphere {
      class         = "small"
      storage_class = "gold"
    }
  }
  %[4]s
}
`, name, count, replicas, nodesBlock)
}

const judgedByNodes = `nodes { cluster = "bench" }`

// joinPools leaves out the machines that the simulator starts with.
func joinPools(b *testing.B, plane *controlplane.Plane, server acctest.Sim, opts controlplane.Options, roles controlplane.Roles) (c *controlplane.Cluster, providerBlock string) {
	opts.Joins = func(m sim.Machine) bool { return m.Labels["pool"] != "" }
	c = plane.Join(b, server.Server, opts)
	return c, "provider \"fleetpool\" {\n" + c.Block("bench", roles) + "}\n"
}

func kubectl(b *testing.B, c *controlplane.Cluster, args ...string) *exec.Cmd {
	// Its memory is found by the path that /proc shows.
	program, err := filepath.EvalSymlinks(acctest.Tool(b, "kubernetes-client-1.34.3", "kubectl"))
	require.NoError(b, err)
	cmd := exec.CommandContext(b.Context(), program, append([]string{"--kubeconfig=" + c.AdminKubeconfig()}, args...)...)
	cmd.Env, cmd.Stderr = []string{"HOME=" + b.TempDir()}, &bytes.Buffer{}
	return cmd
}

// nodeLists counts the lists of Nodes, and their pages.
func nodeLists(c *controlplane.Cluster) (lists, pages float64) {
	for _, r := range c.Requests() {
		if r.Path != "/api/v1/nodes" {
			continue
		}
		if pages++; r.Query["continue"] == "" {
			lists++
		}
	}
	return lists, pages
}

type byteCount int

func (n *byteCount) Write(p []byte) (int, error) {
	*n += byteCount(len(p))
	return len(p), nil
}

func BenchmarkFiveThousandNodes(b *testing.B) {
	const pools, replicas = 100, 50
	server, _ := acctest.StartWorld(b, sim.Options{})
	without := ours(b, server.Env(), joiningPools("pool", pools, replicas, ""))
	without.Apply("-parallelism=50")
	state, err := os.ReadFile(filepath.Join(without.Dir, "terraform.tfstate"))
	require.NoError(b, err)

	c, providerBlock := joinPools(b, controlplane.StartWithoutControllers(b), server, controlplane.Options{FullSize: true}, controlplane.Readiness)
	c.Settle()
	c.Freeze()
	with := ours(b, server.Env(), providerBlock+joiningPools("pool", pools, replicas, judgedByNodes))
	with.WriteFile("terraform.tfstate", string(state))
	with.Apply("-parallelism=100")
	for address, pool := range with.State() {
		require.EqualValues(b, replicas, pool.Get("ready_nodes"), address)
	}

	m := median(func() sample {
		var printed byteCount
		get := kubectl(b, c, "get", "nodes", "-o", "json")
		get.Stdout = &printed
		peer := timedAs(get.Path, func() { require.NoError(b, get.Run(), get.Stderr) })
		floor := without.measure(planningNothing...)
		c.ForgetRequests()
		plan := with.measure(planningNothing...)
		lists, pages := nodeLists(c)
		return sample{
			"seconds": plan.seconds, "floor": floor.seconds, "kubectl": peer.seconds, "share": (plan.seconds - floor.seconds) / peer.seconds,
			"lists": lists, "pages": pages, "memory": plan.peakMiB, "kubectl memory": peer.peakMiB, "size": float64(printed) / 1000 / (pools * replicas),
		}
	})
	figure("No-change plan, 100 pools with 5,000 Nodes: seconds", m["seconds"])
	figure("  without the nodes block", m["floor"])
	figure("  kubectl get nodes -o json", m["kubectl"])
	atMost("  the added time, times kubectl's", m["share"], 1)
	atMost("  lists of Nodes", m["lists"], 1)
	figure("  their pages", m["pages"])
	atMost("  provider's peak memory, MiB", m["memory"], 150)
	figure("  kubectl's", m["kubectl memory"])
	figure("  kB that kubectl prints for a Node", m["size"])
}

func BenchmarkPoolsWaitingForNodes(b *testing.B) {
	plane := controlplane.StartWithoutControllers(b)
	lists := func(pools int) float64 {
		server, _ := acctest.StartWorld(b, sim.Options{})
		c, providerBlock := joinPools(b, plane, server, controlplane.Options{JoinDelay: 5 * time.Second}, controlplane.Readiness)
		ours(b, server.Env(), providerBlock+joiningPools("pool", pools, 3, judgedByNodes)).Apply()
		c.Freeze()
		lists, _ := nodeLists(c)
		return lists
	}
	one, ten := lists(1), lists(10)
	figure("Apply, 10 pools whose Nodes join in 5 s: lists of Nodes", ten)
	figure("  for one pool", one)
	atMost("  times those for one pool", ten/one, 2)
}

func BenchmarkBinarySize(b *testing.B) {
	info, err := os.Stat(acctest.ProviderBinary(b))
	require.NoError(b, err)
	atMost("The provider's binary: MB", float64(info.Size())/1e6, 60)
}

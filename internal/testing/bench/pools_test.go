package bench

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strconv"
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

// Pool N is called pool-N and is in cluster-(N mod clusters). Each takes those two numbers.
const (
	tmcPools = `resource "fleetpool_tmc_cluster_node_pool" "this" {
  count                   = %d
  management_cluster_name = "m"
  provisioner_name        = "p"
  cluster_name            = "cluster-${count.index %% %d}"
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
	hostedPools = `resource "fleetpool_rosa_hcp_machine_pool" "this" {
  count       = %d
  cluster     = "cluster-${count.index %% %d}"
  name        = "pool-${count.index}"
  subnet_id   = "subnet-0a1"
  replicas    = 3
  auto_repair = true
  autoscaling { enabled = false }
  aws_node_pool { instance_type = "m6i.xlarge" }
}
`
)

// poolSystem is a system whose pools are benchmarked alike.
type poolSystem struct {
	name, config string
	addCluster   func(w world.World, cluster string)
	// copyPool adds a twin of pool-0 on the server.
	copyPool func(w world.World, cluster, name string)
}

func tmcCluster(name string) simtmc.ClusterName {
	return simtmc.ClusterName{ManagementCluster: "m", Provisioner: "p", Name: name}
}

var poolSystems = []poolSystem{
	{
		name: "TMC", config: tmcPools,
		addCluster: func(w world.World, cluster string) { w.TMC.AddCluster(tmcCluster(cluster), simtmc.KindServiceVsphere) },
		copyPool: func(w world.World, cluster, name string) {
			w.TMC.AddPool(simtmc.Pool{FullName: tmcCluster(cluster).Pool(name), Spec: w.TMC.Pool(tmcCluster("cluster-0").Pool("pool-0")).Spec})
		},
	},
	{
		name: "ROSA hosted", config: hostedPools,
		addCluster: func(w world.World, cluster string) {
			w.ROSA.AddCluster(simocm.Cluster{ID: cluster, Name: cluster, Hosted: true, Zones: []string{"us-east-1a"}, Subnets: map[string]string{"subnet-0a1": "us-east-1a"}})
		},
		copyPool: func(w world.World, cluster, name string) {
			twin := *w.ROSA.NodePool("cluster-0", "pool-0")
			twin.ID = name
			w.ROSA.AddNodePool(cluster, twin)
		},
	},
}

// withStandIns gives each pool a stand-in name.
func (s poolSystem) withStandIns() poolSystem {
	s.name += " rotating"
	s.config = strings.Replace(s.config, "{\n", "{\n  temporary_name_for_rotation = \"pool-${count.index}-t\"\n", 1)
	return s
}

// estate has the pools on the server, and the first few of them in state. One
// is applied and the rest are copies, since an apply of thousands takes long.
func (s poolSystem) estate(b *testing.B, latency time.Duration, pools, managed, clusters int) (acctest.Sim, metered) {
	server, systems := acctest.StartWorld(b, sim.Options{Latency: latency})
	for i := range clusters {
		s.addCluster(systems, fmt.Sprintf("cluster-%d", i))
	}
	w := ours(b, server.Env(), fmt.Sprintf(s.config, 1, 1))
	w.Apply()
	w.Apply("-refresh-only")

	text, err := os.ReadFile(filepath.Join(w.Dir, "terraform.tfstate"))
	require.NoError(b, err)
	var state struct {
		Resources []struct{ Instances []json.RawMessage }
	}
	require.NoError(b, json.Unmarshal(text, &state))
	first := string(state.Resources[0].Instances[0])
	instances := []string{first}
	for i := 1; i < pools; i++ {
		cluster, name := fmt.Sprintf("cluster-%d", i%clusters), fmt.Sprintf("pool-%d", i)
		s.copyPool(systems, cluster, name)
		if i < managed {
			instances = append(instances, strings.NewReplacer("cluster-0", cluster, "pool-0", name, `"index_key": 0`, fmt.Sprintf(`"index_key": %d`, i)).Replace(first))
		}
	}
	w.WriteFile("terraform.tfstate", strings.Replace(string(text), first, strings.Join(instances, ","), 1))
	w.Config(fmt.Sprintf(s.config, managed, clusters))
	return server, w
}

func BenchmarkThousandPools(b *testing.B) {
	const latency = 200 * time.Millisecond
	for _, s := range poolSystems {
		for _, c := range []struct {
			poolSystem
			clusters int
		}{{s, 1}, {s.withStandIns(), 1}, {s, 10}} {
			server, w := c.estate(b, latency, 1000, 1000, c.clusters)
			m := median(func() sample {
				floor := w.measure("plan", "-refresh=false")
				server.ForgetRequests()
				full := w.measure(planningNothing...)
				return sample{"seconds": full.seconds, "floor": floor.seconds, "ratio": full.seconds / floor.seconds, "calls": float64(len(server.Requests().Calls()))}
			})
			figure(fmt.Sprintf("No-change plan, 1,000 %s pools in %d cluster(s): seconds", c.name, c.clusters), m["seconds"])
			figure("  with -refresh=false", m["floor"])
			atMost("  times the plan with -refresh=false", m["ratio"], 1.6)
			if c.clusters == 1 {
				atMost("  API calls", m["calls"], 30)
			} else {
				figure("  API calls", m["calls"])
			}
		}

		server, w := s.estate(b, 0, 1000, 1, 1)
		server.ForgetRequests()
		w.PlansNothing()
		aboutPools := server.Requests().Calls().Where(func(r sim.Request) bool { return strings.Contains(r.Path, "pools") })
		require.NotEmpty(b, aboutPools)
		// Only a list finds a stand-in whose name a killed job never stored.
		atMost("No-change plan, 1 of 1,000 "+s.name+" pools: calls about pools", float64(len(aboutPools)), 11)
		figure("  all API calls", float64(len(server.Requests().Calls())))
	}
}

// splitInto spreads the pools of an estate over that many resource blocks, since
// Terraform's own time grows with the square of one block's instances.
func (m metered) splitInto(blocks int) {
	read := func(name string) []byte {
		text, err := os.ReadFile(filepath.Join(m.Dir, name))
		require.NoError(m.b, err)
		return text
	}
	var state map[string]any
	require.NoError(m.b, json.Unmarshal(read("terraform.tfstate"), &state))
	whole := state["resources"].([]any)[0].(map[string]any)
	instances := whole["instances"].([]any)
	each, block := len(instances)/blocks, string(read("main.tf"))

	var resources []any
	var config strings.Builder
	for i := range blocks {
		part, name := maps.Clone(whole), fmt.Sprint("part", i)
		part["name"], part["instances"] = name, instances[i*each:][:each]
		for index, instance := range instances[i*each:][:each] {
			instance.(map[string]any)["index_key"] = index
		}
		resources = append(resources, part)
		config.WriteString(strings.NewReplacer(
			`"this"`, strconv.Quote(name), fmt.Sprint("= ", len(instances)), fmt.Sprint("= ", each), "count.index", fmt.Sprintf("(count.index + %d)", i*each),
		).Replace(block))
	}
	state["resources"] = resources
	text, err := json.Marshal(state)
	require.NoError(m.b, err)
	m.Config(config.String()).WriteFile("terraform.tfstate", string(text))
}

func BenchmarkTenThousandPools(b *testing.B) {
	plan := func(pools int) sample {
		_, w := poolSystems[0].estate(b, 0, pools, pools, 10)
		w.splitInto(pools / 100)
		return median(func() sample {
			spent := w.measure(planningNothing...)
			return sample{"cpu": spent.cpu, "memory": spent.peakMiB}
		})
	}
	growth("No-change plan, 10,000 TMC pools", "1,000", plan(1000), plan(10000), 12)
}

func BenchmarkApplyThirtyPools(b *testing.B) {
	for _, c := range []struct {
		poolSystem
		config    string
		callsEach float64
	}{
		{poolSystems[0], fmt.Sprintf(tmcPools, 30, 1), 3},
		{poolSystems[1], fmt.Sprintf(hostedPools, 30, 1), 4},
		{poolSystem{name: "EC2", addCluster: func(world.World, string) {}}, fleets(30, "maintain", 1), 4},
	} {
		apply := func(settle time.Duration) (cost, sim.Requests) {
			server, systems := acctest.StartWorld(b, sim.Options{Settle: settle})
			c.addCluster(systems, "cluster-0")
			return ours(b, server.Env(), c.config).measure(applying...), server.Requests()
		}
		m := median(func() sample {
			instant, _ := apply(0)
			slow, requests := apply(3 * time.Second)
			floor := 9 + instant.seconds // Three waves of ten.
			return sample{
				"seconds": slow.seconds, "floor": floor, "ratio": slow.seconds / floor, "memory": slow.peakMiB,
				"calls": float64(len(requests.Calls())), "logins": float64(len(requests.Logins())),
			}
		})
		figure("Apply, 30 "+c.name+" pools of 3 s: seconds", m["seconds"])
		figure("  floor", m["floor"])
		atMost("  times the floor", m["ratio"], 1.25)
		atMost("  API calls", m["calls"], 30*c.callsEach)
		figure("  login requests (TMC's one login takes two)", m["logins"])
		atMost("  provider's peak memory, MiB", m["memory"], 75)
	}
}

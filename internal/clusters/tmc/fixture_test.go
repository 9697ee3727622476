package tmc_test

import (
	"cmp"
	"fmt"
	"net/http"
	"path/filepath"
	"testing"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	simtmc "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

func TestMain(m *testing.M) { acctest.Main(m) }

const (
	address      = "fleetpool_tmc_cluster.this"
	classAddress = "fleetpool_tmc_tanzu_kubernetes_cluster.this"
	demoID       = "supervisor-1/team-a/demo"
)

var (
	demo   = simtmc.Demo
	edge   = simtmc.ClusterName{ManagementCluster: "attached", Provisioner: "attached", Name: "edge"}
	latest = []acctest.CLI{acctest.Latest}
)

// fixture is an empty simulated TMC, and a workspace that points at it.
type fixture struct {
	*acctest.Workspace
	acctest.Sim
	t   *testing.T
	tmc *simtmc.API
}

func newFixture(t *testing.T, cli acctest.CLI) *fixture {
	t.Helper()
	server := acctest.StartSim(t, sim.Options{Settle: acctest.Settle})
	simulated := simtmc.New(server.Server)
	return &fixture{Workspace: acctest.NewWorkspace(t, cli, server.Env()), Sim: server, t: t, tmc: simulated}
}

func onEach(t *testing.T, clis []acctest.CLI, test func(t *testing.T, f *fixture)) {
	acctest.Each(t, clis, func(t *testing.T, cli acctest.CLI) { test(t, newFixture(t, cli)) })
}

func (f *fixture) inject(fault sim.Fault) {
	f.t.Helper()
	fault.System = simtmc.System
	f.Fault(fault)
}

// writes applies a configuration, and returns the method and last path segment of each write that the server took.
func (f *fixture) writes(config string, args ...string) []string {
	f.t.Helper()
	f.ForgetRequests()
	f.Config(config).Apply(args...)
	var all []string
	for _, r := range f.Requests().Writes() {
		if r.Status != http.StatusConflict {
			all = append(all, r.Method+" "+filepath.Base(r.Path))
		}
	}
	return all
}

const demoNames = `management_cluster_name = "supervisor-1"
  provisioner_name = "team-a"
`

// cluster is a Supervisor cluster called demo. Its fields are HCL bodies.
type cluster struct{ top, spec, version, settings, plane, pools string }

func (c cluster) String() string {
	return fmt.Sprintf(`resource "fleetpool_tmc_cluster" "this" {
  %s
  name = "demo"
  %s
  spec {
    %s
    tkg_service_vsphere {
      settings {
        network {
          pods { cidr_blocks = ["172.20.0.0/16"] }
          services { cidr_blocks = ["10.96.0.0/16"] }
        }
        %s
      }
      distribution { version = %q }
      topology {
        control_plane {
          class = "best-effort-small"
          storage_class = "standard"
          %s
        }
        %s
      }
    }
  }
}
`, demoNames, c.top, c.spec, c.settings, cmp.Or(c.version, "v1.23.8+vmware.3-tkg.1"), c.plane, c.pools)
}

// pool is an inline pool of a [cluster]. A negative count leaves it unset.
func pool(name string, count int, spec, kind string) string {
	if count >= 0 {
		spec += fmt.Sprintf("\nworker_node_count = %d", count)
	}
	return fmt.Sprintf("node_pools {\ninfo { name = %q }\nspec {\n%s\ntkg_service_vsphere {\nstorage_class = \"gold\"\n%s\n}\n}\n}\n", name, spec, cmp.Or(kind, `class = "small"`))
}

func servedPool(name string) simtmc.Pool {
	return simtmc.Pool{FullName: demo.Pool(name), Spec: simtmc.PoolSpec{Count: "1", ServiceVsphere: &simtmc.ServiceVsphere{Class: "small", StorageClass: "gold"}}}
}

// classCluster is a ClusterClass cluster called demo. variables is the inside of an object; the rest are HCL bodies.
type classCluster struct{ top, spec, variables, topology, plane, pools string }

func (c classCluster) String() string {
	return fmt.Sprintf(`resource "fleetpool_tmc_tanzu_kubernetes_cluster" "this" {
  %s
  name = "demo"
  %s
  spec {
    %s
    topology {
      version = "v1.26.5+vmware.2-fips.1-tkg.1"
      cluster_class = "tanzukubernetescluster"
      cluster_variables = jsonencode({ vmClass = "best-effort-small", storageClass = "standard", %s })
      %s
      control_plane {
        %s
      }
      %s
    }
  }
}
`, demoNames, c.top, c.spec, c.variables, c.topology, cmp.Or(c.plane, "replicas = 1"), cmp.Or(c.pools, classPool("first", 1, "")))
}

func classPoolSpec(replicas int, more string) string {
	return fmt.Sprintf("spec {\nworker_class = \"node-pool\"\nreplicas = %d\n%s\n}", replicas, more)
}

func classPool(name string, replicas int, more string) string {
	return fmt.Sprintf("nodepool {\nname = %q\n%s\n}\n", name, classPoolSpec(replicas, more))
}

func variable(all []simtmc.Variable, name string) any {
	for _, v := range all {
		if v.Name == name {
			return v.Value
		}
	}
	return nil
}

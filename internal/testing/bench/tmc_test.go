package bench

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	simtmc "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

const tenInlineTMCPools = `resource "fleetpool_tmc_cluster" "this" {
  management_cluster_name = "supervisor-1"
  provisioner_name        = "team-a"
  name                    = "demo"
  spec {
    tkg_service_vsphere {
      settings {
        network {
          pods { cidr_blocks = ["172.20.0.0/16"] }
          services { cidr_blocks = ["10.96.0.0/16"] }
        }
      }
      distribution { version = "v1.23.8" }
      topology {
        control_plane {
          class         = "small"
          storage_class = "gold"
        }
        dynamic "node_pools" {
          for_each = range(10)
          content {
            info { name = "pool-${node_pools.value}" }
            spec {
              worker_node_count = 3
              tkg_service_vsphere {
                class         = "small"
                storage_class = "gold"
              }
            }
          }
        }
      }
    }
  }
}
`

const tenInlineClassPools = `resource "fleetpool_tmc_tanzu_kubernetes_cluster" "this" {
  management_cluster_name = "supervisor-1"
  provisioner_name        = "team-a"
  name                    = "demo"
  spec {
    topology {
      version           = "v1.26.5"
      cluster_class     = "tanzukubernetescluster"
      cluster_variables = jsonencode({ vmClass = "small", storageClass = "gold" })
      control_plane { replicas = 1 }
      dynamic "nodepool" {
        for_each = range(10)
        content {
          name = "pool-${nodepool.value}"
          spec {
            worker_class = "node-pool"
            replicas     = 3
          }
        }
      }
    }
  }
}
`

func BenchmarkTMCInlinePools(b *testing.B) {
	for _, family := range [][2]string{{"cluster", tenInlineTMCPools}, {"ClusterClass cluster, no guard,", tenInlineClassPools}} {
		apply := func(settle time.Duration) (cost, sim.Requests) {
			server := acctest.StartSim(b, sim.Options{Settle: settle})
			api := simtmc.New(server.Server)
			api.Switch(func(s *simtmc.Switches) { s.NewClusterRace = 0 })
			w := acctest.NewWorkspace(b, acctest.Latest, server.Env()).Config(family[1])
			w.Must("validate")
			spent := timed(b, func() { w.Apply() })
			require.Len(b, api.Pools(simtmc.Demo), 10)
			return spent, server.Requests()
		}
		m := median(func() sample {
			instant, _ := apply(0)
			slow, requests := apply(3 * time.Second)
			floor := 3 + instant.seconds // The cluster and its pools, all at once.
			return sample{"seconds": slow.seconds, "floor": floor, "ratio": slow.seconds / floor, "calls": float64(len(requests.Calls()))}
		})
		figure("TMC, "+family[0]+" with 10 pools of 3 s: seconds", m["seconds"])
		figure("  floor, seconds", m["floor"])
		atMost("  times the floor", m["ratio"], 1.25)
		figure("  API calls", m["calls"])
	}
}

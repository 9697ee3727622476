package bench

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	simkube "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/kube"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

const claudieManifest = `locals {
  pools = flatten([for i in range(%d) : [for j in range(10) : "pool-${i}-${j}"]])
}
%s "fleetpool_claudie_input_manifest" "this" {
  validate = %t
  %s
  metadata {
    name      = "large"
    namespace = "claudie"
  }
  spec {
    providers {
      name          = "hetzner"
      provider_type = "hetzner"
      secret_ref {
        name      = "token"
        namespace = "claudie"
      }
    }
    node_pools {
      dynamic "dynamic_pool" {
        for_each = local.pools
        content {
          name        = dynamic_pool.value
          server_type = "cpx32"
          image       = "ubuntu-24.04"
          count       = 2
          labels      = { pool = dynamic_pool.value }
          provider_spec {
            name   = "hetzner"
            region = "fsn1"
          }
        }
      }
    }
    kubernetes {
      clusters {
        name    = "large"
        version = "1.34.1"
        network = "10.0.0.0/16"
        pools {
          control = [local.pools[0]]
          compute = slice(local.pools, 1, length(local.pools))
        }
      }
    }
  }
}
`

// claudiePlan measures one plan of a data source, a new resource or an applied one.
func claudiePlan(b *testing.B, kind string, pools int, validate bool) (seconds, providerCPU float64) {
	server := acctest.StartSim(b, sim.Options{})
	api, err := simkube.Mount(server.Server)
	require.NoError(b, err)
	api.Seed()
	mode, extra := "resource", "wait_for_ready = false"
	if kind == "data source" {
		mode, extra = "data", ""
	}
	w := ours(b, server.Env(), fmt.Sprintf(claudieManifest, pools/10, mode, validate, extra))
	if kind == "applied resource" {
		w.Apply()
	}
	spent := w.measure("plan")
	return spent.seconds, spent.cpu
}

func BenchmarkClaudiePlan(b *testing.B) {
	for _, kind := range []string{"data source", "new resource", "applied resource"} {
		b.Run(kind, func(b *testing.B) {
			m := median(func() sample {
				_, small := claudiePlan(b, kind, 30, true)
				checked, cpu := claudiePlan(b, kind, 300, true)
				unchecked, _ := claudiePlan(b, kind, 300, false)
				return sample{"seconds": checked, "ratio": checked / unchecked, "cpu": cpu, "growth": cpu / small}
			})
			figure("Claudie, plan 300 pools, "+kind+": seconds", m["seconds"])
			atMost("  times the plan with validate = false", m["ratio"], 2)
			figure("  provider's CPU seconds", m["cpu"])
			atMost("  times its CPU for 30 pools", m["growth"], 10)
			if kind != "applied resource" {
				_, large := claudiePlan(b, kind, 3000, true)
				atMost("  its CPU for 3,000 pools, times that for 300 (one run)", large/m["cpu"], 10)
			}
		})
	}
}

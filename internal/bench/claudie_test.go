package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/acctest"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	simkube "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/kube"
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
	w := acctest.NewWorkspace(b, acctest.Latest, server.Env()).Config(fmt.Sprintf(claudieManifest, pools/10, mode, validate, extra))
	spent := meterProvider(b, w)
	if kind == "applied resource" {
		w.Apply()
	} else {
		w.Must("version")
	}
	before, started := spent(), time.Now()
	w.Must("plan")
	return time.Since(started).Seconds(), spent() - before
}

// meterProvider makes the workspace's launchers record CPU time, and returns a reader of the total.
func meterProvider(b *testing.B, w *acctest.Workspace) func() float64 {
	log := filepath.Join(b.TempDir(), "times")
	require.NoError(b, os.WriteFile(log, nil, 0o600))
	launchers, err := filepath.Glob(filepath.Join(w.PluginDir(), "*/*/*/*/*/terraform-provider-*"))
	require.NoError(b, err)
	require.Len(b, launchers, 1)
	script := fmt.Appendf(nil, "#!/usr/bin/env bash\n%q \"$@\"\ntimes >>%q\n", acctest.ProviderBinary(b), log)
	require.NoError(b, os.WriteFile(launchers[0], script, 0o700))
	return func() (seconds float64) {
		text, err := os.ReadFile(log)
		require.NoError(b, err)
		for field := range strings.FieldsSeq(strings.ReplaceAll(string(text), ",", ".")) {
			spent, err := time.ParseDuration(field)
			require.NoError(b, err)
			seconds += spent.Seconds()
		}
		return seconds
	}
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

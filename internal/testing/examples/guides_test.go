package examples

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim/seed"
	simtmc "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim/workload"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

func TestTheGuidesQuoteTheExamplesThatAreTested(t *testing.T) {
	t.Parallel()
	assert.Contains(t, guide("nightly-checks").text(t), read(t, "health-check", "checks.tf"))
	assert.Contains(t, guide("rolling-out-unattended").text(t), read(t, "demo", "going-back", "main.tf"))
	for _, name := range []string{"main.tf", "tests/seed.yaml", "tests/pool.tftest.hcl"} {
		assert.Contains(t, guide("testing-a-module").text(t), read(t, "module-test", name))
	}
}

func TestEverySeedInTheGuideStarts(t *testing.T) {
	t.Parallel()
	blocks := guide("testing-a-module").code(t, "yaml")
	require.NotEmpty(t, blocks)
	for _, block := range blocks {
		estate, err := seed.Parse("guide", []byte(block))
		require.NoError(t, err)
		_, world := acctest.StartWorld(t, sim.Options{})
		require.NoError(t, estate.Apply(world))
	}
}

func TestTheHealthCheckWarnsOfASickPool(t *testing.T) {
	t.Parallel()
	server, world := acctest.StartWorld(t, sim.Options{})
	w := acctest.NewWorkspace(t, acctest.Latest, server.Env()).Config(read(t, "health-check", "checks.tf"))
	w.WriteFile("versions.tf", read(t, "health-check", "versions.tf"))
	assert.NotContains(t, w.Apply().Text, "Warning")

	world.ROSA.SetNodes("hcp", "workers", 1, "InsufficientInstanceCapacity")
	// The nightly workflow takes exit code 2 for drift, which a check alone must not cause.
	assert.Contains(t, w.Must("plan", "-detailed-exitcode").Text, "hcp_workers is degraded, with 1 of 2 nodes: InsufficientInstanceCapacity")
}

func TestTheModuleTestPassesWithAMockOfAWS(t *testing.T) {
	t.Parallel()
	if os.Getenv("FLEETPOOL_FULL") == "" {
		t.Skip("needs hashicorp/aws, which `make test-full` installs")
	}
	binary := acctest.AWSProvider(t)
	server, world := acctest.StartWorld(t, sim.Options{Settle: acctest.Settle})
	estate, err := seed.Load(path("module-test", "tests", "seed.yaml"))
	require.NoError(t, err)
	require.NoError(t, estate.Apply(world))

	w := acctest.NewWorkspace(t, acctest.Latest, server.Env()).Config(read(t, "module-test", "main.tf"))
	mirror := filepath.Join(w.PluginDir(), "example.com/hashicorp/aws/6.46.0", runtime.GOOS+"_"+runtime.GOARCH)
	require.NoError(t, os.MkdirAll(mirror, 0o750))
	require.NoError(t, os.WriteFile(filepath.Join(mirror, "terraform-provider-aws_v6.46.0"), []byte("#!/bin/sh\nexec '"+binary+"' \"$@\"\n"), 0o700))
	w.WriteFile("versions.tf", strings.Replace(read(t, "module-test", "versions.tf"), "hashicorp/aws", "example.com/hashicorp/aws", 1))
	require.NoError(t, os.Mkdir(filepath.Join(w.Dir, "tests"), 0o750))
	w.WriteFile("tests/pool.tftest.hcl", read(t, "module-test", "tests", "pool.tftest.hcl"))
	require.Contains(t, guide("testing-a-module").text(t), "terraform test)\n"+w.Must("test", "-no-color").Stdout)

	creates := server.Requests().Calls("POST")
	require.Len(t, creates, 1, "the mock keeps hashicorp/aws off the simulator")
	assert.Contains(t, string(creates[0].Body), `"sg-77"`)
	assert.Equal(t, []string{"workers"}, world.ROSA.Pools("2f9k"))
}

// F9
func TestTheGuidesLastRunLetsATestWithAppsEndGreen(t *testing.T) {
	t.Parallel()
	server, world := acctest.StartWorld(t, sim.Options{Settle: acctest.Settle})
	require.NoError(t, world.Workload.Run(workload.App{Name: "cart", Replicas: 3, MinAvailable: 2, On: []string{"api"}}))
	w := acctest.NewWorkspace(t, acctest.Latest, server.Env()).Config(`
provider "fleetpool" {
  workload_cluster {
    name        = "prod"
    config_path = "` + world.Workload.KubeconfigFile + `"
  }
}
variable "drain" { default = true }
resource "fleetpool_tmc_cluster_node_pool" "api" {
  management_cluster_name = "supervisor-1"
  provisioner_name        = "team-a"
  cluster_name            = "demo"
  name                    = "api"
  spec {
    worker_node_count = 2
    tkg_service_vsphere {
      class         = "small"
      storage_class = "gold"
    }
  }
  nodes {
    cluster = "prod"
    drain { enabled = var.drain }
  }
}`)
	blocks := guide("testing-a-module").hcl(t)
	w.WriteFile("pool.tftest.hcl", "run \"builds\" {}\n"+blocks[len(blocks)-1])
	assert.Contains(t, w.Must("test", "-no-color").Stdout, "2 passed, 0 failed")
	assert.NotContains(t, world.TMC.Pools(simtmc.Demo), "api")
	assert.Positive(t, world.Workload.Reports()["cart"].Lost, "the pods ran on the pool")
}

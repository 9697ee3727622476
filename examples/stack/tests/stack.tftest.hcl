# This builds and destroys whatever the environment points at. Source the
# simulator's env file first: see docs/guides/testing-a-module.md.

run "needs_a_system_pool" {
  command = plan

  variables {
    pools = { general = { nodes = 1, vm_class = "best-effort-large" } }
  }

  expect_failures = [var.pools]
}

run "builds" {
  assert {
    condition     = output.nodes == { system = 2, general = 3, gpu = 1 }
    error_message = "The pools do not have their sizes."
  }

  assert {
    condition     = alltrue([for pool in fleetpool_tmc_tanzu_kubernetes_node_pool.this : pool.ready])
    error_message = "A pool is not ready."
  }

  assert {
    condition = ["gpu"] == [
      for name, pool in fleetpool_tmc_tanzu_kubernetes_node_pool.this : name
      if can(jsondecode(pool.spec[0].overrides).nodePoolTaints)
    ]
    error_message = "The GPU pool, and no other, must be tainted."
  }

  assert {
    condition     = output.spot_vcpus >= 32 * 0.8
    error_message = "The fleet is short."
  }
}

run "resizes_in_place" {
  variables {
    spot_vcpus = 64
    pools = {
      system  = { nodes = 3, vm_class = "best-effort-medium" }
      general = { nodes = 5, vm_class = "best-effort-large" }
    }
  }

  assert {
    condition     = output.nodes == { system = 3, general = 5 }
    error_message = "The pools did not follow the map."
  }

  assert {
    condition     = output.spot_fleet_id == run.builds.spot_fleet_id && output.spot_vcpus >= 64 * 0.8
    error_message = "The fleet did not grow in place."
  }
}

data "fleetpool_rosa_hcp_machine_pools" "all" {}

locals {
  sick_pools = [
    for label, health in data.fleetpool_rosa_hcp_machine_pools.all.health :
    "${label} is ${data.fleetpool_rosa_hcp_machine_pools.all.reasons[label]}"
    if contains(["degraded", "down"], health)
  ]
}

check "machine_pools" {
  assert {
    condition     = length(local.sick_pools) == 0
    error_message = join("\n", local.sick_pools)
  }
}

# The pools of one hosted cluster. Without cluster, those of all.
data "fleetpool_rosa_hcp_machine_pools" "hcp" {
  cluster = "hcp"
}

# Both maps have the same keys, so one can filter the other.
output "hosted_default_pool_import_ids" {
  value = {
    for label, id in data.fleetpool_rosa_hcp_machine_pools.hcp.import_ids : label => id
    if substr(data.fleetpool_rosa_hcp_machine_pools.hcp.names[label], 0, 7) == "workers"
  }
}

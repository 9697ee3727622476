# The pools of one classic cluster. Without cluster, those of all.
data "fleetpool_rosa_machine_pools" "classic" {
  cluster = "classic"
}

# Both maps have the same keys, so one can filter the other.
output "classic_default_pool_import_ids" {
  value = {
    for label, id in data.fleetpool_rosa_machine_pools.classic.import_ids : label => id
    if data.fleetpool_rosa_machine_pools.classic.names[label] == "worker"
  }
}

# The pools of one cluster. Without cluster, those of all.
data "fleetpool_tmc_cluster_node_pools" "demo" {
  cluster = "demo"
}

output "pool_import_ids" {
  value = data.fleetpool_tmc_cluster_node_pools.demo.import_ids
}

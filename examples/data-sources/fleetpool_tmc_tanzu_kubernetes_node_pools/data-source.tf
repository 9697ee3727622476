# The pools of one cluster, inline ones included. Without cluster, those of all.
data "fleetpool_tmc_tanzu_kubernetes_node_pools" "research" {
  cluster = "research"
}

output "class_pool_import_ids" {
  value = data.fleetpool_tmc_tanzu_kubernetes_node_pools.research.import_ids
}

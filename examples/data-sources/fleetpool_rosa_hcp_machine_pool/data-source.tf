data "fleetpool_rosa_hcp_machine_pool" "default" {
  cluster = "hcp"
  name    = "workers"
}

output "default_pool_nodes" {
  value = data.fleetpool_rosa_hcp_machine_pool.default.status[0].current_replicas
}

data "fleetpool_tmc_cluster_node_pool" "web" {
  management_cluster_name = "supervisor-1"
  provisioner_name        = "team-a"
  cluster_name            = "demo"
  name                    = "web"
}

output "web_nodes" {
  value = data.fleetpool_tmc_cluster_node_pool.web.spec[0].worker_node_count
}

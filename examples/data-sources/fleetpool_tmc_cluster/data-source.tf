data "fleetpool_tmc_cluster" "demo" {
  management_cluster_name = "supervisor-1"
  provisioner_name        = "team-a"
  name                    = "demo"
}

output "demo_health" {
  value = data.fleetpool_tmc_cluster.demo.status["health"]
}

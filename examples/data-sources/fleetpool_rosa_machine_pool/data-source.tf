data "fleetpool_rosa_machine_pool" "default" {
  cluster = "classic"
  name    = "worker"
}

output "default_pool_zones" {
  value = data.fleetpool_rosa_machine_pool.default.availability_zones
}

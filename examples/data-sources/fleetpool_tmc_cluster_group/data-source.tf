data "fleetpool_tmc_cluster_group" "default" {
  name = "default"
}

output "default_group_uid" {
  value = data.fleetpool_tmc_cluster_group.default.meta[0].uid
}

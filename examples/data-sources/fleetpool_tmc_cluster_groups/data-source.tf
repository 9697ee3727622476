# Every cluster group, by label.
data "fleetpool_tmc_cluster_groups" "all" {}

output "group_import_ids" {
  value = data.fleetpool_tmc_cluster_groups.all.import_ids
}

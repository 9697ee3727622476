# Every cluster that has no ClusterClass, attached ones included.
data "fleetpool_tmc_clusters" "all" {}

output "cluster_import_ids" {
  value = data.fleetpool_tmc_clusters.all.import_ids
}

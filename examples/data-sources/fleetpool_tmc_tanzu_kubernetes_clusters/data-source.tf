# Every cluster that is built from a ClusterClass.
data "fleetpool_tmc_tanzu_kubernetes_clusters" "all" {}

output "class_cluster_import_ids" {
  value = data.fleetpool_tmc_tanzu_kubernetes_clusters.all.import_ids
}

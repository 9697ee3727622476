variable "size" {}
variable "name" {}
variable "management_cluster" {}
variable "provisioner_name" {}
variable "cluster" {}
variable "worker_class" {}

resource "fleetpool_tmc_tanzu_kubernetes_node_pool" "test" {
  management_cluster_name = var.management_cluster
  provisioner_name        = var.provisioner_name
  cluster_name            = var.cluster
  name                    = var.name

  spec {
    worker_class = var.worker_class
    replicas     = var.size
  }
}

output "import_id" {
  value = fleetpool_tmc_tanzu_kubernetes_node_pool.test.id
}

output "size" {
  value = fleetpool_tmc_tanzu_kubernetes_node_pool.test.spec[0].replicas
}

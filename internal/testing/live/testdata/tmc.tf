variable "size" {}
variable "name" {}
variable "management_cluster" {}
variable "provisioner_name" {}
variable "cluster" {}
variable "vm_class" {}
variable "storage_class" {}

resource "fleetpool_tmc_cluster_node_pool" "test" {
  management_cluster_name = var.management_cluster
  provisioner_name        = var.provisioner_name
  cluster_name            = var.cluster
  name                    = var.name

  spec {
    worker_node_count = var.size

    tkg_service_vsphere {
      class         = var.vm_class
      storage_class = var.storage_class
    }
  }
}

output "import_id" {
  value = fleetpool_tmc_cluster_node_pool.test.id
}

output "size" {
  value = fleetpool_tmc_cluster_node_pool.test.spec[0].worker_node_count
}

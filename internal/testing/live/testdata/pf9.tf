variable "size" {}
variable "name" {}
variable "master" {}
variable "first_worker" {}
variable "second_worker" {}

resource "fleetpool_pf9_cluster" "test" {
  name         = var.name
  master_nodes = [var.master]
  worker_nodes = slice([var.first_worker, var.second_worker], 0, var.size)
}

output "import_id" {
  value = fleetpool_pf9_cluster.test.id
}

output "size" {
  value = length(fleetpool_pf9_cluster.test.worker_nodes)
}

variable "size" {}
variable "name" {}
variable "cluster" {}
variable "instance_type" {}

resource "fleetpool_rosa_machine_pool" "test" {
  cluster                 = var.cluster
  name                    = var.name
  machine_type            = var.instance_type
  multi_availability_zone = false
  replicas                = var.size
}

output "import_id" {
  value = "${var.cluster},${var.name}"
}

output "size" {
  value = fleetpool_rosa_machine_pool.test.replicas
}

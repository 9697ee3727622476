variable "size" {}
variable "name" {}
variable "cluster" {}
variable "subnet" {}
variable "instance_type" {}

resource "fleetpool_rosa_hcp_machine_pool" "test" {
  cluster     = var.cluster
  name        = var.name
  subnet_id   = var.subnet
  replicas    = var.size
  auto_repair = true

  autoscaling {
    enabled = false
  }

  aws_node_pool {
    instance_type = var.instance_type
  }
}

output "import_id" {
  value = "${var.cluster},${var.name}"
}

output "size" {
  value = fleetpool_rosa_hcp_machine_pool.test.status[0].current_replicas
}

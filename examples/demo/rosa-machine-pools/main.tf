terraform {
  required_providers {
    fleetpool = {
      source = "terraform.local/fleetpool/fleetpool"
    }
  }
}

# The address and the token come from the environment.
provider "fleetpool" {}

variable "batch_nodes" {
  type    = number
  default = 3
}

variable "openshift" {
  type    = string
  default = "4.17.3"
}

resource "fleetpool_rosa_machine_pool" "batch" {
  cluster      = "classic"
  name         = "batch"
  machine_type = "m6i.xlarge"
  replicas     = var.batch_nodes
  taints       = [{ key = "batch", value = "only", schedule_type = "NoSchedule" }]
}

resource "fleetpool_rosa_hcp_machine_pool" "web" {
  cluster     = "hcp"
  name        = "web"
  subnet_id   = "subnet-0a1"
  replicas    = 4
  auto_repair = true

  version                      = var.openshift
  upgrade_acknowledgements_for = "4.17"
  wait_for_upgrade             = true

  autoscaling {
    enabled = false
  }

  aws_node_pool {
    instance_type = "m6i.xlarge"
  }
}

output "web" {
  value = "${fleetpool_rosa_hcp_machine_pool.web.status[0].current_replicas} nodes on ${fleetpool_rosa_hcp_machine_pool.web.current_version}"
}

terraform {
  required_providers {
    fleetpool = {
      source = "terraform.local/fleetpool/fleetpool"
    }
  }
}

variable "kubeconfig" {
  type        = string
  description = "Path of the kubeconfig of the cluster that the pool belongs to."
}

variable "instance_type" {
  type    = string
  default = "m6i.xlarge"
}

# The address and the token come from the environment.
provider "fleetpool" {
  workload_cluster {
    name        = "prod"
    config_path = var.kubeconfig
  }
}

resource "fleetpool_rosa_hcp_machine_pool" "shop" {
  cluster     = "hcp"
  name        = "shop"
  subnet_id   = "subnet-0a1"
  replicas    = 2
  auto_repair = true

  temporary_name_for_rotation = "shop-spare"

  autoscaling {
    enabled = false
  }

  aws_node_pool {
    instance_type = var.instance_type
  }

  # Before each delete, the pods move within their disruption budgets.
  nodes {
    cluster = "prod"
    drain {}
  }
}

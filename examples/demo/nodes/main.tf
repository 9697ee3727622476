terraform {
  required_providers {
    fleetpool = {
      source = "terraform.local/fleetpool/fleetpool"
    }
  }
}

variable "kubeconfig" {
  type        = string
  description = "Path of the kubeconfig of the cluster that the instances join."
}

variable "instances" {
  type    = number
  default = 2
}

variable "patience" {
  type    = string
  default = "10m"
}

# The region and the credentials come from the environment.
provider "fleetpool" {
  workload_cluster {
    name        = "prod"
    config_path = var.kubeconfig
  }
}

resource "fleetpool_ec2_fleet" "web" {
  name                = "web"
  terminate_instances = true

  launch_template_config {
    launch_template_specification {
      launch_template_name = "workers"
      version              = "1"
    }
  }

  target_capacity_specification {
    default_target_capacity_type = "spot"
    total_target_capacity        = var.instances
  }

  # An apply is green only when each instance is a Ready Node.
  nodes {
    cluster = "prod"
  }

  timeouts {
    update = var.patience
  }
}

output "web" {
  value = "${fleetpool_ec2_fleet.web.fulfilled_capacity} instances, ${fleetpool_ec2_fleet.web.ready_nodes} Nodes Ready"
}

terraform {
  required_providers {
    fleetpool = {
      source = "terraform.local/fleetpool/fleetpool"
    }
  }
}

variable "kubeconfig" {
  type = string
}

variable "template_version" {
  type    = number
  default = 1
}

provider "fleetpool" {
  workload_cluster {
    name        = "demo"
    config_path = var.kubeconfig
  }
}

resource "fleetpool_ec2_fleet" "web" {
  name = "web"

  launch_template_config {
    launch_template_specification {
      launch_template_name = "workers"
      version              = var.template_version
    }
  }

  target_capacity_specification {
    default_target_capacity_type = "spot"
    total_target_capacity        = 4
  }

  rolling_update {
    batch_size = "50%"
  }

  nodes {
    cluster = "demo"
  }
}

output "web" {
  value = "${fleetpool_ec2_fleet.web.ready_nodes} Nodes Ready, ${fleetpool_ec2_fleet.web.outdated_instances} outdated, rollouts = ${fleetpool_ec2_fleet.web.rollouts}"
}

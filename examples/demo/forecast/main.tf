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

variable "instance_type" {
  type    = string
  default = "m6i.xlarge"
}

provider "fleetpool" {
  workload_cluster {
    name        = "demo"
    config_path = var.kubeconfig
  }
}

resource "fleetpool_ec2_fleet" "shop" {
  name                = "shop"
  terminate_instances = true

  launch_template_config {
    launch_template_specification {
      launch_template_name = "workers"
      version              = "1"
    }

    override {
      instance_type = var.instance_type
    }
  }

  target_capacity_specification {
    default_target_capacity_type = "spot"
    total_target_capacity        = 2
  }

  rolling_update {}

  nodes {
    cluster = "demo"
  }
}

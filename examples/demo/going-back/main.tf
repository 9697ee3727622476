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

variable "prometheus" {
  type = string
}

variable "template_version" {
  type    = number
  default = 1
}

provider "fleetpool" {
  workload_cluster {
    name        = "prod"
    config_path = var.kubeconfig
  }

  health_check {
    name     = "errors"
    url      = var.prometheus
    query    = "errors"
    max      = 5
    interval = "1s"
  }
}

resource "fleetpool_ec2_fleet" "shop" {
  name               = "shop"
  rollout_checks     = ["errors"]
  rollout_on_failure = "roll_back"

  launch_template_config {
    launch_template_specification {
      launch_template_name = "workers"
      version              = var.template_version
    }
  }

  target_capacity_specification {
    default_target_capacity_type = "spot"
    total_target_capacity        = 3
  }

  rolling_update {
    pause = "5s"
  }

  nodes {
    cluster = "prod"
  }
}

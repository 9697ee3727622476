terraform {
  required_providers {
    fleetpool = {
      source = "terraform.local/fleetpool/fleetpool"
    }
  }
}

# The region and the credentials come from the environment.
provider "fleetpool" {
  aws {
    default_tags {
      tags = { team = "platform" }
    }
  }
}

variable "vcpus" {
  type    = number
  default = 16
}

resource "fleetpool_ec2_fleet" "workers" {
  terminate_instances = true

  launch_template_config {
    launch_template_specification {
      launch_template_name = "workers"
      version              = "$Latest"
    }

    override {
      instance_requirements {
        vcpu_count {
          min = 4
          max = 8
        }
        memory_mib {
          min = 16384
        }
      }
    }
  }

  spot_options {
    allocation_strategy = "price-capacity-optimized"
  }

  target_capacity_specification {
    default_target_capacity_type = "spot"
    target_capacity_unit_type    = "vcpu"
    total_target_capacity        = var.vcpus
    on_demand_target_capacity    = 4
  }

  tags = { Name = "workers" }
}

output "workers" {
  value = "${fleetpool_ec2_fleet.workers.fulfilled_capacity} vCPUs, ${fleetpool_ec2_fleet.workers.fulfilled_on_demand_capacity} of them on demand, ${fleetpool_ec2_fleet.workers.activity_status}"
}

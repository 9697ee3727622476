terraform {
  required_providers {
    fleetpool = {
      source = "terraform.local/fleetpool/fleetpool"
    }
  }
}

# The address and the token come from the environment.
provider "fleetpool" {}

variable "instance_type" {
  type    = string
  default = "m6i.xlarge"
}

variable "pools" {
  type    = set(string)
  default = ["etl"]
}

resource "fleetpool_rosa_hcp_machine_pool" "this" {
  for_each = var.pools

  cluster     = "hcp"
  name        = each.key
  subnet_id   = "subnet-0a1"
  replicas    = 4
  auto_repair = true

  # OCM cannot change a pool's instance type. With this, the pool is rotated, not replaced.
  temporary_name_for_rotation = "${each.key}-spare"

  autoscaling {
    enabled = false
  }

  aws_node_pool {
    instance_type = var.instance_type
  }
}

output "pools" {
  value = join(", ", [for p in fleetpool_rosa_hcp_machine_pool.this : "${p.name}: ${p.live_count} x ${p.aws_node_pool[0].instance_type}"])
}

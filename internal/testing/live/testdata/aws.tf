variable "size" {}
variable "name" {}
variable "launch_template" {}

resource "fleetpool_ec2_fleet" "test" {
  terminate_instances = true

  launch_template_config {
    launch_template_specification {
      launch_template_name = var.launch_template
      version              = "$Default"
    }
  }

  target_capacity_specification {
    default_target_capacity_type = "on-demand"
    total_target_capacity        = var.size
  }

  tags = { Name = var.name }
}

output "import_id" {
  value = fleetpool_ec2_fleet.test.id
}

output "size" {
  value = fleetpool_ec2_fleet.test.fulfilled_capacity
}

resource "fleetpool_ec2_fleet" "workers" {
  terminate_instances = true

  launch_template_config {
    launch_template_specification {
      launch_template_name = "workers"
      version              = "$Latest"
    }
  }

  target_capacity_specification {
    default_target_capacity_type = "spot"
    total_target_capacity        = 3
  }
}

data "fleetpool_ec2_fleet" "workers" {
  id = fleetpool_ec2_fleet.workers.id
}

output "healthy_instances" {
  value = [for i in data.fleetpool_ec2_fleet.workers.instances : i.id if i.health == "healthy"]
}

# Spot, with instance types selected by their attributes. 80% of the target is enough.
resource "fleetpool_ec2_fleet" "spot" {
  terminate_instances   = true
  min_fulfilled_percent = 80

  launch_template_config {
    launch_template_specification {
      launch_template_name = "workers"
      version              = "$Latest"
    }

    override {
      instance_requirements {
        cpu_manufacturers = ["intel", "amd"]

        vcpu_count {
          min = 4
          max = 16
        }
        memory_mib {
          min = 16384
        }
        accelerator_count {
          max = 0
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
    total_target_capacity        = 32
  }

  # Lets a rerun find the fleet if its job is killed.
  name = "spot-workers"

  tags = {
    Name = "spot-workers"
  }

  rollout_group  = "all"
  rollout_checks = ["site"]
  nodes {
    startup_taints = ["example.com/warming-up"]
    cluster        = "prod"
    drain {
      batch_size          = 2
      on_no_room          = "wait"
      max_unavailable     = "50%"
      start_first         = true
      evict_jobs          = true
      load_balancer_delay = "10s"
    }
  }
}

# A base of on-demand capacity, and the rest as spot.
resource "fleetpool_ec2_fleet" "mixed" {
  terminate_instances = true

  launch_template_config {
    launch_template_specification {
      launch_template_name = "workers"
      version              = "1" # Usually aws_launch_template.NAME.latest_version.
    }

    override {
      instance_type     = "m6i.large"
      priority          = 0
      weighted_capacity = 1
    }

    override {
      instance_type     = "m6i.xlarge"
      priority          = 1
      weighted_capacity = 2
    }
  }

  on_demand_options {
    allocation_strategy = "prioritized"
  }

  spot_options {
    allocation_strategy = "capacity-optimized"
  }

  target_capacity_specification {
    default_target_capacity_type = "spot"
    total_target_capacity        = 10
    on_demand_target_capacity    = 2
  }

  # A new version replaces a quarter of the instances at a time, new ones first.
  rolling_update {
    batch_size        = "25%"
    pause             = "5m"
    up_to             = "50%"
    replace_instances = ["i-0123456789abcdef0"]
  }

  timeouts {
    create = "15m"
  }

  rollout_group      = "all"
  rollout_checks     = ["site"]
  rollout_on_failure = "roll_back"
  nodes {
    startup_taints = ["example.com/warming-up"]
    cluster        = "prod"
    drain {
      batch_size          = 2
      on_no_room          = "wait"
      max_unavailable     = "50%"
      start_first         = true
      evict_jobs          = true
      load_balancer_delay = "10s"
    }
  }
}

# One launch, all of it in one zone or none at all.
resource "fleetpool_ec2_fleet" "instant" {
  type                = "instant"
  terminate_instances = true

  launch_template_config {
    launch_template_specification {
      launch_template_name = "workers"
      version              = "1"
    }

    override {
      instance_type = "c6i.large"
    }
  }

  on_demand_options {
    min_target_capacity      = 4
    single_availability_zone = true
  }

  target_capacity_specification {
    default_target_capacity_type = "on-demand"
    total_target_capacity        = 4
  }

  rollout_group  = "all"
  rollout_checks = ["site"]
  nodes {
    startup_taints = ["example.com/warming-up"]
    cluster        = "prod"
    drain {
      batch_size          = 2
      on_no_room          = "wait"
      max_unavailable     = "50%"
      start_first         = true
      evict_jobs          = true
      load_balancer_delay = "10s"
    }
  }
}

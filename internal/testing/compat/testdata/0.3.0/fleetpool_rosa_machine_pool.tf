resource "fleetpool_rosa_machine_pool" "batch" {
  cluster      = "classic"
  name         = "batch"
  machine_type = "m6i.2xlarge"
  disk_size    = 512

  autoscaling_enabled = true
  min_replicas        = 0
  max_replicas        = 12

  use_spot_instances = true
  max_spot_price     = 0.25

  labels   = { workload = "batch" }
  taints   = [{ key = "batch", value = "only", schedule_type = "NoSchedule" }]
  aws_tags = { team = "data" }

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

# The pool that the cluster was installed with is taken over, not created.
resource "fleetpool_rosa_machine_pool" "default" {
  cluster      = "classic"
  name         = "worker"
  machine_type = "m5.xlarge"
  replicas     = 6

  # Once deleted, it cannot be made again.
  deletion_protection = true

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

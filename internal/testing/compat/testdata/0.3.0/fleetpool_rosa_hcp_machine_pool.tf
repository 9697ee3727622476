resource "fleetpool_rosa_hcp_machine_pool" "web" {
  cluster     = "hcp"
  name        = "web"
  subnet_id   = "subnet-0a1"
  version     = "4.17.3"
  auto_repair = true

  labels         = { workload = "web" }
  tuning_configs = ["hugepages"]

  autoscaling {
    enabled      = true
    min_replicas = 2
    max_replicas = 10
  }

  aws_node_pool {
    instance_type            = "m6i.xlarge"
    ec2_metadata_http_tokens = "required"
    node_drain_grace_period  = 20
    tags                     = { team = "shop" }
  }

  management {
    max_surge = "20%"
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

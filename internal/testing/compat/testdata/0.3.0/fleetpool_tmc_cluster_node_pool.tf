resource "fleetpool_tmc_cluster_node_pool" "web" {
  management_cluster_name = "supervisor-1"
  provisioner_name        = "team-a"
  cluster_name            = "demo"
  name                    = "web"
  ready_wait_timeout      = "30m"

  # If this configuration also has the cluster's resource, add:
  # cluster_uid = fleetpool_tmc_cluster.demo.meta[0].uid

  meta {
    description = "Serves the storefront"
    labels      = { owner = "shop" }
  }

  spec {
    worker_node_count = 3
    node_labels       = { workload = "web" }

    tkg_service_vsphere {
      class         = "best-effort-medium"
      storage_class = "standard"

      volumes {
        name       = "images"
        mount_path = "/var/lib/containerd"
        capacity   = 50
      }
    }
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

resource "fleetpool_tmc_tanzu_kubernetes_node_pool" "gpu" {
  management_cluster_name = "supervisor-1"
  provisioner_name        = "team-a"
  cluster_name            = fleetpool_tmc_tanzu_kubernetes_cluster.research.name
  name                    = "gpu"
  description             = "Model training"

  # A plan that replaces the cluster makes the pool anew too.
  cluster_uid = fleetpool_tmc_tanzu_kubernetes_cluster.research.meta[0].uid

  spec {
    worker_class = "node-pool"
    replicas     = 2

    # While this is enabled, replicas is only the size to start with.
    # It needs Kubernetes 1.27 or later, and the autoscaler package in the cluster.
    auto_scaling {
      enabled   = true
      min_count = 0
      max_count = 6
    }

    # The names of the variables depend on the cluster's class.
    overrides = jsonencode({
      vmClass        = "gpu-large"
      nodePoolLabels = [{ key = "workload", value = "training" }]
      nodePoolTaints = [{ key = "gpu", value = "true", effect = "NoSchedule" }]
    })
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

resource "fleetpool_tmc_tanzu_kubernetes_cluster" "research" {
  management_cluster_name = "supervisor-1"
  provisioner_name        = "team-a"
  name                    = "research"
  deletion_protection     = true

  spec {
    topology {
      version           = "v1.27.11+vmware.1-fips.1-tkg.2"
      cluster_class     = "tanzukubernetescluster"
      cluster_variables = jsonencode({ vmClass = "best-effort-small", storageClass = "standard" })

      control_plane {
        replicas = 1
      }

      nodepool {
        name = "system"

        spec {
          worker_class = "node-pool"
          replicas     = 1
        }
      }
    }
  }

  rollout_group  = "all"
  rollout_checks = ["site"]
}

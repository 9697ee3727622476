resource "fleetpool_tmc_tanzu_kubernetes_cluster" "payments" {
  management_cluster_name = "supervisor-1"
  provisioner_name        = "team-a"
  name                    = "payments"

  # A destroy, a taint or a replacement would take every node and workload.
  deletion_protection = true

  spec {
    topology {
      version       = "v1.26.5+vmware.2-fips.1-tkg.1"
      cluster_class = "tanzukubernetescluster"

      cluster_variables = jsonencode({
        vmClass      = "best-effort-small"
        storageClass = "standard"
      })

      control_plane {
        replicas = 3
      }

      nodepool {
        name = "system"

        spec {
          worker_class = "node-pool"
          replicas     = 2
          overrides    = jsonencode({ vmClass = "best-effort-medium" })
        }
      }
    }
  }

  timeout_policy {
    timeout = 90
  }

  rollout_group  = "all"
  rollout_checks = ["site"]
}

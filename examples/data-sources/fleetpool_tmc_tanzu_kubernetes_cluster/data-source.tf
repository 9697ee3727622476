data "fleetpool_tmc_tanzu_kubernetes_cluster" "reports" {
  management_cluster_name = "supervisor-1"
  provisioner_name        = "team-a"
  name                    = "reports"

  # Only because this example builds the cluster too.
  depends_on = [fleetpool_tmc_tanzu_kubernetes_cluster.reports]
}

output "reports_kubeconfig" {
  value     = base64decode(data.fleetpool_tmc_tanzu_kubernetes_cluster.reports.spec[0].kubeconfig)
  sensitive = true
}

resource "fleetpool_tmc_tanzu_kubernetes_cluster" "reports" {
  management_cluster_name = "supervisor-1"
  provisioner_name        = "team-a"
  name                    = "reports"

  spec {
    topology {
      version           = "v1.26.5+vmware.2-fips.1-tkg.1"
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
}

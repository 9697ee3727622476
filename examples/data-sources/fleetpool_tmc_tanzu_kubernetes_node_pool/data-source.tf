data "fleetpool_tmc_tanzu_kubernetes_node_pool" "system" {
  management_cluster_name = "supervisor-1"
  provisioner_name        = "team-a"
  cluster_name            = "billing"
  name                    = "system"

  # Only because this example builds the cluster too.
  depends_on = [fleetpool_tmc_tanzu_kubernetes_cluster.billing]
}

output "system_nodes" {
  value = data.fleetpool_tmc_tanzu_kubernetes_node_pool.system.spec[0].replicas
}

resource "fleetpool_tmc_tanzu_kubernetes_cluster" "billing" {
  management_cluster_name = "supervisor-1"
  provisioner_name        = "team-a"
  name                    = "billing"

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

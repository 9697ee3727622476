resource "fleetpool_tmc_cluster" "shop" {
  management_cluster_name = "supervisor-1"
  provisioner_name        = "team-a"
  name                    = "shop"

  meta {
    labels = { env = "prod" }
  }

  spec {
    tkg_service_vsphere {
      settings {
        network {
          pods {
            cidr_blocks = ["172.20.0.0/16"]
          }
          services {
            cidr_blocks = ["10.96.0.0/16"]
          }
        }
      }

      distribution {
        version = "v1.23.8+vmware.3-tkg.1"
      }

      topology {
        control_plane {
          class             = "best-effort-small"
          storage_class     = "standard"
          high_availability = true
        }

        node_pools {
          info {
            name = "system"
          }
          spec {
            worker_node_count = 2
            node_label        = { workload = "system" }

            tkg_service_vsphere {
              class         = "best-effort-medium"
              storage_class = "standard"
            }
          }
        }
      }
    }
  }
}

# A cluster that already runs. With attach_k8s_cluster { kubeconfig_file = "..." }
# the apply also installs TMC's agent there and waits for it to connect.
resource "fleetpool_tmc_cluster" "edge" {
  name = "edge"
}

resource "fleetpool_tmc_cluster" "shop" {
  management_cluster_name = "supervisor-1"
  provisioner_name        = "team-a"
  name                    = "shop"

  # A destroy, a taint or a replacement would take every node and workload.
  deletion_protection = true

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

  rollout_group  = "all"
  rollout_checks = ["site"]
}

# A pool with a resource of its own. With cluster_uid, a plan that replaces the
# cluster makes the pool anew too.
resource "fleetpool_tmc_cluster_node_pool" "checkout" {
  management_cluster_name = "supervisor-1"
  provisioner_name        = "team-a"
  cluster_name            = fleetpool_tmc_cluster.shop.name
  cluster_uid             = fleetpool_tmc_cluster.shop.meta[0].uid
  name                    = "checkout"

  spec {
    worker_node_count = 3

    tkg_service_vsphere {
      class         = "best-effort-large"
      storage_class = "standard"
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

# A cluster that already runs. With attach_k8s_cluster { kubeconfig_file = "..." }
# the apply also installs TMC's agent there and waits for it to connect.
resource "fleetpool_tmc_cluster" "edge" {
  name = "edge"

  rollout_group  = "all"
  rollout_checks = ["site"]
}

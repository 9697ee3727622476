terraform {
  required_providers {
    fleetpool = {
      source = "terraform.local/fleetpool/fleetpool"
    }
  }
}

# The endpoint and the login come from the environment.
provider "fleetpool" {}

variable "shop_version" {
  type    = string
  default = "v1.23.8+vmware.3-tkg.1"
}

resource "fleetpool_tmc_cluster_group" "shops" {
  name = "shops"
}

resource "fleetpool_tmc_cluster" "shop" {
  management_cluster_name = "supervisor-1"
  provisioner_name        = "team-a"
  name                    = "shop"

  meta {
    labels = { env = "prod" }
  }

  spec {
    cluster_group = fleetpool_tmc_cluster_group.shops.name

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
        version = var.shop_version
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

resource "fleetpool_tmc_cluster_node_pool" "web" {
  management_cluster_name = "supervisor-1"
  provisioner_name        = "team-a"
  cluster_name            = fleetpool_tmc_cluster.shop.name
  cluster_uid             = fleetpool_tmc_cluster.shop.meta[0].uid
  name                    = "web"

  spec {
    worker_node_count = 3

    tkg_service_vsphere {
      class         = "best-effort-large"
      storage_class = "standard"
    }
  }
}

resource "fleetpool_tmc_tanzu_kubernetes_cluster" "payments" {
  management_cluster_name = "supervisor-1"
  provisioner_name        = "team-a"
  name                    = "payments"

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
}

resource "fleetpool_tmc_tanzu_kubernetes_node_pool" "gpu" {
  management_cluster_name = "supervisor-1"
  provisioner_name        = "team-a"
  cluster_name            = fleetpool_tmc_tanzu_kubernetes_cluster.payments.name
  cluster_uid             = fleetpool_tmc_tanzu_kubernetes_cluster.payments.meta[0].uid
  name                    = "gpu"
  description             = "Model training"

  spec {
    worker_class = "node-pool"
    replicas     = 2

    # The names of the variables depend on the cluster's class.
    overrides = jsonencode({
      vmClass        = "gpu-large"
      nodePoolLabels = [{ key = "workload", value = "training" }]
      nodePoolTaints = [{ key = "gpu", value = "true", effect = "NoSchedule" }]
    })
  }
}

output "shop" {
  value = "${fleetpool_tmc_cluster.shop.status["k8s_version"]}, ${fleetpool_tmc_cluster.shop.status["phase"]}, ${fleetpool_tmc_cluster.shop.status["health"]}"
}

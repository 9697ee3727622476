terraform {
  required_providers {
    fleetpool = {
      source = "terraform.local/fleetpool/fleetpool"
    }
  }
}

# The endpoint and the login come from the environment.
provider "fleetpool" {}

variable "general_nodes" {
  type    = number
  default = 3
}

resource "fleetpool_tmc_cluster_node_pool" "general" {
  management_cluster_name = "supervisor-1"
  provisioner_name        = "team-a"
  cluster_name            = "demo"
  name                    = "general"

  spec {
    worker_node_count = var.general_nodes
    node_labels       = { workload = "general" }

    tkg_service_vsphere {
      class         = "best-effort-medium"
      storage_class = "standard"
    }
  }
}

resource "fleetpool_tmc_cluster_node_pool" "batch" {
  management_cluster_name = "supervisor-1"
  provisioner_name        = "team-a"
  cluster_name            = "demo"
  name                    = "batch"

  meta {
    description = "Nightly jobs"
  }

  spec {
    worker_node_count = 2

    tkg_service_vsphere {
      class         = "guaranteed-large"
      storage_class = "standard"

      volumes {
        name       = "scratch"
        mount_path = "/scratch"
        capacity   = 200
      }
    }
  }
}

output "general" {
  value = "${fleetpool_tmc_cluster_node_pool.general.spec[0].worker_node_count} nodes, ${fleetpool_tmc_cluster_node_pool.general.status["phase"]}"
}

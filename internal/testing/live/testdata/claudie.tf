variable "size" {}
variable "name" {}
variable "namespace" {}
variable "provider_type" {}
variable "secret" {}
variable "region" {}
variable "zone" {}
variable "server_type" {}
variable "image" {}
variable "kubernetes_version" {}
variable "settle_time" {}

resource "fleetpool_claudie_input_manifest" "test" {
  settle_time = var.settle_time

  metadata {
    name      = var.name
    namespace = var.namespace
  }

  spec {
    providers {
      name          = "cloud"
      provider_type = var.provider_type
      secret_ref {
        name      = var.secret
        namespace = var.namespace
      }
    }

    node_pools {
      dynamic "dynamic_pool" {
        for_each = { control = 1, workers = var.size }

        content {
          name        = dynamic_pool.key
          count       = dynamic_pool.value
          server_type = var.server_type
          image       = var.image
          provider_spec {
            name   = "cloud"
            region = var.region
            zone   = var.zone
          }
        }
      }
    }

    kubernetes {
      clusters {
        name    = var.name
        version = var.kubernetes_version
        network = "192.168.2.0/24"
        pools {
          control = ["control"]
          compute = ["workers"]
        }
      }
    }
  }
}

output "import_id" {
  value = fleetpool_claudie_input_manifest.test.id
}

output "size" {
  value = fleetpool_claudie_input_manifest.test.spec[0].node_pools[0].dynamic_pool[1].count
}

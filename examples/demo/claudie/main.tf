terraform {
  required_providers {
    fleetpool = {
      source = "terraform.local/fleetpool/fleetpool"
    }
  }
}

# The kubeconfig comes from KUBE_CONFIG_PATH.
provider "fleetpool" {}

variable "workers" {
  type    = number
  default = 2
}

resource "fleetpool_claudie_input_manifest" "demo" {
  metadata {
    name      = "demo"
    namespace = "claudie"
  }

  spec {
    providers {
      name          = "hetzner-1"
      provider_type = "hetzner"
      secret_ref {
        name      = "hetzner-token"
        namespace = "claudie"
      }
    }

    node_pools {
      dynamic_pool {
        name        = "control"
        server_type = "cpx22"
        image       = "ubuntu-24.04"
        count       = 3
        provider_spec {
          name   = "hetzner-1"
          region = "fsn1"
          zone   = "fsn1-dc14"
        }
      }

      dynamic_pool {
        name        = "workers"
        server_type = "cpx32"
        image       = "ubuntu-24.04"
        count       = var.workers
        provider_spec {
          name   = "hetzner-1"
          region = "fsn1"
          zone   = "fsn1-dc14"
        }
      }
    }

    kubernetes {
      clusters {
        name    = "demo"
        version = "1.34.1"
        network = "192.168.2.0/24"
        pools {
          control = ["control"]
          compute = ["workers"]
        }
      }
    }
  }

  # The simulator answers within a second. A real Claudie needs the default.
  settle_time = "1s"
}

data "fleetpool_claudie_kubeconfig" "demo" {
  manifest_id = fleetpool_claudie_input_manifest.demo.id
  cluster     = "demo"
}

output "clusters" {
  value = { for c in fleetpool_claudie_input_manifest.demo.status[0].clusters : c.name => c.state }
}

output "kubeconfig" {
  value     = data.fleetpool_claudie_kubeconfig.demo.kubeconfig
  sensitive = true
}

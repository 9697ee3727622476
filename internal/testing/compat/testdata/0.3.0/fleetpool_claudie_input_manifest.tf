resource "fleetpool_claudie_input_manifest" "prod" {
  metadata {
    name      = "prod"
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
        autoscaler {
          min = 1
          max = 8
        }
        provider_spec {
          name   = "hetzner-1"
          region = "fsn1"
          zone   = "fsn1-dc14"
        }
      }
    }

    kubernetes {
      clusters {
        name    = "prod"
        version = "1.34.1"
        network = "192.168.2.0/24"
        pools {
          control = ["control"]
          compute = ["workers"]
        }
      }
    }
  }

  # Deleting or replacing the manifest would destroy every cluster in it.
  deletion_protection = true

  timeouts {
    create = "4h"
  }

  rollout_group  = "all"
  rollout_checks = ["site"]
  nodes {
    startup_taints = ["example.com/warming-up"]
  }

  settle_time = "1s"
}

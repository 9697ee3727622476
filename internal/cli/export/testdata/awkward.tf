# Zeros that are values, and text that HCL or a shell could take for code.
resource "fleetpool_tmc_cluster_node_pool" "awkward" {
  management_cluster_name = "supervisor-1"
  provisioner_name        = "team-a"
  cluster_name            = "demo"
  name                    = "it's $${x} \"池\" $(id) `id` \\"

  meta {
    description = "%%{ if } \"quoted\" \\ \n$${y}"
    labels      = { "for" = "x", "a b" = "", "$${k}" = "$$" }
  }

  spec {
    worker_node_count = 0

    tkg_service_vsphere {
      class         = "small"
      storage_class = "gold"
    }
  }
}

resource "fleetpool_rosa_machine_pool" "empty" {
  cluster      = "classic"
  name         = "empty"
  machine_type = "m5.xlarge"
  replicas     = 0
}

resource "fleetpool_rosa_hcp_machine_pool" "empty" {
  cluster     = "hcp"
  name        = "empty"
  subnet_id   = "subnet-0a1"
  replicas    = 0
  auto_repair = false

  autoscaling {
    enabled = false
  }

  aws_node_pool {
    instance_type = "m5.xlarge"
  }
}

resource "fleetpool_claudie_input_manifest" "zeros" {
  settle_time = "1ms"

  metadata {
    name        = "zeros"
    namespace   = "claudie"
    annotations = { note = "$${z}" }
  }

  spec {
    providers {
      name          = "cloud"
      provider_type = "hetzner"

      secret_ref {
        name      = "token"
        namespace = "claudie"
      }
    }

    node_pools {
      dynamic_pool {
        name        = "control"
        server_type = "small"
        image       = "linux"
        count       = 1

        provider_spec {
          name   = "cloud"
          region = "north"
        }
      }

      dynamic_pool {
        name              = "parked"
        server_type       = "small"
        image             = "linux"
        storage_disk_size = 0

        autoscaler {
          min = 0
          max = 2
        }

        provider_spec {
          name   = "cloud"
          region = "north"
        }
      }
    }

    kubernetes {
      clusters {
        name    = "zeros"
        version = "1.34.1"
        network = "192.168.3.0/24"

        pools {
          control = ["control"]
          compute = ["parked"]
        }
      }
    }
  }
}

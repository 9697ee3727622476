variable "team" {
  default = "a"
}

locals {
  labels = { team = var.team }
}

variable "nodes" {
  type = list(string)
}

resource "fleetpool_tmc_cluster_group" "this" {
  name = "mine"

  meta {
    labels = local.labels
  }

  lifecycle {
    create_before_destroy = true
  }
}

resource "fleetpool_tmc_cluster" "this" {
  management_cluster_name = "supervisor-1"
  provisioner_name        = "team-a"
  name                    = "plain"

  meta {
    labels = local.labels
  }

  spec {
    cluster_group = "default"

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

  lifecycle {
    create_before_destroy = true
  }
}

resource "fleetpool_tmc_cluster_node_pool" "this" {
  management_cluster_name = "supervisor-1"
  provisioner_name        = "team-a"
  cluster_name            = "demo"
  name                    = "mine"

  spec {
    worker_node_count = 3

    tkg_service_vsphere {
      class         = "best-effort-large"
      storage_class = "standard"
    }
  }

  meta {
    labels = local.labels
  }

  lifecycle {
    create_before_destroy = true
  }
}

resource "fleetpool_tmc_tanzu_kubernetes_cluster" "this" {
  management_cluster_name = "supervisor-1"
  provisioner_name        = "team-a"
  name                    = "built"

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

  meta {
    labels = local.labels
  }

  lifecycle {
    create_before_destroy = true
  }
}

resource "fleetpool_tmc_tanzu_kubernetes_node_pool" "this" {
  management_cluster_name = "supervisor-1"
  provisioner_name        = "team-a"
  cluster_name            = "classy"
  name                    = "mine"
  description             = "Model training"

  spec {
    worker_class = "node-pool"
    replicas     = 2

    meta {
      labels = local.labels
    }
  }

  lifecycle {
    create_before_destroy = true
  }
}

resource "fleetpool_rosa_machine_pool" "this" {
  cluster      = "classic"
  name         = "mine"
  machine_type = "m6i.xlarge"
  replicas     = 3
  labels       = local.labels
  taints       = [{ key = "batch", value = "only", schedule_type = "NoSchedule" }]

  lifecycle {
    create_before_destroy = true
  }
}

resource "fleetpool_rosa_hcp_machine_pool" "this" {
  cluster     = "hcp"
  name        = "mine"
  subnet_id   = "subnet-0a1"
  replicas    = 4
  auto_repair = true

  labels = local.labels

  autoscaling {
    enabled = false
  }

  aws_node_pool {
    instance_type = "m6i.xlarge"
  }

  lifecycle {
    create_before_destroy = true
  }
}

resource "fleetpool_claudie_input_manifest" "this" {
  metadata {
    name      = "mine"
    labels    = local.labels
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
        count       = 2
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

  settle_time = "300ms"

  lifecycle {
    create_before_destroy = true
  }
}

resource "fleetpool_pf9_cluster" "this" {
  name         = "mine"
  master_nodes = [var.nodes[0]]
  worker_nodes = [var.nodes[1]]
  tags         = local.labels

  lifecycle {
    create_before_destroy = true
  }
}

resource "fleetpool_ec2_fleet" "this" {
  name                = "mine"
  terminate_instances = true
  tags                = local.labels

  launch_template_config {
    launch_template_specification {
      launch_template_name = "workers"
      version              = "1"
    }
  }

  target_capacity_specification {
    default_target_capacity_type = "spot"
    total_target_capacity        = 2
  }

  lifecycle {
    create_before_destroy = true
  }
}

# A cluster with its pools, and a spot fleet beside it. The logins come from the
# environment.

locals {
  # The names of these variables depend on the cluster's class.
  overrides = {
    for name, pool in var.pools : name => jsonencode(merge(
      { vmClass = pool.vm_class, nodePoolLabels = [{ key = "workload", value = name }] },
      pool.dedicated ? { nodePoolTaints = [{ key = "dedicated", value = name, effect = "NoSchedule" }] } : {},
    ))
  }
}

resource "fleetpool_tmc_tanzu_kubernetes_cluster" "this" {
  management_cluster_name = var.management_cluster
  provisioner_name        = var.provisioner_name
  name                    = var.name

  spec {
    topology {
      version           = var.kubernetes_version
      cluster_class     = var.cluster_class
      cluster_variables = jsonencode({ vmClass = "best-effort-small", storageClass = var.storage_class })

      control_plane {
        replicas = 3
      }

      # A ClusterClass cluster cannot be built without a pool, so this one is inline.
      nodepool {
        name = "system"

        spec {
          worker_class = var.worker_class
          replicas     = var.pools["system"].nodes
          overrides    = local.overrides["system"]
        }
      }
    }
  }
}

resource "fleetpool_tmc_tanzu_kubernetes_node_pool" "this" {
  for_each = { for name, pool in var.pools : name => pool if name != "system" }

  management_cluster_name = var.management_cluster
  provisioner_name        = var.provisioner_name
  cluster_name            = fleetpool_tmc_tanzu_kubernetes_cluster.this.name
  name                    = each.key

  spec {
    worker_class = var.worker_class
    replicas     = each.value.nodes
    overrides    = local.overrides[each.key]
  }
}

resource "fleetpool_ec2_fleet" "spot" {
  terminate_instances   = true
  min_fulfilled_percent = 80

  launch_template_config {
    launch_template_specification {
      launch_template_name = var.launch_template
      version              = "$Latest"
    }

    override {
      instance_requirements {
        vcpu_count {
          min = 4
          max = 8
        }
        memory_mib {
          min = 16384
        }
      }
    }
  }

  spot_options {
    allocation_strategy = "price-capacity-optimized"
  }

  target_capacity_specification {
    default_target_capacity_type = "spot"
    target_capacity_unit_type    = "vcpu"
    total_target_capacity        = var.spot_vcpus
  }

  tags = { Name = "${var.name}-spot" }
}

# Free nodes, and those that this cluster already has.
data "fleetpool_pf9_nodes" "edge" {
  filters {
    name   = "cluster_name"
    values = ["", "edge"]
  }

  filters {
    name    = "name"
    regexes = ["^node-[1-3]$"]
  }
}

resource "fleetpool_pf9_cluster" "edge" {
  name              = "edge"
  kube_role_version = "1.28.6-pmk.26"
  master_nodes      = slice(data.fleetpool_pf9_nodes.edge.node_ids, 0, 1)
  worker_nodes      = slice(data.fleetpool_pf9_nodes.edge.node_ids, 1, 3)
  tags              = { env = "test" }

  # A replacement, a taint or a destroy would take the whole cluster with it.
  deletion_protection = true

  etcd_backup {
    daily {
      backup_time = "03:30"
    }
  }

  addons {
    name   = "metallb"
    params = { MetallbIpRange = "192.0.2.200-192.0.2.220" }
  }

  addons {
    name    = "kubernetes-dashboard"
    enabled = false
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

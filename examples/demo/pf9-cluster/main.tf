terraform {
  required_providers {
    fleetpool = {
      source = "terraform.local/fleetpool/fleetpool"
    }
  }
}

# The account and the login come from the environment.
provider "fleetpool" {}

variable "workers" {
  type    = number
  default = 2
}

variable "release" {
  type    = string
  default = "1.27.10-pmk.96"
}

variable "load_balancer_range" {
  type    = string
  default = "192.0.2.200-192.0.2.210"
}

# Free nodes, and those that this cluster already has.
data "fleetpool_pf9_nodes" "usable" {
  filters {
    name   = "cluster_name"
    values = ["", "edge"]
  }
}

resource "fleetpool_pf9_cluster" "edge" {
  name                  = "edge"
  kube_role_version     = var.release
  batch_upgrade_percent = 50
  master_nodes          = slice(data.fleetpool_pf9_nodes.usable.node_ids, 0, 1)
  worker_nodes          = slice(data.fleetpool_pf9_nodes.usable.node_ids, 1, 1 + var.workers)

  addons {
    name   = "metallb"
    params = { MetallbIpRange = var.load_balancer_range }
  }
}

data "fleetpool_pf9_kubeconfig" "edge" {
  id                    = fleetpool_pf9_cluster.edge.id
  authentication_method = "password"
}

output "cluster" {
  value = "${fleetpool_pf9_cluster.edge.kube_role_version}, ${length(fleetpool_pf9_cluster.edge.worker_nodes)} workers, ${fleetpool_pf9_cluster.edge.status[0].status}"
}

output "kubeconfig" {
  value     = data.fleetpool_pf9_kubeconfig.edge.raw
  sensitive = true
}

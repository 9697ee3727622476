data "fleetpool_pf9_nodes" "free" {
  filters {
    name   = "cluster_name"
    values = [""]
  }

  filters {
    name   = "status"
    values = ["ok"]
  }
}

output "free_nodes" {
  value = data.fleetpool_pf9_nodes.free.node_ids
}

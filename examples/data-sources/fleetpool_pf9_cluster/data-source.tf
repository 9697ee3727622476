data "fleetpool_pf9_clusters" "mine" {
  filters {
    name   = "tenant"
    values = ["service"]
  }
}

# One cluster can also be read by name, with name = "edge" in place of id.
data "fleetpool_pf9_cluster" "each" {
  for_each = toset(data.fleetpool_pf9_clusters.mine.cluster_ids)
  id       = each.key
}

output "upgrades" {
  value = { for c in data.fleetpool_pf9_cluster.each : c.name => c.upgrade_kube_role_version }
}

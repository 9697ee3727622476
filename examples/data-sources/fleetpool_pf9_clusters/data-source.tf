data "fleetpool_pf9_clusters" "test" {
  filters {
    name   = "tags:env"
    values = ["test"]
  }
}

output "import_ids" {
  value = { for c in data.fleetpool_pf9_clusters.test.clusters : "${c.tenant}/${c.name}" => c.import_id }
}

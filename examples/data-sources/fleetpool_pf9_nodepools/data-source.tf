data "fleetpool_pf9_nodepools" "default" {
  filter {
    name   = "name"
    values = ["defaultPool"]
  }
}

output "node_pool_uuid" {
  value = data.fleetpool_pf9_nodepools.default.nodepools[0].id
}

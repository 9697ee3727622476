data "fleetpool_pf9_node" "first" {
  id = "a0de0000-0000-4000-8000-000000000001"
}

output "address" {
  value = data.fleetpool_pf9_node.first.primary_ip
}

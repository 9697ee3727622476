data "fleetpool_pf9_host" "first" {
  id = "a0de0000-0000-4000-8000-000000000001"
}

output "interfaces" {
  value = { for i in data.fleetpool_pf9_host.first.interfaces : i.name => i.ip }
}

# The fleets in the provider's region. AWS lists no instant fleet.
data "fleetpool_ec2_fleets" "all" {}

output "fleet_import_ids" {
  value = data.fleetpool_ec2_fleets.all.import_ids
}

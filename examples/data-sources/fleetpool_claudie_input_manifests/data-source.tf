# Every InputManifest on the management cluster.
data "fleetpool_claudie_input_manifests" "all" {}

output "manifest_import_ids" {
  value = data.fleetpool_claudie_input_manifests.all.import_ids
}

# The manifest is the one in the resource's example.
data "fleetpool_claudie_kubeconfig" "prod" {
  manifest_id = fleetpool_claudie_input_manifest.prod.id
  cluster     = "prod"
}

output "kubeconfig" {
  value     = data.fleetpool_claudie_kubeconfig.prod.kubeconfig
  sensitive = true
}

# For a manifest in the same configuration, give its resource's id, so that the
# read waits until the cluster is built.
data "fleetpool_claudie_kubeconfig" "prod" {
  manifest_id = "claudie/prod"
  cluster     = "prod"
}

output "kubeconfig" {
  value     = data.fleetpool_claudie_kubeconfig.prod.kubeconfig
  sensitive = true
}

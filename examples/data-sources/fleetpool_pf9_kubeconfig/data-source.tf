resource "fleetpool_pf9_cluster" "lab" {
  name                      = "lab"
  master_nodes              = ["a0de0000-0000-4000-8000-000000000006"]
  allow_workloads_on_master = true
}

data "fleetpool_pf9_kubeconfig" "lab" {
  id                    = fleetpool_pf9_cluster.lab.id
  authentication_method = "certificate"
}

output "kubeconfig" {
  value     = data.fleetpool_pf9_kubeconfig.lab.raw
  sensitive = true
}

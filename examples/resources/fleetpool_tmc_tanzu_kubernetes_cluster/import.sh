# MANAGEMENT_CLUSTER/PROVISIONER/NAME
terraform import fleetpool_tmc_tanzu_kubernetes_cluster.payments supervisor-1/team-a/payments

# MANAGEMENT_CLUSTER/PROVISIONER/CLUSTER/POOL
terraform import fleetpool_tmc_tanzu_kubernetes_node_pool.gpu supervisor-1/team-a/research/gpu

# MANAGEMENT_CLUSTER/PROVISIONER/CLUSTER/POOL
terraform import fleetpool_tmc_cluster_node_pool.web supervisor-1/team-a/demo/web

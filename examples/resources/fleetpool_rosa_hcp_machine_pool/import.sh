# CLUSTER_ID,POOL
terraform import fleetpool_rosa_hcp_machine_pool.web hcp,web

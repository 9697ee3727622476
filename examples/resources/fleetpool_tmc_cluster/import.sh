# MANAGEMENT_CLUSTER/PROVISIONER/NAME
terraform import fleetpool_tmc_cluster.shop supervisor-1/team-a/shop
terraform import fleetpool_tmc_cluster.edge attached/attached/edge

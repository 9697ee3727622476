# NAME
terraform import fleetpool_tmc_cluster_group.shops shops

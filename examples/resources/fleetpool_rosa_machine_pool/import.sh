# CLUSTER_ID,POOL
terraform import fleetpool_rosa_machine_pool.batch classic,batch

say "TMC: create two node pools. Each is reported complete only once it is READY."
enter tmc-node-pools
brief apply -auto-approve
tf output

say "TMC: resize one pool in place"
brief apply -auto-approve -var general_nodes=5
tf output

say "TMC: drop a pool from state, then import it"
tf state rm fleetpool_tmc_cluster_node_pool.batch
brief import -var general_nodes=5 fleetpool_tmc_cluster_node_pool.batch supervisor-1/team-a/demo/batch

say "TMC: the plan is empty"
plan_is_empty -var general_nodes=5

say "TMC: destroy"
brief destroy -auto-approve

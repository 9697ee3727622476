say "ROSA: create a classic pool and a hosted one. The hosted one is complete only once its nodes are there."
enter rosa-machine-pools
brief apply -auto-approve
tf output

say "ROSA: five nodes cannot span three zones, and the plan says so"
tf plan -var batch_nodes=5 >"$work/last.log" 2>&1 || true
grep '^Error: replicas must be a multiple of 3' "$work/last.log"

say "ROSA: resize the classic pool; upgrade the hosted one and wait for it"
brief apply -auto-approve -var batch_nodes=6 -var openshift=4.17.5
tf output

say "ROSA: drop a pool from state, then import it"
tf state rm fleetpool_rosa_machine_pool.batch
brief import -var batch_nodes=6 -var openshift=4.17.5 fleetpool_rosa_machine_pool.batch classic,batch

say "ROSA: the plan is empty"
plan_is_empty -var batch_nodes=6 -var openshift=4.17.5

say "ROSA: destroy"
brief destroy -auto-approve -var batch_nodes=6 -var openshift=4.17.5

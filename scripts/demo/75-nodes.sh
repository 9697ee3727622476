export TF_VAR_kubeconfig=$FLEETPOOL_SIM_WORKLOAD_KUBECONFIG

say "Nodes: create a fleet whose instances must become Ready Nodes"
enter nodes
brief apply -auto-approve

say "Nodes: grow it, while the new instance fails to join the cluster. EC2 is content, and the apply is red."
curl -fsS --noproxy '*' "$FLEETPOOL_SIM_URL/_sim/faults" -d '{"system": "workload", "kind": "node_never_joins", "name": "web"}'
tf apply -auto-approve -var instances=3 -var patience=6s >"$work/last.log" 2>&1 && exit 1
grep '^\$ ' "$work/last.log"
grep '^Error: .*never joined' "$work/last.log" || { cat "$work/last.log"; exit 1; }

say "Nodes: once the instance has joined, the same change is green"
curl -fsS --noproxy '*' -X DELETE "$FLEETPOOL_SIM_URL/_sim/faults"
brief apply -auto-approve -var instances=3
tf output
brief destroy -auto-approve

export TF_VAR_kubeconfig=$FLEETPOOL_SIM_WORKLOAD_KUBECONFIG TF_VAR_prometheus=$FLEETPOOL_SIM_CHECKS_URL

say "Going back: create a fleet of 3, and run 4 pods on it under a budget that needs 3"
enter going-back
brief apply -auto-approve
run_apps '[{"name": "shop", "replicas": 4, "min_available": 3, "runs_on": ["shop"]}]'
until [[ $(apps) == *'"ready":4'* ]]; do sleep 0.1; done

say "Going back: on version 2 the pods are Ready, but after a while the app's error rate rises"
tell_simulator POST faults '{"system": "checks", "kind": "unhealthy", "name": "workers:2", "skip": 9, "count": -1}'
if FLEETPOOL_PROGRESS_FILE="$work/back.log" tf apply -auto-approve -var template_version=2 >"$work/back.out" 2>&1; then
  echo "The apply should have failed." >&2
  exit 1
fi
sed -nE -e 's/ \([0-9hms]+ left\)$//' -e 's/.*: ((going back, )?roll, .*(ending|soaking|health check).*)/  \1/p' "$work/back.log" | uniq
sed -n '/^Error:/,$p' "$work/back.out"
tell_simulator DELETE faults

say "Going back: the fleet runs version 1 again, and state says so"
plan_is_empty
apps | sed -E 's|.*"fewest_ready":([0-9]+),"evicted":([0-9]+),"lost":([0-9]+).*|Never fewer than \1 pods were Ready; \2 were evicted, and \3 ended with their machine.|'
[[ $(apps) == *'"ready":4,"fewest_ready":3,'*'"lost":0'* ]]

say "Going back: destroy"
FLEETPOOL_SKIP_DRAIN=true brief destroy -auto-approve

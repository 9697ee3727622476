export TF_VAR_kubeconfig=$FLEETPOOL_SIM_WORKLOAD_KUBECONFIG

# moves shows the writes to pools, Nodes and pods after that line of the request log.
moves() {
  tail -n "+$(($1 + 1))" "$work/requests.jsonl" | sed -nE \
    -e 's|.*"method":"POST".*/node_pools".*"id":"([a-z0-9-]+)".*"status":201.*|  created pool \1|p' \
    -e 's|.*"method":"DELETE".*/node_pools/([^"]+)".*|  deleted pool \1|p' \
    -e 's|.*"method":"PATCH".*/nodes/([^"]+)".*"unschedulable":true.*|    cordoned \1|p' \
    -e 's|.*/pods/([^/]+)/eviction".*"status":201.*|    evicted \1|p'
}

say "Drain: create a pool, and run 4 pods on it under a budget that needs 3"
enter drain
brief apply -auto-approve
run_apps '[{"name": "shop", "replicas": 4, "min_available": 3, "runs_on": ["shop", "shop-spare"]}]'
until [[ $(apps) == *'"ready":4'* ]]; do sleep 0.1; done

say "Drain: rotate the pool. Its pods move to the stand-in and back before each delete."
logged=$(wc -l <"$work/requests.jsonl")
brief apply -auto-approve -var instance_type=m6i.2xlarge
moves "$logged"
apps | sed -E 's|.*"fewest_ready":([0-9]+),"evicted":([0-9]+),"lost":([0-9]+).*|Never fewer than \1 pods were Ready; \2 were evicted, and \3 ended with their machine.|'
[[ $(apps) == *'"fewest_ready":3,"evicted":8,"lost":0'* ]]

say "Drain: with its last pool the pods have nowhere to go, so this destroy skips the drain"
FLEETPOOL_SKIP_DRAIN=true brief destroy -auto-approve -var instance_type=m6i.2xlarge

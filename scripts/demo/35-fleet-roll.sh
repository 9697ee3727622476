cluster=(-var "kubeconfig=$FLEETPOOL_SIM_WORKLOAD_KUBECONFIG")

say "Roll: create a fleet of 4. It is reported complete only once Kubernetes shows its Nodes Ready."
enter fleet-roll
brief apply -auto-approve "${cluster[@]}"
run_apps '[{"name": "api", "replicas": 8, "runs_on": ["web"]}]'
api_pods() { apps | grep -oE '"api":\{[^}]*'; }
until [[ $(api_pods) == *'"ready":8'* ]]; do sleep 0.1; done

say "Roll: a new template version replaces 2 instances at a time. New Nodes are Ready before old ones are drained and ended."
FLEETPOOL_PROGRESS_FILE="$work/roll.log" brief apply -auto-approve "${cluster[@]}" -var template_version=2
sed -nE -e '/not yet showing/d' -e '/drained: /d' -e 's/.*: (roll, .*)/  \1/p' "$work/roll.log"
api_pods | sed -E 's|.*"fewest_ready":([0-9]+),"evicted":([0-9]+),"lost":([0-9]+).*|An app of 8 pods with no budget never had fewer than \1 Ready; \2 were evicted, and \3 ended with their machine.|'
[[ $(api_pods) =~ \"fewest_ready\":[67],\"evicted\":8,\"lost\":0 ]]
tf output
plan_is_empty "${cluster[@]}" -var template_version=2

say "Roll: destroy"
run_apps '[]'
brief destroy -auto-approve "${cluster[@]}" -var template_version=2

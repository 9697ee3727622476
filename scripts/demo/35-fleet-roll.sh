cluster=(-var "kubeconfig=$FLEETPOOL_SIM_WORKLOAD_KUBECONFIG")

say "Roll: create a fleet of 4. It is reported complete only once Kubernetes shows its Nodes Ready."
enter fleet-roll
brief apply -auto-approve "${cluster[@]}"

say "Roll: a new template version replaces 2 instances at a time. New Nodes are Ready before old ones are drained and ended."
FLEETPOOL_PROGRESS_FILE="$work/roll.log" brief apply -auto-approve "${cluster[@]}" -var template_version=2
sed -nE -e '/not yet showing/d' -e 's/.*: (roll, .*)/  \1/p' "$work/roll.log"
tf output
plan_is_empty "${cluster[@]}" -var template_version=2

say "Roll: destroy"
FLEETPOOL_SKIP_DRAIN=true brief destroy -auto-approve "${cluster[@]}" -var template_version=2

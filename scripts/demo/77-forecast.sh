export TF_VAR_kubeconfig=$FLEETPOOL_SIM_WORKLOAD_KUBECONFIG

# foresee plans, prints the forecast, and gives its exit code.
foresee() {
  rm -f forecast.jsonl
  FLEETPOOL_FORECAST_FILE=forecast.jsonl brief plan -out=saved.plan "$@" || exit
  echo '$ terraform-provider-fleetpool forecast forecast.jsonl'
  "$root/bin/terraform-provider-fleetpool" forecast forecast.jsonl
}

say "Forecast: create a fleet, and run a shop and its database on it. The database needs 2.5 CPUs."
enter forecast
brief apply -auto-approve
run_apps '[{"name": "cart", "namespace": "shop", "replicas": 4, "min_available": 3, "runs_on": ["shop"]},
  {"name": "db", "namespace": "shop", "kind": "StatefulSet", "requests": {"cpu": "2500m"}, "runs_on": ["shop"]}]'
until [[ $(apps) == *'"ready":4'*'"ready":1'* ]]; do sleep 0.1; done

say "Forecast: plan a move to a smaller instance type. The plan names what would stop it."
status=0
foresee -var instance_type=m6a.large || status=$?
[ "$status" = 3 ]

say "Forecast: with a type that the database fits on, nothing would"
foresee -var instance_type=m6a.xlarge

say "Forecast: apply that plan"
brief apply saved.plan
[[ $(apps) == *'"ready":4,"fewest_ready":3,'*'"lost":0'*'"ready":1,'*'"lost":0'* ]]
echo "Every pod has moved. The cart never had fewer than 3 Ready, and none ended with its machine."

run_apps '[]'
brief destroy -auto-approve -var instance_type=m6a.xlarge

say "Export: make two pools, then lose the configuration and the state"
enter tmc-node-pools
brief apply -auto-approve

say "Export: write them as a new configuration"
# Terraform has import blocks from 1.5 on.
legacy=
if "$terraform" version | sed -n 1p | grep -Eq ' v(0\.|1\.[0-4]\.)'; then
  legacy=--legacy
fi
cd "$work"
echo "\$ terraform-provider-fleetpool export --type fleetpool_tmc_cluster_node_pool --cluster demo --out estate $legacy"
"$root/bin/terraform-provider-fleetpool" export --type fleetpool_tmc_cluster_node_pool --cluster demo --out estate $legacy
cd estate
cat tmc_cluster_node_pool.tf

say "Export: import them, which changes nothing"
brief init -plugin-dir="$work/plugins"
if [ -n "$legacy" ]; then
  PATH="$(dirname "$terraform"):$PATH" ./import.sh
else
  brief apply -auto-approve
fi
plan_is_empty
brief destroy -auto-approve

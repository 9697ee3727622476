say "TMC: build a cluster of each family, each with an inline pool and a separate one"
enter tmc-clusters
brief apply -auto-approve
tf output

say "TMC: upgrade one cluster in place"
upgraded=shop_version=v1.24.9+vmware.1-tkg.1
brief apply -auto-approve -var "$upgraded"
tf output

say "TMC: the clusters leave the separate pools alone, so the plan is empty"
plan_is_empty -var "$upgraded"

say "TMC: destroy"
brief destroy -auto-approve -var "$upgraded"

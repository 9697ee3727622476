say "Platform9: pick free nodes and build a cluster with MetalLB"
enter pf9-cluster
brief apply -auto-approve
tf output cluster

say "Platform9: add a worker and upgrade, in one apply"
brief apply -auto-approve -var workers=3 -var release=1.28.6-pmk.40
tf output cluster

say "Platform9: the plan is empty"
plan_is_empty -var workers=3 -var release=1.28.6-pmk.40

say "Platform9: destroy"
brief destroy -auto-approve -var workers=3 -var release=1.28.6-pmk.40

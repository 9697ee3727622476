say "EC2: create a fleet. It is reported complete only once its 16 vCPUs have launched."
enter ec2-fleet
brief apply -auto-approve
tf output

say "EC2: resize it in place"
brief apply -auto-approve -var vcpus=32
tf output

say "EC2: the plan is empty"
plan_is_empty -var vcpus=32

say "EC2: destroy, which returns when the instances have ended"
brief destroy -auto-approve

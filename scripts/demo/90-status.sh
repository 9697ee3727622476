say "Status: create two pools, of which the platform will fail one. The progress file says what each waited for."
enter tmc-node-pools
curl -sS --fail --noproxy '*' "$FLEETPOOL_SIM_URL/_sim/faults" \
  -d '{"system":"tmc","kind":"failure_phase","name":"batch","message":"no host has 32 GiB free"}'
echo '$ FLEETPOOL_PROGRESS_FILE=progress terraform apply -auto-approve; cat progress'
if FLEETPOOL_PROGRESS_FILE="$work/progress" tf apply -auto-approve >"$work/last.log" 2>&1; then
  echo "the apply should have failed" >&2
  exit 1
fi
cat "$work/progress"

say "Status: all five systems, worst first, with no Terraform state"
echo '$ terraform-provider-fleetpool status'
code=0
"$root/bin/terraform-provider-fleetpool" status || code=$?
echo "It exited $code."
[ "$code" = 3 ]

say "Claudie: a manifest that breaks a rule is refused at plan"
enter claudie
if tf plan -var workers=300 >"$work/refused.log" 2>&1; then
  echo "the plan should have failed" >&2
  exit 1
fi
grep -E '^\$ |^Error: ' "$work/refused.log"

say "Claudie: apply a manifest, wait for its cluster and read the kubeconfig"
brief apply -auto-approve
tf output

say "Claudie: add workers in place"
brief apply -auto-approve -var workers=5

say "Claudie: the plan is empty, although the operator has rewritten the spec"
plan_is_empty -var workers=5

say "Claudie: destroy"
brief destroy -auto-approve -var workers=5

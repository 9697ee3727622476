# pool_writes shows the creates and deletes of hosted pools after that line of the request log.
pool_writes() {
  tail -n "+$(($1 + 1))" "$work/requests.jsonl" | sed -nE \
    -e 's|.*"method":"POST".*/node_pools".*"id":"([a-z0-9-]+)".*"status":201.*|  created \1|p' \
    -e 's|.*"method":"DELETE".*/node_pools/([^"]+)".*|  deleted \1|p'
}

# apply_until_killed sends SIGKILL once the server has accepted a create. The
# apply has a process group of its own, so that its provider goes too and nothing else does.
apply_until_killed() (
  set -m
  TMPDIR=$work "$terraform" apply -auto-approve "$@" >"$work/last.log" 2>&1 </dev/null &
  group=$!
  set +m
  trap 'kill -KILL -- "-$group" 2>/dev/null; wait "$group" 2>/dev/null || true' EXIT
  trap 'exit 130' INT TERM
  until [ -n "$(pool_writes "$logged")" ]; do
    kill -0 "$group" 2>/dev/null || { cat "$work/last.log"; exit 1; }
    sleep 0.05
  done
)

say "Rotation: create a hosted pool that must keep its name"
enter rotation
brief apply -auto-approve

say "Rotation: its instance type cannot change, so it moves through a stand-in. One pool is ready at every moment."
logged=$(wc -l <"$work/requests.jsonl")
brief apply -auto-approve -var instance_type=m6i.2xlarge
pool_writes "$logged"
tf output

say "Kill: the job that adds a second pool gets SIGKILL. The pool exists, and state does not know."
two_pools=(-var instance_type=m6i.2xlarge -var 'pools=["etl","reports"]')
logged=$(wc -l <"$work/requests.jsonl")
apply_until_killed "${two_pools[@]}"
pool_writes "$logged"
tf state list

say "Kill: the rerun makes no twin, and says what to do"
tf apply -auto-approve "${two_pools[@]}" >"$work/last.log" 2>&1 || true
grep '^Error: .*already exists' "$work/last.log"
grep 'terraform import' "$work/last.log"

say "Kill: one rerun with FLEETPOOL_ADOPT_EXISTING=true takes the pool over"
FLEETPOOL_ADOPT_EXISTING=true brief apply -auto-approve "${two_pools[@]}"
tf output
plan_is_empty "${two_pools[@]}"

say "Kill: destroy"
brief destroy -auto-approve "${two_pools[@]}"

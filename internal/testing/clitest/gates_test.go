package clitest_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	simchecks "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/checks"
	simec2 "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/ec2"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim/workload"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

const (
	skipGatesVariable = "FLEETPOOL_SKIP_GATES"
	rollsBack         = `rollout_on_failure = "roll_back"` + "\n"
)

func checkBlock(name, url string, lines ...string) string {
	return block("health_check", append(lines, fmt.Sprintf("name = %q\nurl = %q", name, url), `interval = "100ms"`)...)
}

func checkedBy(name string) string { return fmt.Sprintf("rollout_checks = [%q]\n", name) }

// swap gives a resource its other shape, or a Platform9 cluster another worker in place of its last.
func (r *resource) swap() {
	if r.kind == pf9Cluster {
		r.hosts[r.size], r.hosts[r.size+1] = r.hosts[r.size+1], r.hosts[r.size]
		return
	}
	r.shape = 1 - r.shape
}

// lateFaults has a check for each resource, which goes bad for good late in its rollout:
// once a first machine has gone or, in a swap that has only one removal, once a pod runs on a new one.
type lateFaults struct {
	*stage
	mu     sync.Mutex
	before map[string][]sim.Machine
	bad    map[string]bool
}

func (s *stage) addLateFaults(resources ...*resource) *lateFaults {
	f := &lateFaults{stage: s}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if f.isBad(r.URL.Path[1:]) {
			http.Error(w, "too slow", http.StatusServiceUnavailable)
		}
	}))
	s.t.Cleanup(server.Close)
	for _, r := range resources {
		s.clusters += checkBlock(r.name, server.URL+"/"+r.name)
		r.extra += checkedBy(r.name)
	}
	return f
}

func (f *lateFaults) arm() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.before, f.bad = map[string][]sim.Machine{}, map[string]bool{}
	for _, r := range f.resources {
		f.before[r.name] = f.machines(r.name)
	}
}

func (f *lateFaults) isBad(name string) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	before, now := f.before[name], f.machineIDs(name)
	isNew := func(node string) bool {
		return node != "" && !slices.ContainsFunc(before, func(m sim.Machine) bool { return m.NodeName == node })
	}
	if slices.ContainsFunc(before, func(m sim.Machine) bool { return !slices.Contains(now, m.ID) }) ||
		(len(before) > 0 && strings.HasPrefix(name, pf9Cluster.stem) && slices.ContainsFunc(f.Workload.Reports()[name].Nodes, isNew)) {
		f.bad[name] = true
	}
	return f.bad[name]
}

// shapes describes the machines of each resource, but for what tells one from its like.
func (s *stage) shapes() map[string][]string {
	shapes := map[string][]string{}
	for _, r := range s.resources {
		for _, m := range slices.Concat(s.machines(r.name), s.machines(r.standIn())) {
			shape := fmt.Sprint(m.Type, m.Image, m.Size)
			if r.kind == pf9Cluster {
				shape = m.ID
			}
			shapes[r.name] = append(shapes[r.name], shape)
		}
		slices.Sort(shapes[r.name])
	}
	return shapes
}

func (s *stage) hasNoOriginTags() {
	s.t.Helper()
	for _, f := range s.EC2.Fleets() {
		assert.NotContains(s.t, fmt.Sprint(f.Tags), "fleetpool-origin")
		assert.NotContains(s.t, f.Tags, "fleetpool-roll")
	}
	for _, r := range s.resources {
		assert.NotContains(s.t, fmt.Sprintf("%+v", s.PF9.Clusters(r.name)), "fleetpool-origin")
	}
	assert.NotContains(s.t, s.stateText(), "fleetpool-origin")
}

// reversibleEstate has a rotation of each kind of pool that has a fixed argument, a roll and a swap, with an app on each.
func (s *stage) reversibleEstate(extra string) {
	s.EC2.AddVersion("workers")
	for _, r := range s.addEach([]*kind{tmcPool, classicPool, hostedPool}, "web", withDrain()) {
		r.rotates, r.extra = true, `rotation_soak = "1s"`+"\n"
	}
	s.add(rollingFleet.with("rolling_update {}", `rolling_update { pause = "1s" }`), "web", inProd)
	s.add(pf9Cluster, "web", ownKubeconfig)
	for _, r := range s.resources {
		r.extra += extra
	}
	faults := s.addLateFaults(s.resources...)
	s.apply()
	s.runAppsOn(s.resources...)
	faults.arm()
	for _, r := range s.resources {
		r.swap()
	}
}

func TestBadCheckSendsEveryKindOfRolloutBack(t *testing.T) {
	s := once(t)
	s.reversibleEstate(rollsBack)
	before := s.shapes()
	result := s.start().Fails()
	for _, r := range s.resources {
		s.says(result, r, fmt.Sprintf("health check %q has failed 3 times in a row", r.name), "too slow (HTTP 503)", "The rollout went back", "Running now:")
	}
	assert.Equal(t, before, s.shapes())
	s.keptBudgets(s.resources...)
	s.hasNoTraceOfADrain()
	s.hasNoOriginTags()
	assert.Equal(t, updatesOf(s.resources...), s.tf().Plan("-refresh=false"))
	for _, r := range s.resources {
		r.swap()
	}
	s.tf().PlansNothing()
}

// The failure is that the operation's time has run out, so the way back needs its own.
func TestNodesThatNeverJoinSendARolloutBack(t *testing.T) {
	s := once(t)
	s.EC2.AddVersion("workers")
	rotated, rolled, swapped := s.add(hostedPool, "web", withDrain()), s.add(rollingFleet, "web", inProd), s.add(pf9Cluster, "web", ownKubeconfig)
	rotated.rotates = true
	for _, r := range s.resources {
		r.extra = rollsBack + timeout("update")
	}
	s.apply()
	before := s.shapes()
	for _, r := range s.resources {
		r.swap()
	}
	for _, name := range []string{rotated.standIn(), "workers:2", swapped.name} {
		s.inject(sim.NodeNeverJoins, name, sim.Always)
	}
	rolled.size++
	result := s.start().Fails()
	for _, r := range s.resources {
		s.says(result, r, "timed out after "+shortTimeout, "The rollout went back")
		r.swap()
	}
	rolled.size--
	assert.Equal(t, before, s.shapes())
	s.hasNoOriginTags()
	s.tf().PlansNothing()
}

// The check stays bad, and refreshed state has the new values, so only the server can tell the way back from a further change.
func TestLaterApplyFindsTheWayBack(t *testing.T) {
	for name, next := range map[string]func(*stage){
		"a revert": func(s *stage) {
			for _, r := range s.resources {
				r.swap()
			}
			s.apply()
			s.tf().PlansNothing()
		},
		"a rerun that rolls back": func(s *stage) {
			for _, r := range s.resources {
				r.extra += rollsBack
			}
			result := s.start().Fails()
			for _, r := range s.resources {
				s.says(result, r, "before the first write of this apply", "The rollout went back")
			}
			assert.Equal(s.t, updatesOf(s.resources...), s.tf().Plan())
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := once(t)
			s.reversibleEstate("")
			before := s.shapes()
			result := s.start().Fails(skipGatesVariable)
			for _, r := range s.resources {
				s.says(result, r, "has failed 3 times in a row", "Running now:")
				assert.NotEqual(t, before[r.name], s.shapes()[r.name])
			}
			s.hasNoTraceOfADrain()

			next(s)
			assert.Equal(t, before, s.shapes())
			s.keptBudgets(s.resources...)
			s.hasNoTraceOfADrain()
			s.hasNoOriginTags()
		})
	}
}

// The fleet has no nodes block. Its canary is from an apply that was green.
func TestRollGoesBackPastAStageAndAKill(t *testing.T) {
	t.Parallel()
	s := newStage(t, acctest.Terraform012)
	s.EC2.AddVersion("workers")
	staged := func(upTo string) *kind {
		return rollingFleet.with("rolling_update {}", block("rolling_update", `pause = "0s"`, `up_to = "`+upTo+`"`))
	}
	r := s.add(staged("2"), "web", "")
	r.size, r.extra = 3, checkedBy("errors")+rollsBack
	s.clusters += checkBlock("errors", s.Checks.URL, `query = "errors"`, "max = 5")
	s.apply()
	before := s.shapes()
	r.swap()
	s.apply()
	s.tf().PlansNothing()
	require.Len(t, s.machines("workers:2"), 2)

	r.kind = staged("100%")
	s.Fault(sim.Fault{System: simchecks.System, Kind: sim.Unhealthy, Name: "workers:2", Count: sim.Always})
	running := s.start()
	s.awaitStatus("going back", r)
	s.Kill(running)

	s.start().Fails("its value is 100, above the max of 5", "Running now: 3 instances of the old configuration and 0 of the new")
	assert.Equal(t, before, s.shapes())
	s.hasNoOriginTags()
	s.tf().Plans(r.address(), acctest.Update)
	r.kind, r.shape = staged("2"), 0
	s.tf().PlansNothing()
}

func TestChecksComeBeforeAndAfterTheVendorsWork(t *testing.T) {
	s := once(t)
	const token = "s3cret-t0ken"
	require.NoError(t, s.Checks.SetSwitches([]byte(`{"token": "`+token+`"}`)))
	s.clusters += checkBlock("errors", s.Checks.URL+"/", `query = "errors"`, "max = 5", `token = "`+token+`\n"`)
	log := filepath.Join(t.TempDir(), "log")
	s.workspace.Env["TF_LOG_PROVIDER"], s.workspace.Env["TF_LOG_PATH"] = "TRACE", log
	members := []*resource{s.add(manifest, "a", ""), s.add(manifest, "b", "")}
	s.apply()

	for _, r := range members {
		r.extra = checkedBy("erors")
	}
	s.tf().PlanFails(`"erors" is not known`, `["errors"]`)
	for _, r := range members {
		r.extra = rollsBack
	}
	s.tf().PlanFails("the vendor replaces these nodes")
	for _, r := range members {
		r.kind, r.extra = manifest.with("1.34.1", "1.34.2"), checkedBy("errors")+`rollout_group = "all"`
	}

	s.Fault(sim.Fault{System: simchecks.System, Kind: sim.Unhealthy, Count: sim.Always})
	s.start().Fails("before the change", "Nothing was changed", "was not started, because")
	assert.Empty(t, s.vendorWrites())

	s.ClearFaults()
	s.Fault(sim.Fault{System: simchecks.System, Kind: sim.Unhealthy, Skip: 1, Count: sim.Always})
	result := s.start().Fails("after the change", "its value is 100, above the max of 5", "cannot undo", "was not started, because")
	assert.Len(t, s.turns(members), 1)
	assert.Len(t, s.tf().Plan(), 1)

	s.workspace.Env[skipGatesVariable] = "true"
	assert.Contains(t, s.apply().Text, "were not asked, because "+skipGatesVariable)
	logged, err := os.ReadFile(log)
	require.NoError(t, err)
	require.Contains(t, string(logged), "health_check")
	assert.NotContains(t, string(logged)+s.stateText()+result.Text, token)
}

func TestRollbackEndsOnlyWhenTheFleetShowsIt(t *testing.T) {
	s := once(t)
	s.EC2.AddVersion("workers")
	r := s.add(rollingFleet.with("rolling_update {}", `rolling_update { pause = "1s" }`), "web", inProd)
	s.clusters += checkBlock("app", s.Checks.URL+"/healthy")
	settings := checkedBy("app") + rollsBack
	r.extra = settings + `tags = { release = "old" }`
	s.apply()

	r.swap()
	r.extra = settings + `tags = { release = "new" }`
	s.EC2.Switch(func(switches *simec2.Switches) { switches.StaleReads = sim.Duration(2 * time.Second) })
	s.Fault(sim.Fault{System: simchecks.System, Kind: sim.Unhealthy, Skip: 1, Count: sim.Always})
	s.start().Fails("The rollout went back")
	state := s.workspace.State()[r.address()]
	assert.Equal(t, []any{false, "old"}, []any{state.Get("roll_pending"), state.Get("tags.release")})

	r.swap()
	r.extra = settings + `tags = { release = "old" }`
	s.tf().PlansNothing()
}

func TestSwapThatGoesBackStopsItsGroup(t *testing.T) {
	s := once(t)
	members := []*resource{s.add(pf9Cluster, "a", ""), s.add(pf9Cluster, "b", "")}
	s.clusters += checkBlock("app", s.Checks.URL+"/healthy")
	for _, r := range members {
		r.extra = checkedBy("app") + rollsBack + `rollout_group = "all"`
	}
	s.apply()
	before := s.shapes()
	for _, r := range members {
		r.swap()
	}
	s.Fault(sim.Fault{System: simchecks.System, Kind: sim.Unhealthy, Skip: 1, Count: sim.Always})
	s.start().Fails("The rollout went back", "was not started, because")
	assert.Equal(t, before, s.shapes())
	assert.Equal(t, updatesOf(members...), s.tf().Plan())
}

func TestCheckThatCannotTellKeepsTheOldPool(t *testing.T) {
	s := once(t)
	s.clusters += checkBlock("ready", s.Checks.URL, `query = "ready_pods"`, "min = 3")
	r := s.add(hostedPool, "web", withDrain(`timeout = "3s"`))
	r.prefixed, r.extra = true, checkedBy("ready")+rollsBack+block("lifecycle", "create_before_destroy = true")
	aliased := s.add(rollingFleet.with("$shape", `"$Latest"`), "alias", inProd)
	aliased.extra = rollsBack
	s.tf().PlanFails("name no version to go back to")
	s.resources = s.resources[:1]
	s.apply()
	old := s.workspace.State()[r.address()].Get("name").(string)
	s.run(workload.App{Name: "web", Replicas: 4, MinAvailable: 3})

	r.swap()
	s.Fault(sim.Fault{System: simchecks.System, Kind: sim.NoData, Skip: 1, Count: sim.Always})
	s.start().Fails(`timed out after 3s (set by nodes.drain.timeout), because health check "ready" cannot tell: its query gives no series`, skipGatesVariable)
	assert.Empty(t, s.evictions())
	assert.Len(t, s.machines(old), r.size)
	s.hasNoTraceOfADrain()

	s.ClearFaults()
	s.apply()
	assert.Empty(t, s.machines(old))
}

package ec2fleet_test

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	simec2 "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/ec2"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim/workload"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

const (
	rollTag = "fleetpool-roll"
	policy  = "ExcessCapacityTerminationPolicy"
)

func rolling(batchSize string) string {
	return block("rolling_update", fmt.Sprintf("batch_size = %q", batchSize), `pause = "0s"`)
}

func (f *fixture) isLatest() bool { return strings.HasSuffix(f.t.Name(), string(acctest.Latest)) }

// versions gives the template version of each running instance, oldest first.
func versions(fleet *simec2.Fleet) (all []int) {
	for _, i := range fleet.Running() {
		all = append(all, i.Version)
	}
	return all
}

// extremes replays a fleet's launches and terminations, and gives the least capacity after a termination and the most at all.
func extremes(fleet *simec2.Fleet) (least, most float64) {
	runningAt := func(at time.Time) (sum float64) {
		for _, i := range fleet.Instances {
			if !i.LaunchedAt.After(at) && (i.EndedAt.IsZero() || i.EndedAt.After(at)) {
				sum += i.Weight
			}
		}
		return sum
	}
	least = runningAt(time.Now())
	for _, i := range fleet.Instances {
		if most = max(most, runningAt(i.LaunchedAt)); !i.EndedAt.IsZero() {
			least = min(least, runningAt(i.EndedAt))
		}
	}
	return least, most
}

// atRest checks that a fleet has the user's setting and no tag of a roll, and that AWS has picked no victim itself.
func (f *fixture) atRest(name, total string) *simec2.Fleet {
	f.t.Helper()
	served := f.served(name)
	assert.Equal(f.t, []string{total, "termination"}, []string{served.Params[target+"TotalTargetCapacity"], served.Params[policy]}, name)
	assert.NotContains(f.t, served.Tags, rollTag, name)
	assert.False(f.t, slices.ContainsFunc(served.Instances, func(i simec2.Instance) bool { return i.State != "running" && i.EndedAt.IsZero() }), "AWS ended an instance of %s", name)
	return served
}

func TestRollReplacesEveryKindOfFleet(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		if f.isLatest() { // The other CLI gets the other answer to each unknown.
			f.aws.Switch(func(s *simec2.Switches) {
				s.PinAliases, s.ResolveVersions, s.ResetPolicy, s.KeepExcess, s.KeepSplit, s.FillDefaults, s.NoActivityStatus = true, true, true, true, true, true, true
				s.BootTime, s.StaleStatus, s.StaleReads, s.PageSize = sim.Duration(600*time.Millisecond), sim.Duration(300*time.Millisecond), sim.Duration(300*time.Millisecond), 5
			})
		}
		const vcpus, group = `target_capacity_unit_type = "vcpu"`, `rollout_group = "a"` + "\n"
		atLeast := func(n int) string {
			return block("override", block("instance_requirements", block("vcpu_count", fmt.Sprint("min = ", n)), block("memory_mib", "min = 4096")))
		}
		rolls := []struct {
			from, to fleet
			// launched counts the new instances, and most is the highest capacity.
			launched int
			most     float64
		}{
			{fleet{name: "share", total: "4", top: rolling("50%")}, fleet{version: "2"}, 4, 6},
			{fleet{name: "mixed", total: "3", parts: "on_demand_target_capacity = 1", top: rolling("2")}, fleet{version: "2"}, 3, 5},
			{fleet{name: "weights", total: "4", overrides: override("m6i.xlarge", "weighted_capacity = 2"), top: rolling("1")}, fleet{overrides: override("m6i.large")}, 4, 6},
			{fleet{name: "vcpus", total: "4", parts: vcpus, overrides: atLeast(2), top: rolling("1")}, fleet{version: "2", overrides: atLeast(4)}, 1, 8},
			{fleet{name: "grown", total: "1", top: rolling("1")}, fleet{version: "2", total: "3"}, 3, 4},
			{fleet{name: "shrunk", total: "4", top: rolling("2")}, fleet{version: "2", total: "1"}, 1, 4},
			{fleet{name: "scaled", total: "1", top: rolling("100%") + "externally_scaled = true\n"}, fleet{version: "2"}, 3, 6},
			{fleet{name: "first", total: "1", top: rolling("1") + group}, fleet{version: "2"}, 1, 2},
			{fleet{name: "second", total: "1", top: rolling("1") + group}, fleet{version: "2"}, 1, 2},
		}
		before := []fleet{
			{name: "alias", version: "$Latest", top: rolling("2")}, {name: "unrolled", overrides: override("m6i.xlarge", "weighted_capacity = 2")},
			{name: "more_pools", overrides: override("m5.large"), top: rolling("1")},
		}
		after := slices.Clone(before)
		after[1].overrides, after[2].overrides = override("c6i.large"), override("m5.large")+override("c6i.large")
		for _, r := range rolls {
			to := r.from
			to.version, to.total, to.overrides = r.to.version, cmp.Or(r.to.total, to.total), cmp.Or(r.to.overrides, to.overrides)
			before, after = append(before, r.from), append(after, to)
		}
		f.use(before...).Apply("-parallelism=20")
		assert.Nil(t, f.State()[at("unrolled")].Get("outdated_instances"))
		f.aws.GrowFleet(f.id("scaled"), 3)
		acctest.Await(t, "the scaler's instances to show", func() bool { return time.Since(f.served("scaled").Instances[2].LaunchedAt) > time.Second })

		applied := f.use(after...).Apply("-parallelism=20").Text
		state := f.State()
		for n, r := range rolls {
			name := r.from.name
			total := cmp.Or(map[string]string{"scaled": "3"}[name], after[n+3].total)
			served, was := f.atRest(name, total), 0
			for _, i := range served.Instances {
				if !i.EndedAt.IsZero() {
					was++
				}
			}
			least, most := extremes(served)
			assert.Equal(t, []int{r.launched, r.launched}, []int{len(served.Running()), len(served.Instances) - was}, name)
			assert.Equal(t, served.Instances[was:], served.Running(), "%s: only the old ones were ended, and all of them", name)
			assert.Equal(t, []any{total, r.most}, []any{fmt.Sprint(least), most}, name)
			assert.Equal(t, []any{0.0, 1.0, false}, []any{state[at(name)].Get("outdated_instances"), state[at(name)].Get("rollouts"), state[at(name)].Get("roll_pending")}, name)
		}
		assert.Equal(t, 1.0, f.served("mixed").Capacity("on-demand"))
		first, second := f.served("first").Instances, f.served("second").Instances
		assert.True(t, first[0].EndedAt.Before(second[1].LaunchedAt) || second[0].EndedAt.Before(first[1].LaunchedAt), "a group rolls one at a time")
		assert.Len(t, f.served("more_pools").Instances, 2)
		assert.Len(t, f.served("unrolled").Instances, 1)
		if f.isLatest() { // 0.12 shows no plan here, and one of several warnings.
			assert.Equal(t, len(rolls), strings.Count(applied, "rollouts = 0 -> 1"))
			assert.Contains(t, applied, "the running instances of fleet "+f.id("unrolled")+" stay as they are")
		}

		// A new $Latest, a block that comes after the change, and one that goes.
		version := f.aws.AddVersion("workers")
		after[1].top, after[2].top = rolling("1"), ""
		planned := f.use(after...).Must("plan", "-out=plan").Text
		for _, line := range []string{"outdated_instances = 2 -> 0", "rollouts = 0 -> 1", "rollouts = 0 -> (known after apply)", "0 to add, 3 to change"} {
			assert.Contains(t, planned, line)
		}
		f.Must("apply", "plan")
		assert.Equal(t, []int{version, version}, versions(f.atRest("alias", "2")))
		least, most := extremes(f.atRest("unrolled", "2"))
		assert.Equal(t, []float64{2, 4, 2}, []float64{least, most, float64(len(f.served("unrolled").Running()))}, "the old weight is worked out")
		assert.Equal(t, 1.0, f.State()[at("unrolled")].Get("rollouts"))
		assert.Nil(t, f.State()[at("more_pools")].Get("outdated_instances"))

		f.ForgetRequests()
		f.PlansNothing()
		assert.Empty(t, f.calls("DescribeFleetInstances"))
	})
}

// withCluster runs an app with a budget on the fleet called web, and returns that fleet's arguments.
func (f *fixture) withCluster() (*workload.API, string) {
	cluster, err := workload.Mount(f.Server)
	require.NoError(f.t, err)
	require.NoError(f.t, cluster.Run(workload.App{Name: "web", Replicas: 4, MinAvailable: 3}))
	f.WriteFile("provider.tf", block(`provider "fleetpool"`, block("workload_cluster", `name = "prod"`, fmt.Sprintf("config_path = %q", cluster.KubeconfigFile))))
	return cluster, terminate + named("web") + "\n" + block("nodes", `cluster = "prod"`, "drain {}")
}

func (f *fixture) killApplyWhen(what string, reached func() bool) {
	running := f.StartApply()
	acctest.Await(f.t, what, reached)
	f.Kill(running)
}

func TestRollWithNodesKeepsTheBudgetThroughKillsAndReverts(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		cluster, top := f.withCluster()
		web := fleet{total: "3", top: top + block("rolling_update", "batch_size = 2")}
		f.use(web).Apply()
		id := f.id("this")
		acctest.Await(t, "the pods", func() bool { return cluster.Reports()["web"].Ready == 4 })
		cordoned := func() bool {
			return slices.ContainsFunc(cluster.Nodes(""), func(n workload.Node) bool { return n.Spec.Unschedulable })
		}
		neverJoin := sim.Fault{System: workload.System, Kind: sim.NodeNeverJoins, Count: sim.Always}

		// A bad image.
		f.Fault(neverJoin)
		bad := fleet{version: "2", total: "3", top: web.top + timeout("update", "8s")}
		f.use(bad).ApplyFails("2 not ready: i-", "has not joined the cluster", "The extra instances still run and are billed (capacity 2 above the target)")
		assert.Equal(t, []int{1, 1, 1, 2, 2}, versions(f.byID(id)))
		stored := f.State()[address]
		assert.Equal(t, []any{3.0, "termination", true, nil}, []any{
			stored.Get("target_capacity_specification.0.total_target_capacity"), stored.Get("excess_capacity_termination_policy"), stored.Get("roll_pending"), stored.Get("tags_all." + rollTag),
		})
		f.use(web).Apply()
		assert.Equal(t, []int{1, 1, 1}, versions(f.atRest("this", "3")))
		assert.Len(t, f.byID(id).Instances, 5)
		f.ClearFaults()

		// A kill in the drain, with every old Node cordoned, and then a revert.
		f.Fault(sim.Fault{System: workload.System, Kind: sim.EvictionBlocked, Count: sim.Always})
		f.use(fleet{version: "3", total: "3", top: web.top}).killApplyWhen("the cordons", cordoned)
		f.ClearFaults()
		f.use(web).Apply()
		assert.Equal(t, []int{1, 1, 1}, versions(f.atRest("this", "3")))
		assert.False(t, cordoned())

		// A kill while the target is raised, and then the same again.
		web.version = "3"
		f.inject(sim.Fault{Kind: sim.NeverReady, Name: id})
		f.use(web).killApplyWhen("the raised target", func() bool { return f.byID(id).Params[target+"TotalTargetCapacity"] == "5" })
		f.ClearFaults()
		resumed := f.Apply().Text
		assert.NotRegexp(t, `total_target_capacity = \d+ ->|no-termination|`+rollTag, resumed)
		assert.Equal(t, []int{3, 3, 3}, versions(f.atRest("this", "3")))
		assert.Len(t, f.byID(id).Instances, 10)

		// A shrink drains too, and takes the outdated instance first.
		f.aws.Edit(id, func(s *simec2.Fleet) { s.Instances[7].Version = 1 })
		f.use(fleet{version: "3", total: "2", top: top}).Apply()
		assert.Equal(t, []int{3, 3}, versions(f.atRest("this", "2")))
		assert.False(t, cordoned())
		report := cluster.Reports()["web"]
		assert.Equal(t, []int{4, 3, 0}, []int{report.Ready, report.FewestReady, report.Lost})

		f.Fault(neverJoin)
		f.use(fleet{version: "2", total: "2", top: web.top}).killApplyWhen("the extra instances", func() bool { return len(f.byID(id).Running()) == 4 })
		f.Env["FLEETPOOL_SKIP_DRAIN"] = "true"
		f.Destroy()
		assert.Zero(t, f.byID(id).Capacity())
		assert.NotContains(t, f.byID(id).Tags, rollTag)
	})
}

func TestRollThatCannotGoOnSaysWhyAndCostsNoOldInstance(t *testing.T) {
	onEach(t, latest, func(t *testing.T, f *fixture) {
		progress := filepath.Join(t.TempDir(), "progress")
		f.Env["FLEETPOOL_PROGRESS_FILE"] = progress
		require.NoError(t, f.aws.SeedTemplate(simec2.TemplateSeed{Name: "strict"}))
		require.NoError(t, f.aws.SeedTemplate(simec2.TemplateSeed{Name: "moving", Versions: 2}))
		pausing := block("rolling_update", `pause = "2s"`)
		before := []fleet{
			{name: "short", total: "5", top: rolling("2") + timeout("update", "10s")}, {name: "role", top: rolling("1")}, {name: "missing", template: "strict", top: rolling("1")},
			{name: "moving", template: "moving", top: pausing}, {name: "theirs", top: pausing},
		}
		f.use(before...).Apply()
		ids := map[string]string{}
		after := slices.Clone(before)
		for n, one := range before {
			ids[one.name], after[n].version = f.id(one.name), "2"
		}
		after[3].version = "$Latest"
		f.capacity(6)
		f.inject(sim.Fault{Kind: sim.FailurePhase, Name: ids["role"], Message: "the role cannot launch", Count: sim.Always})

		// While each pauses with its first new instance, $Latest moves and someone else scales.
		running := f.use(after...).StartApply()
		inPause := func(name string) func() bool {
			return func() bool {
				served := f.byID(ids[name])
				return len(served.Instances) >= 3 && served.Params[target+"TotalTargetCapacity"] == "2"
			}
		}
		acctest.Await(t, "the pause", inPause("moving"))
		f.aws.AddVersion("moving")
		acctest.Await(t, "the pause", inPause("theirs"))
		f.aws.GrowFleet(ids["theirs"], 4)
		failed := running.Fails("launched 6 of 7", "there is no capacity in any of the pools", "extra instances still run and are billed (capacity 1 above the target)",
			"it cannot launch", "the role cannot launch", "Could not find launch template version 2", "already outdated", "from version 3")
		assert.Equal(t, 4, strings.Count(failed.Text, "Error:"))
		assert.Equal(t, []int{1, 1, 1, 1, 1, 2}, versions(f.byID(ids["short"])))
		assert.Equal(t, []int{1, 1}, versions(f.byID(ids["role"])))
		assert.NotContains(t, f.byID(ids["missing"]).Tags, rollTag)
		assert.Equal(t, []int{2, 2, 2, 2}, versions(f.atRest("theirs", "4")))
		lines, err := os.ReadFile(progress)
		require.NoError(t, err)
		assert.Regexp(t, "roll, batch 1: 5 outdated; launched 6 of 7; .*no capacity in any of the pools", string(lines))

		// The plan is for version 3.
		f.ClearFaults()
		before[3], before[4] = after[3], fleet{name: "theirs", total: "4", version: "2", top: pausing}
		f.use(before...).Must("plan", "-out=plan")
		f.aws.AddVersion("moving")
		f.Start("apply", "plan").Fails("$Latest of launch template moving has moved from version 3 to 4 since the plan was made")
		assert.Equal(t, []int{1, 1, 1, 1, 1}, versions(f.atRest("short", "5")))
		assert.Len(t, f.byID(ids["short"]).Instances, 6)
		assert.Equal(t, []int{1, 1}, versions(f.atRest("role", "2")))
		assert.NotContains(t, versions(f.byID(ids["moving"])), 4)
	})
}

func TestRollingUpdateIsOptInAndChecked(t *testing.T) {
	onEach(t, latest, func(t *testing.T, f *fixture) {
		f.use(fleet{kind: "request", top: rolling("1")}, fleet{name: "b", top: "rolling_update {}"}, fleet{name: "c", top: rolling("0%")}, fleet{name: "d", top: `tags = { fleetpool-roll = "a" }`}).
			PlanFails(`needs type = "maintain", not "request"`, "pause is required without a nodes block", "batch_size must be a number from 1", "in which a roll keeps its record")

		f.aws.Switch(func(s *simec2.Switches) {
			s.DeniedActions = []string{"DescribeInstances", "DescribeLaunchTemplates", "TerminateInstances"}
		})
		f.use(fleet{}).Apply()
		f.use(fleet{version: "2"}).Apply()
		assert.Empty(t, f.calls("DescribeInstances", "DescribeLaunchTemplates", "CreateTags"))
		f.use(fleet{version: "2", top: rolling("1")}).ApplyFails("not authorized to perform ec2:DescribeLaunchTemplates")

		// A killed job had added a drain, of which state knows nothing.
		f.aws.Switch(func(s *simec2.Switches) { s.DeniedActions = nil })
		f.aws.Edit(f.id("this"), func(s *simec2.Fleet) {
			s.Tags[rollTag], s.Params[policy] = "own=2/0 excess=end drains", "no-termination"
		})
		f.use(fleet{version: "2"}).ApplyFails("roll_pending = true -> false", "may have left Nodes cordoned")
		f.Env["FLEETPOOL_SKIP_DRAIN"] = "true"
		f.Apply()
		assert.Equal(t, []int{1, 1}, versions(f.atRest("this", "2")))

		// Without the template's tags, only a change of pool makes an instance outdated.
		f.aws.Switch(func(s *simec2.Switches) { s.OmitTemplateTags, s.RefuseSplitChange = true, true })
		f.use(fleet{version: "2", top: rolling("2"), overrides: override("c6i.large")})
		assert.Contains(t, f.Apply().Text, "has 2 instances whose launch template is not known")
		assert.Equal(t, []int{2, 2}, versions(f.atRest("this", "2")))
	})
}

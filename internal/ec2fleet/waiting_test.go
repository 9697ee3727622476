package ec2fleet_test

import (
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	simec2 "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/ec2"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

func TestShortfallFailsWithItsCauseAndCanBeResumed(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		f.capacity(4)
		f.aws.Switch(func(s *simec2.Switches) { s.PageSize = 1 })
		f.use(
			fleet{total: "6", top: timeout("create", "4s")},
			fleet{name: "content", total: "5", top: "min_fulfilled_percent = 80"},
			fleet{name: "later", top: `valid_from = "2099-01-01T00:00:00Z"`},
			fleet{name: "hasty", total: "6", top: "wait_for_ready = false"},
		).ApplyFails("timed out after 4s", "4 of 6 capacity units", "allLaunchSpecsTemporarilyBlacklisted: Several attempts", "terraform untaint",
			"ends its instances and makes a new fleet", "lower min_fulfilled_percent")
		state := f.State()
		assert.True(t, state[address].Tainted())
		assert.Equal(t, []any{4.0, "error", false}, []any{state[address].Get("fulfilled_capacity"), state[address].Get("activity_status"), state[address].Get("ready")})
		for name, capacity := range map[string]float64{"content": 4, "later": 0, "hasty": 4} {
			assert.False(t, state[at(name)].Tainted(), name)
			assert.Equal(t, capacity, f.served(name).Capacity(), name)
		}

		f.Must("untaint", address)
		f.Plans(address, acctest.Update)
		f.ForgetRequests()
		running := f.StartApply()
		acctest.Await(t, "the wait to resume", func() bool { return len(f.calls("DescribeFleetHistory")) > 0 })
		f.capacity(-1)
		running.Succeeds()
		assert.Equal(t, 6.0, f.State()[address].Get("fulfilled_capacity"))
		assert.Empty(t, f.calls(writes...))
		f.PlansNothing()
	})
}

func TestResizeThatFallsShortStaysRed(t *testing.T) {
	onEach(t, latest, func(t *testing.T, f *fixture) {
		f.use(fleet{}).Apply()
		f.capacity(3)
		f.aws.Switch(func(s *simec2.Switches) { s.DeniedActions = []string{"DescribeFleetHistory"} })
		f.use(fleet{total: "6", top: timeout("update", "4s")}).ApplyFails("3 of 6 capacity units", "history could not be read", "ec2:DescribeFleetHistory", "Fix the cause and apply again")
		f.Plans(address, acctest.Update, "-refresh=false")
		f.use(fleet{total: "6", top: "min_fulfilled_percent = 50"}).Apply()
		assert.Len(t, f.calls("ModifyFleet"), 1)
		f.PlansNothing()
	})
}

func TestErrorThatCannotHealFailsAtOnce(t *testing.T) {
	onEach(t, latest, func(t *testing.T, f *fixture) {
		f.aws.Switch(func(s *simec2.Switches) {
			s.HistoryLag, s.StaleReads = sim.Duration(time.Second), sim.Duration(1500*time.Millisecond)
		})
		f.inject(sim.Fault{Kind: sim.FailurePhase, Name: "web", Message: "the role may not launch"})
		web := fleet{top: terminate + `tags = { Name = "web" }`}
		failed := f.use(web, fleet{name: "huge", total: "10001"}).ApplyFails("iamFleetRoleInvalid: the role may not launch", "0 of 2 capacity units", "its state became deleted", "above the account's quota")
		assert.NotContains(t, failed.Text, "timed out")
		first := f.id("this")

		assert.Contains(t, f.use(web).Apply().Text, "1 added, 0 changed, 1 destroyed")
		assert.Equal(t, "deleted", f.byID(first).State)
		assert.Equal(t, 2.0, f.served("this").Capacity())
	})
}

func TestInstantFleetIsJudgedByWhatLaunched(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		six := fleet{kind: "instant", total: "6", top: abandon, overrides: override("m5.large", `availability_zone = "us-east-1a"`) + override("c6i.large")}
		const grouped = "InsufficientInstanceCapacity (c6i.large, m5.large in us-east-1a): There is no capacity"
		f.capacity(0)
		f.use(six).ApplyFails("0 of 6 capacity units", grouped)
		empty := f.id("this")

		// The empty one is replaced although terminate_instances is false.
		f.capacity(4)
		f.ApplyFails("4 of 6 capacity units", grouped, "cannot be replaced while terminate_instances is false")
		assert.Contains(t, f.byID(empty).State, "deleted")
		assert.Len(t, f.State()[address].Get("fleet_instance_set.0.instance_ids"), 2)
		assert.Len(t, f.State()[address].Get("fleet_instance_set.1.instance_ids"), 2)

		f.StartDestroy().Fails("set terminate_instances = true and wait_for_ready = false", "terraform state rm 'ADDRESS'")
		assert.Equal(t, 4.0, f.served("this").Capacity())
		if f.State()[address].Tainted() { // On 0.12 a failed destroy lifts the taint.
			f.Must("untaint", address)
		}
		f.ApplyFails("4 of 6 capacity units", grouped)
		six.top = terminate + "wait_for_ready = false"
		f.use(six).Apply()
		short := f.id("this")

		f.Must("taint", address)
		six.top = terminate + "min_fulfilled_percent = 60"
		assert.Contains(t, f.use(six).Apply().Text, grouped)
		assert.Zero(t, f.byID(short).Capacity())
		f.PlansNothing()
	})
}

func TestSuccessorMustHaveCapacityBeforeTheOldFleetGoes(t *testing.T) {
	onEach(t, latest, func(t *testing.T, f *fixture) {
		top := terminate + block("lifecycle", "create_before_destroy = true")
		f.use(fleet{top: top}).Apply()
		old := f.id("this")
		f.inject(sim.Fault{Kind: sim.NeverReady})
		f.ForgetRequests()
		running := f.use(fleet{top: top + "replace_unhealthy_instances = true"}).StartApply()
		acctest.Await(t, "the wait", func() bool { return len(f.calls("CreateFleet")) > 0 && len(f.calls("DescribeFleets")) > 3 })
		running.Signal(syscall.SIGINT)
		running.Fails("interrupted", "0 of 2 capacity units", "terraform untaint")
		assert.True(t, f.State()[address].Tainted())
		assert.Empty(t, f.calls("DeleteFleets"))

		f.ClearFaults()
		f.Apply()
		assert.Equal(t, "deleted", f.byID(old).State)
		assert.Equal(t, 2.0, f.served("this").Capacity())
	})
}

func TestLostRepliesAndThrottlingAreOutlasted(t *testing.T) {
	onEach(t, latest, func(t *testing.T, f *fixture) {
		config := func(total string) *fixture {
			return f.use(fleet{total: total, top: terminate + "count = 40"}, fleet{name: "instant", kind: "instant", top: terminate})
		}
		f.inject(sim.Fault{Kind: sim.LostReply, Body: "Type=instant", Status: 502})
		f.inject(sim.Fault{Kind: sim.LostReply, Body: "CreateFleet", Count: 3})
		f.inject(sim.Fault{Kind: sim.Throttle, Body: "CreateFleet", Count: 8})
		f.inject(sim.Fault{Kind: sim.Throttle, Body: "DescribeFleets", Count: 6, RetryAfter: "1"})
		f.inject(sim.Fault{Kind: sim.HTMLError, Body: "DescribeFleets", Count: 2})
		f.Env["TF_LOG_PROVIDER"] = "INFO"
		assert.Contains(t, config("1").Apply().Text, "retrying")
		delete(f.Env, "TF_LOG_PROVIDER")
		require.Len(t, f.aws.Fleets(), 41)
		assert.Len(t, f.calls("CreateFleet"), 41+12)
		assert.Len(t, f.State(), 41)

		f.ForgetRequests()
		f.PlansNothing()
		assert.LessOrEqual(t, len(f.calls()), 10)

		f.inject(sim.Fault{Kind: sim.LostReply, Body: "ModifyFleet", Count: 3})
		config("2").Apply("-parallelism=40")
		for _, served := range f.aws.Fleets() {
			assert.Equal(t, 2.0, served.Capacity())
		}
		f.inject(sim.Fault{Kind: sim.LostReply, Body: "DeleteFleets", Count: 3})
		f.Must("destroy", "-auto-approve", "-parallelism=40")
		for _, served := range f.aws.Fleets() {
			assert.Zero(t, served.Capacity())
		}
	})
}

func TestRefusalsLoseNothing(t *testing.T) {
	onEach(t, latest, func(t *testing.T, f *fixture) {
		f.inject(sim.Fault{Kind: sim.Throttle, Body: "CreateFleet"})
		refused := f.use(fleet{overrides: override("m5.large") + override("m5.large")}).ApplyFails("duplicate instance pools", "code InvalidFleetConfig")
		assert.NotContains(t, refused.Text, "may have taken")
		assert.Empty(t, f.State())

		top := terminate + timeout("delete", "3s")
		f.use(fleet{top: top}).Apply()
		f.aws.Switch(func(s *simec2.Switches) { s.RefuseSplitChange = true })
		f.use(fleet{top: top, parts: "on_demand_target_capacity = 1"}).ApplyFails("InvalidTargetCapacitySpecification", "State keeps the old values")
		f.Plans(address, acctest.Update, "-refresh=false")

		// A busy fleet is waited for.
		f.inject(sim.Fault{Kind: sim.Busy})
		f.ForgetRequests()
		running := f.use(fleet{top: top, total: "3"}).StartApply()
		acctest.Await(t, "a second attempt", func() bool { return len(f.calls("ModifyFleet")) > 1 })
		f.ClearFaults()
		running.Succeeds()
		assert.Equal(t, 3.0, f.served("this").Capacity())

		f.inject(sim.Fault{Kind: sim.Error, Status: 403, Count: sim.Always})
		f.PlanFails("UnauthorizedOperation")
		f.ClearFaults()
		f.aws.Switch(func(s *simec2.Switches) { s.DeleteError = "unexpectedError" })
		f.StartDestroy().Fails("timed out after 3s", "code unexpectedError", "stays in state")

		f.aws.Switch(func(s *simec2.Switches) { s.DeleteError = "" })
		f.inject(sim.Fault{Kind: sim.NeverReady})
		f.StartDestroy().Fails("timed out after 3s", "deleted_terminating, capacity 3 left")
		assert.Contains(t, f.State(), address)
		ending := f.id("this")
		f.ClearFaults()
		f.Destroy()
		assert.Zero(t, f.byID(ending).Capacity())
		assert.Empty(t, f.State())
	})
}

func TestDeleteOfWhatIsGoneOrCannotBeWatched(t *testing.T) {
	onEach(t, latest, func(t *testing.T, f *fixture) {
		f.use(fleet{top: abandon}, fleet{name: "idle", total: "0", top: abandon}, fleet{name: "instant", kind: "instant", top: terminate}).Apply()
		idle := f.id("idle")
		f.inject(sim.Fault{Kind: sim.DeletedElsewhere, Name: f.id("this")})
		f.aws.Switch(func(s *simec2.Switches) { s.DeniedActions = []string{"DescribeInstances"} })
		destroyed := f.Config("").Apply("-refresh=false").Text
		assert.Contains(t, destroyed, "Waiting for them needs ec2:DescribeInstances")
		assert.NotContains(t, destroyed, "left running")
		assert.Equal(t, "deleted", f.byID(idle).State)
		assert.Empty(t, f.State())
	})
}

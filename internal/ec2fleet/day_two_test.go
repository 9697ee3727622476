package ec2fleet_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	simec2 "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/ec2"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

// lose ends all but some of a fleet's instances.
func (f *fixture) lose(name string, keep int) {
	f.aws.Edit(f.id(name), func(s *simec2.Fleet) {
		for i := keep; i < len(s.Instances); i++ {
			s.Instances[i].State = "terminated"
		}
	})
}

func TestLostCapacityIsWaitedForOnlyWhereItCanComeBack(t *testing.T) {
	onEach(t, latest, func(t *testing.T, f *fixture) {
		fleets := []fleet{
			{total: "4", top: timeout("update", "4s")}, {name: "dip", total: "4"}, {name: "content", total: "4", top: "min_fulfilled_percent = 25"},
			{name: "request", kind: "request", total: "4", top: terminate},
		}
		f.use(fleets...).Apply()
		f.capacity(0)
		for name, keep := range map[string]int{"this": 0, "dip": 3, "content": 1, "request": 0} {
			f.lose(name, keep)
		}
		fleets[1].top = `tags = { a = "b" }`
		failed := f.use(fleets...).ApplyFails("Plan: 0 to add, 2 to change", "down, with 0 of 4 capacity units: active, error", "there is no capacity in any of the pools")
		assert.Equal(t, 1, strings.Count(failed.Text, "Error:"))
		assert.Equal(t, "b", f.served("dip").Tags["a"])

		f.capacity(-1)
		fleets[3].top += "min_fulfilled_percent = 50\n"
		assert.Contains(t, f.use(fleets...).Apply().Text, "degraded, with 0 of 4 capacity units: a fleet of type request does not launch again")
		assert.Equal(t, 4.0, f.served("this").Capacity())

		fleets[3].top = terminate
		f.use(fleets...).ApplyFails("does not launch again", "terraform taint 'ADDRESS'")
		f.Must("taint", at("request"))
		f.Apply()
		assert.Equal(t, 4.0, f.served("request").Capacity())
	})
}

func TestShortFleetThatLaunchedLongAgoImportsWithoutAWait(t *testing.T) {
	onEach(t, latest, func(t *testing.T, f *fixture) {
		f.capacity(1)
		const hasty = "wait_for_ready = false"
		f.use(fleet{name: "request", kind: "request", total: "4", top: hasty}, fleet{name: "instant", kind: "instant", total: "4", top: hasty},
			fleet{name: "new", kind: "request", total: "4", top: hasty}).Apply()
		var imports string
		for _, name := range []string{"request", "instant", "new"} {
			imports += block("import", "to = "+at(name), `id = "`+f.id(name)+`"`)
			if name != "new" {
				f.aws.Edit(f.id(name), func(s *simec2.Fleet) { s.CreatedAt = time.Now().Add(-48 * time.Hour) })
			}
		}
		f.Forget()
		f.WriteFile("imports.tf", imports)
		f.use(fleet{name: "request", kind: "request", total: "4"}, fleet{name: "instant", kind: "instant", total: "4"}, fleet{name: "new", kind: "request", total: "4"})
		f.Plans(at("new"), acctest.Update)
	})
}

func TestFleetThatIsEndingStaysInStateAndFreesItsName(t *testing.T) {
	onEach(t, latest, func(t *testing.T, f *fixture) {
		top := terminate + timeout("delete", "3s")
		fleets := []fleet{{top: top + named("web")}, {name: "instant", kind: "instant", top: top + named("batch")}}
		f.use(fleets...).Apply()
		ending := []string{f.id("this"), f.id("instant")}
		for _, id := range ending {
			f.inject(sim.Fault{Kind: sim.NeverReady, Name: id})
		}
		for range 2 {
			f.StartDestroy().Fails("deleted_terminating, capacity 2 left", "2 instances have not ended")
			require.Len(t, f.State(), 2)
		}

		successors := []fleet{{name: "next", top: terminate + named("web")}, {name: "next_instant", kind: "instant", top: terminate + named("batch")}}
		f.use(append(successors, fleets...)...).Apply("-target="+at("next"), "-target="+at("next_instant"))
		assert.Equal(t, []float64{2, 2}, []float64{f.served("next").Capacity(), f.served("next_instant").Capacity()})

		// An instant fleet's state lags, so its instances say when it is gone.
		f.ClearFaults()
		require.Equal(t, "deleted_terminating", f.byID(ending[1]).State)
		assert.Equal(t, acctest.Actions{address: acctest.Create, at("instant"): acctest.Create}, f.Plan())
	})
}

func TestWarningOfAnInstantFleetThatCannotBeReplaced(t *testing.T) {
	onEach(t, latest, func(t *testing.T, f *fixture) {
		f.use(fleet{kind: "instant", top: abandon}).Apply()
		id := f.id("this")
		f.use(fleet{kind: "instant", total: "3", top: abandon}).ApplyFails("replacing fleet "+id+" will fail", "terraform state rm 'ADDRESS'")
		f.Must("state", "rm", address)
		f.Apply()
		assert.Equal(t, []float64{2, 3}, []float64{f.byID(id).Capacity(), f.served("this").Capacity()})
	})
}

func TestRedCreatesAndADestroyLeaveNoInstance(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		f.capacity(3)
		// The first is stored as an earlier release stored every fleet.
		for _, top := range []string{abandon, ""} {
			f.use(fleet{total: "4", top: top + timeout("create", "3s")}).ApplyFails("3 of 4 capacity units")
		}
		f.capacity(-1)
		f.use(fleet{total: "4"}).Apply()
		f.Destroy()
		require.Len(t, f.aws.Fleets(), 3)
		for _, made := range f.aws.Fleets() {
			assert.Zero(t, made.Capacity(), made.ID)
		}
	})
}

func TestInstancesAreLeftRunningOnlyWhereTheConfigurationAsks(t *testing.T) {
	onEach(t, latest, func(t *testing.T, f *fixture) {
		const left, replaces = " will leave its instances running and billed (capacity 3)", "replace_unhealthy_instances = true\n"
		f.use(fleet{total: "3", top: abandon}).Apply()
		first := f.id("this")
		assert.Contains(t, f.Must("plan", "-destroy").Text, "destroying fleet "+first+left)
		assert.Contains(t, f.use(fleet{total: "3", top: abandon + replaces}).Must("plan").Text, "replacing fleet "+first+left)
		f.use(fleet{total: "3", top: replaces}).PlanFails("state has terminate_instances = false", "First apply with terminate_instances true or left out")

		f.use(fleet{total: "3"}).Plans(address, acctest.Update)
		f.ForgetRequests()
		f.Apply()
		assert.Empty(t, f.calls(writes...))
		assert.NotContains(t, f.use(fleet{total: "3", top: replaces}).Apply().Text, "Warning:")
		assert.Zero(t, f.byID(first).Capacity())

		f.use(fleet{total: "3", top: abandon + replaces}).Apply()
		second := f.id("this")
		assert.Contains(t, f.Destroy().Text, "is deleted, but its instances are left running")
		assert.Equal(t, []any{"deleted_running", 3.0}, []any{f.byID(second).State, f.byID(second).Capacity()})
	})
}

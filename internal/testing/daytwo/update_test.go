package daytwo_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	simtmc "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

// soon ends a wait that cannot succeed, and leaves a slow machine time for the requests before it.
const soon = "8s"

const fixOrRevert = "Fix the cause and apply again, or revert the change"

func TestRerunOfAKilledResizeOrUpgradeWaitsForIt(t *testing.T) {
	onBothEnds(t, func(t *testing.T, e *estate) {
		resized, upgraded := e.add("resized", awaited...), e.add("upgraded", upgradable...)
		e.apply().green()
		before := e.snapshot(e.resources)

		e.faultEverywhere(sim.Fault{Kind: sim.NeverReady})
		resized.set(resize(4))
		upgraded.set(upgrade)
		e.apply().killAfter(e.resources, updated)
		e.plan().green().does(acctest.Update, e.resources)

		e.resources.set(limit(`update = "` + soon + `"`))
		e.apply().red().fails(e.resources, "timed out after "+soon, fixOrRevert, "raise the limit in the timeouts block")
		e.wroteNothing(e.resources)
		e.stores(e.resources, "ready", false)

		e.resources.set(limit(`update = "1h"`))
		e.ClearFaults()
		e.apply().green().does(acctest.Update, e.resources)
		e.wroteNothing(e.resources)
		e.serves(e.resources)
		e.keeps(e.resources, before)
		e.stores(e.resources, "ready", true)
	})
}

func TestResizeAndItsRevertThatWereBothKilledAreWaitedFor(t *testing.T) {
	onBothEnds(t, func(t *testing.T, e *estate) {
		e.add("twice", tmcPool, tmcClassPool, manifest)
		e.apply().green()
		state := e.workspace.Must("state", "pull").Stdout

		e.faultEverywhere(sim.Fault{Kind: sim.NeverReady})
		for _, size := range []int{4, 2} {
			e.resources.set(resize(size))
			e.apply().killAfter(e.resources, updated)
			e.workspace.WriteFile("terraform.tfstate", state)
		}
		e.resources.set(limit(`update = "` + soon + `"`))
		e.apply().red().does(acctest.Update, e.resources).fails(e.resources, "timed out after "+soon)
		e.wroteNothing(e.resources)

		e.ClearFaults()
		e.resources.set(limit(""))
		e.apply().green()
		e.serves(e.resources)
	})
}

func TestRefreshJudgesSettledObjectsByWhatRunsNow(t *testing.T) {
	onBothEnds(t, func(t *testing.T, e *estate) {
		failed, starved := e.add("failed", awaited...), e.add("starved", fleet)
		short, spent := e.add("short", rosaHosted), e.add("spent", fleet).set(with(`type = "request"`))
		e.resources.set(resize(4))
		e.apply().green()

		failed.set(func(r *resource) { r.fail(e.World, e.served(r)) })
		e.ROSA.SetNodes("hcp", short[0].name, 3, "NodeNotReady")
		e.hold(starved[0])
		join(starved, spent).set(func(r *resource) { e.EC2.ReclaimInstances(e.served(r).uid) })
		down := join(failed, starved)
		e.plan().green().does(acctest.Update, down).does(nothing, join(short, spent)).
			warnsAtPlan(down, "is down").warnsAtPlan(short, "degraded, with 3 of 4").warnsAtPlan(spent, "degraded, with 0 of 4")

		down.set(limit(`update = "` + soon + `"`))
		e.apply().red().fails(down, fixOrRevert).spares(join(short, spent)).
			fails(failed.of(rosaHosted, fleet, pf9Cluster, manifest), noCapacity).fails(failed.of(tmcPool, tmcClassPool, tmcCluster, tmcClassCluster), "nodes stopped answering").
			fails(starved, "0 of 4")
		e.wroteNothing(e.resources)
		e.stores(down, "ready", false)
		e.stores(join(short, spent), "ready", true)

		e.ClearFaults()
		e.mend(failed)
		down.set(limit(""))
		e.apply().green()
		e.wroteNothing(e.resources)
		e.serves(down)
		e.stores(down, "ready", true)

		// A label needs no nodes, so it does not wait for those that were missing or sick before.
		sick := failed.of(tmcPool, tmcClassPool, tmcCluster, tmcClassCluster)
		e.TMC.Switch(func(s *simtmc.Switches) { s.Health = warningPhase })
		e.TMC.EditPool(simtmc.Demo.Pool(sick.of(tmcPool)[0].name), func(p *simtmc.Pool) { p.Status.Phase = warningPhase })
		e.TMC.EditClassPool(classy.ClassPool(sick.of(tmcClassPool)[0].name), func(p *simtmc.ClassPool) { p.Status.Phase = warningPhase })
		e.Fault(sim.Fault{Kind: sim.FailurePhase, System: rosaHosted.system, Name: short[0].name, Message: "NodeNotReady"})
		degraded := join(sick, short, spent).set(relabel)
		e.apply().green().does(acctest.Update, degraded).warns(degraded, "is degraded")
		e.wrote(degraded, updated)
		for _, r := range degraded {
			assert.Equal(t, "b", e.served(r).team, r)
		}
		e.stores(degraded, "ready", true)
	})
}

func TestAdviceAfterAFailedUpdateLeadsOutAndDestroysNothing(t *testing.T) {
	onBothEnds(t, func(t *testing.T, e *estate) {
		reverted, fixed := e.add("reverted", sized...), e.add("fixed", sized...)
		e.resources.of(shapedPools...).set(rotating)
		e.apply().green()
		before := e.snapshot(e.resources)

		e.resources.set(resize(5))
		for _, k := range sized {
			refusal := k.update
			refusal.Kind, refusal.System, refusal.Status, refusal.Count = sim.Error, k.system, http.StatusForbidden, sim.Always
			e.Fault(refusal)
		}
		e.apply().red().fails(e.resources, "HTTP 403", fixOrRevert)
		assert.Equal(t, before, e.snapshot(e.resources))

		// Without a refresh, only a state that kept the old values plans the change again.
		e.ClearFaults()
		e.faultEverywhere(sim.Fault{Kind: sim.FailurePhase, Message: noCapacity})
		e.resources.of(rosaHosted, fleet).set(limit(`update = "` + soon + `"`)) // Their APIs never call it a failure.
		failed := e.apply("-refresh=false").red().does(acctest.Update, e.resources).fails(e.resources.of(awaited...), noCapacity, fixOrRevert)
		e.wrote(e.resources, updated)
		for _, r := range e.resources {
			assert.NotContains(t, strings.Join(failed.about(r, "Error"), ""), "taint", r)
		}

		e.ClearFaults()
		e.resources.set(limit(""))
		reverted.set(resize(2))
		e.mend(fixed.of(awaited...))
		e.apply().green().does(acctest.Update, reverted)
		e.wrote(reverted, updated)
		e.wroteNothing(fixed)
		e.serves(e.resources)
		e.keeps(e.resources, before)
	})
}

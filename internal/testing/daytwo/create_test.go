package daytwo_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

const (
	createFirst   = "create_before_destroy = true"
	adoptExisting = "FLEETPOOL_ADOPT_EXISTING"
)

func TestImportAfterAKilledCreateWaitsForTheCapacity(t *testing.T) {
	onBothEnds(t, func(t *testing.T, e *estate) {
		imported := e.add("imported", awaited...)
		e.faultEverywhere(sim.Fault{Kind: sim.NeverReady})
		e.apply().killAfter(imported, created)
		before := e.snapshot(imported)

		refused := e.apply().red().fails(imported, "already exists", adoptExisting+"=true")
		e.wroteNothing(imported)
		refused.follow("import", imported)

		imported.set(limit(`update = "` + soon + `"`))
		e.apply().red().does(acctest.Update, imported).fails(imported, "timed out after "+soon)
		e.wroteNothing(imported.but(madeInSteps...)) // The killed job may have sent only the first.
		e.stores(imported, "ready", false)

		e.ClearFaults()
		imported.set(limit(""))
		e.apply().green()
		e.serves(imported)
		e.keeps(imported, before)
		e.stores(imported, "ready", true)
	})
}

func TestEachWayOutOfAFailedCreateWorksUnderCreateBeforeDestroy(t *testing.T) {
	onBothEnds(t, func(t *testing.T, e *estate) {
		remade := e.add("remade", awaited...)
		// Between its tries a failed build shows DONE, which must not count as settled on a slow machine.
		remade.of(manifest).set(func(r *resource) { r.edits = []string{`"300ms"`, `"3s"`} })
		// A new Platform9 cluster would need other nodes too.
		renamed, destroyed := e.add("renamed", without(awaited, pf9Cluster)...), e.add("destroyed", awaited...)
		kept := e.add("kept", tmcPool, fleet)
		join(renamed, destroyed, kept).set(func(r *resource) { r.lifecycle = createFirst })
		// The cluster sets no such flag. It gets it from a pool that refers to it.
		parent := e.add("parent", tmcCluster)
		child := e.add("child", tmcPool).set(func(r *resource) {
			r.lifecycle, r.arguments = createFirst, fmt.Sprintf("depends_on = [%s.%s]", tmcCluster.typeName, parent[0].label)
		})
		kept = join(kept, parent)
		failing := join(remade, renamed, destroyed, kept)

		e.faultEverywhere(sim.Fault{Kind: sim.FailurePhase, Message: noCapacity})
		failing.of(rosaHosted, fleet).set(limit(`create = "` + soon + `"`))                             // Their APIs never call it a failure.
		clashing := e.add("clashing", rosaClassic).set(func(r *resource) { r.lifecycle = createFirst }) // Its create cannot fail so.
		first := e.apply().red().fails(failing.but(fleet), noCapacity, "marked as tainted", "the next apply destroys it with").
			fails(failing.of(fleet), noCapacity, "marked as tainted, so the next apply ends its instances")
		before := e.snapshot(failing)

		e.ClearFaults()
		failing.set(limit(""))
		renamed = join(renamed, clashing.set(reshape))
		blocked := join(renamed, destroyed, kept)
		second := e.apply().red().fails(blocked, "already exists", "has create_before_destroy").spares(remade).does(acctest.Replace, remade)
		e.wroteNothing(blocked)
		e.wrote(remade, deleted, created)
		e.serves(remade)

		assert.Equal(t, first.advised(kept[0], "untaint"), second.advised(kept[0], "untaint"))
		second.follow("untaint", kept)
		e.mend(kept)
		// One destroy takes every advised target.
		var destroy []string
		for _, r := range destroyed {
			destroy = append(destroy, second.advised(r, "destroy")[1:]...)
		}
		e.destroy(destroy...).green()
		e.lacks(destroyed)

		renamed.set(rename)
		e.apply().green().does(acctest.Replace, renamed).does(acctest.Create, join(destroyed, child)).does(nothing, remade)
		e.wrote(renamed, created, deleted)
		e.wroteNothing(kept)
		e.keeps(kept, before)
		e.serves(e.resources)
		assert.Len(t, e.workspace.State(), len(e.resources))
	})
}

func TestAdviceAfterAFailedAdoptionLeadsOut(t *testing.T) {
	onBothEnds(t, func(t *testing.T, e *estate) {
		mended, hopeless := e.add("mended", awaited...), e.add("hopeless", tmcPool)
		matched, imported := e.add("matched", tmcCluster, tmcPool, rosaClassic, rosaHosted), e.add("imported", rosaHosted)
		e.apply().green()
		before := e.snapshot(e.resources)
		e.workspace.Forget()

		e.workspace.Env[adoptExisting] = "true"
		unsettled, unfit := join(mended, hopeless), join(matched, imported).set(reshape)
		unsettled.set(func(r *resource) { r.fail(e.World, e.served(r)) }).of(rosaHosted, fleet).set(limit(`create = "` + soon + `"`))
		e.Fault(sim.Fault{Kind: sim.FailurePhase, System: rosaHosted.system, Name: mended.of(rosaHosted)[0].name, Message: noCapacity}) // Or the write would cure it.
		refused := e.apply().red().
			fails(unsettled, "is not in state, because it did not settle", "the next apply destroys it with all that runs on it").
			fails(unfit, "cannot be changed", "was not adopted, and nothing was changed")
		e.wroteNothing(unfit)
		assert.Empty(t, e.workspace.State())

		e.mend(mended.set(limit("")))
		matched.set(unshape)
		refused.follow("import", join(hopeless, imported))
		e.start("taint", e.address(hopeless[0])).green()
		e.apply().green().does(acctest.Replace, join(hopeless, imported)).warns(join(mended, matched), "adopted")
		e.wrote(join(hopeless, imported), deleted, created)
		e.keeps(join(mended, matched), before)
		e.serves(e.resources)
	})
}

func TestCreateWhoseReplyWasLostIsImportedAsAdvised(t *testing.T) {
	onBothEnds(t, func(t *testing.T, e *estate) {
		lost := e.add("lost", tmcPool).set(limit(`create = "` + soon + `"`))
		e.Fault(sim.Fault{Kind: sim.LostReply, System: tmcPool.system, Method: http.MethodPost, Status: http.StatusBadGateway})
		e.Fault(sim.Fault{Kind: sim.Error, System: tmcPool.system, Path: "/nodepools", Method: http.MethodPost, Status: http.StatusBadGateway, Count: sim.Always})
		e.Fault(sim.Fault{Kind: sim.Error, System: tmcPool.system, Path: lost[0].name, Skip: 1, Status: http.StatusBadGateway, Count: sim.Always})
		uncertain := e.apply().red().fails(lost, "The server may have taken the request")
		before := e.snapshot(lost)

		e.ClearFaults()
		uncertain.follow("import", lost)
		e.apply().green()
		e.wroteNothing(lost)
		e.keeps(lost, before)
		e.serves(lost)
	})
}

func TestClusterThatComesUpAfterItsTimeoutIsKept(t *testing.T) {
	onBothEnds(t, func(t *testing.T, e *estate) {
		kept, changed := e.add("kept", clusters...), e.add("changed", clusters...)
		e.resources.set(limit(`create = "` + soon + `"`))
		e.faultEverywhere(sim.Fault{Kind: sim.NeverReady})
		e.apply().red().fails(e.resources, "timed out after "+soon, "keeps it and goes on waiting")
		before := e.snapshot(e.resources)

		e.ClearFaults()
		e.resources.set(limit(""))
		changed.set(relabel)
		refused := e.apply().red().spares(kept).warns(kept, "is kept").fails(changed, "the configuration may have changed", "revert the change", allowDelete)
		e.wroteNothing(join(kept.but(madeInSteps...), changed))
		e.serves(kept)

		if e.cli != acctest.Terraform012 { // It drops the taint of an object whose delete fails.
			refused.follow("untaint", changed)
		}
		e.apply().green().does(acctest.Update, changed).does(nothing, kept)
		e.serves(e.resources)
		e.keeps(e.resources, before)
		e.plansNothing()
	})
}

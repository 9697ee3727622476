package daytwo_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

func TestPlanShowsEachReplacementOfNodesInRollouts(t *testing.T) {
	onBothEnds(t, func(_ *testing.T, e *estate) {
		reshaped := e.add("reshaped", shapedPools...).set(rotating).set(func(r *resource) { r.lifecycle = "prevent_destroy = true" })
		triggered, untriggered := e.add("trigger", pools...).set(rotating).set(trigger(1)), e.add("unset", pools...).set(rotating).set(trigger(1))
		armed, relabelled := e.add("armed", pools...).set(rotating), e.add("label", sized...)
		upgraded, refitted := e.add("upgraded", upgradable...), e.add("refitted", tmcClassPool, tmcClassCluster, manifest)
		e.apply().green()
		e.stores(e.resources, "rollouts", 0)

		reshaped.set(reshape)
		triggered.set(trigger(2))
		armed.set(trigger(1))
		untriggered.set(func(r *resource) { r.arguments, r.trigger = "", 0 })
		relabelled.set(relabel)
		upgraded.set(upgrade)
		refitted.of(tmcClassPool).set(edit(`"node-pool"`, `"node-pool"`+"\n"+`failure_domain = "zone-b"`))
		refitted.of(tmcClassCluster).set(edit("best-effort-small", "best-effort-medium"))
		refitted.of(manifest).set(edit(`"control"`, `"larger"`))
		restarted := upgraded.of(pf9Cluster, manifest) // They upgrade the machines that they have.
		rotated, renewed := join(reshaped, triggered), join(refitted, upgraded.but(pf9Cluster, manifest))
		planned := e.plan().green().does(acctest.Update, e.resources)
		e.savedRollouts().move(join(rotated, renewed, restarted), "0 to 1").move(join(armed, untriggered, relabelled), "0 to 0")
		planned.warnsAtPlan(renewed, "will replace the nodes of").warnsAtPlan(restarted, "version will restart the nodes of")
		applied := e.apply(planFile).green().warns(renewed, "will replace the nodes of").warns(upgraded.but(pf9Cluster, manifest), "version will replace")
		for _, r := range rotated {
			cause := "rotation_trigger"
			if slices.Contains(reshaped, r) {
				cause = r.shapePath[strings.LastIndex(r.shapePath, ".")+1:]
			}
			planned.warnsAtPlan(group{r}, cause+" will rotate")
			applied.warns(group{r}, cause+" will rotate")
		}
		e.wrote(rotated, rotation...)
		e.wroteNothing(join(armed, untriggered))
		e.serves(e.resources)
		e.stores(join(rotated, renewed, restarted), "rollouts", 1)
		e.plansNothing()
	})
}

func TestInterruptedRotationEndsWellWhateverIsConfiguredNext(t *testing.T) {
	onBothEnds(t, func(t *testing.T, e *estate) {
		// A classic pool goes at once, and shows no failure.
		slow := without(pools, rosaClassic)
		leaves, missing := e.add("leaves", slow...), e.add("missing", pools...)
		reverted, third, resumed := e.add("reverted", slow...), e.add("third", slow...), e.add("resumed", slow...)
		e.resources.set(rotating).set(arm)
		e.apply().green()

		// These get no further than the delete of the old pool, or the create of the new one.
		leaves.set(func(r *resource) { e.hold(r) })
		missing.set(func(r *resource) {
			e.Fault(sim.Fault{Kind: sim.Error, System: r.system, Method: http.MethodPost, Body: `"` + r.name + `"`, Status: http.StatusForbidden})
		})
		starved := join(reverted, third, resumed).set(func(r *resource) {
			// The first write under the name belongs to the old pool's delete.
			e.Fault(sim.Fault{Kind: sim.FailurePhase, System: r.system, Name: r.name, Skip: 1, Message: noCapacity})
		})
		e.resources.set(rotate)
		applying := e.apply()
		e.awaitWrite(leaves, deleted)
		e.await(missing, "the refused create", e.wasForbidden)
		e.awaitWrite(starved, created)
		applying.running.Signal(syscall.SIGINT)
		applying.running.Wait() // Terraform 0.12 exits 0.
		for _, r := range e.resources {
			standIn := r.find(e.World, r.standIn())
			require.True(t, len(standIn) == 1 && standIn[0].ready, "the stand-in of %s is %v", r, standIn)
		}
		for _, r := range starved {
			require.False(t, e.served(r).ready, r)
		}

		join(leaves, missing, reverted).set(unrotate)
		third.set(rotate)
		e.mend(resumed)
		e.plan().green().does(acctest.Update, e.resources)
		e.savedRollouts().move(e.resources, "0 to 1")

		// The old pools are still leaving, and look as configured. The new ones then take their time.
		applying = e.apply(planFile)
		e.awaitWrite(join(missing, starved), standInDeleted)
		for _, r := range leaves {
			assert.Len(t, r.find(e.World, r.standIn()), 1, "the stand-in of %s", r)
		}
		e.ClearFaults()
		applying.green()
		for _, r := range leaves {
			assert.Equal(t, []write{created, standInDeleted}, slices.DeleteFunc(e.writes()[r], func(w write) bool { return w == deleted }), r)
		}
		e.wrote(missing, created, standInDeleted)
		e.wrote(join(reverted, third), deleted, created, standInDeleted)
		e.wrote(resumed, standInDeleted)
		e.serves(e.resources)
		e.stores(e.resources, "rollouts", 1)
		e.stores(e.resources, "rotation_pending", false)
	})
}

func TestRotationDeletesNoPoolForAStandInThatIsGoneOrSomeoneElses(t *testing.T) {
	onBothEnds(t, func(t *testing.T, e *estate) {
		robbed, blocked := e.add("robbed", pools...).set(soaking(soon)).set(arm), e.add("blocked", pools...).set(rotating).set(arm)
		orphaned, bystanders := e.add("orphaned", pools...).set(arm), e.add("bystander", pools...)
		orphaned.of(tmcClassPool).set(with(`temporary_name_for_rotation = "earlier"`)) // Its trigger needs one.
		for i, r := range bystanders {
			r.name = blocked[i].standIn()
		}
		e.apply().green()
		theirs := e.snapshot(bystanders)

		join(robbed, blocked).set(rotate)
		applying := e.apply()
		robbed.set(func(r *resource) {
			e.await(group{r}, "a ready stand-in", e.standInWasSeenReady)
			e.Fault(sim.Fault{Kind: sim.DeletedElsewhere, System: r.system, Name: r.standIn()})
		})
		applying.red().spares(robbed).fails(bystanders, "is not a stand-in", "choose another temporary_name_for_rotation")
		e.wrote(robbed, append([]write{standInCreated}, rotation...)...)
		e.serves(robbed)
		e.wroteNothing(join(blocked, bystanders))

		blocked.set(func(r *resource) {
			r.arguments = strings.Replace(r.arguments, r.standIn(), r.name+"-u", 1)
		})
		e.apply().green()
		e.stores(blocked, "rollouts", 1)
		for _, r := range blocked {
			assert.Equal(t, r.wanted().shape, e.served(r).shape, r)
		}
		assert.Equal(t, theirs, e.snapshot(bystanders))

		// The job that first names these stand-ins is killed, so state never hears of them.
		orphaned.set(func(r *resource) { r.arguments = "" }).set(soaking("1h")).set(rotate)
		e.apply().killAfter(orphaned, standInCreated)
		e.stores(orphaned.but(tmcClassPool), "temporary_name_for_rotation", nil)
		e.stores(orphaned.of(tmcClassPool), "temporary_name_for_rotation", "earlier")
		e.destroy().green()
		e.wrote(orphaned, standInDeleted, deleted)
		e.lacks(e.resources)
	})
}

// standInWasSeenReady reports whether the provider has read the stand-in since it got ready and then gone quiet, as in a soak.
func (e *estate) standInWasSeenReady(r *resource) bool {
	found := r.find(e.World, r.standIn())
	reads := e.Requests().Calls(http.MethodGet).Where(func(request sim.Request) bool { return strings.HasSuffix(request.Path, "/"+r.standIn()) })
	return len(found) == 1 && found[0].ready && len(reads) > 0 && time.Since(reads[len(reads)-1].At) > 2*time.Second
}

func TestStandInNamesCostAPlanNoCalls(t *testing.T) {
	onBothEnds(t, func(t *testing.T, e *estate) {
		for i := range 15 {
			e.add(fmt.Sprint("many", i), pools...).set(rotating)
		}
		e.apply().green()
		e.plansNothing()
		var calls []string
		for _, request := range e.Requests().Calls() {
			calls = append(calls, request.Path)
		}
		assert.LessOrEqual(t, len(calls), 12, calls)
	})
}

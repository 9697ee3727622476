package daytwo_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	simkube "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/kube"
	simtmc "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

func ignoring(path string) string { return "ignore_changes = [" + path + "]" }

func TestWhatIsIgnoredOrLeftOpenStaysAsTheServerHasIt(t *testing.T) {
	onBothEnds(t, func(t *testing.T, e *estate) {
		scaled := e.add("scaled", sized...).set(resize(3)).set(func(r *resource) { r.lifecycle = ignoring(r.sizePath) })
		shaped := e.add("shaped", shapedPools...).set(func(r *resource) { r.lifecycle = ignoring(r.shapePath) })
		e.TMC.AddCluster(onAWS, simtmc.KindAWS)
		open := e.add("open", tmcAWSPool).set(rotating)
		e.apply().green()

		e.scale(scaled, 30)
		join(scaled.of(pools...), shaped.set(reshape)).set(rotating).set(arm)
		// Platform9 and Claudie cannot show that they have finished the outside change, so their plan is a wait.
		e.apply().green().does(acctest.Update, join(scaled.of(pools...), shaped)).does(nothing, scaled.of(tmcCluster, tmcClassCluster, fleet))
		e.wroteNothing(e.resources)
		e.stores(e.resources.of(pools...), "rollouts", 0)

		imaged, image := classy.ClassPool(scaled.of(tmcClassPool)[0].name), simtmc.Image{Name: "ubuntu", Version: "22.04", Arch: "amd64"}
		e.TMC.EditClassPool(imaged, func(p *simtmc.ClassPool) { p.Spec.Image = image })
		open.set(edit(`"m5.4xlarge"`, "null")).set(edit(`"v1.23.8"`, "null"))
		rotated := join(scaled.of(pools...), open).set(rotate)
		e.apply().green().does(acctest.Update, rotated).does(nothing, shaped)
		e.wrote(rotated, rotation...)
		e.serves(scaled, atSize(30))
		assert.Equal(t, image, e.TMC.ClassPool(imaged).Spec.Image)
		assert.Equal(t, &simtmc.AWS{InstanceType: "m5.4xlarge", Version: "v1.23.8", SubnetID: "subnet-2"}, e.TMC.Pool(onAWS.Pool(open[0].name)).Spec.AWS)

		e.resources.set(relabel)
		e.plan().green().does(acctest.Update, e.resources)
		e.scale(scaled, 35)
		e.apply(planFile).green()
		e.wrote(e.resources.but(rosaHosted), updated)
		e.wrote(e.resources.of(rosaHosted), rotation...) // Its labels reach the running nodes no other way.
		e.serves(scaled, atSize(35))
		e.serves(shaped.set(unshape))
	})
}

func TestSavedPlanDoesNothingToWhatSomeoneElseHasChangedSince(t *testing.T) {
	onBothEnds(t, func(t *testing.T, e *estate) {
		idle, clashing := e.add("idle", sized...), e.add("clashing", sized...)
		remade, gone := e.add("remade", everyKind...), e.add("gone", tmcPool, rosaHosted)
		e.apply().green()

		idle.set(limit(`update = "1h"`))
		clashing.set(resize(3))
		remade.of(pools...).set(rotating)
		join(remade.but(pools...), gone).set(relabel)
		e.plan().green().does(acctest.Update, e.resources)

		e.scale(idle, 7)
		e.scale(clashing.but(manifest), 7)
		join(idle, clashing).of(manifest).set(func(r *resource) { addClusterToManifest(e.World, r.name) })
		e.recreate(remade)
		e.TMC.Remove(gone[0].name)
		e.ROSA.Remove(gone[1].name)
		theirs := e.snapshot(join(idle, clashing, remade))

		const planAgain = "Plan again, and review the new plan"
		e.apply(planFile).red().spares(idle).
			fails(clashing, "changed by someone else", planAgain).
			fails(remade.but(numbered...), "has been deleted and created again", planAgain).
			fails(join(gone, remade.of(numbered...)), "since the plan", planAgain)
		e.wroteNothing(e.resources)
		assert.Equal(t, theirs, e.snapshot(join(idle, clashing, remade)))
		for _, r := range join(idle, clashing).of(manifest) {
			assert.Len(t, e.Kube.Manifest(simkube.Namespace, r.name).Spec.Kubernetes.Clusters, 2, r)
		}

		// The new plan shows what it undoes. A namesake with another ID is not its to manage.
		e.drop(remade.of(numbered...))
		e.apply().green().does(acctest.Update, join(idle, clashing, remade.but(numbered...))).does(acctest.Create, gone)
		e.wrote(remade.of(shapedPools...), rotation...)
		e.wroteNothing(remade.of(numbered...))
		e.serves(e.resources)
	})
}

func TestSavedDestroyLeavesANamesakeAlone(t *testing.T) {
	onBothEnds(t, func(t *testing.T, e *estate) {
		all := e.add("remade", everyKind...)
		e.apply().green()
		e.plan("-destroy").green().does(acctest.Delete, all)
		e.recreate(all)
		theirs := e.snapshot(all)

		e.apply(planFile).green().warns(all.but(numbered...), "was not deleted, because it has been created again")
		e.wroteNothing(all.but(fleet)) // AWS still lists the old fleet, and would take a delete of it.
		assert.Equal(t, theirs, e.snapshot(all))
		assert.Empty(t, e.workspace.State())
	})
}

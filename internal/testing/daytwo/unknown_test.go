package daytwo_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

func TestFixedValueThatIsUnknownAtPlanIsJudgedAtApply(t *testing.T) {
	onBothEnds(t, func(t *testing.T, e *estate) {
		builtIn := e.add("builtin", rosaClassic, rosaHosted)
		builtIn[0].name, builtIn[0].size, builtIn[1].name = "worker", 3, "workers"
		e.ROSA.UpgradePool("hcp", "workers", rosaHosted.versions[0])
		guarded, plain := e.add("guarded", without(everyKind, tmcCluster)...).set(with(protected)), e.add("plain", tmcPool, rosaHosted, fleet)
		spared := e.add("spared", shapedPools...).set(rotating)
		fixed := e.add("fixed", tmcCluster) // Its shape is refused, and never replaces it.
		whole := e.add("whole", without(clusters, tmcCluster)...)
		e.apply().green()
		before := e.snapshot(e.resources)

		kept := join(builtIn, guarded, spared, fixed, whole)
		e.resources.set(func(r *resource) { r.unknown = true })
		e.plan(append(e.targets(builtIn), "-destroy")...).green().does(acctest.Delete, builtIn)
		e.plan().green().does(acctest.Update, kept).does(acctest.Replace, plain).
			warnsAtPlan(join(builtIn, guarded, spared, whole), "is not known until apply").warnsAtPlan(plain, "will be replaced", "or set deletion_protection")
		e.savedRollouts().move(spared, "0 to unknown").move(builtIn, "0 to 0")
		e.apply(planFile).green().warns(plain, "will be replaced")
		e.wroteNothing(kept)
		e.keeps(kept, before)
		e.stores(spared, "rollouts", 0)
		e.wrote(plain, deleted, created)
		e.serves(e.resources)

		e.drop(plain)
		kept.set(reshape)
		refused := e.apply().red().fails(builtIn, "would replace").fails(guarded, "deletion_protection").spares(spared)
		assert.Contains(t, refused.Text, "inconsistent final plan")
		assert.Contains(t, refused.Text, "cidr_blocks[0] cannot be changed")
		e.wrote(spared, rotation...)
		e.serves(spared)
		e.stores(spared, "rollouts", 1)
		e.wroteNothing(join(builtIn, guarded, fixed, whole))
		e.serves(join(builtIn, guarded, fixed, whole).set(unshape))
	})
}

package tmc_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	simtmc "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

func scaling(enabled bool, least, most int) string {
	return fmt.Sprintf("auto_scaling {\nenabled = %t\nmin_count = %d\nmax_count = %d\n}\n", enabled, least, most)
}

func TestCountOfAnAutoscaledPoolIsTheScalers(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		apart := func(name string, replicas int, more string) string {
			return standaloneOfClass(name, classAddress+".name", "", classPoolSpec(replicas, more))
		}
		serves := func(name string, replicas int, bounds simtmc.AutoScaling) {
			t.Helper()
			got := f.tmc.ClassPool(demo.ClassPool(name))
			assert.Equal(t, []any{replicas, bounds, "READY"}, []any{got.Spec.Replicas, got.Spec.AutoScaling, got.Status.Phase}, name)
		}
		on := func(least, most int) simtmc.AutoScaling {
			return simtmc.AutoScaling{Enabled: true, Min: least, Max: most}
		}
		const relabelled = `meta { labels = { a = "b" } }`

		// This server shows the count that was written, even outside the bounds.
		f.tmc.Switch(func(s *simtmc.Switches) { s.HideScaledReplicas = true })
		f.Config(classCluster{pools: classPool("gone", 1, "") + classPool("inline", 1, scaling(true, 2, 8))}.String() +
			apart("apart", 2, scaling(true, 0, 8)) + apart("theirs", 2, "") + apart("later", 3, "")).Apply()
		serves("inline", 1, on(2, 8))
		serves("apart", 2, on(0, 8))

		f.tmc.Switch(func(s *simtmc.Switches) { s.HideScaledReplicas = false })
		f.tmc.EditClassPool(demo.ClassPool("theirs"), func(p *simtmc.ClassPool) { p.Spec.AutoScaling = on(1, 9) })
		for _, name := range []string{"inline", "apart", "theirs"} {
			f.tmc.Autoscale(demo.ClassPool(name), 6)
		}
		f.PlansNothing()

		// The inline pool moves up the list, and every configured count is one that must not be sent.
		theirs := apart("theirs", 2, relabelled)
		f.Config(classCluster{pools: classPool("inline", 3, scaling(true, 2, 9))}.String() +
			apart("apart", 3, scaling(true, 0, 8)+relabelled) + theirs + apart("later", 1, scaling(true, 2, 4)) + apart("new", 0, scaling(true, 2, 4))).Apply()
		serves("inline", 6, on(2, 9))
		serves("apart", 6, on(0, 8))
		serves("theirs", 6, on(1, 9))
		serves("later", 3, on(2, 4))
		serves("new", 2, on(2, 4))
		assert.Equal(t, "b", f.tmc.ClassPool(demo.ClassPool("apart")).Spec.Metadata.Labels["a"])

		f.Config(classCluster{pools: classPool("inline", 3, scaling(false, 2, 9))}.String() +
			apart("apart", 4, relabelled) + theirs + apart("later", 1, scaling(true, 4, 4)) + apart("new", 0, scaling(true, 2, 4))).Apply()
		serves("inline", 3, simtmc.AutoScaling{})
		serves("apart", 4, simtmc.AutoScaling{})
		serves("later", 4, on(4, 4))
		f.PlansNothing()
	})
}

func TestNoPoolIsRenewedBelowItsLiveSize(t *testing.T) {
	onEach(t, latest, func(t *testing.T, f *fixture) {
		config := func(inline string, least int, top, more string) string {
			return classCluster{pools: classPool(inline, 1, scaling(true, least, 8))}.String() +
				standaloneOfClass("theirs", classAddress+".name", "temporary_name_for_rotation = \"spare\"\n"+top, classPoolSpec(2, more))
		}
		const first, second = `rotation_trigger = "1"`, `rotation_trigger = "2"`
		f.Config(config("old", 1, first, "")).Apply()
		f.tmc.EditClassPool(demo.ClassPool("theirs"), func(p *simtmc.ClassPool) { p.Spec.AutoScaling = simtmc.AutoScaling{Enabled: true, Min: 1, Max: 9} })
		f.tmc.Autoscale(demo.ClassPool("theirs"), 6)
		f.tmc.Autoscale(demo.ClassPool("old"), 5)

		f.Config(config("new", 1, first, "")).PlanFails(`pool "new" would start at size 1`, "raise its min_count to 5")
		f.Config(config("old", 1, second, "")).PlanFails("an autoscaler that its configuration lacks sets its size")

		f.Config(config("new", 5, first, scaling(true, 1, 9))).Apply()
		assert.Equal(t, []string{"new", "theirs"}, f.tmc.Pools(demo))
		assert.Equal(t, 5, f.tmc.ClassPool(demo.ClassPool("new")).Spec.Replicas)
		f.Config(config("new", 5, first, scaling(true, 1, 9))).PlansNothing()
		f.Config(config("new", 5, second, scaling(true, 1, 9))).PlanFails("does not show how many nodes its autoscaler runs")
	})
}

func TestFailedFirstApplyAfterAnImportLeavesAutoscalingOn(t *testing.T) {
	onEach(t, latest, func(t *testing.T, f *fixture) {
		f.tmc.AddCluster(demo, simtmc.KindClass)
		theirs := simtmc.AutoScaling{Enabled: true, Min: 1, Max: 9}
		f.tmc.AddClassPool(simtmc.ClassPool{FullName: demo.ClassPool("scaled"), Spec: simtmc.ClassPoolSpec{Class: "node-pool", Replicas: 2, AutoScaling: theirs}})
		config := classCluster{spec: `proxy_name = "corp"`, pools: classPool("first", 3, "") + classPool("scaled", 2, "")}.String()
		f.Config(config).Must("import", classAddress, demoID)
		f.inject(sim.Fault{Kind: sim.Error, Method: http.MethodPut, Path: "nodepools/first", Status: http.StatusForbidden, Count: sim.Always})
		f.ApplyFails("node pool first")

		f.ClearFaults()
		assert.Equal(t, []string{"PUT first"}, f.writes(config))
		assert.Equal(t, theirs, f.tmc.ClassPool(demo.ClassPool("scaled")).Spec.AutoScaling)
		assert.Empty(t, f.State()[classAddress].Get("imported_pools"))
	})
}

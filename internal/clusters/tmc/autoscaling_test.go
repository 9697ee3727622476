package tmc_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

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

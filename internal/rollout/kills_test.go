package rollout_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/workload"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/marks"
)

// forEachWrite counts up from 1, in a new world each time, until the test says that the rollout has not reached that write.
func forEachWrite(t *testing.T, k kind, test func(w *world, write int) (reached bool)) {
	t.Helper()
	t.Parallel()
	const tooMany = 200
	for write, reached := 1, true; reached && write <= tooMany && !t.Failed(); write++ {
		t.Run(fmt.Sprint("write ", write), func(t *testing.T) {
			require.Less(t, write, tooMany)
			inWorld(t, k, func(w *world) { reached = test(w, write) })
		})
	}
}

// afterEachWrite disturbs a rollout after its first write, then after its second, and so on until it has no more.
func afterEachWrite(t *testing.T, disturb func(*job), next func(*world)) {
	t.Parallel()
	for _, k := range slices.Concat(everyKind, []kind{swappingMasters}) {
		t.Run(k.name, func(t *testing.T) {
			forEachWrite(t, k, func(w *world, write int) (reached bool) {
				w.settings.StartFirst, w.soak = true, 10*time.Second
				w.do(func() { w.hasNodePorts = true })
				w.start(app{name: "cni", kind: workload.DaemonSet})
				fewest := map[*app]int{
					w.deploy(app{name: "web", replicas: 3, minAvailable: 2}):                           2,
					w.deploy(app{name: "admin", replicas: 1}):                                          1,
					w.start(app{name: "db", kind: workload.StatefulSet, replicas: 2, hasVolume: true}): 1,
				}
				r := w.applyImage(newImage, func(j *job) {
					if j.writes == write {
						reached = true
						disturb(j)
					}
				})
				if !reached {
					require.Greater(w.t, write, 10)
					w.finished(r)
				}
				next(w)
				time.Sleep(time.Minute)
				for a, ready := range fewest {
					w.kept(a, ready)
				}
				return reached
			})
		})
	}
}

func TestKilledRolloutGoesOn(t *testing.T) {
	afterEachWrite(t, (*job).kill, func(w *world) { w.finished(w.apply()) })
}

func TestKilledRolloutCanBeReverted(t *testing.T) {
	afterEachWrite(t, (*job).kill, func(w *world) {
		w.green(w.revert())
		if w.kind.name != deleting.name {
			w.do(func() { assert.Empty(w.t, w.nodesWhere(func(n *node) bool { return n.image == newImage })) })
		}
	})
}

func TestInterruptedRolloutLeavesNoMarkAndGoesOn(t *testing.T) {
	afterEachWrite(t, func(j *job) { j.stop() }, func(w *world) {
		w.do(func() { assert.Empty(w.t, w.nodesWhere(func(n *node) bool { return n.cordoned })) })
		w.finished(w.apply())
	})
}

// No later run comes to an object that is gone.
func TestKilledDeleteLeavesARecordOnlyWithItsMachines(t *testing.T) {
	forEachWrite(t, deleting, func(w *world, write int) (reached bool) {
		w.deploy(app{name: "web", replicas: 3})
		w.applyImage(newImage, func(j *job) {
			if j.writes == write {
				reached = true
				j.kill()
			}
		})
		time.Sleep(10 * time.Minute)
		gone := w.oldMachines() == 0
		require.True(w.t, gone || reached)
		if gone {
			w.do(func() { assert.Empty(w.t, w.notes) })
		}
		return reached
	})
}

// The mark is what makes the plan of a revert show an update.
func TestFailedDeleteMarksItsNodesUntilTheWorkloadIsWhole(t *testing.T) {
	inWorld(t, deleting, func(w *world) {
		web := w.start(app{name: "web", kind: workload.Deployment, replicas: 3})
		w.do(func() { web.refused = true })
		require.ErrorContains(t, w.apply().Err, "has 2 of 3 pods Ready")
		w.do(func() {
			assert.NotEmpty(t, w.nodesWhere(func(n *node) bool { return n.notes[marks.NodeDrain] != "" }))
			assert.Empty(t, w.nodesWhere(func(n *node) bool { return n.cordoned }))
		})
		require.ErrorContains(t, w.revert().Err, "has 2 of 3 pods Ready")
		w.do(func() { web.refused = false })
		w.green(w.revert())
	})
}

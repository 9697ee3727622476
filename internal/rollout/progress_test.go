package rollout_test

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/workload"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/marks"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/drain"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/roll"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/share"
)

// The tests in this file are of rollouts that could be red, and stay red.

// L19
func TestRollThatAlsoShrinksLeavesPodsSomewhereToGo(t *testing.T) {
	inWorld(t, rolling, func(w *world) {
		web := w.deploy(app{name: "web", replicas: 6, minAvailable: 5})
		w.finished(w.applyWith(ours, func(ctx context.Context, r *rollout.Runner, j *job) error {
			resize := &roll.Resize{From: roll.Target{Total: size}, To: roll.Target{Total: 2}}
			return r.Run(ctx, &roll.Roll{Server: &fleet{server{w, j, newImage}}, BatchSize: share.Share{Count: 1}, Drains: true, Resize: resize})
		}, nil))
		w.kept(web, 5)
		assert.Len(t, w.machines(&job{cluster: w.cluster}, ours), 2)
	})
}

// L20
func TestOnlyTheBatchIsCordonedAndNoPodMovesTwice(t *testing.T) {
	inWorld(t, rolling, func(w *world) {
		web := w.deploy(app{name: "web", replicas: 6})
		w.finished(w.applyImage(newImage, func(*job) {
			assert.LessOrEqual(t, len(w.nodesWhere(func(n *node) bool { return n.cordoned })), 1)
		}))
		assert.Equal(t, 6, w.evicted(web))
	})
}

// L20
func TestLostSuccessorGivesTheOldNodeBack(t *testing.T) {
	inWorld(t, rolling, func(w *world) {
		web := w.deploy(app{name: "web", replicas: 9})
		w.finished(w.applyImage(newImage, when(func() bool { return web.evicted > 0 }, func(*job) {
			w.end(w.nodes[size])
			time.AfterFunc(bootTime/2, func() {
				w.do(func() { assert.Empty(t, w.nodesWhere(func(n *node) bool { return n.cordoned })) })
			})
		})))
		w.kept(web, 7)
	})
}

// L21
func TestOperatorsPrimaryStallsNoOtherNode(t *testing.T) {
	forEach(t, everyKind, func(w *world) {
		db := w.start(app{name: "db", kind: operated, replicas: 3})
		first := map[string]int{rolling.name: size - 1, shrinking.name: 1}[w.kind.name]
		w.do(func() { db.primary = w.podsOn(w.nodes[first])[0] })
		w.finished(w.apply())
		w.kept(db, 2)
	})
}

// dieWhileWaiting lets a Node die whose batch has not begun.
func (w *world) dieWhileWaiting(a *app) func(*job) {
	return when(func() bool { return a.evicted > 0 }, func(*job) {
		waiting := w.nodesWhere(func(n *node) bool { return n.image == oldImage && n.excludedAt.IsZero() })
		waiting[len(waiting)-1].ready = corev1.ConditionUnknown
	})
}

// L22
func TestNodeThatDiesWhileItWaitsIsDrainedAsDead(t *testing.T) {
	forEach(t, everyKind, func(w *world) {
		web := w.deploy(app{name: "web", replicas: 6})
		w.finished(w.applyImage(newImage, w.dieWhileWaiting(web)))
		w.kept(web, 3)
	})
}

func TestStatefulSetThatADeadNodeLeavesShortLosesNoMore(t *testing.T) {
	inWorld(t, deleting, func(w *world) {
		db := w.start(app{name: "db", kind: workload.StatefulSet, replicas: 3})
		require.ErrorContains(t, w.applyImage(newImage, w.dieWhileWaiting(db)).Err, "pod shop/db-2 cannot end on dead Node old-03")
		w.do(func() { w.end(w.node("old-03")) })
		w.finished(w.apply())
		w.kept(db, 1)
	})
}

// L25
func TestNoLimitCountsASoakOrADrain(t *testing.T) {
	forEach(t, adding, func(w *world) {
		w.soak = time.Hour
		w.deploy(app{name: "web", replicas: 3, startsIn: 12 * time.Minute})
		w.finished(w.apply())
	})
}

func TestWorkloadThatWasShortHoldsNothingUp(t *testing.T) {
	forEach(t, replacing, func(w *world) {
		broken := w.deploy(app{name: "broken", replicas: 3})
		w.do(func() { broken.startsIn = never })
		w.finished(w.apply())
	})
}

func TestWorkloadThatIsScaledDownOrDeletedHoldsNothingUp(t *testing.T) {
	forEach(t, everyKind, func(w *world) {
		web := w.deploy(app{name: "web", replicas: 6})
		w.finished(w.applyImage(newImage, when(func() bool { return web.evicted > 0 }, func(*job) { web.replicas = 2 })))
	})
}

func TestRevertIsNotHeldByTheBudgetOfPodsThatAreNotReady(t *testing.T) {
	forEach(t, adding, func(w *world) {
		web := w.deploy(app{name: "web", replicas: 3, minAvailable: 2, failsOnNew: true})
		w.applyImage(newImage, when(func() bool { return web.evicted > 0 }, (*job).kill))
		w.do(func() { web.minAvailable = 3 })
		r := w.apply()
		require.Error(w.t, r.Err)

		w.green(w.revert())
		w.kept(web, 2)
	})
}

func TestWhatWaitingCannotMendIsNamedBeforeAnyWrite(t *testing.T) {
	forEach(t, everyKind, func(w *world) {
		w.deploy(app{name: "cart", replicas: 3, minAvailable: 3})
		w.deploy(app{name: "pinned", replicas: 3, notes: map[string]string{workload.DoNotDisrupt: "true"}})
		w.start(app{name: "debug", replicas: 3})
		w.start(app{name: "backup", kind: workload.Job, replicas: 3, runsFor: never})
		time.Sleep(time.Hour)
		r := w.apply()
		w.failed(r, "budget shop/cart allows no eviction: it needs 3 of 3 pods", "shop/pinned-3 is not evicted: it has the annotation karpenter.sh/do-not-disrupt",
			"shop/debug-3 has no controller", "shop/backup-3 is not evicted: it runs to completion, and has run for 1h")
		assert.Zero(w.t, r.writes)
	})
}

func TestAllMissingPermissionsAreNamedAtOnce(t *testing.T) {
	forEach(t, everyKind, func(w *world) {
		w.settings.StartFirst = true
		w.lacks = []workload.Right{{Verb: "watch", Resource: "daemonsets"}, {Verb: "patch", Resource: "leases"}, workload.ChangesPods}
		r := w.apply()
		w.failed(r, "watch on daemonsets.apps", "patch on leases.coordination.k8s.io in namespace default", "patch on pods")
		assert.Zero(w.t, r.writes)
	})
}

func TestLongJobPausesTheDrainAndKeepsItsCordon(t *testing.T) {
	forEach(t, replacing, func(w *world) {
		report := w.start(app{name: "report", kind: workload.Job, replicas: 1, runsFor: time.Hour})
		cordoned := func() (nodes []*node) {
			w.do(func() { nodes = w.nodesWhere(func(n *node) bool { return n.cordoned }) })
			return nodes
		}
		require.ErrorAs(w.t, w.apply().Err, new(rollout.PausedError))
		require.Len(w.t, cordoned(), 1)
		require.ErrorContains(w.t, w.apply().Err, "longer than the drain's timeout")
		require.Len(w.t, cordoned(), 1)

		time.Sleep(time.Hour)
		w.finished(w.apply())
		assert.Zero(w.t, w.evicted(report))
	})
}

func TestSettingsAndAnnotationsThatLetAPodGo(t *testing.T) {
	job := func(notes map[string]string) app {
		return app{name: "work", kind: workload.Job, replicas: 3, runsFor: 10 * time.Minute, notes: notes}
	}
	for name, c := range map[string]struct {
		app
		evicted, lost int
		atLeast       time.Duration
	}{
		"evict_jobs":           {app: job(nil), evicted: 3},
		"safe-to-evict=false":  {app: job(map[string]string{workload.SafeToEvict: "false"}), atLeast: 8 * time.Minute},
		"evict_unmanaged_pods": {app: app{name: "debug", replicas: 3}, evicted: 3},
		"a time to wait":       {app: app{name: "web", kind: workload.Deployment, replicas: 3, notes: map[string]string{workload.DoNotDisrupt: "10m"}}, evicted: 3, atLeast: 8 * time.Minute},
		"Cluster API's skip":   {app: app{name: "web", kind: workload.Deployment, replicas: 3, labels: map[string]string{"cluster.x-k8s.io/drain": "skip"}}, lost: 3},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, deleting, func(w *world) {
				w.settings.EvictJobs, w.settings.EvictUnmanaged = true, true
				a := w.start(c.app)
				r := w.apply()
				w.finished(r)
				now, _ := w.seen(a)
				assert.Equal(t, []int{c.evicted, c.lost}, []int{now.evicted, now.lost})
				assert.InDelta(t, c.atLeast.Minutes(), r.took.Minutes(), 3)
			})
		})
	}
}

func TestContinueGoesOnAfterTheTimeoutWithAWarning(t *testing.T) {
	forEach(t, everyKind, func(w *world) {
		w.settings.ContinueOnTimeout = true
		w.deploy(app{name: "cart", replicas: 3, minAvailable: 3})
		r := w.apply()
		w.finished(r)
		require.NotEmpty(w.t, r.Warnings)
		assert.Contains(w.t, r.Warnings[0].Detail, "The disruption budget cart needs 3 healthy pods")
	})
}

func TestPodWithNowhereToGo(t *testing.T) {
	picky := app{name: "picky", replicas: 3, selector: map[string]string{"image": oldImage}}
	t.Run("fail", func(t *testing.T) {
		forEach(t, replacing, func(w *world) {
			a := w.deploy(picky)
			r := w.apply()
			require.ErrorContains(w.t, r.Err, "fits no Node")
			assert.Less(w.t, r.took, 5*time.Minute)
			w.kept(a, 2)
		})
	})
	t.Run("continue", func(t *testing.T) {
		forEach(t, replacing, func(w *world) {
			w.settings.OnNoRoom = drain.ContinueOnNoRoom
			a := w.deploy(picky)
			w.finished(w.apply())
			now, _ := w.seen(a)
			assert.Zero(w.t, now.lost)
		})
	})
	t.Run("wait", func(t *testing.T) {
		forEach(t, []kind{deleting}, func(w *world) {
			w.settings.OnNoRoom = drain.WaitOnNoRoom
			a := w.deploy(picky)
			w.green(w.applyImage(newImage, when(func() bool { return a.evicted > 0 }, func(*job) { w.launch("autoscaled", oldImage) })))
			w.kept(a, 2)
		})
	})
}

func TestStartFirstMovesASingleReplicaWithNoGap(t *testing.T) {
	for name, a := range map[string]app{"no budget": {replicas: 1}, "a budget that allows nothing": {replicas: 2, minAvailable: 2}} {
		t.Run(name, func(t *testing.T) {
			forEach(t, replacing, func(w *world) {
				w.settings.StartFirst, a.name = true, "admin"
				admin := w.deploy(a)
				w.finished(w.apply())
				w.kept(admin, a.replicas)
			})
		})
	}
}

func TestStartFirstTakesThePodBackIfItsReplacementFails(t *testing.T) {
	forEach(t, replacing, func(w *world) {
		w.settings.StartFirst = true
		admin := w.deploy(app{name: "admin", replicas: 1, failsOnNew: true})
		require.ErrorContains(w.t, w.apply().Err, "pod shop/admin-1 stays until its replacement is Ready")
		time.Sleep(time.Minute)
		w.unmarked()
		w.kept(admin, 1)
		w.do(func() { assert.Len(w.t, w.pods, 1) })
	})
}

func TestOtherPeoplesCordonsAndLabelsStay(t *testing.T) {
	inWorld(t, deleting, func(w *world) {
		w.deploy(app{name: "web", replicas: 3, failsOnNew: true})
		theirs := w.nodes[0]
		w.do(func() { theirs.cordoned, theirs.labels[corev1.LabelNodeExcludeBalancers] = true, "theirs" })
		require.Error(t, w.apply().Err)
		w.do(func() {
			assert.Equal(t, []*node{theirs}, w.nodesWhere(func(n *node) bool { return n.cordoned }))
			assert.Equal(t, "theirs", theirs.labels[corev1.LabelNodeExcludeBalancers])
			assert.Empty(t, theirs.notes)
		})
	})
}

func TestDrainThatRelease020LeftGoesOnFromItsCounts(t *testing.T) {
	inWorld(t, deleting, func(w *world) {
		web := w.deploy(app{name: "web", replicas: 3, failsOnNew: true})
		w.addPool(other, newImage)
		w.kind.prepare = nil
		w.do(func() {
			for _, n := range w.machinesOf(ours) {
				n.cordoned, n.notes[marks.NodeDrain] = true, `{"cordoned":true}`
			}
			first := w.nodes[0]
			first.labels[corev1.LabelNodeExcludeBalancers] = "fleetpool"
			first.notes[marks.NodeDrain] = `{"cordoned":true,"excluded":true,"owners":[{"uid":"u","kind":"ReplicaSet","namespace":"shop","name":"web-h","ready":3}]}`
			require.NoError(t, w.evict(w.podsOn(first)[0]))
		})
		time.Sleep(time.Minute)
		w.failed(w.apply(), "Deployment shop/web has 2 of 3 pods Ready")
		w.kept(web, 2)
	})
}

// L26
func TestTwoJobsThatRunOneRolloutHarmNothing(t *testing.T) {
	forEach(t, adding, func(w *world) {
		web := w.deploy(app{name: "web", replicas: 6})
		var jobs sync.WaitGroup
		w.applyImage(newImage, when(func() bool { return web.evicted > 0 }, func(*job) { jobs.Go(func() { w.apply() }) }))
		jobs.Wait()
		w.finished(w.apply())
		w.kept(web, 5)
		w.do(func() { assert.Len(w.t, w.nodes, size) })
	})
}

// L30
func TestUndoThatFailsIsFinishedByARevert(t *testing.T) {
	forEach(t, everyKind, func(w *world) {
		web := w.deploy(app{name: "web", replicas: 6})
		r := w.applyImage(newImage, when(func() bool { return web.evicted > 0 }, func(j *job) {
			w.refusesNodes = true
			j.stop()
		}))
		require.Len(w.t, r.Warnings, 1)
		assert.Contains(w.t, r.Warnings[0].Summary, "are still cordoned")
		w.do(func() { w.refusesNodes = false })
		w.green(w.revert())
		w.kept(web, 5)
	})
}

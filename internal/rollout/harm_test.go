package rollout_test

import (
	"context"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/workload"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/marks"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout"
)

// The tests in this file are of rollouts that could be green over an outage.

// L1
func TestRerunsDoNoMoreHarmThanTheFirstRun(t *testing.T) {
	forEach(t, replacing, func(w *world) {
		web := w.deploy(app{name: "web", replicas: 3, failsOnNew: true})
		for range 4 {
			w.failed(w.apply(), "timed out after 15m0s", "Deployment shop/web has 2 of 3 pods Ready")
			w.kept(web, 2)
		}
		w.green(w.revert())
		w.kept(web, 2)
	})
}

func TestKilledRerunsDoNoMoreHarmEither(t *testing.T) {
	forEach(t, replacing, func(w *world) {
		web := w.deploy(app{name: "web", replicas: 3, failsOnNew: true})
		w.applyImage(newImage, when(func() bool { return web.evicted > 0 }, (*job).kill))
		w.failed(w.apply(), "Deployment shop/web has 2 of 3 pods Ready")
		w.kept(web, 2)
	})
}

// L2, L12
func TestOldMachinesOutliveAPodThatCrashesDuringTheSoak(t *testing.T) {
	forEach(t, soaking, func(w *world) {
		w.soak = 20 * time.Second
		web := w.deploy(app{name: "web", replicas: 3, crashesAfter: 15 * time.Second})
		require.Error(w.t, w.apply().Err)
		require.Equal(w.t, size, w.oldMachines())
		time.Sleep(time.Minute)
		w.do(func() {
			assert.Empty(w.t, w.podsWhere(func(p *pod) bool { return p.node.image == newImage }), "the crashing pods have been put back")
		})
		w.kept(web, 0)
	})
}

// L3
func TestNothingIsWrittenIfTheNodesAreInDoubt(t *testing.T) {
	forEach(t, everyKind, func(w *world) {
		w.doubt = "it may be the wrong cluster"
		r := w.apply()
		w.failed(r, w.doubt)
		assert.Zero(w.t, r.writes)
	})
}

// L4
func TestPodsThatTolerateACordonKeepTheirBudget(t *testing.T) {
	forEach(t, replacing, func(w *world) {
		web := w.deploy(app{name: "web", replicas: 12, minAvailable: 11, tolerates: true})
		r := w.apply()
		if w.kind.name != rolling.name { // A roll loses them a Node at a time, which the budget allows.
			require.ErrorContains(w.t, r.Err, "keep coming back to the cordoned Nodes")
		}
		time.Sleep(time.Minute)
		now, ready := w.seen(web)
		assert.Equal(w.t, []int{11, 12}, []int{now.fewest, ready})
	})
}

func TestPodThatKeepsReturningEndsWithItsMachineIfItsBudgetAllows(t *testing.T) {
	forEach(t, []kind{shrinking}, func(w *world) {
		web := w.deploy(app{name: "web", replicas: 3, minAvailable: 1, tolerates: true})
		r := w.apply()
		w.finished(r)
		require.Len(w.t, r.Warnings, 1)
		assert.Equal(w.t, "pods of Deployment shop/web end with their machines", r.Warnings[0].Summary)
		now, _ := w.seen(web)
		assert.Equal(w.t, []int{2, 1}, []int{now.fewest, now.lost})
	})
}

// L5
func TestRefusedCordonIsAFailure(t *testing.T) {
	forEach(t, everyKind, func(w *world) {
		web := w.deploy(app{name: "web", replicas: 6, minAvailable: 5})
		w.refusesNodes = true
		w.failed(w.apply(), "denied by an admission policy")
		assert.Zero(w.t, w.evicted(web))
	})
}

// L6
func TestNodeThatComesBackIsDrainedLikeAnyOther(t *testing.T) {
	for _, status := range []corev1.ConditionStatus{corev1.ConditionFalse, corev1.ConditionUnknown} {
		t.Run(string(status), func(t *testing.T) {
			forEach(t, everyKind, func(w *world) {
				web := w.deploy(app{name: "web", replicas: 6, minAvailable: 5})
				w.finished(w.applyImage(newImage, when(func() bool { return w.nodes[size-1].cordoned }, func(*job) {
					blipping := w.nodes[size-1]
					blipping.ready = status
					time.AfterFunc(8*time.Second, func() { w.do(func() { blipping.ready = corev1.ConditionTrue }) })
					time.AfterFunc(9*time.Second, func() { w.do(func() { web.fewest = w.ready(web) }) })
				})))
				w.kept(web, 5)
			})
		})
	}
}

// L7
func TestWorkloadWhosePodsAreNotMadeAgainLosesOnlyOne(t *testing.T) {
	for owner, cause := range map[string]string{workload.Deployment: "has 2 of 3 pods Ready, and none is starting", operated: "has not replaced the last one"} {
		t.Run(owner, func(t *testing.T) {
			forEach(t, everyKind, func(w *world) {
				web := w.start(app{name: "web", kind: owner, replicas: 3})
				w.do(func() { web.refused = true })
				for range 2 {
					require.ErrorContains(w.t, w.apply().Err, cause)
					now, ready := w.seen(web)
					assert.Equal(w.t, []int{2, 0}, []int{ready, now.lost})
				}
			})
		})
	}
}

func TestOperatorThatStartsNoPodHoldsNothingUp(t *testing.T) {
	forEach(t, replacing, func(w *world) {
		runner := w.start(app{name: "runner", kind: operated, replicas: 1})
		w.do(func() { runner.refused = true })
		r := w.apply()
		w.finished(r)
		require.Len(w.t, r.Warnings, 1)
		assert.Equal(w.t, "Cluster.example.com shop/runner has not replaced a pod that was evicted", r.Warnings[0].Summary)
	})
}

// L8
func TestWorkloadWithNoBudgetLosesAQuarterAtMost(t *testing.T) {
	forEach(t, everyKind, func(w *world) {
		pair, many := w.deploy(app{name: "pair", replicas: 2, packed: true}), w.deploy(app{name: "many", replicas: 9, packed: true})
		db := w.start(app{name: "db", kind: workload.StatefulSet, replicas: 3, hasVolume: true})
		w.settings.BatchSize = size
		w.finished(w.apply())
		w.kept(pair, 1)
		w.kept(many, 7)
		w.kept(db, 2)
	})
}

func TestReplacementMustStayReadyForItsMinReadySeconds(t *testing.T) {
	forEach(t, replacing, func(w *world) {
		web := w.deploy(app{name: "web", replicas: 3, minReady: time.Minute, crashesAfter: 50 * time.Second})
		w.failed(w.apply(), "Deployment shop/web has 2 of 3 pods Ready")
		now, _ := w.seen(web)
		assert.Equal(w.t, 2, now.fewest)
	})
}

// L9
func TestJobFinishesFirst(t *testing.T) {
	forEach(t, everyKind, func(w *world) {
		report := w.start(app{name: "report", kind: workload.Job, replicas: 3, runsFor: 10 * time.Minute})
		r := w.apply()
		w.finished(r)
		now, _ := w.seen(report)
		assert.Zero(w.t, now.evicted+now.lost)
		assert.Greater(w.t, r.took, 8*time.Minute)
	})
}

// L10
func TestNoPodMovesToANodeThatIsNotUsable(t *testing.T) {
	for name, spoil := range map[string]func(*node){
		"cordoned": func(n *node) { n.cordoned = true },
		"tainted": func(n *node) {
			n.taints = []corev1.Taint{{Key: "node.cilium.io/agent-not-ready", Effect: corev1.TaintEffectNoSchedule}}
		},
	} {
		t.Run(name, func(t *testing.T) {
			forEach(t, replacing, func(w *world) {
				web := w.deploy(app{name: "web", replicas: 3})
				w.do(func() { w.onJoin = spoil })
				require.Error(w.t, w.apply().Err)
				assert.Zero(w.t, w.evicted(web))
				assert.Equal(w.t, size, w.oldMachines())
			})
		})
	}
}

// L11
func TestDaemonSetsAreReadyBeforePodsMove(t *testing.T) {
	t.Run("never", func(t *testing.T) {
		forEach(t, replacing, func(w *world) {
			w.start(app{name: "cni", kind: workload.DaemonSet, failsOnNew: true})
			web := w.deploy(app{name: "web", replicas: 3})
			w.failed(w.apply(), "DaemonSet shop/cni is not Ready on Node new-04")
			assert.Zero(w.t, w.evicted(web))
		})
	})
	t.Run("late", func(t *testing.T) {
		forEach(t, replacing, func(w *world) {
			plugin, web := w.start(app{name: "gpu", kind: workload.DaemonSet, startsIn: 2 * time.Minute}), w.deploy(app{name: "web", replicas: 3})
			w.finished(w.applyImage(newImage, when(func() bool { return web.evicted > 0 }, func(*job) {
				assert.Equal(w.t, len(w.nodes), w.ready(plugin))
			})))
			assert.Zero(w.t, w.evicted(plugin))
		})
	})
}

// L13
func TestTwoJobsTakeTurns(t *testing.T) {
	for name, afterEviction := range map[string]func(*job){"both run": func(*job) {}, "one is killed": (*job).kill} {
		t.Run(name, func(t *testing.T) {
			forEach(t, everyKind, func(w *world) {
				w.addPool("second", "any")
				web := w.deploy(app{name: "web", replicas: 6, startsIn: time.Minute})
				w.addPool("spare", "any")
				killOnce := when(func() bool { return web.evicted > 0 }, afterEviction)
				deleteSecond := func(ctx context.Context, r *rollout.Runner, j *job) error { return r.Run(ctx, w.deletion(j, "second")) }
				var jobs sync.WaitGroup
				for _, apply := range []func() result{
					func() result { return w.applyImage(newImage, killOnce) },
					func() result { return w.applyWith("second", deleteSecond, killOnce) },
				} {
					jobs.Go(func() {
						if apply().Err != nil {
							time.Sleep(time.Minute)
							assert.NoError(w.t, apply().Err)
						}
					})
				}
				jobs.Wait()
				w.kept(web, 5)
				assert.Equal(w.t, w.kind.left, w.oldMachines())
				w.do(func() { assert.Empty(w.t, w.machinesOf("second")) })
			})
		})
	}
}

func TestJobThatLosesTheLeaseEvictsNothingUntilItHasItAgain(t *testing.T) {
	forEach(t, everyKind, func(w *world) {
		web := w.deploy(app{name: "web", replicas: 6, packed: w.kind.left == 0})
		w.finished(w.applyImage(newImage, when(func() bool { return web.evicted > 0 }, func(j *job) {
			close(j.lost)
			w.holder = &job{}
			time.AfterFunc(time.Hour, func() {
				w.do(func() {
					assert.Equal(w.t, 1, web.evicted)
					w.holder = nil
				})
			})
		})))
	})
}

// L15. The model notes a machine that ends too early.
func TestLoadBalancersGetTheirTime(t *testing.T) {
	forEach(t, everyKind, func(w *world) {
		w.do(func() { w.hasNodePorts = true })
		w.deploy(app{name: "web", replicas: 3})
		w.finished(w.apply())
	})
}

// L15
func TestLoadBalancersGetTheirTimeFromALabelThatIsAlreadyThere(t *testing.T) {
	for name, mark := range map[string]string{"someone else's": "", "a killed job's": `{"excluded":true,"excluded_at":1,"rollout":"ours"}`} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, shrinking, func(w *world) {
				w.do(func() {
					w.hasNodePorts = true
					for _, n := range w.nodes[1:] {
						n.labels[corev1.LabelNodeExcludeBalancers], n.excludedAt = "true", time.Now()
						if mark != "" {
							n.notes[marks.NodeDrain] = mark
						}
						n.version++
					}
				})
				time.Sleep(2 * tick)
				w.finished(w.apply())
			})
		})
	}
}

func TestTimeSpentDrainingCountsForLoadBalancers(t *testing.T) {
	inWorld(t, deleting, func(w *world) {
		w.do(func() { w.hasNodePorts = true })
		w.settings.BatchSize = size
		w.deploy(app{name: "web", replicas: 1, startsIn: 2 * time.Minute})
		r := w.apply()
		w.finished(r)
		assert.Less(t, r.took, 2*time.Minute+w.settings.LoadBalancerDelay/2)
	})
}

// L16
func TestAutoscalersAreKeptOffTheNewNodes(t *testing.T) {
	forEach(t, adding, func(w *world) {
		web := w.deploy(app{name: "web", replicas: 3})
		w.finished(w.applyImage(newImage, when(func() bool { return web.evicted > 0 }, func(*job) {
			for _, n := range w.nodesWhere(func(n *node) bool { return n.image == newImage }) {
				assert.Equal(w.t, "true", n.notes["cluster-autoscaler.kubernetes.io/scale-down-disabled"], n.name)
			}
		})))
	})
}

// L18, L20
func TestNothingIsRemovedOnTheStrengthOfASuccessorThatHasFailed(t *testing.T) {
	forEach(t, adding, func(w *world) {
		web := w.deploy(app{name: "web", replicas: 3})
		r := w.applyImage(newImage, when(func() bool { return web.evicted > 0 }, func(*job) { w.nodes[len(w.nodes)-1].ready = corev1.ConditionFalse }))
		w.failed(r, "timed out after 10m0s")
	})
}

func TestCriticalPodsGoLast(t *testing.T) {
	forEach(t, replacing, func(w *world) {
		dns, web := w.deploy(app{name: "dns", replicas: 3, critical: true}), w.deploy(app{name: "web", replicas: 3})
		w.finished(w.applyImage(newImage, func(*job) {
			for _, p := range w.podsWhere(func(p *pod) bool { return p.app == dns && p.terminating() }) {
				assert.False(w.t, slices.ContainsFunc(w.podsOn(p.node), func(p *pod) bool { return p.app == web }))
			}
		}))
	})
}

func TestOperatorLosesOnePodAtATimeWhileBothItsBudgetsAllowOne(t *testing.T) {
	inWorld(t, deleting, func(w *world) {
		w.settings.BatchSize = size
		db := w.start(app{name: "db", kind: operated, replicas: 3})
		w.do(func() { db.primary, db.switching = w.pods[0], true })
		w.finished(w.apply())
		w.kept(db, 2)
	})
}

func TestOperatorLosesNoSecondPodWhileAllThatAreLeftHaveOneBudget(t *testing.T) {
	inWorld(t, deleting, func(w *world) {
		w.settings.BatchSize = size
		db := w.start(app{name: "db", kind: operated, replicas: 2})
		w.do(func() { db.primary, db.switching, db.refused = w.pods[1], true, true })
		w.finished(w.applyImage(newImage, when(func() bool { return db.evicted > 0 }, func(*job) {
			time.AfterFunc(30*time.Second, func() { w.do(func() { db.refused = false }) })
		})))
		w.kept(db, 1)
	})
}

func TestOperatorLosesOnePodAtATimeWhileItHasNoPrimary(t *testing.T) {
	inWorld(t, deleting, func(w *world) {
		w.settings.BatchSize = size
		db := w.start(app{name: "db", kind: operated, replicas: 3, minAvailable: 1, demoted: true})
		w.finished(w.apply())
		w.kept(db, 2)
	})
}

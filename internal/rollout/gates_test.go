package rollout_test

import (
	"context"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/marks"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/gate"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/roll"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/rotation"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/share"
)

// reversible are the kinds whose server knows that the old image is what ran before.
var reversible = []kind{
	{name: "rotation", run: func(ctx context.Context, r *rollout.Runner, s server) error {
		return r.Run(ctx, &rotation.Rotation{Pools: turningPools{&pools{s}, r}, Soak: s.soak, Drains: true})
	}},
	{name: "roll", run: func(ctx context.Context, r *rollout.Runner, s server) error {
		turning := turningFleet{&fleet{s}}
		return r.Run(ctx, &turningRoll{turning.roll(), turning, r})
	}},
	swapping,
}

// isUnfinished reports whether the vendor shows a trace of a rollout: a record, or a stand-in.
func (w *world) isUnfinished() (traced bool) {
	w.do(func() { traced = w.tag != "" || len(w.machinesOf(other)) > 0 })
	return traced
}

func (w *world) turnsBack(r *rollout.Runner) bool {
	return !w.neverTurns && (r.Wrote || w.isUnfinished())
}

type turningPools struct {
	*pools
	runner *rollout.Runner
}

func (p turningPools) Read(ctx context.Context) (pool, standIn rotation.Observed, err error) {
	pool, standIn, err = p.pools.Read(ctx)
	standIn.Undone = p.image == oldImage
	return pool, standIn, err
}

func (p turningPools) TurnBack() (bool, error) {
	p.image = oldImage
	return p.turnsBack(p.runner), nil
}

type turningFleet struct{ *fleet }

func (f turningFleet) roll() *roll.Roll {
	return &roll.Roll{Server: f, BatchSize: share.Share{Count: 1}, Pause: f.soak, Drains: true}
}

func (f turningFleet) Read(ctx context.Context, fresh client.Freshness) (roll.Fleet, error) {
	seen, err := f.fleet.Read(ctx, fresh)
	seen.Heading = map[string]roll.Heading{oldImage: roll.Back, newImage: roll.Ahead}[f.image]
	return seen, err
}

type turningRoll struct {
	*roll.Roll
	server turningFleet
	runner *rollout.Runner
}

func (r *turningRoll) TurnBack(context.Context, error) (bool, error) {
	if !r.server.turnsBack(r.runner) {
		return false, nil
	}
	r.server.image = oldImage
	back := r.server.roll()
	back.Follow(r.Roll)
	r.Roll = back
	return true, nil
}

// checkThat adds a check, which is asked each second with the cluster standing still.
func (w *world) checkThat(verdict func() gate.Verdict) {
	w.checks = append(w.checks, gate.Check{Name: "app", Interval: time.Second, Ask: func(context.Context) (a gate.Answer) {
		w.do(func() { a.Verdict = verdict() })
		return a
	}})
}

// turnsWhen is good until a condition first holds, and then has that verdict for good.
func turnsWhen(verdict gate.Verdict, holds func() bool) func() gate.Verdict {
	turned := false
	return func() gate.Verdict {
		if turned = turned || holds(); turned {
			return verdict
		}
		return gate.Good
	}
}

func (w *world) hasLostAnOldMachine() bool {
	return len(w.nodesWhere(func(n *node) bool { return n.image == oldImage })) < size
}

func (w *world) isBack() {
	w.t.Helper()
	require.Equal(w.t, size, w.oldMachines())
	w.do(func() {
		assert.Len(w.t, w.nodes, size)
		assert.Empty(w.t, w.notes, "the Lease")
		assert.Empty(w.t, w.tag)
	})
	w.unmarked()
}

func TestBadCheckStopsTheEvictionsAtOnce(t *testing.T) {
	forEach(t, everyKind, func(w *world) {
		web, evicted := w.deploy(app{name: "web", replicas: 9, minAvailable: 8, startsIn: tick}), 0
		w.checkThat(func() gate.Verdict {
			evicted = web.evicted
			return turnsWhen(gate.Bad, func() bool { return evicted > 0 })()
		})
		w.checks[0].Interval = 2 * tick
		r := w.apply()
		w.failed(r, `health check "app" has failed 3 times in a row`)
		assert.Equal(w.t, 1, evicted, "by the third bad answer")
		assert.Nil(w.t, r.Back)
	})
}

func TestBadCheckStopsARolloutBeforeItsFirstWrite(t *testing.T) {
	forEach(t, everyKind, func(w *world) {
		w.checkThat(func() gate.Verdict { return gate.Bad })
		r := w.apply()
		w.failed(r, "before the first write")
		assert.Zero(w.t, r.writes)
	})
}

func TestCheckThatFlapsOnlySlowsARollout(t *testing.T) {
	forEach(t, everyKind, func(w *world) {
		web, answers := w.deploy(app{name: "web", replicas: 3, minAvailable: 2}), 0
		w.soak, w.rollsBack = time.Minute, true
		w.checkThat(func() gate.Verdict {
			answers++
			return []gate.Verdict{gate.Good, gate.Bad, gate.Bad, gate.CannotTell, gate.Bad, gate.Good}[answers%6]
		})
		w.finished(w.apply())
		w.kept(web, 2)
	})
}

func TestCheckThatCannotTellStopsARolloutAndNeverSendsItBack(t *testing.T) {
	for name, evicted := range map[string]int{"in the drain": 1, "before the removal": 0} {
		t.Run(name, func(t *testing.T) {
			forEach(t, reversible, func(w *world) {
				web := w.deploy(app{name: "web", replicas: 6, minAvailable: 5})
				w.soak, w.rollsBack, w.settings.ContinueOnTimeout = time.Minute, true, true
				isEmptied := func(n *node) bool { return n.cordoned && len(w.podsOn(n)) == 0 }
				w.checkThat(turnsWhen(gate.CannotTell, func() bool { return (evicted > 0 && web.evicted > 0) || len(w.nodesWhere(isEmptied)) > 0 }))
				r := w.apply()
				w.failed(r, "timed out after 15m0s", `health check "app" cannot tell`)
				assert.Nil(w.t, r.Back)
			})
		})
	}
}

func TestBadImageGoesBack(t *testing.T) {
	forEach(t, reversible, func(w *world) {
		web := w.deploy(app{name: "web", replicas: 3, minAvailable: 2, failsOnNew: true})
		w.rollsBack = true
		r := w.apply()
		require.ErrorContains(w.t, r.Err, "has 2 of 3 pods Ready")
		require.True(w.t, r.WentBack(), r.Back)
		w.isBack()
		w.kept(web, 2)
	})
}

func TestInterruptedRolloutDoesNotGoBack(t *testing.T) {
	forEach(t, reversible, func(w *world) {
		web := w.deploy(app{name: "web", replicas: 3, minAvailable: 2})
		w.rollsBack = true
		r := w.applyImage(newImage, when(func() bool { return web.evicted > 0 }, func(j *job) { j.stop() }))
		require.ErrorIs(w.t, r.Err, client.ErrInterrupted)
		assert.Nil(w.t, r.Back)
	})
}

func TestKilledRollbackEndsAsTheNextApplySays(t *testing.T) {
	for name, next := range map[string]func(*world){
		"the same": func(w *world) {
			isUnfinished := w.isUnfinished()
			if r := w.apply(); assert.ErrorContains(w.t, r.Err, "has failed 3 times") {
				require.Equal(w.t, isUnfinished, r.WentBack(), r.Back)
			}
			w.isBack()
		},
		"a revert": func(w *world) {
			w.green(w.revert())
			w.isBack()
		},
		"forward": func(w *world) {
			w.checks = nil
			w.finished(w.apply())
		},
	} {
		for _, k := range slices.Concat(reversible, []kind{swappingMasters}) {
			t.Run(k.name+", "+name, func(t *testing.T) {
				forEachWrite(t, k, func(w *world, write int) bool { return w.killRollback(write, next) })
			})
		}
	}
}

func TestUnfinishedRolloutThatDoesNotTurnBackKeepsItsCounts(t *testing.T) {
	forEach(t, reversible, func(w *world) {
		web := w.deploy(app{name: "web", replicas: 3, minAvailable: 2})
		w.rollsBack, w.neverTurns = true, true
		w.applyImage(newImage, when(func() bool { return web.evicted > 0 }, (*job).kill))
		w.checkThat(func() gate.Verdict { return gate.Bad })
		require.ErrorContains(w.t, w.apply().Err, "before the first write")
		w.do(func() {
			assert.Equal(w.t, map[string]string{marks.CountsPrefix + ours: `{"Deployment shop/web":3}`}, w.notes)
		})
	})
}

func TestRollbackKilledAtItsVeryEndKeepsItsCountsWhileAWorkloadIsShort(t *testing.T) {
	forEach(t, reversible, func(w *world) {
		web := w.deploy(app{name: "web", replicas: 2})
		left := map[string]string{marks.CountsPrefix + ours: `{"Deployment shop/web":3}`}
		w.do(func() { w.notes, web.replicas, web.refused = maps.Clone(left), 3, true })
		w.rollsBack = true
		w.checkThat(func() gate.Verdict { return gate.Bad })
		time.Sleep(2 * tick)

		r := w.apply()
		w.failed(r, "before the first write")
		require.NotNil(w.t, r.Back)
		require.ErrorContains(w.t, r.Back.Err, "Deployment shop/web has 2 of 3 pods Ready")
		w.do(func() {
			assert.Equal(w.t, left, w.notes)
			web.refused = false
		})

		w.failed(w.apply(), "before the first write")
		w.isBack()
	})
}

// killRollback kills a rollout at that write after its check has gone bad, halfway through.
func (w *world) killRollback(write int, next func(*world)) (reached bool) {
	web := w.deploy(app{name: "web", replicas: 3, minAvailable: 2})
	w.soak, w.rollsBack = 10*time.Second, true
	isHalfway := w.hasLostAnOldMachine
	if w.kind.name == swapping.name { // Its one detach is its last step.
		isHalfway = func() bool { return web.evicted > 1 }
	}
	verdict, isBad, writes := turnsWhen(gate.Bad, isHalfway), false, 0
	w.checkThat(func() gate.Verdict {
		isBad = verdict() == gate.Bad
		return verdict()
	})
	r := w.applyImage(newImage, func(j *job) {
		if !isBad {
			return
		}
		writes++
		if writes == write {
			reached = true
			j.kill()
		}
	})
	if reached {
		next(w)
	} else {
		require.Greater(w.t, write, 10)
		require.True(w.t, r.WentBack(), r.Back)
		w.isBack()
	}
	time.Sleep(time.Minute)
	w.kept(web, 2)
	return reached
}

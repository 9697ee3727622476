package roll

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/share"
)

type smallFleet struct {
	from, to               Target
	oldWeights, newWeights []float64
	batch                  int
}

func (f smallFleet) model() *model {
	m := newModel(f.from, f.oldWeights, f.newWeights)
	m.batch, m.staleLooks = f.batch, f.from.Total%2
	return m
}

// smallFleets has every target up to 3, each with every mix of weights, and with every other such target.
func smallFleets() (all []smallFleet) {
	var targets []Target
	for total := range 4 {
		for other := range total + 1 {
			targets = append(targets, Target{Total: total, Other: other})
		}
	}
	one := []float64{1}
	for _, from := range targets[1:] {
		for batch := 1; batch <= min(from.Total, 2); batch++ {
			for _, to := range targets {
				all = append(all, smallFleet{from, to, one, one, batch})
			}
			for _, weights := range [][2][]float64{{{2}, {1}}, {{1}, {2}}, {{1, 2}, {2, 1}}, {{2}, {1, 3}}} {
				all = append(all, smallFleet{from, from, weights[0], weights[1], batch})
			}
		}
	}
	return all
}

// afterEachStep runs a test for each small fleet and each step of its undisturbed roll.
func afterEachStep(t *testing.T, keep func(smallFleet) bool, test func(ctx context.Context, f smallFleet, m *model, at func(func())) error) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		runs := 0
		for _, f := range smallFleets() {
			for step, reached := 1, keep == nil || keep(f); reached; step, runs = step+1, runs+1 {
				m := f.model()
				reached = false
				err := test(t.Context(), f, m, func(disturb func()) {
					m.afterStep = func() {
						if m.steps == step {
							reached = true
							disturb()
						}
					}
				})
				if broken := m.settled(); err != nil || broken != nil {
					t.Fatalf("%+v, disturbed after step %d: %v %q", f, step, err, broken)
				}
			}
		}
		assert.Greater(t, runs, 500)
	})
}

func (m *model) applyUntilKilled(ctx context.Context, to Target, at func(func())) {
	ctx, kill := context.WithCancel(ctx)
	defer kill()
	at(kill)
	_, _ = m.apply(ctx, newImage, &to)
}

func TestKilledRollResumes(t *testing.T) {
	afterEachStep(t, nil, func(ctx context.Context, f smallFleet, m *model, at func(func())) error {
		m.applyUntilKilled(ctx, f.to, at)
		_, err := m.apply(ctx, newImage, &f.to)
		m.breaks(m.inVain > 0, "%d launches in vain", m.inVain)
		return err
	})
}

func TestKilledRollCanBeReverted(t *testing.T) {
	afterEachStep(t, nil, func(ctx context.Context, f smallFleet, m *model, at func(func())) error {
		m.applyUntilKilled(ctx, f.to, at)
		m.ended, m.formerTarget = nil, f.to
		_, err := m.apply(ctx, oldImage, &f.from)
		plain := len(f.oldWeights) == 1
		m.breaks(plain && slices.ContainsFunc(m.ended, func(i *machine) bool { return i.image == oldImage }), "the revert ended an old instance")
		return err
	})
}

func keepsTarget(f smallFleet) bool { return f.from == f.to }

func TestRollOutlastsALostInstance(t *testing.T) {
	for lost := range 4 {
		t.Run(fmt.Sprint("instance ", lost), func(t *testing.T) {
			afterEachStep(t, keepsTarget, func(ctx context.Context, f smallFleet, m *model, at func(func())) error {
				at(func() {
					n := lost % len(m.machines)
					m.machines = slices.Delete(m.machines, n, n+1)
				})
				_, err := m.apply(ctx, newImage, &f.to)
				m.breaks(m.inVain > 2, "%d launches in vain", m.inVain) // AWS may replace it before a look shows the loss.
				return err
			})
		})
	}
}

func TestSomeoneElsesTargetStands(t *testing.T) {
	for _, change := range []int{-1, 6} {
		t.Run(fmt.Sprint(change), func(t *testing.T) {
			afterEachStep(t, keepsTarget, func(ctx context.Context, f smallFleet, m *model, at func(func())) error {
				m.staleLooks = 0
				at(func() {
					// They set the total, and can go no lower than the other kind's part.
					if total := f.from.Total + change; total >= m.setting.Target.Other && m.setting.KeepsExcess && total != m.setting.Target.Total {
						m.setting.Target.Total, m.own.Target.Total = total, total
					}
				})
				_, err := m.apply(ctx, newImage, nil)
				return err
			})
		})
	}
}

func TestFailedRollCostsNoOldInstanceAndItsRevertEndsOnlyNewOnes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, f := range slices.DeleteFunc(smallFleets(), func(f smallFleet) bool { return !keepsTarget(f) }) {
			for _, cause := range []string{"has not joined the cluster", "launched"} {
				m := f.model()
				old := slices.Clone(m.machines)
				if m.badImage = newImage; cause == "launched" {
					m.badImage, m.scarceImage = 0, newImage
				}
				outcome, err := m.apply(t.Context(), newImage, &f.to)
				require.ErrorIs(t, err, context.DeadlineExceeded, f)
				require.ErrorContains(t, err, cause, f)
				require.Empty(t, m.ended, f)
				require.True(t, outcome.Unfinished, f)
				require.True(t, outcome.Extra > 0 || cause == "launched", f)

				m.launches = 0
				_, err = m.apply(t.Context(), oldImage, &f.from)
				require.NoError(t, err, f)
				require.Empty(t, m.settled(), f)
				require.Equal(t, old, m.machines, f)
				require.Zero(t, m.launches, f)
			}
		}
	})
}

func TestEachBatchPausesOnceAndOutsideItsLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := smallFleet{from: Target{Total: 5}, oldWeights: []float64{1}, newWeights: []float64{1}, batch: 2}.model()
		m.machines[1].sick, m.machines[3].sick = true, true
		sick, began := []*machine{m.machines[1], m.machines[3]}, time.Now()
		outcome, err := m.apply(t.Context(), newImage, nil)
		require.NoError(t, err)
		assert.Equal(t, Outcome{Modified: true, Replaced: 5}, outcome)
		assert.Equal(t, 3*time.Hour, time.Since(began).Round(time.Hour))
		assert.Equal(t, sick, m.ended[:2], "those that serve nothing go first")
		assert.Equal(t, 5, m.launches)
		assert.Empty(t, m.settled())
	})
}

func TestResizeThatMeetsSomeoneElsesStops(t *testing.T) {
	for step, want := range map[int]error{0: ErrChanged, 2: ErrOverwritten} {
		synctest.Test(t, func(t *testing.T) {
			m := newModel(Target{Total: 2}, []float64{1}, []float64{1})
			m.wanted, m.own.Target.Total = newImage, 3
			m.afterStep = func() {
				if m.steps == step {
					m.setting.Target.Total = 9
				}
			}
			m.afterStep()
			_, err := run(t.Context(), &Roll{Server: &job{model: m}, Resize: &Resize{From: Target{Total: 2}, To: m.own.Target}, BatchSize: share.Share{Count: 1}})
			assert.ErrorIs(t, err, want)
			assert.Equal(t, 9, m.record().UserSetting(m.setting).Target.Total)
			assert.Empty(t, m.ended)
		})
	}
}

func TestShrinkEndsOutdatedThenSickThenYoungInstances(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newModel(Target{Total: 6}, []float64{1}, nil)
		all := slices.Clone(m.machines)
		all[2].image, all[1].sick, m.own.Target.Total = newImage, true, 3
		_, err := run(t.Context(), &Roll{Server: &job{model: m}, Resize: &Resize{From: Target{Total: 6}, To: m.own.Target}})
		require.NoError(t, err)
		assert.Equal(t, []*machine{all[1], all[2], all[5]}, m.ended)
		assert.Empty(t, m.settled())
	})
}

func TestSpotInstanceThatAWSNoLongerCountsIsNotSpare(t *testing.T) {
	own := Setting{Target: Target{Total: 1}}
	f := Fleet{Setting: own, Instances: []Instance{{ID: "at risk", Weight: 1}, {ID: "successor", Weight: 1}}, Counted: [2]float64{1}}
	assert.Equal(t, finish, nextStep(f, goal{own: own, batchSize: 1}).action)
	f.Counted[Default] = 2
	assert.Equal(t, note, nextStep(f, goal{own: own, batchSize: 1}).action)
}

func TestRecordSurvivesItsTag(t *testing.T) {
	r := Record{Own: Setting{Target: Target{4, 1}}, Raised: []Target{{6, 1}, {5, 2}}, Drains: true, Weights: map[string]float64{"m5.large": 0.5}}
	assert.Equal(t, "own=4/1 excess=end raised=6/1 raised=5/2 drains m5.large=0.5", r.String())
	assert.Equal(t, &r, ParseRecord(r.String()))

	for n := range 100 {
		r.Weights[fmt.Sprintf("m%d.large", n)] = 2
	}
	assert.LessOrEqual(t, len(r.String()), maxRecord)
	assert.Equal(t, r.Raised, ParseRecord(r.String()).Raised)

	live := Setting{Target: Target{6, 1}}
	for _, spoiled := range []string{"", "raised=6/1 excess=end", "own=-1/0 raised=6/1", strings.Repeat("=", 9)} {
		assert.Equal(t, Setting{Target: live.Target, KeepsExcess: true}, ParseRecord(spoiled).UserSetting(live), spoiled)
	}
}

func TestWayBackLeadsToTheSizeFromBeforeAKilledRoll(t *testing.T) {
	record := ParseRecord(Record{Own: Setting{Target: Target{Total: 2}}, Raised: []Target{{Total: 4}}, Was: Target{Total: 3}}.String())
	resizeBack := func(live int) *Resize {
		return (&Roll{fleet: Fleet{Record: record, Setting: Setting{Target: Target{Total: live}}}}).ResizeBack()
	}
	assert.Equal(t, &Resize{From: Target{Total: 2}, To: Target{Total: 3}}, resizeBack(4))
	assert.Nil(t, resizeBack(9), "someone else has set that target")
}

func TestShareOfInstancesLeavesOutTheExtraOnes(t *testing.T) {
	f := Fleet{Setting: Setting{Target: Target{Total: 10}}, Instances: slices.Repeat([]Instance{{Weight: 1}}, 13)}
	assert.InDelta(t, 13, f.ownInstances(), slack)
	f.Record = &Record{}
	assert.InDelta(t, 10, f.ownInstances(), slack)
}

// L23
func TestRerunEndsANewInstanceThatNeverJoined(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newModel(Target{Total: 3}, []float64{1}, []float64{1})
		m.badImage = newImage
		_, err := m.apply(t.Context(), newImage, nil)
		require.ErrorContains(t, err, "has not joined the cluster")
		dud := m.machines[3]
		m.badImage, dud.sick = 0, true

		_, err = m.apply(t.Context(), newImage, nil)
		require.NoError(t, err)
		assert.Equal(t, dud, m.ended[0])
		assert.Equal(t, 4, m.launches)
		assert.Empty(t, m.settled())
	})
}

// L24
func TestInstanceThatAWSNoLongerCountsMayGoOnShuttingDown(t *testing.T) {
	g := goal{own: Setting{Target: Target{Total: 1}}, batchSize: 1}
	f := Fleet{Setting: Setting{Target: g.own.Target, KeepsExcess: true}, Record: &Record{Own: g.own}, Instances: []Instance{{Weight: 1}}, Ending: 1, Counted: [2]float64{2}, modified: true}
	assert.Equal(t, wait, nextStep(f, g).action)
	f.Counted[Default] = 1
	assert.Equal(t, step{action: modify, setting: g.own}, nextStep(f, g))
}

// L26
func TestOneOfTwoJobsStopsAndTheTargetIsKept(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for start := 1; start <= 14; start++ {
			m := newModel(Target{Total: 3}, []float64{1}, []float64{1})
			var second error
			m.afterStep = func() {
				if m.steps == start {
					m.afterStep = nil
					_, second = m.apply(t.Context(), newImage, nil)
				}
			}
			_, first := m.apply(t.Context(), newImage, nil)
			require.NoError(t, second)
			require.ErrorIs(t, first, rollout.ErrTakenOver, "the second job began after step %d", start)
			require.Empty(t, m.settled())
			require.Equal(t, 3, m.launches)
		}
	})
}

// L31
func TestRollKeepsWhatRunsAboveTheTargetUnderTheUsersOwnPolicy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for step, killed := 1, true; killed; step++ {
			m := newModel(Target{Total: 6}, []float64{1}, []float64{1})
			m.own, m.formerTarget, killed = Setting{Target: Target{Total: 2}, KeepsExcess: true}, m.own.Target, false
			m.setting = m.own
			m.applyUntilKilled(t.Context(), m.own.Target, func(kill func()) {
				m.afterStep = func() {
					require.GreaterOrEqual(t, m.sum(Default, m.isReady), 6.0)
					if m.steps == step {
						killed = true
						kill()
					}
				}
			})
			_, err := m.apply(t.Context(), newImage, nil)
			require.NoError(t, err)
			require.Empty(t, m.settled())
			require.Len(t, m.machines, 6, "killed after step %d", step)
		}
	})
}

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

	"github.com/fleetpool/terraform-provider-fleetpool/internal/deadline"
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
			_, err := Roll{Server: &job{model: m}, Resize: &Resize{From: Target{Total: 2}, To: m.own.Target}, BatchSize: BatchSize{Instances: 1}, Limit: context.WithCancel}.Run(t.Context())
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
		_, err := Roll{Server: &job{model: m}, Resize: &Resize{From: Target{Total: 6}, To: m.own.Target}, Drains: true, Limit: deadline.Limit{Duration: time.Minute}.Apply}.Run(t.Context())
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

func TestBatchSize(t *testing.T) {
	fleet := func(instances int, record *Record) Fleet {
		return Fleet{Setting: Setting{Target: Target{Total: 10}}, Record: record, Instances: slices.Repeat([]Instance{{Weight: 1}}, instances)}
	}
	for text, want := range map[string]int{"3": 3, " 25 %\n": 3, "10%": 1, "1%": 1, "100%": 10} {
		size, err := ParseBatchSize(text)
		require.NoError(t, err)
		assert.Equal(t, want, size.in(fleet(10, nil)), text)
		assert.Equal(t, want, size.in(fleet(10+want, &Record{})), "%s, resumed", text)
	}
	for _, text := range []string{"", "0", "0%", "101%", "-1", "1.5", "two", "99999999999999999999"} {
		_, err := ParseBatchSize(text)
		assert.ErrorContains(t, err, "must be a number of instances", text)
	}
}

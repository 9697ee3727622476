package roll

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/schedule"
)

func plainFleet(size, batch int) *model {
	return smallFleet{from: Target{Total: size}, oldWeights: []float64{1}, newWeights: []float64{1}, batch: batch}.model()
}

func upTo(t *testing.T, text string) Stage {
	stage, err := ParseStage(text)
	require.NoError(t, err)
	return stage
}

func (m *model) running(image int) int {
	return len(slices.DeleteFunc(slices.Clone(m.machines), func(i *machine) bool { return !runs(i) || i.image != image }))
}

func TestStagesReplaceExactlyTheirShare(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for batch := 1; batch <= 5; batch++ {
			m := plainFleet(10, batch)
			for _, stage := range []struct {
				upTo    string
				current int
			}{{"0", 0}, {"0%", 0}, {"1%", 1}, {"10%", 1}, {"25%", 3}, {"2", 3}, {"7", 7}, {"99", 10}} {
				m.stage = upTo(t, stage.upTo)
				_, err := m.apply(t.Context(), newImage, nil)
				require.NoError(t, err)
				require.Empty(t, m.settled())
				require.Equal(t, []int{stage.current, stage.current, 10}, []int{m.running(newImage), m.launches, len(m.machines)}, "batches of %d up to %s", batch, stage.upTo)
			}
		}
	})
}

func TestKilledStageResumesAndGoesNoFurther(t *testing.T) {
	afterEachStep(t, keepsTarget, func(ctx context.Context, f smallFleet, m *model, at func(func())) error {
		m.stage = upTo(t, "1")
		m.applyUntilKilled(ctx, f.to, at)
		_, err := m.apply(ctx, newImage, &f.to)
		m.settled()
		m.breaks(m.running(newImage) == 0 && m.running(oldImage) > 0, "no instance is current")
		plain := f.from == f.to && slices.Equal(f.oldWeights, f.newWeights)
		m.breaks(plain && m.running(newImage) > 1, "%d instances are current", m.running(newImage))
		return err
	})
}

func TestWhatAHigherTargetAddsCountsTowardsTheStage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := plainFleet(4, 4)
		m.stage = upTo(t, "75%")
		_, err := m.apply(t.Context(), newImage, &Target{Total: 8})
		require.NoError(t, err)
		assert.Empty(t, m.settled())
		assert.Equal(t, 2, m.running(oldImage))
	})
}

func TestNamedInstancesGoWhateverTheStage(t *testing.T) {
	for stage, ended := range map[string]int{"0": 2, "1": 2, "3": 3, "": 6} {
		synctest.Test(t, func(t *testing.T) {
			m := smallFleet{from: Target{Total: 6, Other: 3}, oldWeights: []float64{1}, newWeights: []float64{1}, batch: 2}.model()
			named := slices.Clone(m.machines[:2]) // The oldest of each kind, which would otherwise go last.
			m.stage, m.named = upTo(t, stage), []string{named[0].id, named[1].id, "i-gone"}
			_, err := m.apply(t.Context(), newImage, nil)
			require.NoError(t, err)
			assert.Subset(t, m.ended, named, stage)
			assert.Len(t, m.ended, ended, stage)
			assert.Empty(t, m.settled())
		})
	}
}

func TestRollOutOfTimePausesAtRestAndEachApplyGetsFurther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pauses := 0
		for _, f := range smallFleets() {
			m := f.model()
			for applies := 1; ; applies++ {
				require.Less(t, applies, 6, f)
				m.schedule = &schedule.Schedule{Limit: time.Second, Started: time.Now()}
				outcome, err := m.apply(t.Context(), newImage, &f.to)
				if err == nil {
					break
				}
				pauses++
				require.ErrorAs(t, err, new(rollout.PausedError), f)
				require.True(t, outcome.Unfinished && m.record().Paused, f)
				require.Equal(t, m.own, m.setting, f)
				require.Equal(t, -1, max(m.victimOfAWS(Default), m.victimOfAWS(Other)), "%v has a spare instance", f)
			}
			require.Empty(t, m.settled(), f)
			require.Zero(t, m.inVain, f)
		}
		assert.Greater(t, pauses, 50)
	})
}

func TestRollStartsOnlyTheBatchesThatFit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, began := plainFleet(6, 1), time.Now()
		m.schedule = &schedule.Schedule{Limit: 3*time.Hour + 50*time.Minute, Started: began}
		outcome, err := m.apply(t.Context(), newImage, nil)
		require.ErrorContains(t, err, "FLEETPOOL_TIME_LIMIT leaves 50m")
		assert.Equal(t, Outcome{Modified: true, Unfinished: true, Replaced: 3, Outdated: 3}, outcome)
	})
}

func TestWindowHoldsAPausedRoll(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := plainFleet(4, 1)
		inWindow := func(image int) error {
			m.schedule = &schedule.Schedule{Windows: schedule.Windows{{Days: []time.Weekday{time.Saturday}, Duration: 150 * time.Minute, Zone: time.UTC}}}
			_, err := m.apply(t.Context(), image, nil)
			return err
		}
		require.ErrorContains(t, inWindow(newImage), "the maintenance_window closes in 30m") // The bubble's clock starts as a Saturday does.
		require.Equal(t, 2, m.running(newImage))

		time.Sleep(time.Hour)
		steps := m.steps
		require.ErrorContains(t, inWindow(newImage), "no maintenance_window is open; the next opens on Saturday 2000-01-08 at 00:00 (UTC)")
		require.Equal(t, steps, m.steps, "it wrote")

		time.Sleep(7*24*time.Hour - 3*time.Hour)
		require.NoError(t, inWindow(newImage))
		assert.Empty(t, m.settled())
	})
}

func FuzzParseStage(f *testing.F) {
	for _, seed := range []string{"", "0", " 0 % ", "25%", "100%", "101%", "-1", "3", "1.5"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		stage, err := ParseStage(text)
		if err != nil {
			require.ErrorContains(t, err, fmt.Sprintf("%q", text))
			return
		}
		require.True(t, stage.Due(10, 7, 2) >= 2 && stage.Due(10, 7, 2) <= 7)
	})
}

package schedule

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func runBatch(t *testing.T, p *Pace, takes time.Duration) {
	t.Helper()
	require.Nil(t, p.Begin(false))
	time.Sleep(takes)
	p.End()
}

func TestLimitCoversEveryRolloutOfTheApply(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &Schedule{Limit: 50 * time.Minute, Started: time.Now()}
		quick, slow := s.Pace("quick"), s.Pace("slow")
		runBatch(t, quick, 5*time.Minute)
		runBatch(t, slow, 20*time.Minute)
		runBatch(t, slow, 10*time.Minute)
		assert.EqualError(t, slow.Begin(false), "a batch may take 22m0s, and FLEETPOOL_TIME_LIMIT leaves 15m0s")
		assert.NotNil(t, s.Pace("has waited for its turn").Begin(false))
		runBatch(t, quick, 20*time.Minute)
		assert.EqualError(t, quick.Begin(true), "the time that FLEETPOOL_TIME_LIMIT gives is up")
	})
}

func TestOnlyTheApplysFirstBatchBeginsAfterTheLimit(t *testing.T) {
	s := &Schedule{Limit: time.Minute, Started: time.Now().Add(-time.Hour)}
	first := s.Pace("first")
	assert.Nil(t, first.Begin(false))
	assert.Nil(t, first.Begin(false), "it is under way")
	assert.Nil(t, first.Reconsider())
	assert.NotNil(t, s.Pace("second").Begin(false))
}

func TestBatchThatHasOnlyWaitedIsAskedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &Schedule{Limit: 30 * time.Minute, Started: time.Now()}
		waiting, writing := s.Pace("waiting"), s.Pace("writing")
		require.Nil(t, s.Pace("first").Begin(false))
		require.Nil(t, waiting.Begin(false))
		require.Nil(t, writing.Begin(false))
		writing.Commit()
		runBatch(t, s.Pace("first"), 20*time.Minute)

		end, limited := waiting.WaitEnds()
		assert.True(t, limited && end.Before(time.Now()))
		assert.NotNil(t, waiting.Reconsider())
		_, limited = writing.WaitEnds()
		assert.False(t, limited)
		assert.Nil(t, writing.Reconsider())
	})
}

// The bubble's clock starts as Saturday 2000-01-01 does, in UTC.
func TestWindowsHoldBatches(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		windows := Windows{window(t, "sat 2:00 4h Europe/Berlin")}
		p := (&Schedule{Windows: windows}).Pace("pool")
		hold := p.Begin(false)
		require.EqualError(t, hold, "it would take Nodes away, and no maintenance_window is open; the next opens on Saturday 2000-01-01 at 02:00 (Europe/Berlin)")
		assert.True(t, hold.Closed)
		assert.Nil(t, (&Schedule{Windows: windows}).Pace("pool").Begin(true), "the way back")

		skipping := (&Schedule{Windows: windows, SkipsWindows: true}).Pace("pool")
		assert.Nil(t, skipping.Begin(false))
		assert.True(t, skipping.Record().SkippedWindow)

		time.Sleep(time.Hour)
		runBatch(t, p, 90*time.Minute)
		runBatch(t, p, 60*time.Minute)
		hold = p.Begin(false)
		require.EqualError(t, hold, "a batch may take 1h39m0s, and the maintenance_window closes in 1h30m0s; the next opens on Saturday 2000-01-08 at 02:00 (Europe/Berlin)")
		assert.False(t, hold.Closed)

		time.Sleep(89 * time.Minute)
		late := (&Schedule{Windows: windows}).Pace("pool")
		runBatch(t, late, time.Hour)
		assert.ErrorContains(t, late.Begin(false), "the maintenance_window has closed")
	})
}

package client

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWaiterNoticesAChangeInTime(t *testing.T) {
	for _, takes := range []time.Duration{time.Millisecond, 3 * time.Second, 17 * time.Second, 70 * time.Second, time.Hour} {
		synctest.Test(t, func(t *testing.T) {
			started := time.Now()
			require.NoError(t, Wait(t.Context(), "thing", Progress{}, func(context.Context, Freshness) (Progress, error) {
				return Progress{Done: time.Since(started) >= takes}, nil
			}))
			assert.LessOrEqual(t, time.Since(started)-takes, min(max(takes/20, 500*time.Millisecond), 10*time.Second))
		})
	}
}

func TestFirstLookIsDirectAndAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		started := time.Now()
		var direct, late []bool
		require.NoError(t, LookAndWait(t.Context(), "thing", Progress{}, func(_ context.Context, fresh Freshness) (Progress, error) {
			direct, late = append(direct, fresh == Freshness{}), append(late, time.Since(started) > 0)
			return Progress{Done: len(direct) == 3}, nil
		}))
		assert.Equal(t, []bool{true, false, false}, direct)
		assert.Equal(t, []bool{false, true, true}, late)
	})
}

func TestWaiterSaysWhyItStopped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		busy := func(context.Context, Freshness) (Progress, error) { return Progress{Status: "BUSY"}, nil }
		ctx, cancel := context.WithTimeoutCause(t.Context(), time.Minute, &TimeoutError{Limit: time.Minute, Setting: "timeouts.create"})
		defer cancel()
		require.EqualError(t, Wait(ctx, "thing", Progress{}, busy), "timed out after 1m0s (set by timeouts.create); last status: BUSY")

		ctx, cancel = context.WithCancel(t.Context())
		time.AfterFunc(time.Hour, cancel)
		started := time.Now()
		require.EqualError(t, Wait(ctx, "thing", Progress{}, busy), "interrupted; last status: BUSY")
		assert.Equal(t, time.Hour, time.Since(started))
	})
}

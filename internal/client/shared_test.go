package client

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSharedReadIsNeverOlderThanAskedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reads := 0
		shared := NewShared(func(context.Context) (int, error) {
			reads++
			time.Sleep(time.Second)
			return reads, nil
		})
		var got [4]int
		var callers sync.WaitGroup
		for i, fresh := range []Freshness{{}, Recent(), {}, {}} {
			callers.Go(func() { got[i], _ = shared.Get(t.Context(), fresh) })
			time.Sleep(100 * time.Millisecond)
		}
		callers.Wait()
		assert.Equal(t, [4]int{1, 1, 2, 2}, got)

		ended, cancel := context.WithCancel(t.Context())
		cancel()
		_, err := shared.Get(ended, Freshness{})
		require.ErrorIs(t, err, ErrInterrupted)
		time.Sleep(2 * time.Second)
	})
}

func TestACallerWhoJoinsAReadThatTimesOutDoesNotWaitAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const limit = 20 * time.Second
		shared, began := NewShared(func(context.Context) (int, error) {
			time.Sleep(limit)
			return 0, &TimeoutError{Limit: limit}
		}), time.Now()
		go func() { _, _ = shared.Get(t.Context(), Freshness{}) }()
		time.Sleep(time.Second)
		_, err := shared.Get(t.Context(), Freshness{})
		require.ErrorIs(t, err, context.DeadlineExceeded)
		assert.Equal(t, limit, time.Since(began))
	})
}

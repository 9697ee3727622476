package deadline

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPausedTimeDoesNotCount(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		outer, cancelOuter := Limit{Duration: time.Hour}.ApplyPausable(t.Context())
		defer cancelOuter()
		ctx, cancel := Limit{Duration: time.Minute, Setting: "timeouts.delete"}.ApplyPausable(outer)
		defer cancel()
		time.Sleep(20 * time.Second)

		resume := Pause(ctx)
		drain, cancelDrain := context.WithTimeout(ctx, 2*time.Hour)
		defer cancelDrain()
		<-drain.Done()
		require.NoError(t, ctx.Err())
		resume()

		end, _ := ctx.Deadline()
		<-ctx.Done()
		assert.Equal(t, 2*time.Hour+time.Minute, time.Since(began))
		assert.Equal(t, time.Now(), end)
		require.ErrorIs(t, context.Cause(ctx), context.DeadlineExceeded)
		require.ErrorContains(t, context.Cause(ctx), "timeouts.delete")
		require.NoError(t, outer.Err())
	})
}

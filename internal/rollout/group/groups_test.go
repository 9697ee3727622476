package group

import (
	"errors"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestMembersTakeTurnsUntilOneFails(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var groups Groups
		var members sync.WaitGroup
		began := time.Now()
		var startedAt [5]time.Duration
		var errs [5]error
		for i, name := range []string{"web", " web", "web", "batch", ""} {
			members.Go(func() {
				leave, err := groups.Enter(t.Context(), name, fmt.Sprint("pool ", i))
				if startedAt[i], errs[i] = time.Since(began), err; err == nil {
					time.Sleep(time.Minute)
					leave(i == 1)
				}
			})
			synctest.Wait()
		}
		members.Wait()
		assert.Equal(t, [5]time.Duration{0, time.Minute, 2 * time.Minute, 0, 0}, startedAt)
		require.ErrorContains(t, errs[2], `pool 1 of rollout group "web" has failed`)
		require.NoError(t, errors.Join(errs[0], errs[1], errs[3], errs[4]))
	})
}

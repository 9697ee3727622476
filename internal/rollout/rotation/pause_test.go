package rotation

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/deadline"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/schedule"
)

func (s *server) rotateBy(t *testing.T, when *schedule.Schedule) error {
	s.log = nil
	runner := rollout.Runner{Limit: deadline.Limit{Duration: time.Second}, Pace: when.Pace("pool")}
	return runner.Run(t.Context(), &Rotation{Pools: s, Soak: time.Hour})
}

func TestRotationPausesBetweenItsHalves(t *testing.T) {
	short := func() *schedule.Schedule { return &schedule.Schedule{Limit: 90 * time.Minute, Started: time.Now()} }
	closed := func() *schedule.Schedule {
		return &schedule.Schedule{Windows: schedule.Windows{{Days: []time.Weekday{time.Monday}, Duration: time.Hour, Zone: time.UTC}}}
	}
	for goal, next := range map[spec]func() *schedule.Schedule{after: short, before: short} {
		synctest.Test(t, func(t *testing.T) {
			s := &server{pools: map[Role]served{Pool: {spec: before, health: nodes(4)}}, want: after}
			require.ErrorAs(t, s.rotateBy(t, short()), new(rollout.PausedError))
			assert.Equal(t, []string{"create stand-in", "delete pool"}, s.log)

			require.ErrorContains(t, s.rotateBy(t, closed()), "no maintenance_window is open")
			assert.Empty(t, s.log)

			s.want = goal
			require.NoError(t, s.rotateBy(t, next()))
			assert.Equal(t, []string{"create pool", "delete stand-in"}, s.log)
			assert.NoError(t, s.rotateBy(t, closed()), "nothing is left to take away")
		})
	}
}

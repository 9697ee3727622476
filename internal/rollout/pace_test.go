package rollout

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/workload"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/drain"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/schedule"
)

// busyCluster gives its turn after an hour.
type busyCluster struct {
	drain.Cluster
	held bool
}

func (c *busyCluster) TakeTurn(ctx context.Context) (workload.Turn, error) {
	if err := client.Sleep(ctx, time.Hour); err != nil {
		return workload.Turn{}, err
	}
	c.held = true
	return workload.Turn{End: func() { c.held = false }}, nil
}

func TestWaitForTheClustersTurnCountsAgainstTheSchedule(t *testing.T) {
	closing := schedule.Windows{{Days: []time.Weekday{time.Saturday}, Duration: 30 * time.Minute, Zone: time.UTC}}
	for name, c := range map[string]struct {
		limit     time.Duration
		windows   schedule.Windows
		wrote, ok bool
		waits     time.Duration
	}{
		"time to spare":         {limit: 2 * time.Hour, ok: true, waits: time.Hour},
		"the limit comes first": {limit: 50 * time.Minute, waits: 50 * time.Minute},
		"the window closes":     {windows: closing, waits: time.Hour},
		"its batch has written": {limit: 50 * time.Minute, wrote: true, ok: true, waits: time.Hour},
	} {
		synctest.Test(t, func(t *testing.T) {
			s, cluster := &schedule.Schedule{Limit: c.limit, Windows: c.windows, Started: time.Now()}, &busyCluster{}
			require.Nil(t, s.Pace("the apply's first").Begin(false))
			pace := s.Pace("pool")
			require.Nil(t, pace.Begin(false))
			if c.wrote {
				pace.Commit()
			}
			_, err := pacedCluster{cluster, pace}.TakeTurn(t.Context())
			if !c.ok {
				assert.ErrorAs(t, err, new(*schedule.Hold), name)
			}
			assert.Equal(t, []any{c.ok, c.ok, c.waits}, []any{err == nil, cluster.held, time.Since(s.Started)}, name)
		})
	}
}

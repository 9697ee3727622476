package rollout

import (
	"context"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/workload"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/drain"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/schedule"
)

// Place is where a step stands among the batches, which a window or a time limit may keep from beginning.
type Place int

const (
	// InBatch is seen through once its batch has begun.
	InBatch Place = iota
	// BeforeBatch says that nothing extra runs, so the rollout can pause in place of this step.
	BeforeBatch
	// AfterBatches says that no machine is left to take away.
	AfterBatches
)

// Pauser is a [Strategy] that has something to restore before it pauses.
type Pauser interface {
	// WindDown has it choose only those steps from now on.
	WindDown()
}

// beginBatch is asked before each write and each retirement. The return from a failure is part of the batch that failed.
func (r *run) beginBatch(step Step) *schedule.Hold {
	if step.Place == AfterBatches || r.hold != nil || r.back {
		return nil //nolint:nilerr // A rollout that has a hold is winding down, and needs no second one.
	}
	if step.Place == BeforeBatch && r.removed {
		r.Pace.End()
		r.removed = false
	}
	return r.Pace.Begin(step.Back)
}

// pause gives the first step towards rest. A run that gets there ends as a finished one does, but for its error.
func (r *run) pause(ctx context.Context, hold *schedule.Hold) (Step, error) {
	r.hold = hold
	if pauser, restores := r.strategy.(Pauser); restores && r.Wrote {
		pauser.WindDown()
		return r.strategy.Next(ctx, client.Freshness{})
	}
	return Step{}, nil
}

// endOrPause leaves the cluster alone if the run was held before its first write.
func (r *run) endOrPause(ctx context.Context, err error) error {
	if r.hold == nil || r.Wrote {
		err = r.end(ctx, err)
	}
	if err == nil && r.hold != nil {
		return PausedError{r.hold}
	}
	return err
}

// pacedCluster asks the schedule again after the wait for the cluster's turn, which may have been long.
type pacedCluster struct {
	drain.Cluster
	pace *schedule.Pace
}

func (c pacedCluster) TakeTurn(ctx context.Context) (workload.Turn, error) {
	waiting := ctx
	if end, limited := c.pace.WaitEnds(); limited {
		var cancel context.CancelFunc
		waiting, cancel = context.WithDeadline(ctx, end)
		defer cancel()
	}
	turn, err := c.Cluster.TakeTurn(waiting)
	if hold := c.pace.Reconsider(); hold != nil && ctx.Err() == nil {
		if err == nil {
			turn.End()
		}
		return workload.Turn{}, hold
	}
	c.pace.Commit()
	return turn, err
}

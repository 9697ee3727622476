package rollout

import (
	"context"
	"errors"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/deadline"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/report/progress"
)

// Reversible is a [Strategy] that can lead back to what ran before its rollout began, whichever run began it.
type Reversible interface {
	// TurnBack makes that the strategy's goal, and writes nothing. It reports false if nothing has been changed, or
	// if the failure is that someone else has changed the object. An error says why the way back is not known.
	TurnBack(ctx context.Context, failure error) (bool, error)
	// Running says what the last read showed, and reads like "2 old instances and 1 new".
	Running() string
	// Unfinished reports whether the vendor showed that an earlier run has begun the rollout, and has not ended it.
	Unfinished() bool
}

// WayBack is how the return from a failed rollout went.
type WayBack struct {
	// Err is nil if it is complete. Began is false if it was not known where to go.
	Err   error
	Began bool
	// Running is the [Reversible.Running] at its end.
	Running string
}

// WentBack reports whether the rollout has failed, and all is as it was before it.
func (o Outcome) WentBack() bool { return o.Back != nil && o.Back.Err == nil }

// callsForGoingBack reports whether the failure may be the new machines' fault.
func (r *run) callsForGoingBack(failure error) bool {
	var atGate GateError
	switch {
	case failure == nil, !r.RollsBack, r.reverts, errors.Is(failure, ErrTakenOver), errors.As(failure, new(PausedError)):
		return false
	case errors.As(failure, &atGate):
		return atGate.Check.IsBad()
	}
	return r.Wrote
}

// goBack is the same run with another goal. It has time limits of its own, since the failure may be that one ran out.
func (r *run) goBack(ctx context.Context, failure error) {
	ctx = progress.WithObject(deadline.Lifted(ctx), r.Subject)
	reversible, ok := r.strategy.(Reversible)
	if !ok || ctx.Err() != nil || !r.callsForGoingBack(failure) {
		return
	}
	turned, err := reversible.TurnBack(ctx, failure)
	began := err == nil
	switch {
	case turned:
		err = (&run{Runner: r.Runner, strategy: r.strategy, back: true}).toEnd(ctx)
	case began && !r.Wrote && !reversible.Unfinished(): // A job may have been killed when only the cluster's part of its way back was left.
		err = (&run{Runner: r.Runner, strategy: Leftover{}, back: true}).toEnd(ctx)
	}
	if turned || err != nil {
		r.Back = &WayBack{Err: err, Began: began, Running: reversible.Running()}
	}
}

// noteDirection makes a step of the way back say so.
func (r *run) noteDirection(step Step) Step {
	r.reverts = r.reverts || step.Back
	step.Back = step.Back || r.back
	if step.Retire == nil || !step.Back {
		return step
	}
	retirement := *step.Retire
	retirement.Back = true
	if r.drain != nil { // The drain sees the pods Ready on machines that are known to be good.
		retirement.Soak = 0
	}
	step.Retire = &retirement
	return step
}

func (r *run) shownStage(step Step) string {
	if r.back || step.Back {
		return "going back, " + step.Stage
	}
	return step.Stage
}

package rollout

import (
	"context"
	"errors"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/placement"
)

// checkOnce refuses, before the first write, a rollout that could not finish.
func (r *run) checkOnce(ctx context.Context, first Step) error {
	if r.checked || r.drain == nil {
		return nil
	}
	r.checked = true
	var all Retirement
	for _, one := range r.strategy.Preview() {
		if one.Doubt != "" {
			return DrainError{errors.New(one.Doubt)}
		}
		all.Leaving, all.Staying = append(all.Leaving, one.Leaving...), append(append(all.Staying, one.Successors...), one.Staying...)
		all.AwaitsSuccessors = all.AwaitsSuccessors || one.AwaitsSuccessors
	}
	// A retirement judges room itself, once its successors have their DaemonSets and so their devices.
	var room *placement.Change
	if !all.AwaitsSuccessors && first.Retire == nil {
		room = &placement.Change{}
	}
	if err := r.drain.Check(ctx, all.nodes(), room); err != nil {
		return DrainError{err}
	}
	return nil
}

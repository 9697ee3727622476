package rotation

import (
	"context"
	"errors"
	"fmt"
	"strings"
)

// Reversible are [Pools] that know what the pool was before its rotation began.
type Reversible interface {
	// TurnBack makes that the plan. Its results are those of [rollout.Reversible.TurnBack].
	TurnBack() (bool, error)
}

// TurnBack implements [rollout.Reversible].
func (r *Rotation) TurnBack(_ context.Context, failure error) (bool, error) {
	pools, reversible := r.Pools.(Reversible)
	if !reversible || errors.Is(failure, ErrNameTaken) {
		return false, nil
	}
	turned, err := pools.TurnBack()
	if turned { // What was brought to the former plan has to be brought to this one.
		r.pool.settled, r.standIn.settled, r.writes = false, false, 0
	}
	return turned, err
}

// Unfinished implements [rollout.Reversible].
func (r *Rotation) Unfinished() bool { return r.standIn.isOurs() }

// Running implements [rollout.Reversible].
func (r *Rotation) Running() string {
	var pools []string
	for _, role := range []Role{Pool, StandIn} {
		this, _ := r.observed(role)
		if !this.isOurs() {
			continue
		}
		age := "old"
		if this.Current != r.standIn.Undone {
			age = "new"
		}
		pools = append(pools, fmt.Sprintf("the %s on the %s configuration (%s)", role, age, this.Health))
	}
	if len(pools) == 0 {
		return "neither the pool nor a stand-in"
	}
	return strings.Join(pools, ", and ")
}

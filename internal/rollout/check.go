package rollout

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/placement"
)

// DryRunner is a [Strategy] whose vendor can try a write without making it.
type DryRunner interface {
	// Denied names the permissions that the steps that are left need, and that the login lacks.
	Denied(ctx context.Context) []string
}

// checkOnce refuses, before the first write, a rollout that could not finish.
func (r *run) checkOnce(ctx context.Context, first Step) error {
	if r.checked {
		return nil
	}
	r.checked = true
	if err := r.checkCluster(ctx, first); err != nil {
		return DrainError{err}
	}
	if vendor, tries := r.strategy.(DryRunner); tries && !first.IsDone() {
		if denied := vendor.Denied(ctx); len(denied) > 0 {
			return fmt.Errorf("it cannot start: a dry run shows that the login lacks %s", strings.Join(denied, ", "))
		}
	}
	return nil
}

func (r *run) checkCluster(ctx context.Context, first Step) (err error) {
	if r.drain == nil {
		return nil
	}
	all := merged(r.strategy.Preview())
	if all.Doubt != "" {
		return errors.New(all.Doubt)
	}
	// A retirement judges room itself, once its successors have their DaemonSets and so their devices.
	var room *placement.Change
	if first.Retire == nil && len(all.Leaving) > 0 {
		room, err = r.futureOf(ctx, r.drain.Cluster, all)
	}
	if err != nil {
		return err
	}
	return r.drain.Check(ctx, all.nodes(), room)
}

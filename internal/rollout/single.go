package rollout

import (
	"context"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
)

// Single is the strategy of a delete: one retirement, which Read gives afresh at each look.
type Single struct {
	Stage string
	Read  func(context.Context, client.Freshness) (Retirement, error)
	// DryRun, if set, is a [DryRunner.Denied].
	DryRun func(context.Context) []string

	last    Retirement
	removed bool
}

// Next implements [Strategy].
func (s *Single) Next(ctx context.Context, fresh client.Freshness) (_ Step, err error) {
	if s.removed {
		return Step{}, nil
	}
	if s.last, err = s.Read(ctx, fresh); err != nil {
		return Step{}, err
	}
	retirement, remove := s.last, s.last.Remove
	retirement.EndsObject = true
	retirement.Remove = func(ctx context.Context) (bool, error) {
		s.removed = true
		return remove(ctx)
	}
	return Step{Stage: s.Stage, Retire: &retirement}, nil
}

// Preview implements [Strategy].
func (s *Single) Preview() []Retirement { return []Retirement{s.last} }

// Denied implements [DryRunner].
func (s *Single) Denied(ctx context.Context) []string {
	if s.DryRun == nil {
		return nil
	}
	return s.DryRun(ctx)
}

// Leftover is the strategy for an object whose rollout has no step left, but has not ended in the cluster. These are its machines.
type Leftover []Machine

// Next implements [Strategy].
func (Leftover) Next(context.Context, client.Freshness) (Step, error) { return Step{}, nil }

// Preview implements [Strategy].
func (l Leftover) Preview() []Retirement { return []Retirement{{Staying: l}} }

// Package swap attaches hosts to a cluster and detaches others. It lets one go only while its successors are well.
package swap

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/deadline"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/health"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/marks"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/report/oneline"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout"
)

// Server is one cluster at its vendor. The health of the hosts given as leaving holds up no wait.
type Server interface {
	// Seen gives what the last read or wait found.
	Seen() Cluster
	Read(context.Context, client.Freshness) error
	ReadNodes(context.Context, client.Freshness) (Nodes, error)
	// Send does not wait for the move to be carried out.
	Send(_ context.Context, _ Move, leaving []string) error
	// Settle waits until the last move has been carried out or, before the first, until the cluster is idle.
	Settle(_ context.Context, leaving []string) error
	// Note keeps the origin on the cluster, and DropNote takes it off if it can.
	Note(context.Context, marks.Origin) error
	DropNote(context.Context)
	// GiveUp has no later wait look for the result of the last move. It reports false if the failure is that the cluster is going.
	GiveUp(failure error) bool
	// HeadFor makes the roles the goal, and waits until the hosts that must join are free.
	HeadFor(_ context.Context, have, want Roles) error
}

// Goal is what an apply asks for.
type Goal struct {
	// From has the hosts that state records.
	From, To Roles
	// Unfinished says that a killed job may have attached any host of To.
	Unfinished bool
	// NoWait leaves the last move to the vendor, unless pods are moved.
	NoWait bool
}

// Swap is a [rollout.Strategy].
type Swap struct {
	server Server
	goal   Goal
	drains bool
	// left has the moves that are still to be sent. idle says that the cluster has been waited for since the last.
	left Moves
	idle bool
	// sent says that some move may have taken effect.
	sent  bool
	nodes Nodes
	way   way
}

// Run takes the cluster from what the server has last seen to the goal. If no host leaves, that is no rollout, and the runner has no part in it.
func Run(ctx context.Context, runner *rollout.Runner, server Server, goal Goal) error {
	moves := Plan(goal.From, server.Seen().sickFirst(), goal.To)
	s := &Swap{server: server, goal: goal, left: moves}
	if moves.Batches() > 0 {
		return s.rollOut(ctx, runner)
	}
	for range moves {
		if err := s.attach(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (s *Swap) rollOut(ctx context.Context, runner *rollout.Runner) error {
	s.drains = runner.Drains()
	s.findWay(runner.RollsBack || runner.Drain != nil || len(runner.Checks) > 0)
	err := runner.Run(ctx, s)
	if runner.WentBack() { // Only now, so that after a kill the next run ends what is left in the workload cluster.
		s.server.DropNote(deadline.Lifted(ctx))
	}
	return err
}

// Next implements [rollout.Strategy].
func (s *Swap) Next(ctx context.Context, fresh client.Freshness) (rollout.Step, error) {
	step, err := s.nextMove(ctx, fresh)
	if own, due := s.stepOfWay(); due && err == nil && !step.Waits {
		step = own
	}
	step.Back = s.way.reverts
	return step, err
}

// Preview implements [rollout.Strategy].
func (s *Swap) Preview() []rollout.Retirement {
	return s.left.Preview(s.server.Seen().All(), s.nodes, s.goal.Unfinished)
}

func (s *Swap) nextMove(ctx context.Context, fresh client.Freshness) (_ rollout.Step, err error) {
	if len(s.left) == 0 {
		return s.stepToSettle(), nil
	}
	step := rollout.Step{Stage: fmt.Sprintf("swapping nodes, %d to go", len(s.left))}
	if s.idle {
		if err := s.server.Read(ctx, fresh); err != nil {
			return step, err
		}
	}
	s.nodes, err = s.server.ReadNodes(ctx, fresh)
	switch {
	case err != nil:
		return step, fmt.Errorf("reading its Nodes: %w", err)
	case s.nodes.Unread != "":
		step.Waits, step.Status = true, "its Nodes cannot be read: "+s.nodes.Unread
	case !s.left[0].detaches():
		step.Write = s.attach
	case !s.idle:
		step.Write = s.awaitIdle
	default:
		return s.stepToDetach(step)
	}
	return step, nil
}

// stepToSettle sees the last move through. Until then a Node that leaves must keep its cordon, and a failure can still go back.
func (s *Swap) stepToSettle() rollout.Step {
	if s.idle || (s.goal.NoWait && !s.drains && !s.way.turned) {
		return rollout.Step{}
	}
	return rollout.Step{Stage: "swapping nodes, finishing", Place: rollout.AfterBatches, Write: s.awaitIdle}
}

func (s *Swap) awaitIdle(ctx context.Context) error {
	s.idle = true
	return s.server.Settle(ctx, s.left.Detached())
}

// successors are the hosts that must be well before the next detach.
func (s *Swap) successors() []string {
	promised := s.goal.To.Since(s.goal.From)
	if s.goal.Unfinished {
		promised = s.goal.To
	}
	for _, later := range s.left {
		promised = promised.Less(slices.Concat(later.Attach.All(), later.Detach))
	}
	return promised.All()
}

func (s *Swap) stepToDetach(step rollout.Step) (rollout.Step, error) {
	next, seen, successors := s.left[0], s.server.Seen(), s.successors()
	if lost := Without(successors, seen.All()); len(lost) > 0 {
		return step, fmt.Errorf("it stopped before %s, because the cluster no longer has %s", next, strings.Join(lost, ", "))
	}
	if sick := seen.ailmentsOf(successors); len(sick) > 0 {
		step.Waits, step.Status = true, "waiting for the new nodes first: "+oneline.WithDetails(seen.Status, sick)
		return step, nil
	}
	if err := seen.CheckQuorum(next.Detach, 0); err != nil {
		return step, err
	}
	if s.nodes.HealthOf != nil {
		if h := s.nodes.HealthOf(successors); h.State != health.Ready {
			step.Waits, step.Status = true, "waiting for the new Nodes first: "+h.String()
			return step, nil
		}
	}
	if s.drains && s.nodes.Untied != "" {
		return step, rollout.Undrainable(errors.New(s.nodes.Untied))
	}

	later := Without(s.left[1:].Detached(), next.Detach)
	step.Retire = &rollout.Retirement{
		What: next.String(), Leaving: s.nodes.of(next.Detach), Later: s.nodes.of(later), Successors: s.nodes.of(successors),
		Staying: s.nodes.of(Without(seen.All(), slices.Concat(next.Detach, later, successors))),
		Doubt:   s.nodes.Doubt, Remove: s.detach, MachinesOutlive: true,
	}
	return step, nil
}

func (s *Swap) attach(ctx context.Context) error {
	if err := s.server.Settle(ctx, s.left.Detached()); err != nil {
		return err
	}
	return s.sendNext(ctx)
}

func (s *Swap) detach(ctx context.Context) (going bool, _ error) {
	err := s.sendNext(ctx)
	return err == nil, err
}

func (s *Swap) sendNext(ctx context.Context) error {
	next, leaving := s.left[0], s.left.Detached()
	s.left, s.idle = s.left[1:], false
	err := s.server.Send(ctx, next, leaving)
	s.sent = s.sent || err == nil || client.Uncertain(err)
	return err
}

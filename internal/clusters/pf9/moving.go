package pf9

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/health"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/nodes"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout"
)

// moving is a [rollout.Strategy]: it attaches and detaches nodes, and lets one go only while its successors are well.
type moving struct {
	*change
	// left has the moves that are still to be sent. idle says that the cluster has been waited for since the last.
	left []move
	idle bool
	// census is from the last read.
	census nodes.Census
	way    way
}

func (r *change) moveNodes(ctx context.Context) error {
	m := &moving{change: r, left: planMoves(recordedRoles(r.from), rolesBySickness(r.seen.nodes), expandRoles(r.to))}
	if len(detachedBy(m.left)) == 0 { // No machine goes, so this is no rollout.
		for len(m.left) > 0 {
			if err := m.attach(ctx); err != nil {
				return err
			}
		}
		return nil
	}
	m.findWay()
	err := r.call.Rollout.Run(ctx, m)
	r.refused = r.refused || (err != nil && !r.wrote)
	return err
}

// Next implements [rollout.Strategy].
func (m *moving) Next(ctx context.Context, fresh client.Freshness) (rollout.Step, error) {
	step, err := m.nextMove(ctx, fresh)
	if own, due := m.stepOfWay(); due && err == nil && !step.Waits {
		step = own
	}
	step.Back = m.way.reverts
	return step, err
}

func (m *moving) nextMove(ctx context.Context, fresh client.Freshness) (rollout.Step, error) {
	if len(m.left) == 0 {
		return m.stepToSettle(), nil
	}
	next := m.left[0]
	step := rollout.Step{Stage: fmt.Sprintf("swapping nodes, %d to go", len(m.left))}
	if m.idle {
		if _, err := m.watch(false).Get(ctx, fresh); err != nil {
			return step, err
		}
	}
	unread := m.readNodes(ctx, fresh)
	switch {
	case unread != nil && (!nodes.IsTransient(unread) || ctx.Err() != nil):
		return step, fmt.Errorf("reading its Nodes: %w", unread)
	case unread != nil:
		step.Waits, step.Status = true, "its Nodes cannot be read: "+unread.Error()
	case len(next.detach) == 0:
		step.Write = m.attach
	case !m.idle:
		step.Write = m.awaitIdle(m.rule())
	default:
		return m.stepToDetach(step, next)
	}
	return step, nil
}

// stepToSettle sees the last move through. Until then a Node that leaves must keep its cordon, and a failure can still go back.
func (m *moving) stepToSettle() rollout.Step {
	if m.idle || m.way.turned || (m.goal.NoWait && !m.call.Rollout.Drains()) {
		return rollout.Step{}
	}
	return rollout.Step{Stage: "swapping nodes, finishing", Place: rollout.AfterBatches, Write: m.awaitIdle(&settle{})}
}

func (m *moving) awaitIdle(next *settle) func(context.Context) error {
	return func(ctx context.Context) error {
		m.idle = true
		return m.awaitLastWrite(ctx, next)
	}
}

func (m *moving) readNodes(ctx context.Context, fresh client.Freshness) (err error) {
	if m.call.Nodes != nil {
		m.census, err = m.call.Nodes(ctx, groupOf(m.seen.nodes), fresh)
	}
	return err
}

func (m *moving) stepToDetach(step rollout.Step, next move) (rollout.Step, error) {
	attached, promised := rolesOf(m.seen.nodes).all(), m.joining()
	if !m.call.Finished {
		promised = expandRoles(m.to) // A killed job may have attached any of them.
	}
	var toCome []string
	for _, later := range m.left {
		toCome = slices.Concat(toCome, later.attach.all(), later.detach)
	}
	successors := without(promised.all(), toCome)
	if lost := without(successors, attached); len(lost) > 0 {
		return step, fmt.Errorf("%s was not detached, because %s is no longer attached", strings.Join(next.detach, ", "), strings.Join(lost, ", "))
	}
	if sick := unhealthy(except(m.seen.nodes, without(attached, successors))); len(sick) > 0 {
		step.Waits, step.Status = true, "waiting for the new nodes first: "+describe(m.seen.cluster, sick)
		return step, nil
	}
	if err := checkQuorum(m.seen.nodes, next.detach, 0); err != nil {
		return step, err
	}
	if m.call.Nodes != nil {
		if h := m.census.HealthOf(successors); h.State != health.Ready {
			step.Waits, step.Status = true, "waiting for the new Nodes first: "+h.String()
			return step, nil
		}
	}
	if m.call.Rollout.Drains() && m.census.Untied != "" {
		return step, rollout.Undrainable(errors.New(m.census.Untied))
	}

	later := without(detachedBy(m.left[1:]), next.detach)
	step.Retire = &rollout.Retirement{
		What: next.String(), Leaving: m.census.MachinesOf(next.detach), Later: m.census.MachinesOf(later), Successors: m.census.MachinesOf(successors),
		Staying: m.census.MachinesOf(without(attached, slices.Concat(next.detach, later, successors))),
		Doubt:   m.census.Unmatched, Remove: m.detach, MachinesOutlive: true,
	}
	return step, nil
}

// Preview implements [rollout.Strategy].
func (m *moving) Preview() []rollout.Retirement {
	return previewMoves(m.left, rolesOf(m.seen.nodes).all(), m.census, !m.call.Finished)
}

// previewMoves allows, in a cluster that is unfinished, for nodes that a killed job has attached.
func previewMoves(moves []move, attached []string, census nodes.Census, unfinished bool) (left []rollout.Retirement) {
	attaches := false
	for _, next := range moves {
		attaches = attaches || len(next.detach) == 0
		if len(next.detach) > 0 {
			left = append(left, rollout.Retirement{What: next.String(), Leaving: census.MachinesOf(next.detach), AwaitsSuccessors: attaches || unfinished, Doubt: census.Unmatched})
		}
	}
	return append(left, rollout.Retirement{Staying: census.MachinesOf(without(attached, detachedBy(moves)))})
}

func (m *moving) rule() *settle {
	next := m.left[0]
	return &settle{joined: next.attach, gone: next.detach, leaving: detachedBy(m.left), needsWork: len(next.detach) == 0}
}

func (m *moving) attach(ctx context.Context) error {
	next, rule := m.left[0], m.rule()
	m.left = m.left[1:]
	return m.write(ctx, next.String(), rule, func() error { return m.c.Attach(ctx, m.id, next.attach.masters, next.attach.workers) })
}

func (m *moving) detach(ctx context.Context) (going bool, _ error) {
	next, rule := m.left[0], m.rule()
	m.left, m.idle = m.left[1:], false
	if err := m.send(next.String(), rule, func() error { return m.c.Detach(ctx, m.id, next.detach) }); err != nil {
		return false, err
	}
	settled := m.pendingWait
	m.pendingWait = func(ctx context.Context, goal health.Goal) error {
		if err := settled(ctx, goal); err != nil || goal.NoWait {
			return err
		}
		return waitReleased(ctx, m.c, m.id, next.detach, next.returns)
	}
	return true, nil
}

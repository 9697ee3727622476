package swap

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/marks"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout"
)

// record is what an unfinished swap keeps on the cluster.
type record struct {
	// Masters and Workers lose those roles. Joined were not in the cluster.
	Masters []string `json:"masters,omitempty"`
	Workers []string `json:"workers,omitempty"`
	Joined  []string `json:"joined,omitempty"`
	// Goal is the print of the roles that it ends with. It tells the record of a job that was killed at the very end.
	Goal string `json:"goal"`
}

func (r record) origin(have Roles) Roles {
	return have.Less(slices.Concat(r.Joined, r.Masters, r.Workers)).plus(Roles{Masters: r.Masters, Workers: r.Workers})
}

// way is where a swap came from.
type way struct {
	record
	// resumes says that an earlier run began it, and reverts that the goal is what ran before that.
	resumes, reverts bool
	// unnoted says that the record is still to be written.
	unnoted bool
	// turned says that it is on its way back after a failure. That way is planned when the cluster is idle.
	turned, planned bool
}

// findWay goes by the record, since refreshed state already has the hosts that an earlier run has attached.
func (s *Swap) findWay(keepsRecord bool) {
	seen, w := s.server.Seen(), &s.way
	have, origin := seen.Roles, seen.Roles
	goal := have.Less(s.left.Detached())
	for _, next := range s.left {
		goal = goal.plus(next.Attach)
	}
	w.resumes = seen.Origin.Unpack(&w.record) && w.Goal != have.print()
	if w.resumes {
		origin = w.origin(have)
	}
	w.reverts = w.resumes && origin.print() == goal.print()
	if w.reverts {
		return
	}
	lost := origin.Since(goal).plus(origin.Since(have))
	w.record = record{Masters: lost.Masters, Workers: lost.Workers, Joined: Without(have.plus(goal).All(), origin.All()), Goal: goal.print()}
	w.unnoted = keepsRecord && marks.PackOrigin(w.record) != seen.Origin
}

// stepOfWay gives the step that comes before the moves, if one is due.
func (s *Swap) stepOfWay() (_ rollout.Step, due bool) {
	switch w := &s.way; {
	case w.unnoted:
		return rollout.Step{Stage: "noting the swap in a tag", Write: s.noteWay}, true
	case w.turned && !w.planned:
		return rollout.Step{Stage: "waiting for the cluster", Write: s.planWayBack}, true
	}
	return rollout.Step{}, false
}

func (s *Swap) noteWay(ctx context.Context) error {
	s.way.unnoted = false
	if err := s.server.Settle(ctx, s.left.Detached()); err != nil {
		return err
	}
	if err := s.server.Note(ctx, marks.PackOrigin(s.way.record)); err != nil {
		return fmt.Errorf("noting the swap in a tag: %w", err)
	}
	return nil
}

// TurnBack implements [rollout.Reversible].
func (s *Swap) TurnBack(_ context.Context, failure error) (bool, error) {
	if (!s.sent && !s.way.resumes) || !s.server.GiveUp(failure) {
		return false, nil
	}
	s.way.turned, s.way.reverts, s.way.unnoted = true, true, false
	s.left, s.idle = nil, false
	return true, nil
}

// planWayBack first waits out the last move, since a host is listed until its detach has finished.
func (s *Swap) planWayBack(ctx context.Context) error {
	s.way.planned = true
	if err := s.server.Read(ctx, client.Freshness{}); err != nil {
		return err
	}
	if err := s.server.Settle(ctx, s.way.Joined); err != nil {
		return err
	}
	have := s.server.Seen().sickFirst()
	s.goal.From, s.goal.To = have, s.way.origin(have)
	s.left = Plan(have, have, s.goal.To)
	return s.server.HeadFor(ctx, have, s.goal.To)
}

// Unfinished implements [rollout.Reversible].
func (s *Swap) Unfinished() bool { return s.way.resumes }

// Running implements [rollout.Reversible].
func (s *Swap) Running() string {
	attached := s.server.Seen().All()
	added := among(attached, s.way.Joined)
	text := fmt.Sprintf("%d of the old nodes and %d of the new", len(attached)-len(added), len(added))
	if len(added) > 0 {
		text += " (" + strings.Join(added, ", ") + ")"
	}
	return text
}

package pf9

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-log/tflog"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/pf9"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/marks"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout"
)

// swap is what an unfinished swap of nodes keeps in tags on the cluster.
type swap struct {
	// Masters and Workers lose those roles. Joined were not in the cluster.
	Masters []string `json:"masters,omitempty"`
	Workers []string `json:"workers,omitempty"`
	Joined  []string `json:"joined,omitempty"`
	// Goal is the print of the roles that it ends with. It tells the tags of a job that was killed at the very end.
	Goal string `json:"goal"`
}

func (r roles) print() string {
	return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Append(nil, slices.Sorted(slices.Values(r.masters)), slices.Sorted(slices.Values(r.workers)))))
}

func (r roles) plus(more roles) roles {
	return roles{masters: slices.Concat(r.masters, more.since(r).masters), workers: slices.Concat(r.workers, more.since(r).workers)}
}

func (r roles) less(ids []string) roles {
	return roles{masters: without(r.masters, ids), workers: without(r.workers, ids)}
}

func (s swap) origin(have roles) roles {
	return have.less(slices.Concat(s.Joined, s.Masters, s.Workers)).plus(roles{masters: s.Masters, workers: s.Workers})
}

// way is where a swap came from.
type way struct {
	swap
	// resumes says that an earlier run began it, and reverts that the goal is what ran before that.
	resumes, reverts bool
	// unnoted says that the tags are still to be written.
	unnoted bool
	// turned says that it is on its way back after a failure. That way is planned when the cluster is idle, and closed when all has settled.
	turned, planned, closed bool
}

// findWay goes by the cluster's tags, since refreshed state already has the nodes that an earlier run has attached.
func (m *moving) findWay() {
	have, w := rolesOf(m.seen.nodes), &m.way
	goal := have.less(detachedBy(m.left))
	for _, next := range m.left {
		goal = goal.plus(next.attach)
	}
	noted, origin := marks.OriginIn(allTags(m.seen.cluster)), have
	if w.resumes = noted.Unpack(&w.swap) && w.Goal != have.print(); w.resumes {
		origin = w.origin(have)
	}
	if w.reverts = w.resumes && origin.print() == goal.print(); w.reverts {
		return
	}
	lost := origin.since(goal).plus(origin.since(have))
	w.swap = swap{Masters: lost.masters, Workers: lost.workers, Joined: without(have.plus(goal).all(), origin.all()), Goal: goal.print()}
	runner := m.call.Rollout
	w.unnoted = (runner.RollsBack || runner.Drain != nil || len(runner.Checks) > 0) && marks.PackOrigin(w.swap) != noted
}

// stepOfWay gives the step that comes before or after the moves, if one is due.
func (m *moving) stepOfWay() (_ rollout.Step, due bool) {
	switch w := &m.way; {
	case w.unnoted:
		return rollout.Step{Stage: "noting the swap in a tag", Write: m.noteWay}, true
	case w.turned && !w.planned:
		return rollout.Step{Stage: "waiting for the cluster", Write: m.planWayBack}, true
	case w.turned && !w.closed && len(m.left) == 0:
		return rollout.Step{Stage: "finishing", Write: m.closeWayBack}, true
	}
	return rollout.Step{}, false
}

func (m *moving) noteWay(ctx context.Context) error {
	m.way.unnoted = false
	if err := m.waitIdle(ctx, detachedBy(m.left)); err != nil {
		return err
	}
	if err := m.setOrigin(ctx, marks.PackOrigin(m.way.swap)); err != nil {
		return fmt.Errorf("noting the swap in a tag: %w", err)
	}
	return nil
}

// setOrigin returns when the cluster shows it, so that no later change of its tags is built on an older copy.
func (r *change) setOrigin(ctx context.Context, origin marks.Origin) error {
	if _, err := r.watch(false).Get(ctx, client.Freshness{}); err != nil {
		return err
	}
	tags := allTags(r.seen.cluster)
	maps.DeleteFunc(tags, func(key, _ string) bool { return marks.IsOrigin(key) })
	maps.Copy(tags, origin.Parts(marks.LabelWidth))
	var body api.Settings
	body.Tags.Value = expandTags(tags)
	if err := r.c.UpdateCluster(ctx, r.id, body); err != nil {
		return err
	}
	return r.until(ctx, false, func(s snapshot, elapsed time.Duration) (client.Progress, error) {
		return client.Progress{Done: marks.OriginIn(allTags(s.cluster)) == origin || elapsed >= r.c.Lag, Status: "tags not shown yet"}, nil
	})
}

// dropOrigin ends every update. Tags that stay mislead nobody, and the next update drops them.
func (r *change) dropOrigin(ctx context.Context) error {
	if r.seen.cluster == nil || marks.OriginIn(allTags(r.seen.cluster)) == "" || r.seen.cluster.Busy() {
		return nil
	}
	if err := r.setOrigin(ctx, ""); err != nil {
		tflog.Warn(ctx, "the tags of the finished swap are still on the cluster", map[string]any{"error": err.Error()})
	}
	return nil
}

// TurnBack implements [rollout.Reversible].
func (m *moving) TurnBack(_ context.Context, failure error) (bool, error) {
	if errors.Is(failure, errDeleting) || errors.Is(failure, client.ErrDeletedMeanwhile) || (!m.wrote && !m.way.resumes) {
		return false, nil
	}
	m.way.turned, m.way.reverts, m.way.unnoted = true, true, false
	m.left, m.idle, m.pendingWait = nil, false, nil
	return true, nil
}

// planWayBack first waits out the last write, since a node is listed until its detach has finished.
func (m *moving) planWayBack(ctx context.Context) error {
	m.way.planned = true
	if _, err := m.watch(false).Get(ctx, client.Freshness{}); err != nil {
		return err
	}
	if err := m.waitIdle(ctx, m.way.Joined); err != nil {
		return err
	}
	have := rolesBySickness(m.seen.nodes)
	origin := m.way.origin(have)
	m.from, m.to = withRoles(m.from, have), withRoles(m.from, origin)
	m.left = planMoves(have, have, origin)
	return m.c.WaitFree(ctx, without(origin.all(), have.all()))
}

func withRoles(values attr.Block, r roles) attr.Block {
	values = maps.Clone(values)
	delete(values, nodeStatusKey)
	values[mastersKey], values[workersKey] = attr.StringList(r.masters), attr.StringList(r.workers)
	return values
}

func (m *moving) closeWayBack(ctx context.Context) error {
	m.way.closed = true
	if err := m.awaitLastWrite(ctx, &settle{}); err != nil {
		return err
	}
	return m.dropOrigin(ctx)
}

// Running implements [rollout.Reversible].
func (m *moving) Running() string {
	attached := rolesOf(m.seen.nodes).all()
	added := among(attached, m.way.Joined)
	text := fmt.Sprintf("%d of the old nodes and %d of the new", len(attached)-len(added), len(added))
	if len(added) > 0 {
		text += " (" + strings.Join(added, ", ") + ")"
	}
	return text
}

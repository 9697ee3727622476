package pf9

import (
	"context"
	"errors"
	"maps"
	"time"

	"github.com/hashicorp/terraform-plugin-log/tflog"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/pf9"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/health"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/marks"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/nodes"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/swap"
)

// The methods in this file make a change a [swap.Server].

func (r *change) moveNodes(ctx context.Context) error {
	err := swap.Run(ctx, r.call.Rollout, r, swap.Goal{From: recordedRoles(r.from), To: expandRoles(r.to), Unfinished: !r.call.Finished, NoWait: r.goal.NoWait})
	if err != nil && !r.wrote { // So this is no create, and has a runner.
		r.refused = r.refused || r.call.Rollout.Ran
	}
	return err
}

func (r *change) Seen() swap.Cluster {
	seen := swap.Cluster{Roles: rolesOf(r.seen.nodes), Ailments: map[string]string{}}
	if r.seen.cluster != nil {
		seen.Status, seen.Origin = describe(r.seen.cluster, nil), marks.OriginIn(allTags(r.seen.cluster))
	}
	for _, n := range r.seen.nodes {
		if text := ailment(n); text != "" {
			seen.Ailments[n.UUID.String()] = text
		}
	}
	return seen
}

func (r *change) Read(ctx context.Context, fresh client.Freshness) error {
	_, err := r.watch(false).Get(ctx, fresh)
	return err
}

func (r *change) ReadNodes(ctx context.Context, fresh client.Freshness) (swap.Nodes, error) {
	if r.call.Nodes == nil {
		return swap.Nodes{}, nil
	}
	census, err := r.call.Nodes(ctx, groupOf(r.seen.nodes), fresh)
	if err != nil && nodes.IsTransient(err) && ctx.Err() == nil {
		return swap.Nodes{Unread: err.Error()}, nil
	}
	return nodesIn(census), err
}

func nodesIn(c nodes.Census) swap.Nodes {
	return swap.Nodes{Machines: c.Machines(), HealthOf: c.HealthOf, Doubt: c.Unmatched, Untied: c.Untied}
}

func (r *change) Send(ctx context.Context, m swap.Move, leaving []string) error {
	if len(m.Detach) == 0 {
		return r.send(m.String(), &settle{joined: m.Attach, leaving: leaving, needsWork: true}, func() error {
			return r.c.Attach(ctx, r.id, m.Attach.Masters, m.Attach.Workers)
		})
	}
	if err := r.send(m.String(), &settle{gone: m.Detach, leaving: leaving}, func() error { return r.c.Detach(ctx, r.id, m.Detach) }); err != nil {
		return err
	}
	settled := r.pendingWait
	r.pendingWait = func(ctx context.Context, goal health.Goal) error {
		if err := settled(ctx, goal); err != nil || goal.NoWait {
			return err
		}
		return waitReleased(ctx, r.c, r.id, m.Detach, m.Returns)
	}
	return nil
}

func (r *change) Settle(ctx context.Context, leaving []string) error {
	if r.pendingWait == nil {
		r.pendingWait = func(ctx context.Context, _ health.Goal) error { return r.waitIdle(ctx, leaving) }
	}
	if err := r.pendingWait(ctx, health.Goal{Tolerated: r.goal.Tolerated}); err != nil {
		return err
	}
	if r.goal.Tolerated == health.Working { // The work that we found has ended; any further work is ours, and is waited for.
		r.goal.Tolerated = health.Degraded
	}
	return nil
}

// Note returns when the cluster shows it, so that no later change of its tags is built on an older copy.
func (r *change) Note(ctx context.Context, origin marks.Origin) error {
	if err := r.Read(ctx, client.Freshness{}); err != nil {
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

// DropNote ends every update. Tags that stay mislead nobody, and the next update drops them.
func (r *change) DropNote(ctx context.Context) {
	if r.Seen().Origin == "" || r.seen.cluster.Busy() {
		return
	}
	if err := r.Note(ctx, ""); err != nil {
		tflog.Warn(ctx, "the tags of the finished swap are still on the cluster", map[string]any{"error": err.Error()})
	}
}

func (r *change) GiveUp(failure error) bool {
	r.pendingWait = nil
	return !errors.Is(failure, errDeleting) && !errors.Is(failure, client.ErrDeletedMeanwhile)
}

func (r *change) HeadFor(ctx context.Context, have, want swap.Roles) error {
	r.from, r.to = withRoles(r.from, have), withRoles(r.from, want)
	return r.c.WaitFree(ctx, want.Less(have.All()).All())
}

func withRoles(values attr.Block, r swap.Roles) attr.Block {
	values = maps.Clone(values)
	delete(values, nodeStatusKey)
	values[mastersKey], values[workersKey] = attr.StringList(r.Masters), attr.StringList(r.Workers)
	return values
}

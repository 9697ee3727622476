package pf9

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/pf9"
)

// releaseLags is how many times the client's Lag a node that is not needed again gets to clean up.
const releaseLags = 4

// look reads the cluster and its nodes into seen.
func (r *rollout) look(ctx context.Context, fresh client.Freshness) error {
	cluster, err := r.c.Cluster(ctx, r.id, fresh)
	if err != nil {
		return err
	}
	nodes, err := r.c.Members(ctx, r.id, fresh)
	if err == nil {
		r.seen.cluster, r.seen.nodes = cluster, nodes
	}
	return err
}

func (r *rollout) poll(ctx context.Context, last client.Progress, observe func() (client.Progress, error)) error {
	started := time.Now()
	return client.Wait(ctx, "cluster "+r.id, last, func(ctx context.Context, fresh client.Freshness) (client.Progress, error) {
		switch err := r.look(ctx, fresh); {
		case err == nil:
			return observe()
		case !errors.Is(err, api.ErrNoCluster):
			return client.Progress{}, err
		case r.seen.cluster == nil && time.Since(started) < r.c.Lag:
			return client.Progress{Status: "accepted, not yet listed"}, nil
		default:
			return client.Progress{}, fmt.Errorf("it was deleted during the wait: %w", err)
		}
	})
}

func (r *rollout) waitCluster(ctx context.Context, rule *settle, since time.Time, last client.Progress) error {
	rule.lag, rule.known = r.c.Lag, r.to
	return r.poll(ctx, last, func() (client.Progress, error) { return rule.observe(r.seen.cluster, r.seen.nodes, time.Since(since)) })
}

// waitIdle waits out work that was under way before the first write. A failed
// cluster is idle, since the write may be what mends it.
func (r *rollout) waitIdle(ctx context.Context, leaving []string) error {
	observe := func() (client.Progress, error) {
		return progress(r.seen.cluster, !working(r.seen.cluster, r.seen.nodes, leaving), unhealthy(r.seen.nodes, leaving)), nil
	}
	last, _ := observe()
	return r.poll(ctx, last, observe)
}

func (r *rollout) readAddons(ctx context.Context, fresh client.Freshness) error {
	addons, err := r.c.Addons(ctx, r.id, fresh)
	if err == nil {
		r.seen.addons = addons
	}
	return err
}

func (r *rollout) waitAddons(ctx context.Context, observe func(api.Addons, time.Duration) (client.Progress, error)) error {
	started := time.Now()
	last, err := observe(r.seen.addons, 0)
	if err != nil {
		return err
	}
	return client.Wait(ctx, "cluster "+r.id, last, func(ctx context.Context, fresh client.Freshness) (client.Progress, error) {
		if err := r.readAddons(ctx, fresh); err != nil {
			return client.Progress{}, err
		}
		if len(r.seen.addons) == 0 { // A deleted cluster has an empty list too.
			if err := r.look(ctx, fresh); err != nil {
				return client.Progress{}, err
			}
		}
		return observe(r.seen.addons, time.Since(started))
	})
}

// waitForDefaults gives the server time to create the default add-ons that the
// configuration names. One that came late would undo enabled = false.
func (r *rollout) waitForDefaults(ctx context.Context, want []api.AddonSpec) error {
	types := api.AddonTypes()
	return r.waitAddons(ctx, func(all api.Addons, elapsed time.Duration) (client.Progress, error) {
		due := slices.ContainsFunc(want, func(spec api.AddonSpec) bool {
			_, exists := all[spec.Name]
			return types[spec.Name].Preinstalled && !exists
		})
		return client.Progress{Done: !due || elapsed >= releaseLags*r.c.Lag, Status: "looking for the default add-ons"}, nil
	})
}

// waitReleased waits until nodes that have left a cluster can join one again, since
// the same run may go on to use them. Unless they are needed, it gives up quietly.
func waitReleased(ctx context.Context, c *api.Client, cluster string, ids []string, needed bool) error {
	started := time.Now()
	poll := func(ctx context.Context, _ client.Freshness) (client.Progress, error) {
		nodes, err := c.Nodes(ctx)
		var busy []string
		for _, id := range ids {
			n, _ := nodes.Find(id)
			status, owner := n.Status.String(), n.ClusterUUID.String()
			if owner == cluster || (owner == "" && (status == api.StatusConverging || (needed && status != api.StatusOK))) {
				busy = append(busy, fmt.Sprintf("%s is %s and not free yet", n, status))
			}
		}
		done := len(busy) == 0 || (!needed && time.Since(started) >= releaseLags*c.Lag)
		return client.Progress{Done: done, Status: strings.Join(busy, "; ")}, err
	}
	last, err := poll(ctx, client.Freshness{})
	if err != nil {
		return err
	}
	return client.Wait(ctx, "cluster "+cluster, last, poll)
}

// waitGone waits for a cluster whose delete was accepted.
func waitGone(ctx context.Context, c *api.Client, id string) error {
	started, deleting := time.Now(), false
	return client.Wait(ctx, "cluster "+id, client.Progress{Status: "delete accepted"}, func(ctx context.Context, fresh client.Freshness) (client.Progress, error) {
		cluster, err := c.Cluster(ctx, id, fresh)
		if errors.Is(err, api.ErrNoCluster) {
			return client.Progress{Done: true, Status: "gone"}, nil
		}
		if err != nil {
			return client.Progress{}, err
		}
		deleting = deleting || cluster.TaskStatus.String() == api.TaskDeleting
		if cluster.Failed() && (deleting || time.Since(started) >= c.Lag) {
			return client.Progress{}, fmt.Errorf("its task failed: %s", taskError(cluster, nil))
		}
		return progress(cluster, false, nil), nil
	})
}

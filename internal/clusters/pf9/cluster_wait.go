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

// These waits are multiples of the client's Lag.
const (
	// releaseLags is what a node that is not needed again gets to clean up.
	releaseLags = 4
	// emptyLags is what a cluster without nodes gets to end its task, which it may not do until it has some.
	emptyLags = 2
)

// goneOnlyIfUnlisted keeps any other 404 from passing for a cluster that is gone.
func goneOnlyIfUnlisted(err error) error {
	switch {
	case errors.Is(err, api.ErrNoCluster):
		return client.ErrNotFound
	case errors.Is(err, client.ErrNotFound) && errors.As(err, new(*client.APIError)):
		return errors.New(err.Error())
	}
	return err
}

// watch reads the cluster and its nodes into seen, and its add-ons if asked.
func (r *change) watch(withAddons bool) client.Watch[snapshot] {
	w := client.Watch[snapshot]{Subject: clusterObject(r.id).String()}
	if r.seen.cluster == nil {
		w.MayBeUnseen = client.UnseenFor(r.c.Lag)
	}
	w.Get = func(ctx context.Context, fresh client.Freshness) (snapshot, error) {
		s, err := readWithoutAddons(ctx, r.c, r.id, fresh)
		s.addons = r.seen.addons
		if err == nil && withAddons {
			s.addons, err = r.c.Addons(ctx, r.id, fresh)
		}
		if err == nil {
			r.seen = s
		}
		return s, goneOnlyIfUnlisted(err)
	}
	return w
}

// until judges the last look first, if there is one, and then each new one.
func (r *change) until(ctx context.Context, withAddons bool, judge func(snapshot, time.Duration) (client.Progress, error)) (err error) {
	started, last := time.Now(), client.Progress{Status: "accepted"}
	if r.seen.cluster != nil {
		if last, err = judge(r.seen, 0); err != nil {
			return err
		}
	}
	return r.watch(withAddons).Until(ctx, last, func(_ context.Context, s snapshot) (client.Progress, error) { return judge(s, time.Since(started)) })
}

// waitCluster waits for a write that was sent at the given time, after the last look.
func (r *change) waitCluster(ctx context.Context, rule *settle, since time.Time, last client.Progress) error {
	rule.lag, rule.known = r.c.Lag, r.to
	return r.watch(false).Until(ctx, last, func(_ context.Context, s snapshot) (client.Progress, error) {
		return rule.observe(s.cluster, s.nodes, time.Since(since))
	})
}

// waitIdle waits out work that was under way before the first write. A failed
// cluster is idle unless it is new, since the write may be what mends it.
func (r *change) waitIdle(ctx context.Context, leaving []string) error {
	return r.until(ctx, false, func(s snapshot, elapsed time.Duration) (client.Progress, error) {
		staying := except(s.nodes, leaving)
		h := nodesHealth(s.cluster, staying, r.to)
		switch {
		case s.cluster.TaskStatus.String() == api.TaskDeleting:
			return client.Progress{}, errDeleting
		case h.Failed && r.created:
			return client.Progress{}, errors.New(h.Reason)
		}
		idle := !working(s.cluster, staying) || (len(s.nodes) == 0 && elapsed >= emptyLags*r.c.Lag)
		return client.Progress{Done: idle, Status: describe(s.cluster, unhealthy(staying))}, nil
	})
}

// waitForDefaults gives the server time to create the default add-ons that the
// configuration names. One that came late would undo enabled = false.
func (r *change) waitForDefaults(ctx context.Context, want []api.AddonSpec) error {
	types := api.AddonTypes()
	return r.until(ctx, true, func(s snapshot, elapsed time.Duration) (client.Progress, error) {
		due := slices.ContainsFunc(want, func(spec api.AddonSpec) bool {
			_, exists := s.addons[spec.Name]
			return types[spec.Name].Preinstalled && !exists
		})
		return client.Progress{Done: !due || elapsed >= releaseLags*r.c.Lag, Status: "looking for the default add-ons"}, nil
	})
}

// waitReleased waits until nodes that have left a cluster can join one again, since
// the same run may go on to use them. Unless they are needed, it gives up quietly.
func waitReleased(ctx context.Context, c *api.Client, cluster string, ids []string, needed bool) error {
	started := time.Now()
	return client.Watch[api.Nodes]{
		Subject:   clusterObject(cluster).String(),
		LookFirst: true,
		Get:       func(ctx context.Context, _ client.Freshness) (api.Nodes, error) { return c.Nodes(ctx) },
	}.Until(ctx, client.Progress{Status: "releasing its nodes"}, func(_ context.Context, nodes api.Nodes) (client.Progress, error) {
		var busy []string
		for _, id := range ids {
			n, _ := nodes.Find(id)
			status, owner := n.Status.String(), n.ClusterUUID.String()
			if owner == cluster || (owner == "" && (status == api.StatusConverging || (needed && status != api.StatusOK))) {
				busy = append(busy, fmt.Sprintf("%s is %s and not free yet", n, status))
			}
		}
		done := len(busy) == 0 || (!needed && time.Since(started) >= releaseLags*c.Lag)
		return client.Progress{Done: done, Status: strings.Join(busy, "; ")}, nil
	})
}

// waitGone waits for a cluster whose delete was accepted.
func waitGone(ctx context.Context, c *api.Client, id string) error {
	started, deleting := time.Now(), false
	return client.Watch[*api.Cluster]{
		Subject: clusterObject(id).String(),
		Get: func(ctx context.Context, fresh client.Freshness) (*api.Cluster, error) {
			cluster, err := c.Cluster(ctx, id, fresh)
			return cluster, goneOnlyIfUnlisted(err)
		},
	}.UntilGone(ctx, func(_ context.Context, cluster *api.Cluster) (client.Progress, error) {
		deleting = deleting || cluster.TaskStatus.String() == api.TaskDeleting
		if cluster.Failed() && (deleting || time.Since(started) >= c.Lag) {
			return client.Progress{}, fmt.Errorf("its task failed: %s", taskError(cluster, nil))
		}
		return client.Progress{Status: describe(cluster, nil)}, nil
	})
}

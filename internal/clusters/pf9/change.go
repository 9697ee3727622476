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
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/health"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/swap"
)

// change takes a cluster from one set of values to another, a write at a time.
// Each write is judged against the server, so a rerun does only what is left.
type change struct {
	call     *lifecycle.Call
	c        *api.Client
	id       string
	from, to attr.Block
	// goal is that of the last wait. The writes before it must settle even if it asks for no wait.
	goal health.Goal
	// created says that the cluster is new. statusMayBeStale says that its good status may date from before a killed job's write.
	created, statusMayBeStale bool
	// promised are nodes that the plan showed as staying, although a killed job may have asked to detach them.
	promised []string

	// seen is the last look at the cluster.
	seen snapshot
	// wrote says that some write may have taken effect, and put that the settings are on the server.
	wrote, put bool
	// refused says that the change ended at a write, not in a wait.
	refused bool
	// pendingWait is the wait for the last write, which comes before the next one.
	pendingWait func(context.Context, health.Goal) error
}

// check refuses what is sure to fail, before anything is changed.
func (r *change) check(ctx context.Context) error {
	if err := r.c.WaitFree(ctx, swap.Without(r.joining().All(), rolesOf(r.seen.nodes).All())); err != nil {
		return err
	}
	if !working(r.seen.cluster, r.seen.nodes) { // Otherwise the detach itself asks, once the work has ended.
		leaving := swap.Without(recordedRoles(r.from).Masters, expandRoles(r.to).Masters)
		if err := r.Seen().CheckQuorum(leaving, len(swap.Without(r.joining().Masters, r.seen.nodes.IDs(true)))); err != nil {
			return err
		}
	}
	for _, spec := range changedAddons(r.from, r.to) {
		if _, live := r.seen.addons.Live(spec.Name); !live && len(spec.MissingParams()) > 0 {
			return fmt.Errorf("add-on %s needs the params %s", spec.Name, strings.Join(spec.MissingParams(), ", "))
		}
	}
	version, c := r.newVersion(), r.seen.cluster
	if version == "" || c.Version() == version {
		return nil
	}
	if c.HasCurrentOffer() {
		_, err := c.OfferOf(version)
		return err
	}
	_, err := pickVersion(ctx, r.c, version)
	return err
}

// pickVersion checks a version against the supported ones. For "" it returns the newest.
func pickVersion(ctx context.Context, c *api.Client, version string) (string, error) {
	supported, err := c.Versions(ctx)
	switch {
	case err != nil:
		return "", err
	case version == "":
		return supported[len(supported)-1], nil
	case !slices.Contains(supported, version):
		return "", fmt.Errorf("%s %s is not supported; the server has %s", versionKey, version, strings.Join(supported, ", "))
	}
	return version, nil
}

// newVersion is the version to upgrade to, or "".
func (r *change) newVersion() string {
	if to := canonical(versionKey, r.to.String(versionKey)); to != canonical(versionKey, r.from.String(versionKey)) {
		return to
	}
	return ""
}

// joining are the nodes that the plan gives a new role.
func (r *change) joining() swap.Roles { return expandRoles(r.to).Since(recordedRoles(r.from)) }

// nodesThatStay gives the configured nodes that the cluster had at the plan, less those that the plan detaches.
func (r *change) nodesThatStay(plannedFrom, config attr.Config) (ids []string) {
	for _, key := range []string{mastersKey, workersKey} {
		if config.Attr(key).IsUnset() {
			continue
		}
		for _, id := range plannedFrom.Attr(key).Items() {
			ids = append(ids, uuid(id.String()))
		}
	}
	return swap.Without(ids, swap.Without(expandRoles(r.from).All(), expandRoles(r.to).All()))
}

// needsNewNodes reports whether the plan has any node start anew.
func (r *change) needsNewNodes() bool { return len(r.joining().All()) > 0 || r.newVersion() != "" }

func (r *change) run(ctx context.Context) error {
	for _, step := range []func(context.Context) error{r.moveNodes, r.putSettings, r.upgrade, r.finishCluster, r.setAddons, r.confirm} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	r.DropNote(ctx)
	return nil
}

func (r *change) putSettings(ctx context.Context) error {
	_, keys := changes(r.from, r.to, r.from, r.seen.cluster)
	if len(keys) == 0 {
		r.put = true
		return nil
	}
	rule := &settle{needsWork: slices.ContainsFunc(keys, func(key string) bool { return slices.Contains(nodeKeys, key) }), unshown: r.unshownSettings}
	return r.write(ctx, "setting "+strings.Join(keys, ", "), rule, func() error {
		// Built only now, so that it carries the latest system tags.
		body, _ := changes(r.from, r.to, r.from, r.seen.cluster)
		err := r.c.UpdateCluster(ctx, r.id, body)
		r.put = err == nil
		return err
	})
}

func (r *change) unshownSettings(c *api.Cluster) []string {
	_, left := changes(r.from, r.to, r.to, c)
	return left
}

func (r *change) upgrade(ctx context.Context) error {
	version := r.newVersion()
	if version == "" || r.seen.cluster.Version() == version {
		return nil
	}
	return r.write(ctx, "upgrading to "+version, &settle{version: version}, func() error {
		return r.c.Upgrade(ctx, r.id, version, r.to.Int(percentKey))
	})
}

// write waits for the cluster to be free, sends, and leaves the wait for the result pending.
func (r *change) write(ctx context.Context, action string, rule *settle, send func() error) error {
	if err := r.Settle(ctx, nil); err != nil {
		return err
	}
	return r.send(action, rule, send)
}

func (r *change) send(action string, rule *settle, send func() error) error {
	rule.failedBefore = r.seen.cluster.Failed()
	if err := r.sent(action, send()); err != nil {
		return err
	}
	at := time.Now()
	r.pendingWait = func(ctx context.Context, goal health.Goal) error {
		rule.goal = goal
		if err := r.waitCluster(ctx, rule, at, client.Progress{Status: action}); err != nil {
			return fmt.Errorf("%s: %w", action, err)
		}
		return nil
	}
	return nil
}

func (r *change) sent(action string, err error) error {
	r.wrote, r.refused = r.wrote || err == nil || client.Uncertain(err), err != nil
	if err != nil {
		return fmt.Errorf("%s: %w", action, err)
	}
	return nil
}

// finishCluster waits for the last write or, in a rerun that has none left, for what an earlier job wrote.
func (r *change) finishCluster(ctx context.Context) error {
	if r.pendingWait != nil {
		return r.pendingWait(ctx, r.goal)
	}
	rule := &settle{goal: r.goal, needsWork: r.statusMayBeStale, lag: r.c.Lag, known: r.to}
	return r.until(ctx, false, func(s snapshot, elapsed time.Duration) (client.Progress, error) {
		return rule.observe(s.cluster, s.nodes, elapsed)
	})
}

func (r *change) setAddons(ctx context.Context) error {
	rule := &addonSettle{want: changedAddons(r.from, r.to), before: map[string]string{}, shownIsEnough: r.goal.NoWait, lag: r.c.Lag}
	addons, err := r.c.Addons(ctx, r.id, client.Freshness{})
	if err != nil {
		return err
	}
	r.seen.addons = addons
	if r.created && !r.goal.NoWait {
		if err := r.waitForDefaults(ctx, rule.want); err != nil {
			return err
		}
	}
	for _, want := range rule.want {
		if want.MetBy(r.seen.addons) {
			continue
		}
		if a, live := r.seen.addons.Live(want.Name); live && (a.Phase == "Installed" || a.Failed()) {
			rule.before[want.Name] = a.Phase
		}
		if err := r.sent("changing add-on "+want.Name, r.c.SetAddon(ctx, r.id, want)); err != nil {
			return err
		}
	}
	return r.until(ctx, true, func(s snapshot, elapsed time.Duration) (client.Progress, error) {
		return rule.observe(s.addons, elapsed)
	})
}

// confirm waits for the whole to be healthy. Every change has shown by now, so someone else has undone any that no longer does.
func (r *change) confirm(ctx context.Context) error {
	changed := &settle{joined: r.joining(), gone: swap.Without(recordedRoles(r.from).All(), expandRoles(r.to).All()), version: r.newVersion()}
	return r.until(ctx, true, func(s snapshot, _ time.Duration) (client.Progress, error) {
		h, left := clusterHealth(s, r.to), swap.Without(r.promised, rolesOf(s.nodes).All())
		switch undone := slices.Concat(changed.missing(s.cluster, s.nodes), r.unshownSettings(s.cluster)); {
		case h.State == health.Deleting:
			return client.Progress{}, errDeleting
		case h.Failed && !r.goal.NoWait:
			return client.Progress{}, errors.New(h.Reason)
		case len(undone) > 0:
			return client.Progress{}, fmt.Errorf("someone else undid a change during the wait: %s", strings.Join(undone, "; "))
		case len(left) > 0:
			return client.Progress{}, fmt.Errorf("a killed job or someone else has detached %s since the plan was made; the next apply attaches what is missing", strings.Join(left, ", "))
		}
		return client.Progress{Done: r.goal.Met(h), Status: h.String()}, nil
	})
}

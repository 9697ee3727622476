package pf9

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/pf9"
)

// rollout takes a cluster from one set of values to another, a write at a time.
// Each write is judged against the server, so a rerun does only what is left.
type rollout struct {
	c        *api.Client
	id       string
	from, to attr.Block
	// waits is false when the last write need only be shown. The others must always settle.
	waits bool
	// created is true when the cluster is new.
	created bool

	// seen is the last look at the cluster.
	seen snapshot
	// wrote says that some write may have taken effect, and put that the settings are on the server.
	wrote, put bool
	// refused says that the rollout ended at a write, not in a wait.
	refused bool
	// owed is the wait for the last write, which the next one has to pay first.
	owed func(ctx context.Context, shownIsEnough bool) error
}

// check refuses what is sure to fail, before anything is changed.
func (r *rollout) check(ctx context.Context) error {
	if err := r.c.WaitFree(ctx, without(expandRoles(r.to).all(), rolesOf(r.seen.nodes).all())); err != nil {
		return err
	}
	for _, spec := range expandAddons(r.to) {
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
func (r *rollout) newVersion() string {
	if to := canonical(versionKey, r.to.String(versionKey)); to != canonical(versionKey, r.from.String(versionKey)) {
		return to
	}
	return ""
}

func (r *rollout) run(ctx context.Context) error {
	for _, step := range []func(context.Context) error{r.moveNodes, r.putSettings, r.upgrade, r.finishCluster, r.setAddons} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (r *rollout) moveNodes(ctx context.Context) error {
	moves := planMoves(recordedRoles(r.from), rolesOf(r.seen.nodes), expandRoles(r.to))
	for i, m := range moves {
		rule := &settle{joined: m.attach, gone: m.detach, leaving: detachedBy(moves[i:]), needsWork: len(m.detach) == 0}
		action, send := "attaching "+strings.Join(m.attach.all(), ", "), func() error { return r.c.Attach(ctx, r.id, m.attach.masters, m.attach.workers) }
		if len(m.detach) > 0 {
			action, send = "detaching "+strings.Join(m.detach, ", "), func() error { return r.c.Detach(ctx, r.id, m.detach) }
		}
		if err := r.write(ctx, action, rule, send); err != nil {
			return err
		}
		if settled := r.owed; len(m.detach) > 0 {
			r.owed = func(ctx context.Context, shownIsEnough bool) error {
				if err := settled(ctx, shownIsEnough); err != nil || shownIsEnough {
					return err
				}
				return waitReleased(ctx, r.c, r.id, m.detach, m.returns)
			}
		}
	}
	return nil
}

func (r *rollout) putSettings(ctx context.Context) error {
	_, keys := changes(r.from, r.to, r.from, r.seen.cluster)
	if len(keys) == 0 {
		r.put = true
		return nil
	}
	rule := &settle{
		needsWork: len(without(keys, []string{tagsKey, certExpiryKey})) > 0, // Those two do not reach the nodes.
		unshown: func(c *api.Cluster) []string {
			_, left := changes(r.from, r.to, r.to, c)
			return left
		},
	}
	return r.write(ctx, "setting "+strings.Join(keys, ", "), rule, func() error {
		// Built only now, so that it carries the latest system tags.
		body, _ := changes(r.from, r.to, r.from, r.seen.cluster)
		err := r.c.UpdateCluster(ctx, r.id, body)
		r.put = err == nil
		return err
	})
}

func (r *rollout) upgrade(ctx context.Context) error {
	version := r.newVersion()
	if version == "" || r.seen.cluster.Version() == version {
		return nil
	}
	return r.write(ctx, "upgrading to "+version, &settle{version: version}, func() error {
		return r.c.Upgrade(ctx, r.id, version, r.to.Int(percentKey))
	})
}

// write waits for the cluster to be free, sends, and leaves the wait for the result owed.
func (r *rollout) write(ctx context.Context, action string, rule *settle, send func() error) error {
	if r.owed == nil {
		r.owed = func(ctx context.Context, _ bool) error { return r.waitIdle(ctx, rule.leaving) }
	}
	if err := r.owed(ctx, false); err != nil {
		return err
	}
	rule.failedBefore = r.seen.cluster.Failed()
	if err := r.sent(action, send()); err != nil {
		return err
	}
	at := time.Now()
	r.owed = func(ctx context.Context, shownIsEnough bool) error {
		rule.shownIsEnough = shownIsEnough
		if err := r.waitCluster(ctx, rule, at, client.Progress{Status: action}); err != nil {
			return fmt.Errorf("%s: %w", action, err)
		}
		return nil
	}
	return nil
}

func (r *rollout) sent(action string, err error) error {
	r.wrote, r.refused = r.wrote || err == nil || client.Uncertain(err), err != nil
	if err != nil {
		return fmt.Errorf("%s: %w", action, err)
	}
	return nil
}

// finishCluster also covers a rerun that has nothing left to write.
func (r *rollout) finishCluster(ctx context.Context) error {
	if r.owed != nil {
		if err := r.owed(ctx, !r.waits); err != nil {
			return err
		}
	}
	if !r.waits {
		return nil
	}
	rule := &settle{joined: expandRoles(r.to), known: r.to}
	last, err := rule.observe(r.seen.cluster, r.seen.nodes, 0)
	if err != nil {
		return err
	}
	return r.waitCluster(ctx, rule, time.Now(), last)
}

func (r *rollout) setAddons(ctx context.Context) error {
	rule := &addonSettle{want: expandAddons(r.to), before: map[string]string{}, shownIsEnough: !r.waits, lag: r.c.Lag}
	if err := r.readAddons(ctx, client.Freshness{}); err != nil {
		return err
	}
	if r.created && r.waits {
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
	return r.waitAddons(ctx, rule.observe)
}

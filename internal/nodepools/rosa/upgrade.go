package rosa

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/go-version"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/ocm"
)

var (
	fullVersion  = pattern(`^\d{1,9}\.\d{1,9}\.\d{1,9}(-[0-9a-z]+([.-][0-9a-z]+)*)?$`)
	minorVersion = pattern(`^\d+\.\d+$`)
)

// parseVersion also takes OCM's ID of a version, and a leading v.
func parseVersion(text string) (string, error) {
	raw := strings.TrimPrefix(ocm.RawVersion(strings.ToLower(strings.TrimSpace(text))), "v")
	if !fullVersion(raw) {
		return "", fmt.Errorf(`must be a whole version such as "4.17.3", not %q`, text)
	}
	return raw, nil
}

func parseMinorVersion(text string) (string, error) {
	raw := strings.TrimPrefix(strings.ToLower(strings.TrimSpace(text)), "v")
	if !minorVersion(raw) {
		return "", fmt.Errorf(`must be MAJOR.MINOR in quotes, such as "4.17", not %q`, text)
	}
	return raw, nil
}

// compareVersions orders two versions. One that is absent or unreadable equals
// any other, so that nothing is upgraded or refused on its account.
func compareVersions(a, b string) int {
	x, errA := version.NewSemver(a)
	y, errB := version.NewSemver(b)
	if errA != nil || errB != nil {
		return 0
	}
	return x.Compare(y)
}

// checkNoDowngrade lets an unchanged version stand when the pool was upgraded elsewhere.
func checkNoDowngrade(from, to, running string) error {
	if to != from && compareVersions(to, running) < 0 {
		return errorAt(versionKey, "cannot be %s: the pool already runs the newer %s, and OCM does not downgrade", to, running)
	}
	return nil
}

// settleVersion leaves the pool with an upgrade to the wanted version if it
// needs one, and with no other. from is the version that was wanted before.
func settleVersion(ctx context.Context, c *ocm.Client, from string, want Spec, live Seen) (_ *ocm.Upgrade, scheduledNow bool, err error) {
	running := live.Pool.Version
	if err := checkNoDowngrade(from, want.Version, running); err != nil {
		return nil, false, err
	}
	needed := compareVersions(want.Version, running) > 0
	// Unless the version was set back, an upgrade that someone else scheduled is not ours to cancel.
	if withdrawn := want.Version == running && compareVersions(from, running) > 0; !needed && !withdrawn {
		return nil, false, nil
	}

	open, err := c.OpenUpgrades(ctx, want.PoolRef)
	if err != nil {
		return nil, false, err
	}
	keep, cancel, err := sortUpgrades(open, want.Version)
	if err == nil && needed && keep == nil {
		err = checkAvailable(ctx, c, want.Version, live)
	}
	if err != nil {
		return nil, false, err
	}
	for _, upgrade := range cancel {
		if err := c.CancelUpgrade(ctx, want.PoolRef, upgrade.ID); err != nil {
			return nil, false, fmt.Errorf("cancelling the upgrade to %s: %w", upgrade.Version, err)
		}
	}
	if keep != nil || !needed {
		return keep, false, nil
	}

	if err := passGates(ctx, c, want); err != nil {
		return nil, false, err
	}
	upgrade, err := c.ScheduleUpgrade(ctx, want.PoolRef, want.Version)
	if err != nil {
		return nil, false, fmt.Errorf("scheduling the upgrade to %s: %w", want.Version, err)
	}
	return &upgrade, true, nil
}

// sortUpgrades picks the open upgrade that soon leads to the version, and those in its way.
func sortUpgrades(open []ocm.Upgrade, to string) (keep *ocm.Upgrade, cancel []ocm.Upgrade, err error) {
	for _, upgrade := range open {
		switch {
		case upgrade.Version == to && (upgrade.Running() || time.Until(upgrade.NextRun) <= ocm.UpgradeLead):
			keep = &upgrade
		case upgrade.Running():
			return nil, nil, fmt.Errorf("an upgrade to %s is in progress; apply again when it has ended", upgrade.Version)
		default:
			cancel = append(cancel, upgrade)
		}
	}
	return keep, cancel, nil
}

func checkAvailable(ctx context.Context, c *ocm.Client, to string, live Seen) error {
	if offered := live.Pool.AvailableUpgrades; !slices.Contains(offered, to) {
		return errorAt(versionKey, "cannot be %s: from %s OCM offers upgrades to %v, and none beyond the control plane's version", to, live.Pool.Version, offered)
	}
	enabled, err := c.HostedVersionEnabled(ctx, to, live.Cluster.Version.ChannelGroup)
	if err == nil && !enabled {
		return errorAt(versionKey, "cannot be %s: it is not enabled for hosted control planes", to)
	}
	return err
}

// passGates agrees to every gate before the upgrade, or to none.
func passGates(ctx context.Context, c *ocm.Client, want Spec) error {
	gates, err := c.MissingGates(ctx, want.PoolRef, want.Version)
	if err != nil {
		return fmt.Errorf("checking the upgrade to %s: %w", want.Version, err)
	}
	var unread []string
	for _, gate := range gates {
		if !gate.STSOnly {
			unread = append(unread, "\n- "+strings.Join(strings.Fields(gate.Description+" "+gate.Warning+" "+gate.DocumentationURL), " "))
		}
	}
	minor := strings.Join(strings.SplitN(want.Version, ".", 3)[:2], ".")
	if len(unread) > 0 && want.Acknowledged != minor {
		return fmt.Errorf("the upgrade to %s needs your agreement; to give it, set %s = %q after reading:%s", want.Version, acknowledgementsKey, minor, strings.Join(unread, ""))
	}
	for _, gate := range gates {
		if err := c.AgreeToGate(ctx, want.Cluster, gate.ID); err != nil {
			return fmt.Errorf("agreeing to gate %s: %w", gate.ID, err)
		}
	}
	return nil
}

// versionInForce is the wanted version, or the running one if the upgrade
// between them has failed or was cancelled, so that it is planned again.
func versionInForce(ctx context.Context, c *ocm.Client, wanted string, pool *ocm.Pool) (string, error) {
	if compareVersions(wanted, pool.Version) <= 0 {
		return wanted, nil
	}
	open, err := c.OpenUpgrades(ctx, pool.PoolRef)
	if err != nil || slices.ContainsFunc(open, func(u ocm.Upgrade) bool { return u.Version == wanted }) {
		return wanted, err
	}
	return pool.Version, nil
}

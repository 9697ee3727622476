package rosa

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/go-version"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/ocm"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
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

// minorsBehind is 0 for versions that cannot be compared.
func minorsBehind(older, newer string) int {
	x, errA := version.NewSemver(older)
	y, errB := version.NewSemver(newer)
	if errA != nil || errB != nil || x.Segments()[0] != y.Segments()[0] {
		return 0
	}
	return y.Segments()[1] - x.Segments()[1]
}

// checkNoDowngrade lets an unchanged version stand when the pool was upgraded elsewhere.
func checkNoDowngrade(from, to, running string) error {
	if to != from && compareVersions(to, running) < 0 {
		return errorAt(versionKey, "cannot be %s: the pool already runs the newer %s, and OCM does not downgrade", to, running)
	}
	return nil
}

// needsUpgrades says whether a pool's upgrades bear on its state or health. It may show its new version before the upgrade ends.
func needsUpgrades(want Spec, pool *ocm.Pool, finished bool) bool {
	return compareVersions(want.Version, pool.Version) > 0 || (want.WaitForUpgrade && want.Version != "" && !finished)
}

// upgradeTo finds the open upgrade to a version. A schedule counts only while it runs: until then its version can change.
func upgradeTo(version string, open []ocm.Upgrade) *ocm.Upgrade {
	for _, upgrade := range open {
		if upgrade.Version == version && (upgrade.Running() || !upgrade.Recurring()) {
			return &upgrade
		}
	}
	return nil
}

// upgradeDrift is what state must hold for an upgrade to be planned again that has failed, or was cancelled or moved elsewhere.
func upgradeDrift(want Spec, running string, upgrade *ocm.Upgrade) attr.Block {
	switch {
	case compareVersions(want.Version, running) <= 0:
	case upgrade == nil:
		return attr.Block{versionKey: running}
	case !want.UpgradeAt.IsZero() && !upgrade.Running() && !startsAt(*upgrade, want.UpgradeAt):
		return attr.Block{upgradeAtKey: upgrade.NextRun.UTC().Format(time.RFC3339)}
	}
	return nil
}

// startsAt allows for a server that keeps no seconds.
func startsAt(upgrade ocm.Upgrade, at time.Time) bool {
	return upgrade.NextRun.Sub(at).Abs() < time.Minute
}

// upgradeSteps is what a change does to a pool's open upgrades.
type upgradeSteps struct {
	keep     *ocm.Upgrade
	cancel   []ocm.Upgrade
	schedule bool
}

// changesUpgrade reports whether going from one spec to the other asks for an upgrade, moves one or withdraws one.
func changesUpgrade(from, want Spec, running string) bool {
	if compareVersions(want.Version, running) > 0 {
		return want.Version != from.Version || !want.UpgradeAt.Equal(from.UpgradeAt)
	}
	return want.Version == running && compareVersions(from.Version, running) > 0
}

// decideUpgrade leaves the pool with an upgrade to the wanted version if it needs one, and with no other of ours.
func decideUpgrade(from, want Spec, running string, open []ocm.Upgrade, now time.Time) (steps upgradeSteps, _ error) {
	if !changesUpgrade(from, want, running) {
		return upgradeSteps{keep: upgradeTo(want.Version, open)}, nil
	}
	needed := want.Version != running
	for _, upgrade := range open {
		onTime := startsAt(upgrade, want.UpgradeAt) || (want.UpgradeAt.IsZero() && upgrade.NextRun.Sub(now) <= ocm.UpgradeLead)
		switch {
		// Setting the version back withdraws only the upgrade that it had asked for.
		case !needed && upgradeTo(from.Version, []ocm.Upgrade{upgrade}) == nil:
		case upgrade.Version == want.Version && (upgrade.Running() || (onTime && !upgrade.Recurring())):
			steps.keep = &upgrade
		case upgrade.Running():
			return steps, errorAt(versionKey, "cannot be %s now: an upgrade to %s is in progress; set that version, or apply again when it has ended", want.Version, upgrade.Version)
		case upgrade.Recurring():
			return steps, errorAt(versionKey, "cannot be raised to %s: the pool has the recurring upgrade schedule %q (policy %s), which would have to be deleted; "+
				"leave version out and let the schedule upgrade the pool, or first delete the schedule in OCM", want.Version, upgrade.Schedule, upgrade.ID)
		default:
			steps.cancel = append(steps.cancel, upgrade)
		}
	}
	if steps.schedule = needed && steps.keep == nil; steps.schedule {
		return steps, checkUpgradeTime(want, now)
	}
	return steps, nil
}

// checkUpgradeTime never lets an upgrade run outside its window.
func checkUpgradeTime(want Spec, now time.Time) error {
	if at := want.UpgradeAt; !at.IsZero() && (at.Before(now.Add(ocm.MinUpgradeLead)) || at.After(now.AddDate(0, ocm.MaxUpgradeMonths, 0))) {
		return errorAt(upgradeAtKey, "must be from %.0f minutes to %d months ahead for the upgrade to %s, not %s; set another time, or leave it out to upgrade now",
			ocm.MinUpgradeLead.Minutes(), ocm.MaxUpgradeMonths, want.Version, at.Format(time.RFC3339))
	}
	return nil
}

// settleVersion carries out [decideUpgrade]. It returns the upgrade to the wanted version,
// if one is open, and whether it has scheduled or withdrawn one.
func settleVersion(ctx context.Context, call *lifecycle.Call, c *ocm.Client, from, want Spec, live Seen) (_ *ocm.Upgrade, changed bool, _ error) {
	running := live.Pool.Version
	if err := checkNoDowngrade(from.Version, want.Version, running); err != nil {
		return nil, false, err
	}
	finished := call.Finished && want.Version == from.Version
	if !changesUpgrade(from, want, running) && (!want.WaitForUpgrade || !needsUpgrades(want, live.Pool, finished)) {
		return nil, false, nil
	}
	if end, limited := ctx.Deadline(); limited && want.WaitForUpgrade && want.UpgradeAt.After(end) && compareVersions(want.Version, running) > 0 {
		return nil, false, errorAt(upgradeAtKey, "is after this update's time limit, so %s would wait in vain; turn that off, or raise timeouts.update", waitForUpgradeKey)
	}

	open, err := c.OpenUpgrades(ctx, want.PoolRef)
	if err != nil {
		return nil, false, err
	}
	steps, err := decideUpgrade(from, want, running, open, time.Now())
	if err == nil && steps.schedule {
		err = checkAvailable(ctx, c, want.Version, live)
	}
	if err != nil {
		return nil, false, err
	}
	for _, upgrade := range steps.cancel {
		if err := c.CancelUpgrade(ctx, want.PoolRef, upgrade.ID); err != nil {
			return nil, false, fmt.Errorf("cancelling the upgrade to %s: %w", upgrade.Version, err)
		}
	}
	if !steps.schedule {
		return steps.keep, changesUpgrade(from, want, running), nil
	}

	if err := passGates(ctx, c, want); err != nil {
		return nil, false, err
	}
	upgrade, err := c.ScheduleUpgrade(ctx, want.PoolRef, want.Version, want.UpgradeAt)
	if err != nil {
		return nil, false, fmt.Errorf("scheduling the upgrade to %s: %w", want.Version, err)
	}
	return &upgrade, true, nil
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

package claudie

import (
	"errors"
	"fmt"
	"strings"

	"github.com/hashicorp/go-cty/cty"

	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/claudie"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/clusters/upgrade"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
)

// versionChange is a cluster that stays, and whose version changes or is unknown.
type versionChange struct {
	from string
	to   attr.Config
}

func versionChanges(prior, planned cty.Value) (changes []versionChange) {
	before := newIndex()
	for _, cluster := range clustersIn(prior).Items() {
		before.add(cluster.Attr("name"), cluster)
	}
	for _, cluster := range clustersIn(planned).Items() {
		was, existed := before.byName[cluster.Attr("name").String()]
		if !existed {
			continue
		}
		from, to := was.Attr("version").String(), cluster.Attr("version")
		if !to.Known() || strings.TrimPrefix(from, "v") != strings.TrimPrefix(to.String(), "v") {
			changes = append(changes, versionChange{from, to})
		}
	}
	return changes
}

func upgradedVersions(prior, planned cty.Value) (versions []attr.Config) {
	for _, change := range versionChanges(prior, planned) {
		versions = append(versions, change.to)
	}
	return versions
}

// refuseImpossibleUpgrades stops what Claudie would accept and its installer, KubeOne, then refuse for ever.
// A manifest that is not ready may still run an older version than it names, so its upgrade can be taken back.
// Whether that is so shows only on the server, where [refuseDowngrades] asks.
func refuseImpossibleUpgrades(prior, proposed cty.Value) error {
	if isRenamed(attr.NewConfig(prior), attr.NewConfig(proposed)) {
		return nil
	}
	var errs []error
	for _, change := range versionChanges(prior, proposed) {
		err := upgrade.Check(change.from, change.to.String())
		takenBack := errors.Is(err, upgrade.ErrLower) && !attr.At(prior, lifecycle.ReadyKey).Bool()
		if err != nil && !takenBack {
			errs = append(errs, fmt.Errorf("%s %w", change.to.Name(), err))
		}
	}
	return errors.Join(errs...)
}

// refuseDowngrades allows a lower version only if it takes back an upgrade of ours that has not been built.
func refuseDowngrades(live *api.InputManifest, want *api.Spec) error {
	last, was := noteOn(live), shapesOf(live.Spec)
	for name, wanted := range shapesOf(want) {
		err := upgrade.Check(was[name].Version, wanted.Version)
		takesBack := last.Spec == digest(live.Spec) && last.Changes[name].From.Version == wanted.Version
		if errors.Is(err, upgrade.ErrLower) && !takesBack {
			return fmt.Errorf("the version of cluster %s %w", name, err)
		}
	}
	return nil
}

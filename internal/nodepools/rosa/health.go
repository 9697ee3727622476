package rosa

import (
	"fmt"
	"slices"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/ocm"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/health"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/marks"
)

// healthOf judges one read. OCM has no failure state for a pool, only for its upgrade.
func healthOf(seen Seen) health.Health {
	p := seen.Pool
	if p.Kind == ocm.Classic {
		return health.Health{State: health.Ready, Reason: "OCM shows no nodes of a classic pool"}
	}
	h := health.Of(health.Size{Wanted: float64(p.Size.Min), Running: float64(p.Status.Nodes), Unit: "nodes"}, p.Status.Message)
	switch upgrade := seen.Upgrade; {
	case p.Marked:
		h.State, h.Reason = health.Deleting, "a delete has put the label "+marks.PoolDeleting+" on it"
	case p.Deleting():
		h.State = health.Deleting
	case upgrade != nil && upgrade.Failed():
		h.State, h.Failed, h.Reason = health.Down, true, fmt.Sprintf("the upgrade to %s ended as %s", upgrade.Version, upgrade.Describe())
	case upgrade != nil:
		h.State, h.Reason = health.Working, fmt.Sprintf("the upgrade to %s is %s", upgrade.Version, upgrade.Describe())
	// OCM gives no message while a pool shrinks, so also compare its nodes with its size.
	case h.State == health.Ready && (p.Status.Message != "" || p.Status.Nodes > p.Size.Max):
		h.State = health.Working
	}
	return h
}

// fixedPart tells a pool from a namesake, as far as OCM can: it shows no uid and no time of creation.
// It lacks the tags, in which a cluster's are mixed.
func fixedPart(p *ocm.Pool) string {
	sorted := func(items []string) []string { return slices.Sorted(slices.Values(items)) }
	return fmt.Sprintf("%s in %v %v, %d GiB, groups %v, spot %t %v, tokens %q, image %q, reservation %q %q",
		p.InstanceType, sorted(p.Zones), sorted(p.Subnets), p.DiskGiB, sorted(p.SecurityGroups),
		p.Spot, p.MaxSpotPrice, p.MetadataTokens, p.ImageType, p.ReservationID, p.ReservationPreference)
}

func identityOf(p *ocm.Pool, ownTags map[string]string) string {
	return fmt.Sprintf("%s, tags %q", fixedPart(p), ownTags)
}

package rosa

import (
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/ocm"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/marks"
)

const (
	classicMaxNodes, hostedMaxNodes     = 249, 500
	classicMinDiskGiB, hostedMinDiskGiB = 128, 75
	maxDiskGiB                          = 16384
	maxDrainMinutes                     = 7 * 24 * 60
	maxSecurityGroups                   = 10
	maxTags, maxTagKey, maxTagValue     = 25, 128, 256
	minSpotPrice                        = 0.000001
)

var (
	isTagText = pattern(`^[\pL\pZ\pN_.:/=+\-@]*$`)
	// A local zone has a place after its region, as in us-east-1-nyc-1a.
	isLocalZone = pattern(`^[a-z]+(-[a-z]+)+-\d+-[a-z]+-\d+[a-z]$`)
)

// checkClassic holds the rules that need no network. What is unknown is checked once it is known.
func checkClassic(c attr.Config) diag.Diagnostics {
	zone, subnet, multi := c.Attr(zoneKey), c.Attr(subnetKey), c.Attr(multiZoneKey)
	diags := slices.Concat(
		checkScaling(c.Attr(replicasKey), c.Attr(autoscalingEnabledKey), c.Attr(minReplicasKey), c.Attr(maxReplicasKey), classicMaxNodes),
		checkLabels(c.Attr(labelsKey)),
		checkTaints(c.Attr(taintsKey)),
		checkRange(c.Attr(diskSizeKey), classicMinDiskGiB, maxDiskGiB),
		checkSpot(c),
		checkIDs(groupItems(c.Attr(awsSecurityGroupsKey))),
		checkTags(c.Attr(awsTagsKey)),
	)
	if zone.String() != "" && subnet.String() != "" {
		diags = append(diags, zone.Errorf("cannot be set with %s, which decides the zone", subnetKey)...)
	}
	if multi.Bool() && zone.String()+subnet.String() != "" {
		diags = append(diags, multi.Errorf("cannot be true with %s or %s", zoneKey, subnetKey)...)
	}
	if c.Attr(spotKey).Bool() && isLocalZone(zone.String()) {
		diags = append(diags, c.Attr(spotKey).Errorf("cannot be true in the local zone %s", zone.String())...)
	}
	return diags
}

// checkHosted is [checkClassic] for a hosted pool.
func checkHosted(c attr.Config) diag.Diagnostics {
	scaling, aws := c.Block(autoscalingKey), c.Block(nodePoolKey)
	diags := slices.Concat(
		checkScaling(c.Attr(replicasKey), scaling.Attr(enabledKey), scaling.Attr(minReplicasKey), scaling.Attr(maxReplicasKey), hostedMaxNodes),
		checkLabels(c.Attr(labelsKey)),
		checkTaints(c.Attr(taintsKey)),
		checkIDs(c.Attr(tuningConfigsKey).Items()),
		checkRange(aws.Attr(diskSizeKey), hostedMinDiskGiB, maxDiskGiB),
		checkRange(aws.Attr(drainKey), 0, maxDrainMinutes),
		checkSpot(aws),
		checkReservation(aws),
		checkIDs(groupItems(aws.Attr(securityGroupsKey))),
		checkTags(aws.Attr(nodeTagsKey)),
		checkRollouts(c),
	)
	if groups := aws.Attr(securityGroupsKey); len(groupItems(groups)) > maxSecurityGroups {
		diags = append(diags, groups.Errorf("must hold at most %d groups, not %d", maxSecurityGroups, len(groupItems(groups)))...)
	}
	return diags
}

func checkRange(c attr.Config, low, high int) diag.Diagnostics {
	if n := c.Float(); c.IsSet() && (n < float64(low) || n > float64(high)) {
		return c.Errorf("must be from %d to %d, not %v", low, high, n)
	}
	return nil
}

func checkScaling(replicas, enabled, low, high attr.Config, maxNodes int) diag.Diagnostics {
	if diags := slices.Concat(checkRange(replicas, 0, maxNodes), checkRange(low, 0, maxNodes), checkRange(high, 0, maxNodes)); len(diags) > 0 {
		return diags
	}
	on, off := enabled.Bool(), enabled.Known() && !enabled.Bool()
	// Generated configuration has a pair of zeros for no bounds.
	bounded := low.Float() != 0 || high.Float() != 0
	switch {
	case low.IsSet() && high.IsUnset():
		return low.Errorf("needs %s too", high.Name())
	case high.IsSet() && low.IsUnset():
		return high.Errorf("needs %s too", low.Name())
	case replicas.IsSet() && (on || bounded):
		return replicas.Errorf("cannot be set with autoscaling or its bounds")
	case on && (low.IsUnset() || high.IsUnset()):
		return enabled.Errorf("needs %s and %s", low.Name(), high.Name())
	case off && bounded:
		return high.Errorf("needs %s = true", enabled.Name())
	case off && replicas.IsUnset():
		return replicas.Errorf("is required unless %s is true", enabled.Name())
	case high.IsSet() && low.Float() > high.Float():
		return low.Errorf("must not be above %s: %v is above %v", high.Name(), low.Float(), high.Float())
	case on && high.IsSet() && high.Float() == 0:
		return high.Errorf("must be above 0; for an empty pool set %s = 0", replicasKey)
	}
	return nil
}

const (
	labelKeyRule   = `up to 63 letters, digits and "-_." with a letter or digit at each end, after an optional DNS name and "/"`
	labelValueRule = `empty, or up to 63 letters, digits and "-_." with a letter or digit at each end`
)

func checkLabels(c attr.Config) (diags diag.Diagnostics) {
	labels := rawMap(c)
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		if len(validation.IsQualifiedName(key)) > 0 {
			diags = append(diags, c.Errorf("has the key %q, which must be %s", key, labelKeyRule)...)
		}
		if key == marks.PoolDeleting {
			diags = append(diags, c.Errorf("has the key %q, which the provider keeps for a pool that it deletes", key)...)
		}
		if len(validation.IsValidLabelValue(labels[key])) > 0 {
			diags = append(diags, c.Errorf("has the value %q for %q, which must be %s", labels[key], key, labelValueRule)...)
		}
	}
	return diags
}

func checkTaints(c attr.Config) (diags diag.Diagnostics) {
	for _, taint := range c.Items() {
		key, value, effect := taint.Attr(taintKeyKey), taint.Attr(taintValueKey), taint.Attr(taintEffectKey)
		if key.Known() && len(validation.IsQualifiedName(key.String())) > 0 {
			diags = append(diags, key.Errorf("must be %s, not %q", labelKeyRule, key.String())...)
		}
		if len(validation.IsValidLabelValue(value.String())) > 0 {
			diags = append(diags, value.Errorf("must be %s, not %q", labelValueRule, value.String())...)
		}
		if _, err := taintEffects.Parse(effect.String()); effect.Known() && err != nil {
			diags = append(diags, effect.Errorf("%s", err)...)
		}
	}
	return diags
}

// groupItems leaves out the blanks, as [securityGroups] does.
func groupItems(list attr.Config) []attr.Config {
	return slices.DeleteFunc(list.Items(), func(item attr.Config) bool { return item.IsSet() && item.String() == "" })
}

func checkIDs(items []attr.Config) (diags diag.Diagnostics) {
	seen := map[string]bool{}
	for _, item := range items {
		if !item.Known() {
			continue
		}
		if _, err := parseID(item.String()); err != nil {
			diags = append(diags, item.Errorf("%s", err)...)
		} else if seen[item.String()] {
			diags = append(diags, item.Errorf("repeats %q", item.String())...)
		}
		seen[item.String()] = true
	}
	return diags
}

func checkSpot(parent attr.Config) diag.Diagnostics {
	spot, price := parent.Attr(spotKey), parent.Attr(spotPriceKey)
	switch {
	// Generated configuration has a zero for no price.
	case !price.IsSet(), price.Float() == 0 && !spot.Bool():
		return nil
	case price.Float() < minSpotPrice:
		return price.Errorf("must be at least %f, or unset for the on-demand price, not %v", minSpotPrice, price.Float())
	case spot.Known() && !spot.Bool():
		return price.Errorf("needs %s = true", spotKey)
	}
	return nil
}

func checkReservation(aws attr.Config) diag.Diagnostics {
	spot, id, preference := aws.Attr(spotKey).Bool(), aws.Attr(reservationIDKey), aws.Attr(reservationPreferenceKey)
	switch chosen := reservationPreferences.Clean(preference.String()); {
	case spot && id.String() != "":
		return id.Errorf("cannot be set with %s", spotKey)
	case spot && chosen != "" && chosen != ocm.ReservationNone:
		return preference.Errorf("must be %q or unset with %s, not %q", ocm.ReservationNone, spotKey, chosen)
	case id.String() != "" && chosen != "" && chosen != ocm.ReservationOnly:
		return preference.Errorf("must be %q or unset with %s, not %q", ocm.ReservationOnly, reservationIDKey, chosen)
	}
	return nil
}

func checkTags(c attr.Config) (diags diag.Diagnostics) {
	tags := rawMap(c)
	if len(tags) > maxTags {
		return c.Errorf("must hold at most %d tags, not %d", maxTags, len(tags))
	}
	const alphabet = `letters, digits, spaces and "_.:/=+-@"`
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		switch value := tags[key]; {
		case key == "" || utf8.RuneCountInString(key) > maxTagKey || !isTagText(key):
			diags = append(diags, c.Errorf("has the key %q, which must be 1 to %d %s", key, maxTagKey, alphabet)...)
		case strings.HasPrefix(strings.ToLower(key), "aws:") || isSystemTag(key):
			diags = append(diags, c.Errorf("has the key %q, which AWS or Red Hat keeps for itself", key)...)
		case utf8.RuneCountInString(value) > maxTagValue || !isTagText(value):
			diags = append(diags, c.Errorf("has the value %q for %q, which must be up to %d %s", value, key, maxTagValue, alphabet)...)
		}
	}
	return diags
}

package ec2fleet

import (
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/aws"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/marks"
)

const (
	maxTags     = 50
	maxTagKey   = 128
	maxTagValue = 256
	conflicts   = "cannot be combined with %s"
)

// rules collects what is wrong across the attributes of one fleet. A value that
// is zero counts as unset, and one that is unknown is judged at apply.
type rules struct {
	// fleetType is empty while it is unknown.
	fleetType string
	diags     diag.Diagnostics
}

func checkFleet(config attr.Config) diag.Diagnostics {
	r := &rules{}
	if t := config.Attr(typeKey); t.IsSet() {
		r.fleetType = fleetTypes.Clean(t.String())
	} else if t.Known() {
		r.fleetType = aws.Maintain
	}

	r.onlyFor(aws.Maintain, config.Attr(replaceUnhealthyKey), config.Attr(replaceUnhealthyKey).Bool())
	// Modules pass the default on whatever the type, and it is what the other types do.
	policy := config.Attr(excessPolicyKey)
	r.onlyFor(aws.Maintain, policy, policy.IsSet() && excessPolicies.Clean(policy.String()) != terminateExcess)
	if terminate := config.Attr(terminateKey); r.fleetType == aws.Instant && terminate.IsSet() && !terminate.Bool() {
		r.diags = append(r.diags, terminate.Warnf("is false, but AWS deletes an instant fleet only together with its instances; set it to true before you destroy or replace this fleet")...)
	}
	from, fromErr := attr.ParseTime(config.Attr(validFromKey).String())
	until, untilErr := attr.ParseTime(config.Attr(validUntilKey).String())
	r.refuse(fromErr == nil && untilErr == nil && !from.Before(until), config.Attr(validUntilKey), "must be later than %s", validFromKey)

	r.spotOptions(config.Block(spotOptionsKey))
	r.purchase(config.Block(onDemandOptionsKey))
	reservations := config.Block(onDemandOptionsKey).Block(reservationsKey)
	r.onlyFor(aws.Instant, reservations, reservations.Attr(usageKey).String() != "")
	r.target(config.Block(targetKey), r.templates(config.Attr(templatesKey)))
	r.tags(config.Attr(tagsKey))
	r.rolling(config)
	r.wayBack(config)
	return r.diags
}

func (r *rules) refuse(broken bool, at attr.Config, format string, args ...any) {
	if broken {
		r.diags = append(r.diags, at.Errorf(format, args...)...)
	}
}

func (r *rules) onlyFor(fleetType string, at attr.Config, used bool) {
	r.refuse(used && r.fleetType != "" && r.fleetType != fleetType, at, "needs type = %q, not %q", fleetType, r.fleetType)
}

func (r *rules) purchase(options attr.Config) {
	least, zone, single := options.Attr(minTargetKey), options.Attr(singleZoneKey), options.Attr(singleTypeKey)
	r.onlyFor(aws.Instant, least, least.Float() > 0)
	r.onlyFor(aws.Instant, zone, zone.Bool())
	r.onlyFor(aws.Instant, single, single.Bool())
	r.refuse(least.Float() > 0 && zone.Known() && single.Known() && !zone.Bool() && !single.Bool(), least, "needs %s or %s to be true", singleZoneKey, singleTypeKey)
}

func (r *rules) spotOptions(options attr.Config) {
	r.purchase(options)
	strategy := spotStrategies.Clean(options.Attr(strategyKey).String())
	r.refuse(options.Attr(poolCountKey).Float() > 1 && strategy != "" && strategy != lowestPrice,
		options.Attr(poolCountKey), "needs %s = %q, not %q", strategyKey, lowestPrice, strategy)

	rebalance := options.Block(maintenanceKey).Block(rebalanceKey)
	replacement, delay := rebalance.Attr(replacementKey), rebalance.Attr(delayKey)
	r.onlyFor(aws.Maintain, options.Block(maintenanceKey), replacement.String() != "" || delay.Float() > 0)
	if replacement.Known() && delay.Known() {
		delayed := replacements.Clean(replacement.String()) == launchBeforeTerminate
		r.refuse(delayed && delay.Float() == 0, delay, "is required with %s = %q", replacementKey, launchBeforeTerminate)
		r.refuse(!delayed && delay.Float() > 0, delay, "needs %s = %q", replacementKey, launchBeforeTerminate)
	}
}

// templates reports whether any override has, or may turn out to have, instance_requirements.
func (r *rules) templates(configs attr.Config) (byAttributes bool) {
	byAttributes = !configs.Known()
	count, withRequirements := 0, 0
	for _, config := range configs.Items() {
		template := config.Block(templateKey)
		id, name := template.Attr(templateIDKey), template.Attr(templateNameKey)
		r.refuse(id.Known() && name.Known() && (id.String() == "") == (name.String() == ""),
			config, "needs a %s block with exactly one of %s and %s", templateKey, templateIDKey, templateNameKey)

		overrides := config.Attr(overrideKey)
		byAttributes, count = byAttributes || !overrides.Known(), count+len(overrides.Items())
		for _, override := range overrides.Items() {
			requirements := override.Block(requirementsKey)
			byAttributes = byAttributes || requirements.IsSet() || !requirements.Known()
			r.refuse(requirements.IsSet() && override.Attr(instanceTypeKey).String() != "", override.Attr(instanceTypeKey), conflicts, requirementsKey)
			r.refuse(r.fleetType == aws.Instant && len(subnets(override.Attr(subnetKey).String())) > 1,
				override.Attr(subnetKey), "must be one subnet in an instant fleet; write an override for each")
			r.requirements(requirements)
			if requirements.IsSet() {
				withRequirements++
			}
		}
	}
	r.refuse(count > maxOverrides && r.fleetType != "" && r.fleetType != aws.Instant, configs, "has %d overrides in all, and a %s fleet can have %d", count, r.fleetType, maxOverrides)
	r.refuse(withRequirements > maxRequirements, configs, "has %d %s blocks in all, and a fleet can have %d", withRequirements, requirementsKey, maxRequirements)
	return byAttributes
}

func (r *rules) requirements(block attr.Config) {
	if !block.IsSet() {
		return
	}
	r.refuse(len(block.Attr(allowedTypesKey).Items()) > 0 && len(block.Attr(excludedTypesKey).Items()) > 0, block.Attr(allowedTypesKey), conflicts, excludedTypesKey)
	r.refuse(block.Attr(spotOverLowestKey).Float() > 0 && block.Attr(spotOfOnDemandKey).Float() > 0, block.Attr(spotOverLowestKey), conflicts, spotOfOnDemandKey)
	for _, f := range rangeFields(&aws.Requirements{}) {
		bounds := expandRange(f, attr.Block{f.key: rawValue(block.Attr(f.key).Value())}.Block(f.key))
		r.refuse(bounds.Max != nil && *bounds.Max < deref(bounds.Min), block.Block(f.key).Attr(maxKey), "must be at least min, which is %s", formatCount(bounds.Min))
	}
}

func (r *rules) target(target attr.Config, byAttributes bool) {
	total, parts := target.Attr(totalKey), target.Attr(onDemandTargetKey).Float()+target.Attr(spotTargetKey).Float()
	r.refuse(total.IsSet() && total.Float() >= 0 && parts > total.Float(), total, "must be at least %s and %s together, which is %s", onDemandTargetKey, spotTargetKey, formatNumber(parts))
	r.refuse(target.Attr(unitTypeKey).String() != "" && !byAttributes, target.Attr(unitTypeKey), "needs an override with %s", requirementsKey)
}

func (r *rules) tags(config attr.Config) {
	tags := attr.Block{tagsKey: rawValue(config.Value())}.StringMap(tagsKey)
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		r.refuse(key == "" || utf8.RuneCountInString(key) > maxTagKey, config, "must have keys of 1 to %d characters, not %.140q", maxTagKey, key)
		r.refuse(strings.HasPrefix(lower(key), "aws:"), config, `cannot have the key %q: AWS keeps "aws:" for itself`, key)
		r.refuse(key == marks.FleetName, config, "cannot have the key %q; set %s instead", key, nameKey)
		r.refuse(key == marks.FleetRoll || marks.IsOrigin(key), config, "cannot have the key %q, in which a roll keeps its record", key)
		r.refuse(utf8.RuneCountInString(tags[key]) > maxTagValue, config, "must have values of at most %d characters, which that of %q is not", maxTagValue, key)
	}
}

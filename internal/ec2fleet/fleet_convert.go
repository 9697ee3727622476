package ec2fleet

import (
	"cmp"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/aws"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/marks"
)

// expandSpec builds what CreateFleet is sent. The schema has validated b.
func expandSpec(b attr.Block) aws.Spec {
	spec := aws.Spec{
		Type:                             fleetTypes.Clean(b.String(typeKey)),
		Context:                          b.String(contextKey),
		ReplaceUnhealthyInstances:        b.Bool(replaceUnhealthyKey),
		TerminateInstancesWithExpiration: b.Bool(terminateAtEndKey),
		LaunchTemplateConfigs:            expandTemplates(b),
		Target:                           expandTarget(b.Block(targetKey)),
	}
	spec.ValidFrom, _ = attr.ParseTime(b.String(validFromKey))
	spec.ValidUntil, _ = attr.ParseTime(b.String(validUntilKey))
	if spec.Type == aws.Maintain {
		spec.ExcessCapacityTerminationPolicy = excessPolicies.Clean(b.String(excessPolicyKey))
	}
	if b.Has(spotOptionsKey) {
		spec.SpotOptions = expandSpotOptions(b)
	}
	if b.Has(onDemandOptionsKey) {
		spec.OnDemandOptions = expandOnDemandOptions(b)
	}
	return spec
}

// flattenFleet gives the server's values, in the spelling and order of prior where they mean the same.
func flattenFleet(f *aws.Fleet, prior attr.Block) attr.Block {
	policy := terminateExcess
	if f.Type == aws.Maintain {
		policy = cmp.Or(f.ExcessCapacityTerminationPolicy, policy)
	}
	groups := make([]attr.Block, len(f.Instances))
	for i, group := range f.Instances {
		groups[i] = attr.Block{instanceIDsKey: group.InstanceIDs, instanceTypeKey: group.InstanceType, lifecycleKey: group.Lifecycle, platformKey: group.Platform}
	}
	return attr.Block{
		nameKey:              f.Tags[marks.FleetName],
		typeKey:              spelled(fleetTypes, f.Type, prior.String(typeKey)),
		contextKey:           f.Context,
		excessPolicyKey:      spelled(excessPolicies, policy, prior.String(excessPolicyKey)),
		replaceUnhealthyKey:  f.ReplaceUnhealthyInstances,
		terminateAtEndKey:    f.TerminateInstancesWithExpiration,
		validFromKey:         flattenTime(f.ValidFrom, prior.String(validFromKey)),
		validUntilKey:        flattenTime(f.ValidUntil, prior.String(validUntilKey)),
		targetKey:            attr.List(flattenTarget(f.Target, prior.Block(targetKey))),
		templatesKey:         flattenTemplates(f.LaunchTemplateConfigs, prior),
		spotOptionsKey:       attr.List(flattenSpotOptions(f.SpotOptions, prior)),
		onDemandOptionsKey:   attr.List(flattenOnDemandOptions(f.OnDemandOptions, prior)),
		stateKey:             string(f.State),
		activityKey:          f.ActivityStatus,
		fulfilledKey:         f.FulfilledCapacity,
		fulfilledOnDemandKey: f.FulfilledOnDemandCapacity,
		instanceSetKey:       attr.List(groups...),
	}
}

// spelled returns the user's spelling of a value, if that is what they wrote.
func spelled(c attr.Choice, value, written string) string {
	if c.Clean(written) == c.Clean(value) {
		return written
	}
	return c.Clean(value)
}

func flattenTime(at time.Time, written string) string {
	if parsed, err := attr.ParseTime(written); err == nil && parsed.Equal(at.Truncate(time.Second)) {
		return written
	}
	if at.Unix() <= 0 { // EC2 may show an unset time as the epoch.
		return ""
	}
	return at.UTC().Format(time.RFC3339)
}

func expandTarget(b attr.Block) aws.Target {
	target := aws.Target{
		Total:       whole(b, totalKey),
		DefaultType: capacityTypes.Clean(b.String(defaultTypeKey)),
		UnitType:    unitTypes.Clean(b.String(unitTypeKey)),
	}
	if n := whole(b, onDemandTargetKey); n > 0 {
		target.OnDemand = &n
	}
	if n := whole(b, spotTargetKey); n > 0 {
		target.Spot = &n
	}
	return target
}

// split is what a target comes to: the default type gets all that the other leaves.
type split struct{ onDemand, spot int }

func splitOf(t aws.Target) split {
	s := split{onDemand: deref(t.OnDemand), spot: deref(t.Spot)}
	switch t.DefaultType {
	case onDemand:
		s.onDemand = t.Total - s.spot
	case spot:
		s.spot = t.Total - s.onDemand
	}
	return s
}

// flattenTarget hides the share that EC2 fills in for the default type.
func flattenTarget(t aws.Target, prior attr.Block) attr.Block {
	share := func(capacityType, key string, shown *int, comesTo int) int {
		if written := whole(prior, key); t.DefaultType == capacityType && deref(shown) == comesTo && written <= comesTo {
			return written
		}
		return deref(shown)
	}
	unit := spelled(unitTypes, t.UnitType, prior.String(unitTypeKey))
	if unless(t.UnitType, plainUnits) == "" && unless(unitTypes.Clean(prior.String(unitTypeKey)), plainUnits) == "" {
		unit = prior.String(unitTypeKey)
	}
	return attr.Block{
		totalKey:          t.Total,
		onDemandTargetKey: share(onDemand, onDemandTargetKey, t.OnDemand, splitOf(t).onDemand),
		spotTargetKey:     share(spot, spotTargetKey, t.Spot, splitOf(t).spot),
		defaultTypeKey:    spelled(capacityTypes, t.DefaultType, prior.String(defaultTypeKey)),
		unitTypeKey:       unit,
	}
}

// flattenTags leaves out of tags what only default_tags put there.
func flattenTags(live map[string]string, rules aws.TagRules, written map[string]string) attr.Block {
	all, own := rules.Managed(live), map[string]string{}
	for key, value := range all {
		_, isWritten := written[key]
		if usual, isDefault := rules.Defaults[key]; isWritten || !isDefault || usual != value {
			own[key] = value
		}
	}
	return attr.Block{tagsKey: attr.Map(own), tagsAllKey: attr.Map(all)}
}

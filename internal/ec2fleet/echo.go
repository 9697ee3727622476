package ec2fleet

import (
	"cmp"
	"slices"
	"strings"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/aws"
)

// asWritten undoes what AWS fills in, leaves out or resolves when it shows a fleet, so that
// what still differs from the written spec is someone's change. Arguments that ModifyFleet
// does not take cannot have changed, so they keep their written values.
func asWritten(live, written aws.Spec) aws.Spec {
	spec := written
	spec.Target.Total = live.Target.Total
	if live.Type != aws.Maintain {
		return spec
	}
	spec.Context = cmp.Or(live.Context, written.Context)
	spec.ExcessCapacityTerminationPolicy = excessPolicies.Clean(cmp.Or(live.ExcessCapacityTerminationPolicy, written.ExcessCapacityTerminationPolicy))
	spec.Target.OnDemand, spec.Target.Spot = cmp.Or(live.Target.OnDemand, written.Target.OnDemand), cmp.Or(live.Target.Spot, written.Target.Spot)
	spec.LaunchTemplateConfigs = templatesAsWritten(live.LaunchTemplateConfigs, written.LaunchTemplateConfigs)
	return spec
}

// withPlainOptions spells out the defaults of both options blocks. It drops each
// min_target_capacity that equals its own kind's target, which AWS puts in place of none.
func withPlainOptions(spec aws.Spec) aws.Spec {
	parts := splitOf(spec.Target)
	spec.SpotOptions, spec.OnDemandOptions.Purchase = normalSpotOptions(spec.SpotOptions), normalPurchase(spec.OnDemandOptions.Purchase, onDemandStrategies)
	spec.SpotOptions.MinTargetCapacity = unless(spec.SpotOptions.MinTargetCapacity, parts.spot)
	spec.OnDemandOptions.MinTargetCapacity = unless(spec.OnDemandOptions.MinTargetCapacity, parts.onDemand)
	return spec
}

// templatesAsWritten gives each written entry to one entry on the server, the surest matches first.
func templatesAsWritten(live, written []aws.TemplateConfig) []aws.TemplateConfig {
	live = namedLike(live, written)
	matched, taken := make([]bool, len(live)), make([]bool, len(written))
	for _, pass := range []struct{ byAlias, withOverrides bool }{{false, true}, {true, true}, {false, false}, {true, false}} {
		for i := range live {
			for j, w := range written {
				if matched[i] || taken[j] || (live[i].Template != w.Template && (!pass.byAlias || !resolves(live[i].Template, w.Template))) {
					continue
				}
				config := aws.TemplateConfig{Template: w.Template, Overrides: overridesAsWritten(live[i].Overrides, w.Overrides)}
				if !pass.withOverrides || configPrint(config) == configPrint(w) {
					live[i], matched[i], taken[j] = config, true, true
				}
			}
		}
	}
	return live
}

// resolves reports whether the server's version is a number that a written $Latest or $Default may stand for.
func resolves(live, written aws.Template) bool {
	return live.ID == written.ID && live.Name == written.Name && strings.HasPrefix(written.Version, "$") && !strings.HasPrefix(live.Version, "$")
}

func overridesAsWritten(live, written []aws.Override) []aws.Override {
	showsPrices := slices.ContainsFunc(live, func(o aws.Override) bool { return o.MaxPrice != "" })
	// certain is the part of an override that AWS is sure to show as it was sent.
	certain := func(o aws.Override) string {
		if !showsPrices {
			o.MaxPrice = ""
		}
		if o.SubnetID != "" {
			o.AvailabilityZone = ""
		}
		o.WeightedCapacity = unless(o.WeightedCapacity, 1)
		return overridePrint(o)
	}
	var overrides []aws.Override
	for _, m := range match(live, written, overridePrint, certain) {
		if m.written >= 0 {
			m.live = written[m.written]
		}
		overrides = append(overrides, m.live)
	}
	return overrides
}

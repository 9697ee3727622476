package ec2

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"
)

// Names that several rules use.
const (
	target       = "TargetCapacitySpecification."
	rebalance    = "SpotOptions.MaintenanceStrategies.CapacityRebalance."
	reservations = "OnDemandOptions.CapacityReservationOptions.UsageStrategy"
	configs      = "LaunchTemplateConfigs"

	maintain, instant = "maintain", "instant"
)

// rule is a message and whether it applies.
type rule struct {
	broken  bool
	message string
}

func firstBroken(code string, rules ...rule) *failure {
	for _, r := range rules {
		if r.broken {
			return fail(code, "%s", r.message)
		}
	}
	return nil
}

// checkFleet judges a fleet's parameters, as created or as they would be after a change.
func (a *API) checkFleet(p Params) *failure {
	kind, strategy := cmp.Or(p["Type"], maintain), cmp.Or(p["SpotOptions.AllocationStrategy"], "lowestPrice")
	delay, delayed := p.Number(rebalance+"TerminationDelay"), p[rebalance+"ReplacementStrategy"] == "launch-before-terminate"
	byAttributes := slices.ContainsFunc(slices.Collect(maps.Keys(p)), func(name string) bool { return strings.Contains(name, "InstanceRequirements") })
	rules := []rule{
		{!p.has(target+"TotalTargetCapacity") || !p.has(target+"DefaultTargetCapacityType"), "The total target capacity and the default type are required."},
		{p.Number(target+"OnDemandTargetCapacity")+p.Number(target+"SpotTargetCapacity") > p.Number(target+"TotalTargetCapacity"), "The On-Demand and Spot targets exceed the total."},
		{p.has(target+"TargetCapacityUnitType") && !byAttributes, "A unit type needs InstanceRequirements."},
		{kind != maintain && (p.has("ExcessCapacityTerminationPolicy") || p["ReplaceUnhealthyInstances"] == "true" || p.has(rebalance+"ReplacementStrategy")), "A parameter is supported only for fleets of type maintain."},
		{kind != instant && p.has(reservations), "Capacity reservation options are supported only for fleets of type instant."},
		{p.has("SpotOptions.InstancePoolsToUseCount") && !strings.HasPrefix(strategy, "lowest"), "InstancePoolsToUseCount needs the lowest-price strategy."},
		{(delayed && (delay < 120 || delay > 7200)) || (!delayed && delay > 0), "TerminationDelay, from 120 to 7200, goes with launch-before-terminate."},
		{p.has("ValidUntil") && !p.time("ValidFrom").Before(p.time("ValidUntil")), "ValidFrom must be before ValidUntil."},
	}
	for _, options := range []Params{p.Under("SpotOptions"), p.Under("OnDemandOptions")} {
		single, least := options["SingleAvailabilityZone"] == "true" || options["SingleInstanceType"] == "true", options.Number("MinTargetCapacity")
		rules = append(rules,
			rule{kind != instant && (single || least > 0), "A parameter is supported only for fleets of type instant."},
			rule{least > 1000 || (least > 0 && !single), "MinTargetCapacity, at most 1000, needs a single zone or a single instance type."})
	}
	return cmp.Or(firstBroken("InvalidFleetConfig", rules...), a.checkTemplates(kind, p.Items(configs)))
}

func (a *API) checkTemplates(kind string, templates []Params) *failure {
	count, byAttributes, pools := 0, 0, map[string]bool{}
	for _, config := range templates {
		spec := config.Under("LaunchTemplateSpecification")
		id, name := spec["LaunchTemplateId"], spec["LaunchTemplateName"]
		if (id == "") == (name == "") || !spec.has("Version") {
			return fail("InvalidFleetConfig", "A launch template needs a version, and either an ID or a name.")
		}
		t, refusal := a.templateIn(spec)
		if refusal == nil {
			_, refusal = t.number(spec["Version"])
		}
		if refusal != nil {
			return refusal
		}
		for _, o := range config.Items("Overrides") {
			requirements, pool := o.Under("InstanceRequirements"), strings.Join([]string{id, name, spec["Version"], o["InstanceType"], o["AvailabilityZone"], o["SubnetId"]}, " ")
			if f := cmp.Or(checkRequirements(requirements), firstBroken("InvalidFleetConfig",
				rule{len(requirements) > 0 && o.has("InstanceType"), "An override has InstanceType or InstanceRequirements, not both."},
				rule{kind == instant && strings.Contains(o["SubnetId"], ","), "An instant fleet takes one subnet in each override."},
				rule{len(requirements) == 0 && pools[pool], "The fleet configuration contains duplicate instance pools."},
			), firstBroken("InvalidParameterValue", rule{o.has("MaxPrice") && o.Number("MaxPrice") <= 0.001, "MaxPrice must be more than 0.001."})); f != nil {
				return f
			}
			count, pools[pool] = count+1, len(requirements) == 0
			byAttributes += min(len(requirements), 1)
		}
	}
	if byAttributes > 4 {
		return fail("InvalidParameterValue", "Your request contains more than the maximum allowed number of InstanceRequirements (4)")
	}
	return firstBroken("InvalidFleetConfig",
		rule{len(templates) == 0 || len(templates) > 50, "A fleet has 1 to 50 launch template configurations."},
		rule{kind != instant && count > 300, "A fleet has at most 300 overrides."})
}

func checkRequirements(p Params) *failure {
	if len(p) == 0 {
		return nil
	}
	rules := []rule{
		{!p.has("VCpuCount.Min") || !p.has("MemoryMiB.Min"), "VCpuCount.Min and MemoryMiB.Min are required."},
		{p.has("AllowedInstanceType.1") && p.has("ExcludedInstanceType.1"), "Allowed and excluded instance types cannot be combined."},
		{p.has("SpotMaxPricePercentageOverLowestPrice") && p.has("MaxSpotPriceAsPercentageOfOptimalOnDemandPrice"), "The two Spot price thresholds cannot be combined."},
	}
	for name := range ranges {
		rules = append(rules, rule{p.has(name+".Max") && p.Number(name+".Max") < p.Number(name+".Min"), name + ".Max is less than its Min."})
	}
	return firstBroken("InvalidParameterCombination", rules...)
}

// withTags returns the tags with those of a call added.
func withTags(tags map[string]string, added []Params) (map[string]string, *failure) {
	all := map[string]string{}
	maps.Copy(all, tags)
	for _, tag := range added {
		if strings.HasPrefix(tag["Key"], "aws:") || !tag.has("Key") || !tag.has("Value") {
			return nil, fail("InvalidParameterValue", "A tag needs a value, and a key that does not start with aws:")
		}
		all[tag["Key"]] = tag["Value"]
	}
	return all, firstBroken("TagLimitExceeded", rule{len(all) > 50, "A resource has at most 50 tags."})
}

func (p Params) time(name string) time.Time {
	at, _ := time.Parse(time.RFC3339, p[name]) // Its form has been checked.
	return at
}

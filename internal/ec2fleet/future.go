package ec2fleet

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/hashicorp/go-cty/cty"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/aws"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/forecast"
)

// unknownOption is any machine anywhere.
var unknownOption = forecast.Option{Type: &forecast.MachineType{}, Zones: []string{""}}

// fleetSuccessors has an option for each pool of the planned templates. What EC2 does not let the login read is unknown.
func fleetSuccessors(ctx context.Context, meta any, prior, planned cty.Value) forecast.Successors {
	c, err := lifecycle.Connect[*aws.Client](meta, aws.System)
	if err != nil || !overridesAreKnown(planned) {
		return forecast.Successors{Options: []forecast.Option{unknownOption}, Count: forecast.AnyNumber}
	}
	region := cmp.Or(lower(attr.At(planned, regionKey).String()), c.Region)
	seen := parseSurvey(attr.At(prior, surveyKey).String()).origins
	s, lightest := forecast.Successors{Count: forecast.AnyNumber}, math.Inf(1)
	for _, config := range rawTemplates(planned) {
		for _, o := range poolsOf(config) {
			o = withTemplate(ctx, c, region, config.Template, o)
			zones := zonesOf(ctx, c, region, o, seen)
			for _, t := range typesOf(ctx, c, region, o) {
				s.Options = append(s.Options, forecast.Option{Type: &t, Zones: zones})
			}
			lightest = min(lightest, cmp.Or(o.WeightedCapacity, 1))
		}
	}
	if target := attr.At(planned, targetKey+"."+totalKey); target.IsSet() && unless(attr.At(planned, targetKey+"."+unitTypeKey).String(), plainUnits) == "" {
		capacity := target.Float()
		if excessPolicies.Clean(attr.At(planned, excessPolicyKey).String()) != terminateExcess {
			capacity = max(capacity, attr.At(prior, fulfilledKey).Float())
		}
		s.Count = int(math.Ceil(capacity / lightest))
	}
	return s
}

// overridesAreKnown allows for a template's version that the same apply creates.
func overridesAreKnown(fleet cty.Value) bool {
	configs := attr.At(fleet, templatesKey)
	return configs.Known() && !slices.ContainsFunc(configs.Items(), func(config attr.Config) bool { return !config.Attr(overrideKey).Value().IsWhollyKnown() })
}

// countsMachines reports whether a fleet's target is a number of instances.
func countsMachines(fleet cty.Value) bool {
	return fewestInstances(fleet, forecast.AnyNumber) == forecast.AnyNumber
}

// withTemplate fills in what an override leaves to its launch template.
func withTemplate(ctx context.Context, c *aws.Client, region string, template aws.Template, o aws.Override) aws.Override {
	hasType, hasPlace := o.InstanceType != "" || o.InstanceRequirements != nil, o.SubnetID != "" || o.AvailabilityZone != ""
	if hasType && hasPlace || template.Version == "" || template.ID+template.Name == "" {
		return o
	}
	own, _ := c.TemplateOverride(ctx, region, template)
	if !hasType {
		o.InstanceType = own.InstanceType
	}
	if !hasPlace {
		o.SubnetID, o.AvailabilityZone = own.SubnetID, own.AvailabilityZone
	}
	return o
}

func zonesOf(ctx context.Context, c *aws.Client, region string, o aws.Override, seen []aws.Origin) (zones []string) {
	if o.SubnetID == "" {
		return []string{o.AvailabilityZone}
	}
	for _, subnet := range subnets(o.SubnetID) {
		if i := slices.IndexFunc(seen, func(origin aws.Origin) bool { return origin.Subnet == subnet }); i >= 0 {
			zones = append(zones, seen[i].Zone)
			continue
		}
		zone, _ := c.ZoneOf(ctx, region, subnet)
		zones = append(zones, zone)
	}
	return zones
}

// typesOf gives an override's type or, for the hundreds that requirements may select, the least and the most that one can be.
func typesOf(ctx context.Context, c *aws.Client, region string, o aws.Override) []forecast.MachineType {
	var names []string
	if o.InstanceRequirements != nil {
		names, _ = c.TypesMeeting(ctx, region, *o.InstanceRequirements)
	} else if o.InstanceType != "" {
		names = []string{o.InstanceType}
	}
	described, _ := c.MachineTypes(ctx, region, names)
	if len(described) == 0 {
		return []forecast.MachineType{{Name: o.InstanceType}}
	}
	first := described[0]
	least := forecast.MachineType{Name: first.Name, Arch: first.Arch, CPUs: first.VCPUs, Bytes: first.MiB << 20, NoGPU: !first.HasGPU}
	most := least
	for _, t := range described[1:] {
		least.CPUs, least.Bytes, least.NoGPU = min(least.CPUs, t.VCPUs), min(least.Bytes, t.MiB<<20), least.NoGPU || !t.HasGPU
		most.CPUs, most.Bytes, most.NoGPU = max(most.CPUs, t.VCPUs), max(most.Bytes, t.MiB<<20), most.NoGPU && !t.HasGPU
		least.Name, most.Name = "", ""
		if t.Arch != first.Arch {
			least.Arch, most.Arch = "", ""
		}
	}
	return slices.Compact([]forecast.MachineType{least, most})
}

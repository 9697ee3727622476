package ec2

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// The forms of values.
const (
	anyText   = `(?s).*`
	someText  = `.+`
	integer   = `\d{1,10}`
	float     = `\d+(\.\d+)?`
	boolean   = `true|false`
	moment    = `\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z`
	inclusion = `included|excluded|required`
	policy    = `termination|no-termination`
	version   = `\d+|\$Latest|\$Default`
	pattern   = `[a-zA-Z0-9.*-]{1,30}`
)

// shape gives the form of each parameter, with N for a list's index.
type shape map[string]string

func (s shape) with(prefix string, nested shape) shape {
	for name, form := range nested {
		s[prefix+name] = form
	}
	return s
}

func requirementsShape() shape {
	s := shape{
		"AcceleratorManufacturer.N": `[a-z-]+`, "AcceleratorName.N": `[a-z0-9-]+`, "AcceleratorType.N": `gpu|fpga|inference|media`,
		"CpuManufacturer.N": `intel|amd|amazon-web-services|apple`, "InstanceGeneration.N": `current|previous`, "LocalStorageType.N": `hdd|ssd`,
		"AllowedInstanceType.N": pattern, "ExcludedInstanceType.N": pattern,
		"BareMetal": inclusion, "BurstablePerformance": inclusion, "LocalStorage": inclusion, "RequireHibernateSupport": boolean,
		"OnDemandMaxPricePercentageOverLowestPrice": integer, "SpotMaxPricePercentageOverLowestPrice": integer, "MaxSpotPriceAsPercentageOfOptimalOnDemandPrice": integer,
	}
	for name, form := range ranges {
		s[name+".Min"], s[name+".Max"] = form, form
	}
	return s
}

var ranges = shape{
	"VCpuCount": integer, "MemoryMiB": integer, "AcceleratorCount": integer, "AcceleratorTotalMemoryMiB": integer, "BaselineEbsBandwidthMbps": integer,
	"NetworkInterfaceCount": integer, "MemoryGiBPerVCpu": float, "NetworkBandwidthGbps": float, "TotalLocalStorageGB": float,
}

func shapes() map[string]shape {
	template := shape{
		"LaunchTemplateSpecification.LaunchTemplateId": someText, "LaunchTemplateSpecification.LaunchTemplateName": someText,
		"LaunchTemplateSpecification.Version": version,
	}.with("Overrides.N.", shape{
		"AvailabilityZone": `[a-z0-9-]+`, "InstanceType": `[a-z0-9-]+\.[a-z0-9-]+`, "MaxPrice": float, "Priority": integer,
		"SubnetId": `subnet-\w+(, ?subnet-\w+)*`, "WeightedCapacity": float,
	}).with("Overrides.N.InstanceRequirements.", requirementsShape())
	targets := shape{"TotalTargetCapacity": integer, "OnDemandTargetCapacity": integer, "SpotTargetCapacity": integer}
	purchase := shape{"MaxTotalPrice": float, "MinTargetCapacity": integer, "SingleAvailabilityZone": boolean, "SingleInstanceType": boolean}
	tags := shape{"Tag.N.Key": `(?s).{1,128}`, "Tag.N.Value": `(?s).{0,256}`}
	paging := shape{"MaxResults": integer, "NextToken": someText}
	filters := shape{"Filter.N.Name": someText, "Filter.N.Value.N": someText}.with("", paging)
	oneTemplate := func(s shape) shape {
		return s.with("", shape{"LaunchTemplateId": someText, "LaunchTemplateName": someText, "ClientToken": someText})
	}

	return map[string]shape{
		"CreateFleet": shape{ //nolint:gosec // The form of a token, not one.
			"Type": `maintain|request|instant`, "ClientToken": `[ -~]{1,64}`, "Context": anyText, "ExcessCapacityTerminationPolicy": policy,
			"ReplaceUnhealthyInstances": boolean, "TerminateInstancesWithExpiration": boolean, "ValidFrom": moment, "ValidUntil": moment,
			"TargetCapacitySpecification.DefaultTargetCapacityType": `spot|on-demand|capacity-block|reserved-capacity`,
			"TargetCapacitySpecification.TargetCapacityUnitType":    `units|vcpu|memory-mib`,

			"SpotOptions.AllocationStrategy":           `lowestPrice|lowest-price|diversified|capacity-optimized|capacity-optimized-prioritized|price-capacity-optimized`,
			"SpotOptions.InstanceInterruptionBehavior": `hibernate|stop|terminate`, "SpotOptions.InstancePoolsToUseCount": `[1-9]\d*`,
			rebalance + "ReplacementStrategy": `launch|launch-before-terminate`, rebalance + "TerminationDelay": integer,

			"OnDemandOptions.AllocationStrategy": `lowestPrice|lowest-price|prioritized`, reservations: `use-capacity-reservations-first`,
			"TagSpecification.N.ResourceType": `fleet`,
		}.with("LaunchTemplateConfigs.N.", template).with(target, targets).with("SpotOptions.", purchase).with("OnDemandOptions.", purchase).with("TagSpecification.N.", tags),
		"ModifyFleet":            shape{"FleetId": someText, "Context": anyText, "ExcessCapacityTerminationPolicy": policy}.with("LaunchTemplateConfig.N.", template).with(target, targets),
		"DeleteFleets":           {"FleetId.N": someText, "TerminateInstances": boolean},
		"CreateTags":             shape{"ResourceId.N": someText}.with("", tags),
		"DeleteTags":             shape{"ResourceId.N": someText}.with("", tags),
		"DescribeFleets":         shape{"FleetId.N": someText}.with("", filters),
		"DescribeInstances":      filters,
		"DescribeTags":           filters,
		"DescribeFleetInstances": shape{"FleetId": someText}.with("", paging),
		"DescribeFleetHistory":   shape{"FleetId": someText, "StartTime": moment}.with("", paging),
		"GetInstanceTypesFromInstanceRequirements": shape{
			"ArchitectureType.N": `i386|x86_64|arm64|x86_64_mac|arm64_mac`, "VirtualizationType.N": `hvm|paravirtual`,
		}.with("InstanceRequirements.", requirementsShape()).with("", paging),
		"TerminateInstances":    {"InstanceId.N": `i-[0-9a-f]+`},
		"DescribeInstanceTypes": shape{"InstanceType.N": someText}.with("", paging),
		"DescribeSubnets":       shape{"SubnetId.N": `subnet-\w+`}.with("", paging),

		"CreateLaunchTemplate": shape{
			"LaunchTemplateName": someText, "ClientToken": someText, "VersionDescription": anyText, templateData: anyText, "TagSpecification.N.ResourceType": `launch-template`,
		}.with("TagSpecification.N.", tags),
		"CreateLaunchTemplateVersion":    oneTemplate(shape{"SourceVersion": version, "VersionDescription": anyText, templateData: anyText}),
		"ModifyLaunchTemplate":           oneTemplate(shape{"SetDefaultVersion": version}),
		"DeleteLaunchTemplate":           oneTemplate(shape{}),
		"DescribeLaunchTemplates":        shape{"LaunchTemplateId.N": someText, "LaunchTemplateName.N": someText}.with("", filters),
		"DescribeLaunchTemplateVersions": oneTemplate(shape{"LaunchTemplateVersion.N": version}).with("", paging),
	}
}

var forms = sync.OnceValue(func() map[string]map[string]*regexp.Regexp {
	all := map[string]map[string]*regexp.Regexp{}
	for action, s := range shapes() {
		all[action] = map[string]*regexp.Regexp{}
		for name, form := range s.with("", shape{"Action": someText, "Version": someText, "DryRun": boolean}) {
			all[action][name] = regexp.MustCompile(`^(?:` + form + `)$`)
		}
	}
	return all
})

var listIndex = regexp.MustCompile(`\.\d+`)

// checkParams refuses a name that the action does not have, and a value of the wrong form.
func checkParams(action string, p Params) *failure {
	for _, name := range slices.Sorted(maps.Keys(p)) {
		form := forms()[action][listIndex.ReplaceAllString(name, ".N")]
		if strings.HasPrefix(name, templateData+".") { // It is only stored and shown again.
			form = forms()[action][templateData]
		}
		if form == nil || strings.Contains(name+".", ".N.") {
			return fail("UnknownParameter", "The parameter %s is not recognized", name)
		}
		if !form.MatchString(p[name]) {
			return fail("InvalidParameterValue", "Value (%s) for parameter %s is invalid.", p[name], name)
		}
	}
	return nil
}

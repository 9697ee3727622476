package ec2fleet

import (
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/aws"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
)

const (
	requirementsKey       = "instance_requirements"
	minKey                = "min"
	maxKey                = "max"
	acceleratorCountKey   = "accelerator_count"
	allowedTypesKey       = "allowed_instance_types"
	excludedTypesKey      = "excluded_instance_types"
	bareMetalKey          = "bare_metal"
	burstableKey          = "burstable_performance"
	localStorageKey       = "local_storage"
	hibernateKey          = "require_hibernate_support"
	onDemandOverLowestKey = "on_demand_max_price_percentage_over_lowest_price"
	spotOverLowestKey     = "spot_max_price_percentage_over_lowest_price"
	spotOfOnDemandKey     = "max_spot_price_as_percentage_of_optimal_on_demand_price"

	included = "included"
	excluded = "excluded"
)

var inclusions = attr.Choice{included, excluded, "required"}

// rangeField is a block with min and max.
type rangeField struct {
	key, what string
	valueType schema.ValueType
	required  bool
	value     *aws.Range
}

func rangeFields(r *aws.Requirements) []rangeField {
	return []rangeField{
		{"vcpu_count", "Number of vCPUs", schema.TypeInt, true, &r.VCPUCount},
		{"memory_mib", "Memory in MiB", schema.TypeInt, true, &r.MemoryMiB},
		{"memory_gib_per_vcpu", "GiB of memory for each vCPU", schema.TypeFloat, false, &r.MemoryGiBPerVCPU},
		{acceleratorCountKey, "Number of GPUs and other accelerators", schema.TypeInt, false, &r.AcceleratorCount},
		{"accelerator_total_memory_mib", "Memory of all accelerators together, in MiB", schema.TypeInt, false, &r.AcceleratorTotalMemoryMiB},
		{"baseline_ebs_bandwidth_mbps", "Sustained bandwidth to EBS in Mbps", schema.TypeInt, false, &r.BaselineEBSBandwidthMbps},
		{"network_bandwidth_gbps", "Network bandwidth in Gbps", schema.TypeFloat, false, &r.NetworkBandwidthGbps},
		{"network_interface_count", "Number of network interfaces", schema.TypeInt, false, &r.NetworkInterfaceCount},
		{"total_local_storage_gb", "Instance storage in GB", schema.TypeFloat, false, &r.TotalLocalStorageGB},
	}
}

// setField is a set of values, any of which may match. Without a choice it holds patterns of type names.
type setField struct {
	key, what string
	choice    attr.Choice
	value     *[]string
}

func setFields(r *aws.Requirements) []setField {
	return []setField{
		{"accelerator_manufacturers", "Makers of the accelerators", choiceOf(types.AcceleratorManufacturer("").Values()), &r.AcceleratorManufacturers},
		{"accelerator_names", "Models of accelerator", choiceOf(types.AcceleratorName("").Values()), &r.AcceleratorNames},
		{"accelerator_types", "Kinds of accelerator", choiceOf(types.AcceleratorType("").Values()), &r.AcceleratorTypes},
		{"cpu_manufacturers", "Makers of the CPU", choiceOf(types.CpuManufacturer("").Values()), &r.CPUManufacturers},
		{"instance_generations", "Generations of instance type", choiceOf(types.InstanceGeneration("").Values()), &r.InstanceGenerations},
		{"local_storage_types", "Kinds of instance storage", choiceOf(types.LocalStorageType("").Values()), &r.LocalStorageTypes},
		{allowedTypesKey, "The only instance types to consider", nil, &r.AllowedInstanceTypes},
		{excludedTypesKey, "Instance types to leave out", nil, &r.ExcludedInstanceTypes},
	}
}

func (f setField) clean(text string) string {
	if f.choice == nil {
		return lower(text)
	}
	return f.choice.Clean(text)
}

func requirementsSchema() map[string]*schema.Schema {
	inclusion := func(what, usual string) *schema.Schema {
		return &schema.Schema{
			Type: schema.TypeString, Optional: true, ValidateDiagFunc: inclusions.Valid(),
			Description: "Whether " + what + " are " + inclusions.String() + ". Unset means `" + usual + "`.",
		}
	}
	percentage := func(description string) *schema.Schema {
		return &schema.Schema{Type: schema.TypeInt, Description: description, Optional: true, ValidateDiagFunc: notNegative()}
	}
	attributes := map[string]*schema.Schema{
		bareMetalKey:          inclusion("bare metal types", excluded),
		burstableKey:          inclusion("burstable types", excluded),
		localStorageKey:       inclusion("types with instance storage", included),
		hibernateKey:          {Type: schema.TypeBool, Description: "Whether a type must be able to hibernate.", Optional: true},
		onDemandOverLowestKey: percentage("Leaves out types whose on-demand price is more than this percentage above the cheapest match's. Unset means 20, and 999999 no limit."),
		spotOverLowestKey:     percentage("Leaves out types whose spot price is more than this percentage above the cheapest match's. Unset means 100, and 999999 no limit."),
		spotOfOnDemandKey:     percentage("Leaves out types whose spot price is more than this percentage of the cheapest match's on-demand price. It cannot be combined with `" + spotOverLowestKey + "`."),
	}
	for _, f := range rangeFields(&aws.Requirements{}) {
		attributes[f.key] = rangeSchema(f)
	}
	for _, f := range setFields(&aws.Requirements{}) {
		set := &schema.Schema{Type: schema.TypeSet, Optional: true}
		if f.choice == nil {
			set.Description = f.what + ", where `*` stands for any text, as in `m5.*`. Only one of the allowed and the excluded types may be set."
			set.MaxItems, set.Elem = 400, &schema.Schema{Type: schema.TypeString, ValidateDiagFunc: attr.Valid(parseTypePattern)}
		} else {
			set.Description = f.what + " to accept: " + f.choice.String() + ". Unset accepts all."
			set.Elem = &schema.Schema{Type: schema.TypeString, ValidateDiagFunc: attr.Valid(f.choice.Parse)}
		}
		attributes[f.key] = set
	}
	return attributes
}

func rangeSchema(f rangeField) *schema.Schema {
	bounds := map[string]*schema.Schema{
		minKey: {Type: f.valueType, Description: "Least to accept.", Required: f.required, Optional: !f.required, ValidateDiagFunc: notNegative()},
		maxKey: {Type: f.valueType, Description: "Most to accept. Unset or 0 means no limit.", Optional: true, ValidateDiagFunc: notNegative()},
	}
	if f.key == acceleratorCountKey {
		bounds[maxKey] = &schema.Schema{
			Type:             schema.TypeString,
			Description:      "Most to accept, as a whole number. 0 leaves out every type with an accelerator; unset means no limit.",
			Optional:         true,
			ValidateDiagFunc: attr.ValidOrEmpty(attr.ParseCount),
		}
	}
	block := attr.OptionalBlock(f.what+".", bounds)
	block.Required, block.Optional = f.required, !f.required
	return block
}

func expandRequirements(b attr.Block) *aws.Requirements {
	r := &aws.Requirements{
		BareMetal:               inclusions.Clean(b.String(bareMetalKey)),
		BurstablePerformance:    inclusions.Clean(b.String(burstableKey)),
		LocalStorage:            inclusions.Clean(b.String(localStorageKey)),
		RequireHibernateSupport: b.Bool(hibernateKey),
		OnDemandOverLowest:      whole(b, onDemandOverLowestKey),
		SpotOverLowest:          whole(b, spotOverLowestKey),
		SpotOfOnDemand:          whole(b, spotOfOnDemandKey),
	}
	for _, f := range rangeFields(r) {
		*f.value = expandRange(f, b.Block(f.key))
	}
	for _, f := range setFields(r) {
		*f.value = cleanSet(b.Strings(f.key), f.clean)
	}
	return r
}

func expandRange(f rangeField, b attr.Block) (r aws.Range) {
	if least := number(b, minKey); least > 0 || f.required {
		r.Min = &least
	}
	if most := number(b, maxKey); most > 0 {
		r.Max = &most
	} else if f.key == acceleratorCountKey {
		r.Max = countIn(b, maxKey)
	}
	return r
}

// normalRequirements drops what only repeats a default, since EC2 may or may not fill those in.
func normalRequirements(r aws.Requirements) aws.Requirements {
	r.BareMetal, r.BurstablePerformance, r.LocalStorage = unless(r.BareMetal, excluded), unless(r.BurstablePerformance, excluded), unless(r.LocalStorage, included)
	r.OnDemandOverLowest, r.SpotOverLowest = unless(r.OnDemandOverLowest, 20), unless(r.SpotOverLowest, 100)
	for _, f := range rangeFields(&r) {
		if deref(f.value.Min) == 0 {
			f.value.Min = nil
		}
		if deref(f.value.Max) == 0 && f.key != acceleratorCountKey {
			f.value.Max = nil
		}
	}
	for _, f := range setFields(&r) {
		*f.value = cleanSet(*f.value, strings.ToLower)
	}
	return r
}

func flattenRequirements(r aws.Requirements) attr.Block {
	b := attr.Block{
		bareMetalKey: r.BareMetal, burstableKey: r.BurstablePerformance, localStorageKey: r.LocalStorage, hibernateKey: r.RequireHibernateSupport,
		onDemandOverLowestKey: r.OnDemandOverLowest, spotOverLowestKey: r.SpotOverLowest, spotOfOnDemandKey: r.SpotOfOnDemand,
	}
	for _, f := range rangeFields(&r) {
		if f.required || *f.value != (aws.Range{}) {
			b[f.key] = attr.List(flattenRange(f))
		}
	}
	for _, f := range setFields(&r) {
		items := make([]any, len(*f.value))
		for i, item := range *f.value {
			items[i] = item
		}
		b[f.key] = items
	}
	return b
}

func flattenRange(f rangeField) attr.Block {
	least, most := deref(f.value.Min), deref(f.value.Max)
	switch {
	case f.key == acceleratorCountKey:
		return attr.Block{minKey: int(least), maxKey: formatCount(f.value.Max)}
	case f.valueType == schema.TypeInt:
		return attr.Block{minKey: int(least), maxKey: int(most)}
	}
	return attr.Block{minKey: least, maxKey: most}
}

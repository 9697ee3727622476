package ec2fleet

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/aws"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
)

const (
	templatesKey    = "launch_template_config"
	templateKey     = "launch_template_specification"
	templateIDKey   = "launch_template_id"
	templateNameKey = "launch_template_name"
	versionKey      = "version"
	overrideKey     = "override"
	zoneKey         = "availability_zone"
	instanceTypeKey = "instance_type"
	maxPriceKey     = "max_price"
	priorityKey     = "priority"
	subnetKey       = "subnet_id"
	weightKey       = "weighted_capacity"

	maxOverrides    = 300
	maxRequirements = 4
)

func templatesSchema() *schema.Schema {
	return &schema.Schema{
		Type:             schema.TypeList,
		Description:      "A launch template and the pools to launch it in." + inPlaceOnMaintain + " Instances that already run stay as they are, unless there is a `" + rollingKey + "` block.",
		Required:         true,
		MaxItems:         50,
		DiffSuppressFunc: sameMeaning(templatesKey, templatesMeaning),
		Elem: &schema.Resource{Schema: map[string]*schema.Schema{
			templateKey: attr.OptionalBlock("Which template. Every `launch_template_config` needs this block.", map[string]*schema.Schema{
				templateIDKey: {
					Type:             schema.TypeString,
					Description:      "ID of the template. Set this or the name.",
					Optional:         true,
					ValidateDiagFunc: attr.ValidOrEmpty(parseTemplateID),
				},
				templateNameKey: {
					Type:             schema.TypeString,
					Description:      "Name of the template. Set this or the ID.",
					Optional:         true,
					ValidateDiagFunc: attr.ValidOrEmpty(parseTemplateName),
				},
				versionKey: {
					Type:             schema.TypeString,
					Description:      "A version number, `$Latest` or `$Default`. AWS may show an alias as the number that it stood for; state keeps the alias.",
					Required:         true,
					ValidateDiagFunc: attr.Valid(parseVersion),
				},
			}),

			overrideKey: overrideSchema(),
		}},
	}
}

func overrideSchema() *schema.Schema {
	return &schema.Schema{
		Type:        schema.TypeList,
		Description: "A pool to launch in, whose values win over the template's. The order of these blocks means nothing; `priority` ranks them.",
		Optional:    true,
		MaxItems:    maxOverrides,
		Elem: &schema.Resource{Schema: map[string]*schema.Schema{
			zoneKey: {
				Type:        schema.TypeString,
				Description: "Zone to launch in.",
				Optional:    true,
			},
			instanceTypeKey: {
				Type:        schema.TypeString,
				Description: "Instance type to launch. It cannot be combined with `instance_requirements`.",
				Optional:    true,
			},
			maxPriceKey: {
				Type:             schema.TypeString,
				Description:      "Most to pay an hour for one unit of spot capacity, in US dollars, above 0.001.",
				Optional:         true,
				ValidateDiagFunc: attr.ValidOrEmpty(parsePrice),
			},
			priorityKey: {
				Type:             schema.TypeString,
				Description:      "Rank under a prioritized strategy, as a whole number: 0 comes first and unset last.",
				Optional:         true,
				ValidateDiagFunc: attr.ValidOrEmpty(attr.ParseCount),
			},
			subnetKey: {
				Type:        schema.TypeString,
				Description: "Subnet to launch in. Except for an `instant` fleet, it may be several with commas between them.",
				Optional:    true,
			},
			weightKey: {
				Type:             schema.TypeFloat,
				Description:      "How much of the target one instance of this pool fills.",
				Optional:         true,
				ValidateDiagFunc: notNegative(),
			},
			requirementsKey: attr.OptionalBlock("Selects instance types by their attributes. A fleet can have four of these blocks. The data source `fleetpool_ec2_instance_types` shows which match.", requirementsSchema()),
		}},
	}
}

func expandTemplates(fleet attr.Block) (configs []aws.TemplateConfig) {
	for _, b := range fleet.Blocks(templatesKey) {
		configs = append(configs, expandTemplateConfig(b))
	}
	return configs
}

func expandTemplateConfig(b attr.Block) aws.TemplateConfig {
	template := b.Block(templateKey)
	config := aws.TemplateConfig{Template: aws.Template{ID: lower(template.String(templateIDKey)), Name: strings.TrimSpace(template.String(templateNameKey))}}
	config.Template.Version, _ = parseVersion(template.String(versionKey))
	for _, override := range b.Blocks(overrideKey) {
		// An empty one has no form on the wire.
		if o := expandOverride(override); o != (aws.Override{}) {
			config.Overrides = append(config.Overrides, o)
		}
	}
	return config
}

func expandOverride(b attr.Block) aws.Override {
	o := aws.Override{
		AvailabilityZone: lower(b.String(zoneKey)),
		InstanceType:     lower(b.String(instanceTypeKey)),
		MaxPrice:         cleanPrice(b.String(maxPriceKey)),
		Priority:         countIn(b, priorityKey),
		SubnetID:         strings.Join(subnets(b.String(subnetKey)), ","),
		WeightedCapacity: number(b, weightKey),
	}
	if b.Has(requirementsKey) {
		o.InstanceRequirements = expandRequirements(b.Block(requirementsKey))
	}
	return o
}

func flattenOverride(o aws.Override) attr.Block {
	b := attr.Block{
		zoneKey: o.AvailabilityZone, instanceTypeKey: o.InstanceType, maxPriceKey: cleanPrice(o.MaxPrice),
		priorityKey: formatCount(o.Priority), subnetKey: o.SubnetID, weightKey: o.WeightedCapacity,
	}
	if o.InstanceRequirements != nil {
		b[requirementsKey] = attr.List(flattenRequirements(normalRequirements(*o.InstanceRequirements)))
	}
	return b
}

// flattenTemplates follows the order of state, and keeps each entry of it that means what the server's does.
func flattenTemplates(live []aws.TemplateConfig, prior attr.Block) []any {
	written := prior.Blocks(templatesKey)
	configs := expandTemplates(prior)
	var blocks []attr.Block
	for _, m := range match(namedLike(live, configs), configs, configPrint, func(c aws.TemplateConfig) string { return c.Template.ID + c.Template.Name }) {
		var before attr.Block
		if m.written >= 0 {
			before = written[m.written]
		}
		t := m.live.Template
		template := attr.Block{templateIDKey: t.ID, templateNameKey: t.Name, versionKey: t.Version}
		if m.written >= 0 && configs[m.written].Template == t {
			template = before.Block(templateKey)
		}
		blocks = append(blocks, attr.Block{templateKey: attr.List(template), overrideKey: flattenOverrides(m.live.Overrides, before.Blocks(overrideKey))})
	}
	return attr.List(blocks...)
}

func flattenOverrides(live []aws.Override, written []attr.Block) []any {
	overrides := make([]aws.Override, len(written))
	for i, b := range written {
		overrides[i] = expandOverride(b)
	}
	var blocks []attr.Block
	for _, m := range match(live, overrides, overridePrint, func(o aws.Override) string { return o.InstanceType + " " + o.AvailabilityZone + " " + o.SubnetID }) {
		if m.same {
			blocks = append(blocks, written[m.written])
		} else {
			blocks = append(blocks, flattenOverride(m.live))
		}
	}
	return attr.List(blocks...)
}

// pair is an entry on the server and the index of its counterpart in state, or -1.
type pair[T any] struct {
	live    T
	written int
	same    bool
}

// match pairs equal entries first and then those of one identity, so that an
// entry changed elsewhere keeps its place. Those that state lacks come last.
func match[T any](live, written []T, print, identity func(T) string) []pair[T] {
	pairs, taken := make([]pair[T], len(live)), make([]bool, len(written))
	for i, item := range live {
		pairs[i] = pair[T]{live: item, written: -1}
	}
	for pass, key := range []func(T) string{print, identity} {
		free := map[string][]int{}
		for i, item := range written {
			if k := key(item); !taken[i] {
				free[k] = append(free[k], i)
			}
		}
		for i := range pairs {
			if k := key(pairs[i].live); pairs[i].written < 0 && len(free[k]) > 0 {
				pairs[i].written, pairs[i].same, taken[free[k][0]], free[k] = free[k][0], pass == 0, true, free[k][1:]
			}
		}
	}
	place := func(p pair[T]) int {
		if p.written < 0 {
			return len(written)
		}
		return p.written
	}
	slices.SortStableFunc(pairs, func(a, b pair[T]) int { return place(a) - place(b) })
	return pairs
}

// namedLike keeps one of ID and name where the server gives both: the name if the user wrote it.
func namedLike(live, written []aws.TemplateConfig) []aws.TemplateConfig {
	live = slices.Clone(live)
	for i := range live {
		switch t := &live[i].Template; {
		case t.ID == "" || t.Name == "":
		case slices.ContainsFunc(written, func(c aws.TemplateConfig) bool { return c.Template.Name == t.Name }):
			t.ID = ""
		default:
			t.Name = ""
		}
	}
	return live
}

// The prints are equal for entries that mean the same, whatever their order, spelling and defaults.

func templatesPrint(configs []aws.TemplateConfig) string { return sortedPrints(configs, configPrint) }

func configPrint(c aws.TemplateConfig) string {
	return strings.Join([]string{c.Template.ID, c.Template.Name, c.Template.Version, sortedPrints(c.Overrides, overridePrint)}, " ")
}

func overridePrint(o aws.Override) string {
	o.MaxPrice, o.SubnetID = cleanPrice(o.MaxPrice), strings.Join(cleanSet(subnets(o.SubnetID), lower), ",")
	if o.InstanceRequirements != nil {
		o.InstanceRequirements = new(normalRequirements(*o.InstanceRequirements))
	}
	text, _ := json.Marshal(o) // It holds only text and finite numbers.
	return string(text)
}

func sortedPrints[T any](items []T, print func(T) string) string {
	prints := make([]string, len(items))
	for i, item := range items {
		prints[i] = print(item)
	}
	slices.Sort(prints)
	return "[" + strings.Join(prints, ",") + "]"
}

func templatesMeaning(fleet attr.Block) string {
	return templatesPrint(expandTemplates(fleet))
}

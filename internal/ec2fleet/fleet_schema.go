package ec2fleet

import (
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/validation"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/aws"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/marks"
)

const (
	nameKey             = "name"
	typeKey             = "type"
	regionKey           = "region"
	contextKey          = "context"
	excessPolicyKey     = "excess_capacity_termination_policy"
	replaceUnhealthyKey = "replace_unhealthy_instances"
	terminateKey        = "terminate_instances"
	terminateAtEndKey   = "terminate_instances_with_expiration"
	validFromKey        = "valid_from"
	validUntilKey       = "valid_until"
	minPercentKey       = "min_fulfilled_percent"
	tagsKey             = "tags"
	tagsAllKey          = "tags_all"

	arnKey               = "arn"
	stateKey             = "fleet_state"
	activityKey          = "activity_status"
	fulfilledKey         = "fulfilled_capacity"
	fulfilledOnDemandKey = "fulfilled_on_demand_capacity"
	instanceSetKey       = "fleet_instance_set"
	instanceIDsKey       = "instance_ids"
	lifecycleKey         = "lifecycle"
	platformKey          = "platform"

	targetKey         = "target_capacity_specification"
	totalKey          = "total_target_capacity"
	onDemandTargetKey = "on_demand_target_capacity"
	spotTargetKey     = "spot_target_capacity"
	defaultTypeKey    = "default_target_capacity_type"
	unitTypeKey       = "target_capacity_unit_type"

	terminateExcess = "termination"
	keepExcess      = "no-termination"
	onDemand        = "on-demand"
	spot            = "spot"
	plainUnits      = "units"

	// inPlaceOnMaintain ends the description of what ModifyFleet can change.
	inPlaceOnMaintain = " A change is in place on a `maintain` fleet and replaces any other."
)

var (
	fleetTypes     = attr.Choice{aws.Maintain, aws.Request, aws.Instant}
	excessPolicies = attr.Choice{terminateExcess, keepExcess}
	capacityTypes  = attr.Choice{spot, onDemand, "capacity-block", "reserved-capacity"}
	unitTypes      = attr.Choice{plainUnits, "vcpu", "memory-mib"}

	// argumentKeys are what a user sets, but for the region.
	argumentKeys = []string{
		nameKey, typeKey, contextKey, excessPolicyKey, replaceUnhealthyKey, terminateKey, terminateAtEndKey, validFromKey, validUntilKey,
		minPercentKey, tagsKey, targetKey, templatesKey, spotOptionsKey, onDemandOptionsKey,
	}
)

func fleetSchema() map[string]*schema.Schema {
	return map[string]*schema.Schema{
		nameKey: {
			Type:             schema.TypeString,
			Description:      "Name by which a rerun finds the fleet that a killed job left. It is kept in the tag `" + marks.FleetName + "`, which `tags` and `tags_all` do not show.",
			Optional:         true,
			ValidateDiagFunc: attr.ValidOrEmpty(parseName),
		},
		typeKey: {
			Type:             schema.TypeString,
			Description:      "`maintain` replaces capacity that is lost, `request` launches once in the background, and `instant` launches once within the call.",
			Optional:         true,
			ForceNew:         true,
			Default:          aws.Maintain,
			ValidateDiagFunc: attr.Valid(fleetTypes.Parse),
			DiffSuppressFunc: attr.SameParsed(fleetTypes.Parse),
		},
		regionKey: {
			Type:             schema.TypeString,
			Description:      "Region of the fleet. Unset, a new fleet goes to the provider's region and an existing one stays where it is.",
			Optional:         true,
			Computed:         true,
			ForceNew:         true,
			ValidateDiagFunc: attr.ValidOrEmpty(aws.ParseRegion),
			DiffSuppressFunc: attr.SameParsed(aws.ParseRegion),
		},
		contextKey: {
			Type:        schema.TypeString,
			Description: "Passed on as it is; AWS reserves it for its own use." + inPlaceOnMaintain,
			Optional:    true,
		},
		excessPolicyKey: {
			Type:             schema.TypeString,
			Description:      "Whether a lower target ends the instances that are then too many: " + excessPolicies.String() + ". Only a `maintain` fleet has the choice.",
			Optional:         true,
			Default:          terminateExcess,
			ValidateDiagFunc: attr.Valid(excessPolicies.Parse),
			DiffSuppressFunc: attr.SameParsed(excessPolicies.Parse),
		},
		replaceUnhealthyKey: {
			Type:        schema.TypeBool,
			Description: "Whether a `maintain` fleet replaces instances that fail their health checks.",
			Optional:    true,
			ForceNew:    true,
		},
		terminateKey: {
			Type:        schema.TypeBool,
			Description: "Whether deleting or replacing the fleet ends its instances. With `false` they run on, billed, and an `instant` fleet cannot be deleted. A destroy uses the value in state, so apply a change first.",
			Optional:    true,
			Default:     true,
		},
		terminateAtEndKey: {
			Type:        schema.TypeBool,
			Description: "Whether the instances end at `valid_until`.",
			Optional:    true,
			ForceNew:    true,
		},
		validFromKey: {
			Type:             schema.TypeString,
			Description:      "When launching begins, in RFC 3339 with any offset. While it is in the future, an apply does not wait for capacity.",
			Optional:         true,
			ForceNew:         true,
			ValidateDiagFunc: attr.ValidOrEmpty(attr.ParseTime),
			DiffSuppressFunc: attr.SameParsed(attr.ParseTime),
		},
		validUntilKey: {
			Type:             schema.TypeString,
			Description:      "When the fleet expires, in RFC 3339 with any offset.",
			Optional:         true,
			ForceNew:         true,
			ValidateDiagFunc: attr.ValidOrEmpty(attr.ParseTime),
			DiffSuppressFunc: attr.SameParsed(attr.ParseTime),
		},
		minPercentKey: {
			Type:         schema.TypeInt,
			Description:  "Share of the total target, from 0 to 100, that must be running for an apply to succeed. The fleet still aims for all of it.",
			Optional:     true,
			Default:      100,
			ValidateFunc: validation.IntBetween(0, 100),
		},
		tagsKey: {
			Type:        schema.TypeMap,
			Description: "Tags of the fleet itself. Its instances get theirs from the launch template.",
			Optional:    true,
			Elem:        attr.StringElem(),
		},
		targetKey:                 targetSchema(),
		templatesKey:              templatesSchema(),
		spotOptionsKey:            spotOptionsSchema(),
		onDemandOptionsKey:        onDemandOptionsSchema(),
		rollingKey:                rollingSchema(),
		lifecycle.WaitForReadyKey: lifecycle.WaitForReadySchema(),

		lifecycle.ReadyKey:   lifecycle.ReadySchema(),
		tagsAllKey:           computedList(schema.TypeMap, "The fleet's tags with the provider's `default_tags`, and without those in `ignore_tags`."),
		arnKey:               attr.Computed(schema.TypeString, "ARN of the fleet."),
		stateKey:             attr.Computed(schema.TypeString, "State of the request, such as `submitted`, `active` or `modifying`. It says nothing about capacity."),
		activityKey:          attr.Computed(schema.TypeString, "What the fleet is doing: `pending_fulfillment`, `fulfilled`, `pending_termination` or `error`. AWS calls every `instant` fleet `fulfilled`, and may give no value."),
		fulfilledKey:         attr.Computed(schema.TypeFloat, "Capacity that has launched, in the units of the target. Weights can take it past the target."),
		fulfilledOnDemandKey: attr.Computed(schema.TypeFloat, "The on-demand part of that capacity."),
		outdatedKey:          attr.Computed(schema.TypeInt, "How many instances match none of the fleet's templates, versions and overrides, or are in `"+replaceKey+"`. While there are any, the plan shows an update that replaces them, as far as `"+upToKey+"` asks. It is null without `"+rollingKey+"`."),
		pendingKey:           attr.Computed(schema.TypeBool, "Whether a roll, or a shrink with a drain, has stopped part of the way. The plan then shows an update that finishes it."),
		surveyKey:            attr.Computed(schema.TypeString, "The launch templates and kinds of instance that the last refresh found, from which a plan tells whether a change starts a roll. Its form may change. It is null without `"+rollingKey+"`."),
		instanceSetKey: {
			Type:        schema.TypeList,
			Description: "What an `instant` fleet launched, in groups of like instances. For the other types, the data source lists the instances.",
			Computed:    true,
			Elem: &schema.Resource{Schema: map[string]*schema.Schema{
				instanceIDsKey:  computedList(schema.TypeList, "IDs of the instances."),
				instanceTypeKey: attr.Computed(schema.TypeString, "Their instance type."),
				lifecycleKey:    attr.Computed(schema.TypeString, "How they were bought, such as `spot` or `on-demand`."),
				platformKey:     attr.Computed(schema.TypeString, "`Windows`, or empty."),
			}},
		},
	}
}

func targetSchema() *schema.Schema {
	return &schema.Schema{
		Type:        schema.TypeList,
		Description: "How much capacity to run, and how to buy it.",
		Required:    true,
		MaxItems:    1,
		Elem: &schema.Resource{Schema: map[string]*schema.Schema{
			totalKey: {
				Type:             schema.TypeInt,
				Description:      "Capacity to run: instances, unless weights or the unit type say otherwise. It may be 0." + inPlaceOnMaintain,
				Required:         true,
				ValidateDiagFunc: notNegative(),
			},
			onDemandTargetKey: {
				Type:             schema.TypeInt,
				Description:      "Part of the total to buy on demand." + inPlaceOnMaintain,
				Optional:         true,
				ValidateDiagFunc: notNegative(),
				DiffSuppressFunc: impliedShare(onDemand, onDemandTargetKey, spotTargetKey),
			},
			spotTargetKey: {
				Type:             schema.TypeInt,
				Description:      "Part of the total to buy as spot." + inPlaceOnMaintain,
				Optional:         true,
				ValidateDiagFunc: notNegative(),
				DiffSuppressFunc: impliedShare(spot, spotTargetKey, onDemandTargetKey),
			},
			defaultTypeKey: {
				Type:             schema.TypeString,
				Description:      "How to buy what the two parts leave of the total: " + capacityTypes.String() + ".",
				Required:         true,
				ForceNew:         true,
				ValidateDiagFunc: attr.Valid(capacityTypes.Parse),
				DiffSuppressFunc: attr.SameParsed(capacityTypes.Parse),
			},
			unitTypeKey: {
				Type:             schema.TypeString,
				Description:      "What the targets count: " + unitTypes.String() + ". It needs an override with `instance_requirements`.",
				Optional:         true,
				ForceNew:         true,
				ValidateDiagFunc: unitTypes.Valid(),
				DiffSuppressFunc: func(_, before, after string, d *schema.ResourceData) bool {
					return d.Id() != "" && unless(unitTypes.Clean(before), plainUnits) == unless(unitTypes.Clean(after), plainUnits)
				},
			},
		}},
	}
}

func computedList(collection schema.ValueType, description string) *schema.Schema {
	return &schema.Schema{Type: collection, Description: description, Computed: true, Elem: attr.StringElem()}
}

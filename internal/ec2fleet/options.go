package ec2fleet

import (
	"cmp"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/aws"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
)

const (
	spotOptionsKey     = "spot_options"
	onDemandOptionsKey = "on_demand_options"
	strategyKey        = "allocation_strategy"
	maxTotalPriceKey   = "max_total_price"
	minTargetKey       = "min_target_capacity"
	singleZoneKey      = "single_availability_zone"
	singleTypeKey      = "single_instance_type"
	interruptionKey    = "instance_interruption_behavior"
	poolCountKey       = "instance_pools_to_use_count"
	maintenanceKey     = "maintenance_strategies"
	rebalanceKey       = "capacity_rebalance"
	replacementKey     = "replacement_strategy"
	delayKey           = "termination_delay"
	reservationsKey    = "capacity_reservation_options"
	usageKey           = "usage_strategy"

	// lowestPrice is the spelling that AWS is known to accept and to return.
	lowestPrice           = "lowestPrice"
	terminateOnInterrupt  = "terminate"
	launchBeforeTerminate = "launch-before-terminate"

	// omitForDefaults ends the description of an options block.
	omitForDefaults = " Leaving the block out means the defaults."
)

var (
	spotStrategies     = attr.Choice{lowestPrice, "diversified", "capacity-optimized", "capacity-optimized-prioritized", "price-capacity-optimized"}
	onDemandStrategies = attr.Choice{lowestPrice, "prioritized"}
	interruptions      = attr.Choice{terminateOnInterrupt, "stop", "hibernate"}
	replacements       = attr.Choice{"launch", launchBeforeTerminate}
	usages             = attr.Choice{"use-capacity-reservations-first"}
)

// purchaseSchema holds what both options blocks have.
func purchaseSchema(strategies attr.Choice) map[string]*schema.Schema {
	return map[string]*schema.Schema{
		strategyKey: {
			Type:             schema.TypeString,
			Description:      "How pools are chosen: " + strategies.String() + ". `lowest-price` is the same as `lowestPrice`.",
			Optional:         true,
			ForceNew:         true,
			Default:          lowestPrice,
			ValidateDiagFunc: strategies.Valid(),
		},
		maxTotalPriceKey: {
			Type:             schema.TypeString,
			Description:      "Most to pay an hour for all of this capacity, in US dollars. Launching stops there, even short of the target.",
			Optional:         true,
			ForceNew:         true,
			ValidateDiagFunc: attr.ValidOrEmpty(parsePrice),
		},
		minTargetKey: {
			Type:             schema.TypeInt,
			Description:      "An `instant` fleet that cannot get this much launches nothing. At most 1000; it needs one of the two `single_` arguments. With one of those, unset means all of this capacity.",
			Optional:         true,
			ForceNew:         true,
			ValidateDiagFunc: between(0, 1000),
		},
		singleZoneKey: {
			Type:        schema.TypeBool,
			Description: "Whether an `instant` fleet puts all of this capacity in one zone.",
			Optional:    true,
			ForceNew:    true,
		},
		singleTypeKey: {
			Type:        schema.TypeBool,
			Description: "Whether an `instant` fleet takes all of this capacity from one instance type.",
			Optional:    true,
			ForceNew:    true,
		},
	}
}

func spotOptionsSchema() *schema.Schema {
	attributes := purchaseSchema(spotStrategies)
	attributes[interruptionKey] = &schema.Schema{
		Type:             schema.TypeString,
		Description:      "What becomes of an interrupted instance: " + interruptions.String() + ".",
		Optional:         true,
		ForceNew:         true,
		Default:          terminateOnInterrupt,
		ValidateDiagFunc: interruptions.Valid(),
	}
	attributes[poolCountKey] = &schema.Schema{
		Type:             schema.TypeInt,
		Description:      "Over how many of the cheapest pools to spread. Only `lowestPrice` uses it.",
		Optional:         true,
		ForceNew:         true,
		Default:          1,
		ValidateDiagFunc: notNegative(),
	}
	attributes[maintenanceKey] = attr.OptionalBlock("How a `maintain` fleet looks after its spot instances.", map[string]*schema.Schema{
		rebalanceKey: attr.OptionalBlock("Replaces an instance once AWS signals that it is likely to be interrupted.", map[string]*schema.Schema{
			replacementKey: {
				Type:             schema.TypeString,
				Description:      "`launch` starts a successor and leaves the instance running; `launch-before-terminate` then ends it.",
				Optional:         true,
				ForceNew:         true,
				ValidateDiagFunc: replacements.Valid(),
			},
			delayKey: {
				Type:             schema.TypeInt,
				Description:      "Seconds, from 120 to 7200, between the two steps of `launch-before-terminate`, which needs it.",
				Optional:         true,
				ForceNew:         true,
				ValidateDiagFunc: between(120, 7200),
			},
		}),
	})

	block := attr.OptionalBlock("How spot capacity is bought."+omitForDefaults, attributes)
	block.DiffSuppressFunc = sameMeaning(spotOptionsKey, spotMeaning)
	return block
}

func onDemandOptionsSchema() *schema.Schema {
	attributes := purchaseSchema(onDemandStrategies)
	attributes[reservationsKey] = attr.OptionalBlock("How an `instant` fleet uses capacity reservations.", map[string]*schema.Schema{
		usageKey: {
			Type:             schema.TypeString,
			Description:      "`use-capacity-reservations-first` fills unused reservations before it buys more.",
			Optional:         true,
			ForceNew:         true,
			ValidateDiagFunc: usages.Valid(),
		},
	})

	block := attr.OptionalBlock("How on-demand capacity is bought."+omitForDefaults, attributes)
	block.DiffSuppressFunc = sameMeaning(onDemandOptionsKey, onDemandMeaning)
	return block
}

func expandPurchase(b attr.Block) aws.Purchase {
	return aws.Purchase{
		AllocationStrategy:     b.String(strategyKey),
		MaxTotalPrice:          b.String(maxTotalPriceKey),
		MinTargetCapacity:      whole(b, minTargetKey),
		SingleAvailabilityZone: b.Bool(singleZoneKey),
		SingleInstanceType:     b.Bool(singleTypeKey),
	}
}

func normalPurchase(p aws.Purchase, strategies attr.Choice) aws.Purchase {
	p.AllocationStrategy, p.MaxTotalPrice = strategies.Clean(cmp.Or(p.AllocationStrategy, lowestPrice)), cleanPrice(p.MaxTotalPrice)
	return p
}

func flattenPurchase(p aws.Purchase) attr.Block {
	return attr.Block{
		strategyKey: p.AllocationStrategy, maxTotalPriceKey: p.MaxTotalPrice, minTargetKey: p.MinTargetCapacity,
		singleZoneKey: p.SingleAvailabilityZone, singleTypeKey: p.SingleInstanceType,
	}
}

func expandSpotOptions(fleet attr.Block) aws.SpotOptions {
	b := fleet.Block(spotOptionsKey)
	rebalance := b.Block(maintenanceKey).Block(rebalanceKey)
	o := aws.SpotOptions{Purchase: expandPurchase(b), InstanceInterruptionBehavior: b.String(interruptionKey), InstancePoolsToUseCount: whole(b, poolCountKey)}
	o.MaintenanceStrategies.CapacityRebalance = aws.Rebalance{ReplacementStrategy: rebalance.String(replacementKey), TerminationDelay: whole(rebalance, delayKey)}
	return normalSpotOptions(o)
}

// normalSpotOptions fills in the defaults. The pool count has one only under lowest price.
func normalSpotOptions(o aws.SpotOptions) aws.SpotOptions {
	o.Purchase = normalPurchase(o.Purchase, spotStrategies)
	o.InstanceInterruptionBehavior = interruptions.Clean(cmp.Or(o.InstanceInterruptionBehavior, terminateOnInterrupt))
	o.InstancePoolsToUseCount = max(o.InstancePoolsToUseCount, 1)
	if o.AllocationStrategy != lowestPrice {
		o.InstancePoolsToUseCount = 0
	}
	rebalance := &o.MaintenanceStrategies.CapacityRebalance
	rebalance.ReplacementStrategy = replacements.Clean(rebalance.ReplacementStrategy)
	return o
}

func flattenSpotOptions(o aws.SpotOptions, prior attr.Block) attr.Block {
	if o = normalSpotOptions(o); prior.Block(spotOptionsKey) != nil && o == expandSpotOptions(prior) {
		return prior.Block(spotOptionsKey)
	}
	b := flattenPurchase(o.Purchase)
	b[interruptionKey], b[poolCountKey] = o.InstanceInterruptionBehavior, max(o.InstancePoolsToUseCount, 1)
	if r := o.MaintenanceStrategies.CapacityRebalance; r != (aws.Rebalance{}) {
		b[maintenanceKey] = attr.List(attr.Block{rebalanceKey: attr.List(attr.Block{replacementKey: r.ReplacementStrategy, delayKey: r.TerminationDelay})})
	}
	return b
}

func expandOnDemandOptions(fleet attr.Block) aws.OnDemandOptions {
	b := fleet.Block(onDemandOptionsKey)
	o := aws.OnDemandOptions{Purchase: normalPurchase(expandPurchase(b), onDemandStrategies)}
	o.CapacityReservationOptions.UsageStrategy = usages.Clean(b.Block(reservationsKey).String(usageKey))
	return o
}

func flattenOnDemandOptions(o aws.OnDemandOptions, prior attr.Block) attr.Block {
	o.Purchase = normalPurchase(o.Purchase, onDemandStrategies)
	if prior.Block(onDemandOptionsKey) != nil && o == expandOnDemandOptions(prior) {
		return prior.Block(onDemandOptionsKey)
	}
	b := flattenPurchase(o.Purchase)
	if usage := o.CapacityReservationOptions.UsageStrategy; usage != "" {
		b[reservationsKey] = attr.List(attr.Block{usageKey: usage})
	}
	return b
}

func spotMeaning(fleet attr.Block) aws.SpotOptions {
	return withPlainOptions(expandSpec(fleet)).SpotOptions
}

func onDemandMeaning(fleet attr.Block) aws.OnDemandOptions {
	return withPlainOptions(expandSpec(fleet)).OnDemandOptions
}

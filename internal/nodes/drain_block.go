package nodes

import (
	"cmp"
	"time"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/validation"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/drain"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/share"
)

const (
	enabledKey        = "enabled"
	timeoutKey        = "timeout"
	onTimeoutKey      = "on_timeout"
	onNoRoomKey       = "on_no_room"
	batchSizeKey      = "batch_size"
	maxUnavailableKey = "max_unavailable"
	startFirstKey     = "start_first"
	jobsKey           = "evict_jobs"
	unmanagedKey      = "evict_unmanaged_pods"
	delayKey          = "load_balancer_delay"
)

const (
	defaultTimeout        = "15m"
	defaultMaxUnavailable = "25%"
	defaultDelay          = "60s"
)

var (
	onTimeout = attr.Choice{"fail", "continue"}
	onNoRoom  = attr.Choice{string(drain.FailOnNoRoom), string(drain.WaitOnNoRoom), string(drain.ContinueOnNoRoom)}
)

// drainSettings is nil if the nodes block asks for no drain. A block that is absent has every default.
func (s Source) drainSettings(nodes attr.Config) *drain.Settings {
	block := nodes.Block(drainKey)
	enabled := block.Attr(enabledKey)
	if !nodes.IsSet() || (!block.IsSet() && !s.DrainsByDefault) || (enabled.IsSet() && !enabled.Bool()) {
		return nil
	}
	// The schema has validated the values.
	duration := func(key, byDefault string) time.Duration {
		d, _ := attr.ParseDurationOrZero(cmp.Or(block.Attr(key).String(), byDefault))
		return d
	}
	maxUnavailable, _ := share.Parse(cmp.Or(block.Attr(maxUnavailableKey).String(), defaultMaxUnavailable))
	return &drain.Settings{
		Timeout:           duration(timeoutKey, defaultTimeout),
		ContinueOnTimeout: onTimeout.Clean(block.Attr(onTimeoutKey).String()) == "continue",
		OnNoRoom:          cmp.Or(drain.NoRoom(onNoRoom.Clean(block.Attr(onNoRoomKey).String())), drain.FailOnNoRoom),
		BatchSize:         max(int(block.Attr(batchSizeKey).Float()), 1),
		MaxUnavailable:    maxUnavailable,
		StartFirst:        block.Attr(startFirstKey).Bool(),
		EvictJobs:         block.Attr(jobsKey).Bool(),
		EvictUnmanaged:    block.Attr(unmanagedKey).Bool(),
		LoadBalancerDelay: duration(delayKey, defaultDelay),
		StartupTaints:     startupTaintsIn(nodes),
	}
}

func drainSchema(source Source) *schema.Schema {
	description := "Moves the pods off the Nodes, within their budgets, before " + source.DrainsBefore + ". Nothing is removed until their workloads are whole again."
	switch {
	case source.NoDrain != "":
		description = "Refused on this type: " + source.NoDrain + "."
	case source.DrainsByDefault:
		description += " The vendor keeps no budgets, so this type drains with the defaults if the block is left out."
	}
	return attr.OptionalBlock(description, map[string]*schema.Schema{
		enabledKey: {
			Type:        schema.TypeBool,
			Description: "With `false` the provider moves no pods, and leaves them to the vendor.",
			Optional:    true,
			Default:     true,
		},
		timeoutKey: {
			Type:             schema.TypeString,
			Description:      "How long the pods of one batch of Nodes may take to leave and be Ready elsewhere.",
			Optional:         true,
			Default:          defaultTimeout,
			ValidateDiagFunc: attr.Valid(attr.ParseDuration),
		},
		onTimeoutKey: {
			Type:             schema.TypeString,
			Description:      "`fail` puts the pods back and removes nothing. `continue` warns and goes on, so the pods that are left end with their Node.",
			Optional:         true,
			Default:          "fail",
			ValidateDiagFunc: attr.Valid(onTimeout.Parse),
		},
		onNoRoomKey: {
			Type: schema.TypeString,
			Description: "What happens to a pod that fits on no other Node. `fail` stops before it is evicted. `wait` evicts it and waits for its replacement, for a cluster with an autoscaler. " +
				"`continue` evicts it and does not wait. No value breaks a PodDisruptionBudget.",
			Optional:         true,
			Default:          string(drain.FailOnNoRoom),
			ValidateDiagFunc: attr.Valid(onNoRoom.Parse),
		},
		batchSizeKey: {
			Type:         schema.TypeInt,
			Description:  "How many Nodes are emptied at a time.",
			Optional:     true,
			Default:      1,
			ValidateFunc: validation.IntAtLeast(1),
		},
		maxUnavailableKey: {
			Type:             schema.TypeString,
			Description:      "How many pods of a workload with no PodDisruptionBudget may be unready at a time: a number, or a share, which is rounded down but is at least one.",
			Optional:         true,
			Default:          defaultMaxUnavailable,
			ValidateDiagFunc: attr.Valid(share.Parse),
		},
		startFirstKey: {
			Type:        schema.TypeBool,
			Description: "Whether a Deployment's only pod, or one that its budget can never release, goes on serving until its replacement is Ready. It needs the right to patch pods.",
			Optional:    true,
			Default:     false,
		},
		jobsKey: {
			Type:        schema.TypeBool,
			Description: "Whether to evict pods that run to completion, such as a Job's. Otherwise they are waited for, within the timeout.",
			Optional:    true,
			Default:     false,
		},
		unmanagedKey: {
			Type:        schema.TypeBool,
			Description: "Whether to evict pods that have no controller, which nothing would create again. Otherwise such a pod stops the drain before it starts.",
			Optional:    true,
			Default:     false,
		},
		delayKey: {
			Type:             schema.TypeString,
			Description:      "How long a machine goes on running after its Node is taken out of load balancers, in a cluster that has a Service with node ports. Time spent draining counts.",
			Optional:         true,
			Default:          defaultDelay,
			ValidateDiagFunc: attr.Valid(attr.ParseDurationOrZero),
		},
	})
}

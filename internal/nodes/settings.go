package nodes

import (
	"errors"
	"strings"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/validation"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/drain"
)

// The attributes that [Declare] adds.
const (
	BlockKey = "nodes"
	ReadyKey = "ready_nodes"
)

const (
	clusterKey   = "cluster"
	selectorKey  = "selector"
	drainKey     = "drain"
	timeoutKey   = "timeout"
	onTimeoutKey = "on_timeout"
	batchSizeKey = "batch_size"
	unmanagedKey = "evict_unmanaged_pods"
)

// Paths for [attr.At].
const (
	ClusterPath  = BlockKey + "." + clusterKey
	DrainPath    = BlockKey + "." + drainKey
	SelectorPath = BlockKey + "." + selectorKey
)

var onTimeout = attr.Choice{"fail", "continue"}

// Settings are a nodes block.
type Settings struct {
	// Cluster names a workload_cluster block, or is "" for the object's own kubeconfig.
	Cluster  string
	Selector map[string]string
	// Drain is nil without a drain block.
	Drain *drain.Settings
}

// SettingsIn reads the nodes block of a state or a plan, if it has one.
func SettingsIn(object cty.Value) (s Settings, present bool) {
	block := attr.NewConfig(object).Block(BlockKey)
	s = Settings{Cluster: strings.TrimSpace(block.Attr(clusterKey).String()), Selector: block.Attr(selectorKey).StringMap()}
	if d := block.Block(drainKey); d.IsSet() {
		timeout, _ := attr.ParseDuration(d.Attr(timeoutKey).String()) // The schema has validated it.
		s.Drain = &drain.Settings{
			Timeout:           timeout,
			ContinueOnTimeout: onTimeout.Clean(d.Attr(onTimeoutKey).String()) == "continue",
			BatchSize:         max(int(d.Attr(batchSizeKey).Float()), 1),
			EvictUnmanaged:    d.Attr(unmanagedKey).Bool(),
		}
	}
	return s, block.IsSet()
}

// Declare adds the nodes block and ready_nodes to a resource.
func Declare(source Source, r *schema.Resource) {
	cluster := &schema.Schema{
		Type:             schema.TypeString,
		Description:      "The `name` of the provider's `workload_cluster` block that connects to the cluster.",
		Required:         true,
		ValidateDiagFunc: attr.Valid(ParseClusterName),
	}
	if source.Kubeconfig != nil {
		cluster.Required, cluster.Optional, cluster.ValidateDiagFunc = false, true, attr.ValidOrEmpty(ParseClusterName)
		cluster.Description += " Unset, the provider fetches the cluster's own kubeconfig, and stores it nowhere."
	}
	r.Schema[BlockKey] = attr.OptionalBlock("Makes Kubernetes the judge: a wait ends only when the cluster's own API shows enough Nodes Ready, and a refresh counts them too. "+
		"Adding or removing the block writes nothing to the vendor.", map[string]*schema.Schema{
		clusterKey: cluster,
		selectorKey: {
			Type:        schema.TypeMap,
			Description: "Labels that this object's Nodes have, and no others. They replace the system's own way of telling whose a Node is.",
			Optional:    true,
			Elem:        attr.StringElem(),
		},
		drainKey: drainSchema(source),
	})
	r.Schema[ReadyKey] = attr.Computed(schema.TypeInt, "How many of its Nodes are Ready. It is null without `nodes`, and keeps its value while the cluster cannot be read.")
	r.ValidateRawResourceConfigFuncs = append(r.ValidateRawResourceConfigFuncs, attr.Check(source.check))
}

func (s Source) check(config attr.Config) diag.Diagnostics {
	block := config.Block(BlockKey)
	switch {
	case s.NoDrain != "" && block.Block(drainKey).IsSet():
		return block.Block(drainKey).Errorf("cannot be used here: %s", s.NoDrain)
	case s.Check != nil && block.IsSet():
		return s.Check(config)
	}
	return nil
}

func drainSchema(source Source) *schema.Schema {
	description := "Moves the pods off the Nodes, within their disruption budgets, before " + source.DrainsBefore + ". Nothing is removed until that has worked."
	if source.NoDrain != "" {
		description = "Refused on this type: " + source.NoDrain + "."
	}
	return attr.OptionalBlock(description, map[string]*schema.Schema{
		timeoutKey: {
			Type:             schema.TypeString,
			Description:      "How long the pods of one Node may take to leave and be Ready elsewhere.",
			Optional:         true,
			Default:          "15m",
			ValidateDiagFunc: attr.Valid(attr.ParseDuration),
		},
		onTimeoutKey: {
			Type:             schema.TypeString,
			Description:      "`fail` lifts the cordons and removes nothing. `continue` warns and goes on, so the pods that are left end with their Node.",
			Optional:         true,
			Default:          "fail",
			ValidateDiagFunc: attr.Valid(onTimeout.Parse),
		},
		batchSizeKey: {
			Type:         schema.TypeInt,
			Description:  "How many Nodes are emptied at a time.",
			Optional:     true,
			Default:      1,
			ValidateFunc: validation.IntAtLeast(1),
		},
		unmanagedKey: {
			Type:        schema.TypeBool,
			Description: "Whether to evict pods that have no controller, which nothing would create again. Otherwise such a pod stops the drain before it starts.",
			Optional:    true,
			Default:     false,
		},
	})
}

// ParseClusterName reads the name of a workload_cluster block.
func ParseClusterName(text string) (string, error) {
	if text = strings.TrimSpace(text); text == "" {
		return "", errors.New("must not be empty")
	}
	return text, nil
}

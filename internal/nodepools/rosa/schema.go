package rosa

import (
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/ocm"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
)

// The attributes that both kinds have, at the top or in a block.
const (
	clusterKey       = "cluster"
	nameKey          = "name"
	replicasKey      = "replicas"
	minReplicasKey   = "min_replicas"
	maxReplicasKey   = "max_replicas"
	labelsKey        = "labels"
	taintsKey        = "taints"
	taintKeyKey      = "key"
	taintValueKey    = "value"
	taintEffectKey   = "schedule_type"
	zoneKey          = "availability_zone"
	subnetKey        = "subnet_id"
	diskSizeKey      = "disk_size"
	spotKey          = "use_spot_instances"
	spotPriceKey     = "max_spot_price"
	inheritedTagsKey = "inherited_tags"
	ignoreDeleteKey  = "ignore_deletion_error"
)

func commonSchema() map[string]*schema.Schema {
	return map[string]*schema.Schema{
		clusterKey: {
			Type:             schema.TypeString,
			Description:      "ID of the cluster, not its name.",
			Required:         true,
			ForceNew:         true,
			ValidateDiagFunc: attr.Valid(parseID),
		},
		labelsKey: {
			Type:        schema.TypeMap,
			Description: "Kubernetes labels of the nodes. Unset and empty both mean none.",
			Optional:    true,
			Elem:        attr.StringElem(),
		},
		taintsKey: {
			Type: schema.TypeList,
			Description: "Kubernetes taints of the nodes, written `taints = [{ key = ..., value = ..., schedule_type = ... }]`. " +
				"The value may be empty or null; the type is `NoSchedule`, `PreferNoSchedule` or `NoExecute`. Unset and empty both mean none.",
			Optional:   true,
			ConfigMode: schema.SchemaConfigModeAttr,
			Elem: &schema.Resource{Schema: map[string]*schema.Schema{
				taintKeyKey:    {Type: schema.TypeString, Description: "The taint's key.", Required: true},
				taintValueKey:  {Type: schema.TypeString, Description: "The taint's value, which may be empty or null.", Optional: true},
				taintEffectKey: {Type: schema.TypeString, Description: "The taint's effect.", Required: true, DiffSuppressFunc: attr.SameParsed(taintEffects.Parse)},
			}},
		},
		inheritedTagsKey: {
			Type:        schema.TypeMap,
			Description: "AWS tags that the nodes have from the cluster, beside the pool's own.",
			Computed:    true,
			Elem:        attr.StringElem(),
		},
		ignoreDeleteKey: {
			Type:        schema.TypeBool,
			Description: "Whether a delete that fails only warns and drops the pool from state, leaving it running. It must be applied before the destroy, and does not hold for a replacement or a rotation.",
			Optional:    true,
			Default:     false,
		},
		lifecycle.WaitForReadyKey: lifecycle.WaitForReadySchema(),
		lifecycle.ReadyKey:        lifecycle.ReadySchema(),
	}
}

func spotSchema() *schema.Schema {
	return &schema.Schema{
		Type:        schema.TypeBool,
		Description: "Whether the nodes are spot instances.",
		Optional:    true,
		ForceNew:    true,
	}
}

func spotPriceSchema() *schema.Schema {
	return &schema.Schema{
		Type:        schema.TypeFloat,
		Description: "Most to pay for a spot node, in US dollars an hour. Unset means the on-demand price.",
		Optional:    true,
		ForceNew:    true,
	}
}

// sameGroups hides a change of order or of blanks in the security groups, which must not replace a pool.
func sameGroups(locate func(attr.Config) attr.Config) schema.SchemaDiffSuppressFunc {
	return func(_, _, _ string, d *schema.ResourceData) bool {
		config, state := locate(attr.NewConfig(d.GetRawConfig())), attr.NewConfig(d.GetRawState())
		return d.Id() != "" && state.IsSet() && config.Value().IsWhollyKnown() &&
			ocm.SameItems(securityGroups(rawStrings(config)), securityGroups(rawStrings(locate(state))))
	}
}

func rawStrings(list attr.Config) []string {
	var all []string
	for _, item := range list.Items() {
		all = append(all, item.String())
	}
	return all
}

package nodepools

import (
	"fmt"

	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/nodes"
)

// The attributes that [DeclareRotation] adds.
const (
	StandInNameKey = "temporary_name_for_rotation"
	SoakKey        = "rotation_soak"
	TriggerKey     = "rotation_trigger"
	PendingKey     = "rotation_pending"
)

// DeclareRotation adds the attributes of a rotation to a pool.
func DeclareRotation(pool lifecycle.Pool, r *schema.Resource) {
	r.Schema[StandInNameKey] = &schema.Schema{
		Type: schema.TypeString,
		Description: "Name for a stand-in pool. With it, a change that would replace the pool, other than of its name or cluster, is an update that raises `rollouts`: " +
			"create the stand-in, delete the pool, create it again, delete the stand-in.",
		Optional: true,
		ValidateDiagFunc: attr.ValidOrEmpty(func(name string) (string, error) {
			if len(name) > pool.MaxName || !dnsLabel.MatchString(name) {
				return "", fmt.Errorf("must be at most %d lower-case letters, digits and hyphens, from a letter to a letter or digit, not %q", pool.MaxName, name)
			}
			return name, nil
		}),
	}
	r.Schema[SoakKey] = &schema.Schema{
		Type:             schema.TypeString,
		Description:      "How long the pods run on the other pool before each of a rotation's two deletes, such as `\"10m\"`. With `" + PrefixKey + "`, the pause is at the end of each create.",
		Optional:         true,
		ValidateDiagFunc: attr.ValidOrEmpty(attr.ParseDuration),
	}
	if pool.ShowsNoReadiness {
		r.Schema[SoakKey].Description += " Without a `nodes` block a rotation, or a replacement with `" + PrefixKey + "`, needs it here, because the API does not show when nodes are ready."
	}
	r.Schema[TriggerKey] = &schema.Schema{
		Type:        schema.TypeString,
		Description: "Any text. Changing it from one value to another rotates the pool, which replaces every node; setting or removing it does not. It needs `" + StandInNameKey + "`.",
		Optional:    true,
	}
	r.Schema[PendingKey] = &schema.Schema{
		Type:        schema.TypeBool,
		Description: "Whether a stand-in is left from a rotation that did not finish. The plan then shows an update that finishes it.",
		Computed:    true,
	}
	r.ValidateRawResourceConfigFuncs = append(r.ValidateRawResourceConfigFuncs, attr.Check(func(config attr.Config) diag.Diagnostics {
		return checkRotation(pool, config)
	}))
}

func checkRotation(pool lifecycle.Pool, config attr.Config) diag.Diagnostics {
	standIn, soak, trigger := config.Attr(StandInNameKey), config.Attr(SoakKey), config.Attr(TriggerKey)
	prefix := config.Attr(PrefixKey)
	unnamed := standIn.Known() && standIn.String() == ""
	switch {
	case unnamed && soak.String() != "" && prefix.Known() && prefix.String() == "":
		return soak.Errorf("needs %s or %s", StandInNameKey, PrefixKey)
	case unnamed && trigger.String() != "":
		return trigger.Errorf("needs %s", StandInNameKey)
	case standIn.String() == "":
		return nil
	case standIn.String() == config.Attr(NameKey).String():
		return standIn.Errorf("must differ from name")
	case prefix.String() != "":
		return standIn.Errorf("conflicts with name_prefix; a pool with a generated name is replaced with create_before_destroy")
	case hasSelector(config):
		return selectorConflict(config, StandInNameKey)
	case pool.ShowsNoReadiness && soak.Known() && soak.String() == "" && config.Block(nodes.BlockKey).IsUnset():
		return soak.Errorf(`is required with %s, such as "15m": this API does not show when the stand-in's nodes are ready. A %s block shows that, and makes the soak optional`, StandInNameKey, nodes.BlockKey)
	}
	return nil
}

func selectorIn(config attr.Config) attr.Config { return attr.At(config.Value(), nodes.SelectorPath) }

func hasSelector(config attr.Config) bool {
	return selectorIn(config).IsSet() && selectorIn(config).Value().LengthInt() > 0
}

func selectorConflict(config attr.Config, key string) diag.Diagnostics {
	return selectorIn(config).Errorf("conflicts with %s: two pools then run at once, and labels cannot tell their Nodes apart", key)
}

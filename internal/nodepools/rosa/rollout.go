package rosa

import (
	"cmp"

	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/ocm"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
)

// Two blocks hold one setting. State always has management_upgrade. It has Red Hat's
// management only once that is configured or moved, so that a generated configuration never has both.
const (
	rolloutKey        = "management_upgrade"
	managementKey     = "management"
	rolloutTypeKey    = "type"
	maxSurgeKey       = "max_surge"
	maxUnavailableKey = "max_unavailable"
)

var rolloutTypes = attr.Choice{ocm.DefaultRolloutType}

func rolloutSchema() *schema.Schema {
	return rolloutBlock("`management` under its earlier name, without `type`. Set only one of the two.", shareSchemas())
}

func managementSchema() *schema.Schema {
	attributes := shareSchemas()
	attributes[rolloutTypeKey] = &schema.Schema{
		Type:             schema.TypeString,
		Description:      "How nodes are upgraded. Only `Replace` can be set.",
		Optional:         true,
		Computed:         true,
		ValidateDiagFunc: rolloutTypes.Valid(),
		DiffSuppressFunc: attr.SameParsed(rolloutTypes.Parse),
	}
	return rolloutBlock("How many nodes are replaced at a time in an upgrade or a change of configs. One of the two values is above zero, "+
		"and if both are, they are both counts or both percentages. Deleting the block restores the defaults; a pool that never had it keeps what it has.", attributes)
}

func rolloutBlock(description string, attributes map[string]*schema.Schema) *schema.Schema {
	block := attr.OptionalBlock(description, attributes)
	block.Computed = true
	return block
}

func shareSchemas() map[string]*schema.Schema {
	return map[string]*schema.Schema{
		maxSurgeKey: {
			Type:             schema.TypeString,
			Description:      "Nodes that may be added above the pool's size, such as `2` or `\"20%\"`.",
			Optional:         true,
			Default:          ocm.DefaultMaxSurge,
			ValidateDiagFunc: attr.Valid(parseShare),
			DiffSuppressFunc: attr.SameParsed(parseShare),
		},
		maxUnavailableKey: {
			Type:             schema.TypeString,
			Description:      "Nodes that may be out of service, such as `1` or `\"10%\"`.",
			Optional:         true,
			Default:          ocm.DefaultMaxUnavailable,
			ValidateDiagFunc: attr.Valid(parseShare),
			DiffSuppressFunc: attr.SameParsed(parseShare),
		},
	}
}

func checkRollouts(c attr.Config) diag.Diagnostics {
	management, earlier := c.Block(managementKey), c.Block(rolloutKey)
	if management.IsSet() && earlier.IsSet() {
		return management.Errorf("conflicts with %s, which is the same setting; keep one of them", rolloutKey)
	}
	return append(checkRollout(management), checkRollout(earlier)...)
}

func checkRollout(block attr.Config) diag.Diagnostics {
	if !block.IsSet() || !block.Attr(maxSurgeKey).Known() || !block.Attr(maxUnavailableKey).Known() {
		return nil
	}
	surge, errSurge := parseShare(cmp.Or(block.Attr(maxSurgeKey).String(), ocm.DefaultMaxSurge))
	unavailable, errUnavailable := parseShare(cmp.Or(block.Attr(maxUnavailableKey).String(), ocm.DefaultMaxUnavailable))
	switch {
	case errSurge != nil || errUnavailable != nil: // The attribute's own validator reports it.
	case surge.amount+unavailable.amount == 0:
		return block.Errorf("must have %s or %s above zero", maxSurgeKey, maxUnavailableKey)
	case surge.amount > 0 && unavailable.amount > 0 && surge.percent != unavailable.percent:
		return block.Errorf("must have two counts or two percentages, not %s %q and %s %q", maxSurgeKey, surge, maxUnavailableKey, unavailable)
	}
	return nil
}

// planRollouts gives the block that is not configured the values of the one that is.
func planRollouts(d *schema.ResourceDiff) error {
	config, prior := attr.NewConfig(d.GetRawConfig()), attr.Prior(d, managementKey, rolloutKey)
	// For a block that is left as it is, the SDK's Get and HasChange see the defaults of its arguments.
	changes := func(key string) bool { return len(d.GetChangedKeysPrefix(key)) > 0 }
	from, to := rolloutKey, managementKey
	// With neither configured, the one that changes has just been deleted.
	if !config.Block(managementKey).IsUnset() || (config.Block(rolloutKey).IsUnset() && prior.Has(managementKey) && changes(managementKey)) {
		from, to = to, from
	}
	before, values := prior.Block(to), prior.Block(from)
	if changes(from) {
		values = attr.Values(d, from).Block(from)
	}
	switch {
	case to == managementKey && before == nil:
		return d.Clear(to)
	case d.Id() == "":
		return nil
	case !config.Attr(from).Known() || !config.Block(from).Attr(maxSurgeKey).Known() || !config.Block(from).Attr(maxUnavailableKey).Known():
		return d.SetNewComputed(to)
	case rolloutOf(values) == rolloutOf(before):
		return d.Clear(to)
	}
	mirror := flattenRollout(rolloutOf(values))
	if to == managementKey {
		mirror[rolloutTypeKey] = before.String(rolloutTypeKey)
	}
	return d.SetNew(to, attr.List(mirror))
}

func expandRollout(b attr.Block) ocm.Rollout {
	for _, key := range []string{managementKey, rolloutKey} {
		if b.Has(key) {
			return rolloutOf(b.Block(key))
		}
	}
	return ocm.Rollout{}
}

// rolloutOf takes values that the schema has validated.
func rolloutOf(block attr.Block) ocm.Rollout {
	surge, _ := parseShare(cmp.Or(block.String(maxSurgeKey), ocm.DefaultMaxSurge))
	unavailable, _ := parseShare(cmp.Or(block.String(maxUnavailableKey), ocm.DefaultMaxUnavailable))
	return ocm.NewRollout(surge.String(), unavailable.String())
}

func flattenRollout(r ocm.Rollout) attr.Block {
	return attr.Block{maxSurgeKey: r.MaxSurge, maxUnavailableKey: r.MaxUnavailable}
}

func flattenManagement(p *ocm.Pool) []any {
	block := flattenRollout(p.Rollout)
	block[rolloutTypeKey] = p.RolloutType
	return attr.List(block)
}

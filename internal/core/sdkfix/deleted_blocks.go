package sdkfix

import (
	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/tfvalue"
)

// clearDeletedBlocks empties an optional and computed block that the user has deleted,
// for which the SDK plans nothing. Private state records whether the last apply
// had the block, so one that was never configured keeps the server's values.
func (r *Resource) clearDeletedBlocks(c tfvalue.Change) tfvalue.Change {
	for _, block := range r.t.Resettable {
		proposed, prior := attr.NewConfig(c.Planned).Attr(block), attr.NewConfig(c.Prior).Block(block)
		if !proposed.IsSet() || len(proposed.Items()) > 0 || !prior.IsSet() || !wasConfigured(c.Private, block) {
			continue
		}
		emptied := prior.Value()
		for key, s := range r.attributes[block].Elem.(*schema.Resource).Schema {
			if !s.Computed {
				emptied = attr.With(emptied, key, cty.NullVal(emptied.GetAttr(key).Type()))
			}
		}
		c.Planned = attr.With(c.Planned, block, cty.ListVal([]cty.Value{emptied}))
	}
	return c
}

// keepConfiguredBlocks carries the record over, since the SDK builds a plan's private state anew.
func (r *Resource) keepConfiguredBlocks(before, after tfvalue.Private) tfvalue.Private {
	for _, block := range r.t.Resettable {
		after = after.With(configuredKey(block), wasConfigured(before, block))
	}
	return after
}

// RecordConfiguredBlocks notes, at the end of an apply, which blocks are configured. After a failure a deleted block stays noted, so that the next apply resets it.
func (r *Resource) RecordConfiguredBlocks(c tfvalue.Change, applied tfvalue.Private, failed bool) tfvalue.Private {
	for _, block := range r.t.Resettable {
		applied = applied.With(configuredKey(block), attr.NewConfig(c.Config).Block(block).IsSet() || (failed && wasConfigured(c.Private, block)))
	}
	return applied
}

func configuredKey(block string) string { return "fleetpool_configured_" + block }

func wasConfigured(private tfvalue.Private, block string) (configured bool) {
	private.Load(configuredKey(block), &configured)
	return configured
}

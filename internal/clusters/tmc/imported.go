package tmc

import (
	"context"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
)

func importedPoolsSchema() *schema.Schema {
	return &schema.Schema{
		Type: schema.TypeList,
		Description: "Names of the pools that an import found. While there are any, the plan shows an update that empties this list. " +
			"That update removes from state the pools that the configuration does not list, and they keep running.",
		Computed: true,
		Elem:     attr.StringElem(),
	}
}

func importedPools(d attr.Getter) []string {
	return attr.Prior(d, importedPoolsKey).Strings(importedPoolsKey)
}

// planAfterImport plans the update that empties imported_pools. Without one, a pool
// that is taken out of the configuration much later would also be left running.
func planAfterImport(_ context.Context, d *schema.ResourceDiff, _ *lifecycle.Call) error {
	if len(importedPools(d)) == 0 {
		return nil
	}
	return d.SetNew(importedPoolsKey, []string{})
}

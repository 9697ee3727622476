package sdkfix

import (
	"context"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/steps"
)

// planWithoutSchemaCopy tries a plan that changes nothing. The SDK copies the whole
// schema for each call of a CustomizeDiff, which for a large one is most of a plan's time.
func (r *Resource) planWithoutSchemaCopy(ctx context.Context, c steps.Change) (_ steps.Change, _ steps.Diags, unchanged bool) {
	if r.t.CustomizesNothing == nil || c.Creates() || !r.t.CustomizesNothing(r.meta(), c.Prior, c.Planned) {
		return c, nil, false
	}
	plan, diags := r.plan(ctx, r.plain, c)
	return plan, diags, !diags.Failed() && plan.Planned.RawEquals(c.Prior)
}

func withoutCustomizeDiff(name string, r *schema.Resource) *schema.GRPCProviderServer {
	plain := *r
	plain.CustomizeDiff = nil
	return schema.NewGRPCProviderServer(&schema.Provider{ResourcesMap: map[string]*schema.Resource{name: &plain}})
}

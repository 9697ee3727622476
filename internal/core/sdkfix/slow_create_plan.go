package sdkfix

import (
	"context"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/tfvalue"
)

// withoutCustomizeDiff serves the resource for plans alone, so it needs no provider block.
func withoutCustomizeDiff(name string, declared *schema.Resource) *schema.GRPCProviderServer {
	plain := *declared
	plain.CustomizeDiff = nil
	return schema.NewGRPCProviderServer(&schema.Provider{ResourcesMap: map[string]*schema.Resource{name: &plain}})
}

// plan keeps a create from the CustomizeDiff where the type allows it. The SDK would
// copy the whole schema for that call, which for a large schema is most of the plan's time.
func (r *Resource) plan(ctx context.Context, c tfvalue.Change) (tfvalue.Change, tfvalue.Diags) {
	if !c.Creates() || r.t.CustomizeCreate == nil {
		return r.planOn(ctx, r.server, c)
	}
	plan, diags := r.planOn(ctx, r.uncustomized(), c)
	if diags.Failed() {
		return c, diags
	}
	var err error
	if plan.Planned, err = r.t.CustomizeCreate(r.meta(), c.Planned, plan.Planned); err != nil {
		return c, append(diags, tfvalue.Errorf("%s", err)...)
	}
	return plan, diags
}

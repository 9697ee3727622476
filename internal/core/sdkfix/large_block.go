package sdkfix

import (
	"context"

	"github.com/hashicorp/go-cty/cty"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/tfvalue"
)

// planAroundLargeBlock keeps one large block from the SDK's plan, which scans its
// whole flat map for each nested block and so costs the square of their number.
func (r *Resource) planAroundLargeBlock(ctx context.Context, c tfvalue.Change) (tfvalue.Change, tfvalue.Diags) {
	large := r.t.LargeBlock
	if large == nil {
		return r.plan(ctx, c)
	}
	none := cty.ListValEmpty(c.Planned.GetAttr(large.Block).Type().ElementType())
	lean := c
	lean.Set(large.Block, none)
	if !c.Creates() {
		lean.Prior = attr.With(c.Prior, large.Block, none)
	}
	plan, diags := r.plan(ctx, lean)
	if diags.Failed() {
		return c, diags
	}
	var err error
	plan.Prior, plan.Config = c.Prior, c.Config
	if plan.Planned, err = large.Complete(c.Prior, c.Planned, plan.Planned); err != nil {
		diags = append(diags, tfvalue.Errorf("%s", err)...)
	}
	return plan, diags
}

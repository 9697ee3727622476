package core

import (
	"context"
	"fmt"

	"github.com/hashicorp/go-cty/cty"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/tfvalue"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/health"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/nodepools"
)

// rotationWarning says where an unfinished rotation stands, and what each way out of it does.
func (r *Resource) rotationWarning(ctx context.Context, state cty.Value, pool, standIn object) tfvalue.Diags {
	stands, on, back := "the old pool is still there",
		"moves the pods to the stand-in, creates the pool anew, moves them there and deletes the stand-in",
		"deletes only the stand-in; the pool keeps its nodes"
	switch {
	case !pool.Exists(), pool.is(health.Deleting):
		stands, on, back = "the old pool has been deleted",
			"creates the pool, moves the pods there and deletes the stand-in",
			"does the same with the old configuration; the old nodes do not return"
	case r.isSuccessor(ctx, pool, standIn):
		stands, on, back = "the new pool has been created",
			"waits for the pool, moves the pods there and deletes the stand-in",
			"replaces the pool's nodes once more, unless the change was only of "+nodepools.TriggerKey
	}
	return tfvalue.Warning(fmt.Sprintf("the rotation of %s is unfinished: %s", r.subject(state), stands), fmt.Sprintf(
		"Its stand-in %q runs, and is billed.\n\nTo go on, apply. That %s.\n\nTo go back, revert the change and apply. That %s.", attr.At(standIn.Value, nodepools.NameKey).String(), on, back))
}

// isSuccessor reports whether the pool is the one that the stand-in's rotation has made. A refresh has no configuration to tell by.
func (r *Resource) isSuccessor(ctx context.Context, pool, standIn object) bool {
	if awaited := standIn.marks.triggered; awaited != "" {
		return awaited == pool.marks.trigger || awaited == standIn.marks.trigger
	}
	arguments := copied(attr.Arguments(pool.Value, r.attributes), standIn.Value, nodepools.NameKey)
	plan, diags := r.sdk.Plan(ctx, proposal(standIn.Value, with(arguments, values{"id": cty.NullVal(cty.String)})))
	return !diags.Failed() && len(plan.Causes()) == 0
}

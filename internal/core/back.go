package core

import (
	"context"
	"errors"
	"fmt"

	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/tfvalue"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/deadline"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout"
)

func declareOnFailure(t lifecycle.Type, r *schema.Resource) {
	description := "What follows a failed rollout. With `stop`, pods that cannot start on the new machines are put back on the old. " +
		"`roll_back` then also returns to what ran before the rollout began, finished batches included; the apply is red, and the next plan shows the change again."
	if t.Pool == nil && !t.GoesBack {
		description = "Only `stop`: the vendor replaces these nodes, so the provider has no way back."
		r.ValidateRawResourceConfigFuncs = append(r.ValidateRawResourceConfigFuncs, attr.Check(refuseRollBack))
	}
	r.Schema[lifecycle.OnFailureKey] = &schema.Schema{
		Type: schema.TypeString, Description: description, Optional: true, Default: lifecycle.Stop, ValidateDiagFunc: lifecycle.OnFailure.Valid(),
	}
}

func refuseRollBack(config attr.Config) diag.Diagnostics {
	if !lifecycle.RollsBack(config.Value()) {
		return nil
	}
	return config.Attr(lifecycle.OnFailureKey).Errorf("cannot be %q here: the vendor replaces these nodes, so the provider has no way back. %s can still stop a change, and fail the apply after it",
		lifecycle.RollBack, checksKey)
}

// stateAfterGoingBack has the server's values, and the settings from before the apply.
func (r *Resource) stateAfterGoingBack(ctx context.Context, c tfvalue.Change) tfvalue.Object {
	state, diags := r.Read(deadline.Lifted(ctx), c.Unchanged())
	if diags.Failed() || !state.Exists() { // The next refresh catches up.
		return c.Unchanged()
	}
	return state
}

// explainWayBack adds how the return from a failed rollout went to the errors of that rollout.
func explainWayBack(runner *rollout.Runner, diags tfvalue.Diags) tfvalue.Diags {
	back, then := runner.Back, ""
	if failure := new(rollout.GateError); errors.As(runner.Err, failure) && failure.Running != "" {
		then = "Running then: " + failure.Running + ".\n\n"
	}
	switch {
	case back.Err == nil: // What the failure had left to do is done, so only its cause stays.
		return diags.Conclude("%sThe rollout went back, as %s says. Running now: %s. State has the old values, so the next plan shows the change again.",
			then, lifecycle.OnFailureKey, back.Running)
	case !back.Began:
		return diags.Explain(fmt.Sprintf("It could not go back: %s. Running now: %s.", back.Err, back.Running))
	case !errors.Is(back.Err, errReported):
		diags = append(diags, tfvalue.Errorf("%s could not go back either: %s", runner.Subject, back.Err)...)
	}
	return diags.Advise("Going back has stopped too, and nothing more was removed. Running now: %s.\n\n"+
		"The next apply goes on as its configuration says: back if you revert the change, and otherwise forward.", back.Running)
}

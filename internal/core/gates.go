package core

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/tfvalue"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/health"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/gate"
)

const (
	checksKey         = lifecycle.ChecksKey
	skipGatesVariable = "FLEETPOOL_SKIP_GATES"
)

// SkipsGates reports whether the user has lifted the health checks and the maintenance windows for this run.
func SkipsGates() (bool, error) {
	return attr.NewConfig(cty.NullVal(cty.Bool)).BoolOrEnv(skipGatesVariable)
}

func checksSchema() *schema.Schema {
	return &schema.Schema{
		Type: schema.TypeList,
		Description: "Names of the provider's `health_check` blocks that gate its rollouts. They are asked before the first write, while pods move and soak, and before each removal; " +
			"where the vendor replaces the nodes, before and after. `" + skipGatesVariable + "=true` skips them for one run.",
		Optional: true,
		Elem:     attr.StringElem(),
	}
}

// checkNames leaves out those that are not known yet.
func checkNames(settings cty.Value) (names []string) {
	for _, item := range attr.At(settings, checksKey).Items() {
		if name := strings.TrimSpace(item.String()); item.Known() && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

func (r *Resource) checkNamed(name string) (gate.Check, error) {
	meta, configured := r.meta().(*lifecycle.Meta)
	if !configured {
		return gate.Check{}, fmt.Errorf("the provider's configuration %w", lifecycle.ErrUnknownConfig)
	}
	return meta.HealthCheck(name)
}

// refuseUnknownChecks is for every plan, so that a misspelt name does not wait for the day of a rollout.
func (r *Resource) refuseUnknownChecks(config cty.Value) tfvalue.Diags {
	for _, name := range checkNames(config) {
		if _, err := r.checkNamed(name); err != nil && !errors.Is(err, lifecycle.ErrUnknownConfig) {
			return tfvalue.FromSDK(attr.At(config, checksKey).Errorf("cannot be used: %s", err))
		}
	}
	return nil
}

// addChecks gives a runner those that a state or a plan names.
func (r *Resource) addChecks(runner *rollout.Runner, settings cty.Value) tfvalue.Diags {
	names := checkNames(settings)
	if len(names) == 0 {
		return nil
	}
	var err error
	if runner.SkipsChecks, err = SkipsGates(); err != nil {
		return tfvalue.Errorf("%s", err).Advise("Nothing was changed.")
	}
	for _, name := range names {
		check, err := r.checkNamed(name)
		if err != nil && !runner.SkipsChecks {
			return tfvalue.Errorf("the %s of %s: %s", checksKey, runner.Subject, err).Advise(
				"Nothing was changed. A delete goes by the checks in state. Declare the check again, or set %s=true for one run.", skipGatesVariable)
		}
		runner.Checks = append(runner.Checks, check)
	}
	return nil
}

// betweenChecks runs an update. If the vendor replaces nodes for it there is no way back, so the checks can only stop what would follow.
func (r *Resource) betweenChecks(ctx context.Context, call lifecycle.Call, c tfvalue.Change, write func() (object, tfvalue.Diags)) (object, tfvalue.Diags) {
	runner := call.Rollout
	// That is how the rerun of a killed job finds the vendor's work.
	resumes := call.Found == health.Working && !call.Finished && call.Waits
	if len(runner.Checks) == 0 || r.t.RollsItself || (!call.PlanReplacesNodes && !resumes) {
		return write()
	}
	if call.PlanReplacesNodes {
		if err := runner.PassChecks(ctx, "before the change"); err != nil {
			return object{Object: c.Unchanged()}, tfvalue.Errorf("updating %s: %s", runner.Subject, err).Advise("Nothing was changed, so its nodes run as before.")
		}
	}
	written, diags := write()
	// A revert that the runner has carried out is held by no check.
	if diags.Failed() || written.cutShort || (runner.Ran && !call.PlanReplacesNodes) {
		return written, diags
	}
	if err := runner.PassChecks(ctx, "after the change"); err != nil {
		diags = append(diags, tfvalue.Errorf("updating %s: %s", runner.Subject, err).Advise(
			"The vendor has carried out the change, so its nodes run the new configuration, and state has it. The provider cannot undo that, and the next apply does not ask the checks again.")...)
	}
	return written, diags
}

// explainGate says what a user can do about a check that has ended a rollout.
func explainGate(failure rollout.GateError, diags tfvalue.Diags) tfvalue.Diags {
	var advice string
	switch {
	case errors.Is(failure, client.ErrInterrupted):
		return diags
	case !failure.Check.IsBad():
		advice = "A check that cannot tell never passes, and never makes a rollout go back. Mend it, or set " + skipGatesVariable + "=true for one run."
	default:
		advice = "If the change is meant to mend what the check shows, set " + skipGatesVariable + "=true for one run."
	}
	if failure.Running != "" {
		advice = "Running now: " + failure.Running + ". " + advice
	}
	return diags.Explain(advice)
}

func warnOfSkippedChecks(runner *rollout.Runner) tfvalue.Diags {
	if !runner.Unchecked {
		return nil
	}
	return tfvalue.Warning("the health checks of "+runner.Subject+" were not asked, because "+skipGatesVariable+" is set", "Nothing has shown that its apps work.")
}

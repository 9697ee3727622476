package ec2fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/aws"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/report/advice"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/report/oneline"
)

const moreCapacity = "\n\nMore instance types or zones make capacity easier to find. To accept less than the target, lower " + minPercentKey + "."

// notCreated is a create that stored no ID. Only a fleet with a name can be found again.
func notCreated(region, name string, err error) diag.Diagnostics {
	diags := diag.Errorf("creating a fleet in %s: %s", region, err)
	if client.Uncertain(err) && name != "" {
		diags[0].Detail = "AWS may have taken the request. Apply again: if the fleet exists, it is found by its name, and the error gives the import command."
	} else if client.Uncertain(err) {
		diags[0].Detail = "AWS may have taken the request. Before you apply again, look for a fleet with that client token (`aws ec2 describe-fleets`) " +
			"or, for an instant fleet, for new instances with the tag aws:ec2:fleet-id. If there is one, import it:" + advice.ImportCommand("FLEET_ID@"+region)
	}
	return diags
}

// createUnsettled adds what the replacement of a tainted fleet would do to its instances.
func createUnsettled(ref aws.Ref, f *aws.Fleet, terminate bool, err error) diag.Diagnostics {
	const steps = "remove terminate_instances = false first."
	next := "ends its instances and makes a new fleet."
	switch {
	case terminate, f.Type == aws.Instant && !launchedAny(f):
	case f.Type == aws.Instant:
		next = "tries to replace it. That fails, because an instant fleet cannot be replaced while terminate_instances is false. To end its instances and replace it, " + steps
	default:
		next = "makes a new fleet. That will leave its instances running, since terminate_instances is false. To end them, " + steps
	}
	keep := "To keep it and go on waiting, run this first:"
	var short shortfall
	if errors.As(err, &short) && short.final {
		keep = "To keep what it launched, lower " + minPercentKey + " and run this first:"
	}
	diags := fleetObject(ref.ID).CreateUnsettled(err)
	diags[0].Detail = "The fleet is in state, marked as tainted, so the next apply " + next + "\n\n" + keep + advice.Command("untaint")
	if errors.Is(err, context.DeadlineExceeded) {
		diags[0].Detail += "\n\nIf it only needs longer, raise the limit in the timeouts block."
	}
	if short.error != nil {
		diags[0].Detail += moreCapacity
	}
	return diags
}

func notUpdated(d *schema.ResourceData, err error) diag.Diagnostics {
	diags := fleetObject(d.Id()).NotUpdated(d, err)
	if errors.Is(err, errChanged) || errors.Is(err, errPlanIsOld) {
		diags[0].Detail = "Nothing was changed. " + advice.PlanAgain
	} else if errors.Is(err, errCordonsOutOfReach) {
		diags[0].Detail = advice.CordonsOutOfReach
	}
	return diags
}

func updateUnsettled(ref aws.Ref, err error) diag.Diagnostics {
	diags := fleetObject(ref.ID).UpdateUnsettled(err)
	var short shortfall
	switch isShort := errors.As(err, &short); {
	case errors.Is(err, errOverwritten):
		diags[0].Detail = "Find out who else scales this fleet; externally_scaled = true leaves the target to them. " + advice.PlanAgain
	case short.final:
		diags[0].Detail = "To keep the fleet as it is, lower " + minPercentKey + ". Only a new fleet brings more capacity. " +
			"After this command, the next apply creates one and deletes this one, with its instances unless terminate_instances is false:" + advice.Command("taint")
	case isShort:
		diags[0].Detail += moreCapacity
	}
	return diags
}

// warnOfInstancesLeft goes by state, since that is all that a delete sees.
func warnOfInstancesLeft(prior cty.Value, operation lifecycle.Operation) diag.Diagnostics {
	running, terminate := attr.At(prior, fulfilledKey).Float(), attr.At(prior, terminateKey)
	ending := aws.State(attr.At(prior, stateKey).String()) == aws.StateDeletedTerminating
	if terminate.Bool() || running == 0 || ending {
		return nil
	}
	action, fleet := "destroying", fleetObject(attr.At(prior, idKey).String())
	if operation == lifecycle.Replace {
		action = "replacing"
	}
	summary := fmt.Sprintf("%s %s will leave its instances running and billed (capacity %s)", action, fleet, formatNumber(running))
	if fleetTypes.Clean(attr.At(prior, typeKey).String()) == aws.Instant {
		summary = fmt.Sprintf("%s %s will fail: AWS deletes an instant fleet only together with its instances", action, fleet)
	}
	return diag.Diagnostics{{
		Severity: diag.Warning,
		Summary:  summary,
		Detail:   "terminate_instances is false in state. To end the instances with the fleet, first apply with terminate_instances true or left out, and no other change.",
	}}
}

// launchErrors has one line for each code, since EC2 repeats an error for every override.
func launchErrors(errs []aws.LaunchError) string {
	byCode := map[string][]aws.LaunchError{}
	for _, e := range errs {
		byCode[e.ErrorCode] = append(byCode[e.ErrorCode], e)
	}
	var lines []string
	for _, code := range slices.Sorted(maps.Keys(byCode)) {
		var pools []string
		for _, e := range byCode[code] {
			o := e.LaunchTemplateAndOverrides.Overrides
			pool := cmp.Or(o.InstanceType, "the template's type")
			if place := cmp.Or(o.AvailabilityZone, o.SubnetID); place != "" {
				pool += " in " + place
			}
			pools = append(pools, pool)
		}
		lines = append(lines, fmt.Sprintf("%s (%s): %s", code, some(cleanSet(pools, strings.TrimSpace), 5), byCode[code][0].ErrorMessage))
	}
	return strings.Join(lines, "\n")
}

func some(items []string, most int) string { return strings.Join(oneline.First(items, most), ", ") }

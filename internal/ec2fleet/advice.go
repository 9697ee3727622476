package ec2fleet

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/aws"
)

// notCreated is a create that stored no ID. Only a fleet with a name can be found again.
func notCreated(region, name string, err error) diag.Diagnostics {
	diags := diag.Errorf("creating a fleet in %s: %s", region, err)
	if client.Uncertain(err) && name != "" {
		diags[0].Detail = "AWS may have taken the request. Apply again: if the fleet exists, it is found by its name, and the error gives the import command."
	} else if client.Uncertain(err) {
		diags[0].Detail = "AWS may have taken the request. Before you apply again, look for a fleet with that client token (`aws ec2 describe-fleets`) " +
			"or, for an instant fleet, for new instances with the tag aws:ec2:fleet-id. If there is one, import it, with this resource's name for NAME:\n\n" +
			"  terraform import " + ResourceName + ".NAME FLEET_ID@" + region
	}
	return diags
}

// createUnsettled adds what the replacement of a tainted fleet would do to its instances.
func createUnsettled(ref aws.Ref, f *aws.Fleet, terminate bool, err error) diag.Diagnostics {
	diags := fleetObject(ref.ID).CreateUnsettled(err)
	if f.Type == aws.Instant && errors.As(err, new(shortfall)) {
		// The usual advice is to go on waiting, which would bring nothing.
		diags[0].Detail = "The fleet is in state, marked as tainted, so the next apply replaces it. To keep what it launched, lower " + minPercentKey +
			" and run this first, with this resource's name for NAME:\n\n  terraform untaint " + ResourceName + ".NAME"
	}
	const steps = "untaint it, apply terminate_instances = true with wait_for_ready = false, and taint it again."
	switch {
	case terminate:
	case f.Type != aws.Instant:
		diags[0].Detail += "\n\nReplacing it will leave its instances running unless terminate_instances is true. To end them, " + steps
	case launchedAny(f):
		diags[0].Detail += "\n\nAn instant fleet cannot be replaced unless terminate_instances is true. To replace it, " + steps
	}
	return withShortfallAdvice(diags, err)
}

func withShortfallAdvice(diags diag.Diagnostics, err error) diag.Diagnostics {
	if errors.As(err, new(shortfall)) {
		diags[0].Detail += "\n\nMore instance types or zones make capacity easier to find. To accept less than the target, lower " + minPercentKey + "."
	}
	return diags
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

// some lists the first few items and counts the rest.
func some(items []string, most int) string {
	if len(items) <= most {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:most], ", "), len(items)-most)
}

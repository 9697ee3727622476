package ec2fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/aws"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/roll"
)

var errBusy, errChanged, errOverwritten = roll.ErrBusy, roll.ErrChanged, roll.ErrOverwritten

// busyCodes are the likely ones, since AWS does not document how a busy fleet refuses a change.
var busyCodes = []string{"FleetNotInModifiableState", "IncorrectState"}

func isBusy(f *aws.Fleet) bool {
	return f.State == aws.StateModifying || (f.State == aws.StateSubmitted && !startsLater(f))
}

// edit is what a plan changes in a maintain fleet.
type edit struct{ from, to aws.Spec }

// keys names the arguments that it changes.
func (e edit) keys() (keys []string) {
	if e.resizes() {
		keys = append(keys, targetKey)
	}
	if e.changesTemplates() {
		keys = append(keys, templatesKey)
	}
	if e.from.ExcessCapacityTerminationPolicy != e.to.ExcessCapacityTerminationPolicy {
		keys = append(keys, excessPolicyKey)
	}
	if e.from.Context != e.to.Context {
		keys = append(keys, contextKey)
	}
	return keys
}

func (e edit) changesTemplates() bool {
	return templatesPrint(e.from.LaunchTemplateConfigs) != templatesPrint(e.to.LaunchTemplateConfigs)
}

// makesSpare reports whether the change may make AWS end instances.
func (e edit) makesSpare() bool {
	was, is := splitOf(e.from.Target), splitOf(e.to.Target)
	return e.to.ExcessCapacityTerminationPolicy == terminateExcess &&
		(is.onDemand < was.onDemand || is.spot < was.spot || e.from.ExcessCapacityTerminationPolicy != terminateExcess)
}

func (e edit) resizes() bool { return e.from.Target.Total != e.to.Target.Total || e.editsParts() }

func (e edit) editsParts() bool {
	return deref(e.from.Target.OnDemand) != deref(e.to.Target.OnDemand) || deref(e.from.Target.Spot) != deref(e.to.Target.Spot)
}

func (e edit) grows() bool {
	was, is := splitOf(e.from.Target), splitOf(e.to.Target)
	return e.to.Target.Total > e.from.Target.Total || is.onDemand > was.onDemand || is.spot > was.spot
}

// hasThirdTotal reports whether a fleet that is being resized has neither the old total nor the new, so that someone else has set it.
func (e edit) hasThirdTotal(f *aws.Fleet) bool {
	return e.resizes() && f.Target.Total != e.from.Target.Total && f.Target.Total != e.to.Target.Total
}

// unshown names the changed arguments that the fleet does not show as planned.
func (e edit) unshown(f *aws.Fleet) []string {
	shown := asWritten(f.Spec, e.to)
	left := edit{from: shown, to: e.to}.keys()
	return slices.DeleteFunc(e.keys(), func(key string) bool {
		if key == targetKey { // AWS fills in the default type's part.
			return shown.Target.Total == e.to.Target.Total && splitOf(shown.Target) == splitOf(e.to.Target)
		}
		return !slices.Contains(left, key)
	})
}

// change builds the ModifyFleet call. It always has the total and the policy, which are the server's
// own unless the plan changes them. Templates that were sent again would move $Latest to a newer version.
func (e edit) change(live aws.Spec) aws.Change {
	keys := e.keys()
	change := aws.Change{
		ExcessCapacityTerminationPolicy: cmp.Or(live.ExcessCapacityTerminationPolicy, e.to.ExcessCapacityTerminationPolicy),
		Target:                          aws.Target{Total: live.Target.Total},
	}
	if slices.Contains(keys, excessPolicyKey) {
		change.ExcessCapacityTerminationPolicy = e.to.ExcessCapacityTerminationPolicy
	}
	if slices.Contains(keys, templatesKey) {
		change.LaunchTemplateConfigs = e.to.LaunchTemplateConfigs
	}
	if slices.Contains(keys, contextKey) {
		change.Context = &e.to.Context
	}
	if e.resizes() {
		change.Target = e.target(live.Target)
	}
	return change
}

// target leaves the parts out unless those on the server would be wrong, or too large for the new total.
func (e edit) target(live aws.Target) aws.Target {
	target, wanted := aws.Target{Total: e.to.Target.Total}, splitOf(e.to.Target)
	live.Total = target.Total
	if e.editsParts() || splitOf(live) != wanted || deref(live.OnDemand)+deref(live.Spot) > target.Total {
		part := func(written *int, comesTo int) *int {
			if n := deref(written); n > 0 && n < comesTo {
				return &n
			}
			return &comesTo
		}
		target.OnDemand, target.Spot = part(e.to.Target.OnDemand, wanted.onDemand), part(e.to.Target.Spot, wanted.spot)
	}
	return target
}

// modifyFleet waits for the fleet to be at rest, and returns it as it was before the change.
func modifyFleet(ctx context.Context, c *aws.Client, ref aws.Ref, e edit) (before *aws.Fleet, wroteAt time.Time, err error) {
	mayHaveLanded := false
	err = client.Retry(ctx, func(err error) bool { return errors.Is(err, errBusy) }, func() error {
		live, err := c.GetFleet(ctx, ref, client.Freshness{})
		switch {
		case err != nil:
			return err
		case live.State.Deleted():
			return fmt.Errorf("it has been deleted (state %s)", live.State)
		case mayHaveLanded && len(e.unshown(live)) == 0:
			return nil
		case isBusy(live):
			return errBusy
		case e.hasThirdTotal(live):
			return fmt.Errorf("%w, to %d", errChanged, live.Target.Total)
		}
		before, wroteAt = live, time.Now()
		err = c.ModifyFleet(ctx, ref, e.change(live.Spec))
		if !aws.Refused(err) {
			return err
		}
		// The fleet may be busy with our own first attempt, or the read was stale.
		mayHaveLanded = mayHaveLanded || client.Uncertain(err)
		if aws.HasCode(err, busyCodes...) {
			return fmt.Errorf("%w: %w", errBusy, err)
		}
		if now, readErr := c.GetFleet(ctx, ref, client.Freshness{}); readErr == nil && (now.State == aws.StateModifying || (mayHaveLanded && len(e.unshown(now)) == 0)) {
			return errBusy
		}
		return err
	})
	return before, wroteAt, err
}

package ec2fleet

import (
	"fmt"
	"maps"

	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/aws"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/marks"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/roll"
)

// recordOf is nil unless a roll, or a shrink with a drain, is unfinished.
func recordOf(f *aws.Fleet) *roll.Record {
	text, present := f.Tags[marks.FleetRoll]
	if !present {
		return nil
	}
	return roll.ParseRecord(text)
}

// withoutRoll is the fleet with the user's own target and policy in place of those that a roll has set.
func withoutRoll(f *aws.Fleet) *aws.Fleet {
	record := recordOf(f)
	if record == nil {
		return f
	}
	own, shown := record.UserSetting(settingOf(f.Spec)), *f
	shown.Target, shown.ExcessCapacityTerminationPolicy, shown.Tags = resized(f.Target, own.Target), policyOf(own), maps.Clone(f.Tags)
	delete(shown.Tags, marks.FleetRoll)
	return &shown
}

func settingOf(spec aws.Spec) roll.Setting {
	other := spec.Target.Spot
	if spec.Target.DefaultType == spot {
		other = spec.Target.OnDemand
	}
	return roll.Setting{
		Target:      roll.Target{Total: spec.Target.Total, Other: deref(other)},
		KeepsExcess: excessPolicies.Clean(spec.ExcessCapacityTerminationPolicy) == keepExcess,
	}
}

func policyOf(s roll.Setting) string {
	if s.KeepsExcess {
		return keepExcess
	}
	return terminateExcess
}

// resized keeps the default type's part only where it is less than that type would get anyway.
func resized(t aws.Target, to roll.Target) aws.Target {
	usual, other, comesTo := &t.OnDemand, &t.Spot, splitOf(t).onDemand
	if t.DefaultType == spot {
		usual, other, comesTo = &t.Spot, &t.OnDemand, splitOf(t).spot
	}
	if rest := to.Total - to.Other; *usual != nil && (**usual >= comesTo || **usual > rest) {
		*usual = &rest
	}
	t.Total, *other = to.Total, &to.Other
	return t
}

func kindOf(m aws.Member, t aws.Target) roll.Kind {
	if m.Spot == (t.DefaultType == spot) {
		return roll.Default
	}
	return roll.Other
}

func countedBy(f *aws.Fleet) [2]float64 {
	onDemand, rest := f.FulfilledOnDemandCapacity, f.FulfilledCapacity-f.FulfilledOnDemandCapacity
	if f.Target.DefaultType == spot {
		return [2]float64{roll.Default: rest, roll.Other: onDemand}
	}
	return [2]float64{roll.Default: onDemand, roll.Other: rest}
}

// rollStep says how far an unfinished roll has got, or is "".
func rollStep(f *aws.Fleet) string {
	record := recordOf(f)
	if record == nil {
		return ""
	}
	switch own := withoutRoll(f).Target.Total; {
	case record.Paused:
		return "paused between batches"
	case f.Target.Total > own:
		return "launching a batch"
	case f.FulfilledCapacity >= float64(max(own, record.Kept.Total)+1):
		return "emptying the instances that go"
	}
	return "between batches"
}

// warnOfUnfinishedRoll says what each way out of it does.
func warnOfUnfinishedRoll(f *aws.Fleet) diag.Diagnostics {
	step := rollStep(f)
	if step == "" {
		return nil
	}
	return warning(fmt.Sprintf("the roll or shrink of %s is unfinished: %s", fleetObject(f.ID), step),
		"To go on, apply. That keeps the new instances, and replaces or ends the old ones that are left.\n\n"+
			"To go back, revert the change, with any "+upToKey+", and apply. That keeps the old instances that are left, ends the new ones, and launches what is then missing from the old templates.")
}

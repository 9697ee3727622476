package core

import (
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/go-cty/cty"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/tfvalue"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/nodepools"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/nodes"
)

// ownSettings only tell the provider how to work, so a change of them alters nothing that a server reports.
var ownSettings = []string{
	"timeouts", protectionKey, groupKey, checksKey, lifecycle.OnFailureKey, nodepools.StandInNameKey, nodepools.SoakKey, nodepools.TriggerKey, nodes.DrainPath,
}

// observed gives the paths of the computed values that an update may alter, and that the object has a place for.
func (r *Resource) observed(object cty.Value) []string {
	paths := slices.Concat([]string{lifecycle.ReadyKey, nodepools.LiveCountKey, nodes.ReadyKey}, r.t.Status)
	return slices.DeleteFunc(paths, func(path string) bool { return !hasPlace(object, path) })
}

func hasPlace(object cty.Value, path string) bool {
	key, _, nested := strings.Cut(path, ".")
	return object.Type().HasAttribute(key) && (!nested || attr.NewConfig(object).Block(key).IsSet())
}

// withUnalteredKnown plans the stored value for each computed one that the change cannot alter.
func (r *Resource) withUnalteredKnown(plan tfvalue.Change, stored cty.Value, noted notes) cty.Value {
	var unaltered []string
	settled := (attr.At(plan.Prior, lifecycle.ReadyKey).Bool() || !r.has(lifecycle.ReadyKey)) && !noted.Cordoned && !isPending(plan.Prior)
	if settled && operationOf(plan) == lifecycle.Update {
		unaltered = r.outOfReach(plan)
	}
	if settled && r.keepsItsSize(plan) {
		unaltered = append(unaltered, nodepools.LiveCountKey)
		if attr.At(plan.Prior, nodes.HadKey).Bool() && hasNodesBlock(plan.Planned) && r.size().Live(plan.Planned) > 0 {
			unaltered = append(unaltered, nodes.HadKey)
		}
	}
	if settled && r.t.Pool != nil {
		unaltered = append(unaltered, nodepools.PendingKey, unfinishedKey)
	}
	// Prior has a zero for what state lacks. If an unknown argument turns out unchanged, the plan at apply has the null.
	unaltered = slices.DeleteFunc(unaltered, func(path string) bool { return hasPlace(stored, path) && attr.At(stored, path).Value().IsNull() })
	return copiedAt(plan.Planned, plan.Prior, unaltered)
}

// outOfReach gives the observed values that none of the changed arguments can alter.
func (r *Resource) outOfReach(plan tfvalue.Change) []string {
	reach, observed := map[string][]string{}, r.observed(plan.Planned)
	for _, path := range ownSettings {
		reach[path] = nil
	}
	maps.Copy(reach, r.t.Reach)
	if rest := copiedAt(plan.Planned, plan.Prior, slices.AppendSeq(slices.Clone(observed), maps.Keys(reach))); !attr.Same(rest, plan.Prior) {
		return nil
	}
	var altered []string
	if !r.waits(plan.Prior) || !r.waits(plan.Planned) {
		altered = append(altered, lifecycle.ReadyKey)
	}
	for path, reached := range reach {
		if len(reached) > 0 && !attr.Same(attr.At(plan.Prior, path).Value(), attr.At(plan.Planned, path).Value()) {
			altered = append(altered, reached...)
		}
	}
	return slices.DeleteFunc(observed, func(path string) bool { return slices.Contains(altered, path) })
}

// keepsItsSize reports whether the configuration owns the size, and leaves it as it is.
func (r *Resource) keepsItsSize(plan tfvalue.Change) bool {
	if r.t.Size == nil {
		return false
	}
	fixed := func(object cty.Value) bool {
		isOff := func(path string) bool {
			return path == "" || attr.At(object, path).Known() && !attr.At(object, path).Bool()
		}
		return isOff(r.t.Size.Autoscaled) && isOff(nodepools.ExternallyScaledKey) && attr.At(object, r.t.Size.Count).Known()
	}
	return fixed(plan.Prior) && fixed(plan.Planned) && r.size().Live(plan.Prior) == r.size().Live(plan.Planned)
}

// copiedAt is [copied] for paths. It skips one that either object has no place for.
func copiedAt(object, from cty.Value, paths []string) cty.Value {
	for _, path := range paths {
		if hasPlace(object, path) && hasPlace(from, path) {
			object = attr.With(object, path, attr.At(from, path).Value())
		}
	}
	return object
}

// keepingPlanned runs an update as if all that it observes were unknown, and then stores what the plan showed as known.
// The server may have moved meanwhile, and a value that differs from the plan would fail whatever depends on it. The next refresh catches up.
func (r *Resource) keepingPlanned(c tfvalue.Change, update func(tfvalue.Change) (tfvalue.Object, tfvalue.Diags)) (tfvalue.Object, tfvalue.Diags) {
	if c.Creates() || c.Deletes() {
		return update(c)
	}
	planned := c.Planned
	known := slices.DeleteFunc(r.observed(planned), func(path string) bool {
		value := attr.At(planned, path)
		return !value.Known() || path == nodes.ReadyKey && value.IsUnset()
	})
	for _, path := range known {
		c.Planned = attr.With(c.Planned, path, cty.UnknownVal(attr.At(planned, path).Value().Type()))
	}
	state, diags := update(c)
	// An object that is not ready says so at once, with all that shows why.
	if !diags.Failed() && state.Exists() && (attr.At(state.Value, lifecycle.ReadyKey).Bool() || !r.has(lifecycle.ReadyKey)) {
		state.Value = copiedAt(state.Value, planned, known)
	}
	return state, diags
}

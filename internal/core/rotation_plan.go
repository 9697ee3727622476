package core

import (
	"context"
	"math"
	"slices"
	"strings"

	"github.com/hashicorp/go-cty/cty"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/tfvalue"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/nodepools"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/nodes"
)

// canRotate reports whether the pool has a stand-in's name or a stand-in, and keeps its own name and cluster.
func (r *Resource) canRotate(plan tfvalue.Change, causes tfvalue.Causes) bool {
	name := attr.At(plan.Planned, nodepools.StandInNameKey)
	if r.t.Pool == nil || (name.Known() && name.String() == "" && !isPending(plan.Prior)) {
		return false
	}
	return !slices.ContainsFunc(causes, func(cause tfvalue.Cause) bool {
		renames := cause.Name == nodepools.PrefixKey || slices.Contains(r.t.IDFrom, cause.Name)
		return cause.Name == r.t.Pool.ClusterUID || (renames && cause.Known)
	})
}

// isTriggered reports whether rotation_trigger goes, or may go, from one value to another.
func isTriggered(c tfvalue.Change) bool {
	before, after := attr.At(c.Prior, nodepools.TriggerKey).String(), attr.At(c.Planned, nodepools.TriggerKey)
	return before != "" && (!after.Known() || (after.String() != "" && after.String() != before))
}

// planRotation turns the replacement of a pool into an update. What the
// configuration leaves open keeps the pool's value, as in any update.
func (r *Resource) planRotation(ctx context.Context, plan tfvalue.Change, causes tfvalue.Causes) (tfvalue.Change, tfvalue.Diags) {
	if isTriggered(plan) {
		causes = append(causes, tfvalue.Cause{Name: nodepools.TriggerKey, Known: attr.At(plan.Planned, nodepools.TriggerKey).Known()})
	}
	pool := r.subject(plan.Prior)
	summary, certain := changeVerb(causes, "rotate")+" "+pool, true
	switch {
	case causes.Certain():
	case isPending(plan.Prior):
		summary = "the unfinished rotation of " + pool + " will go on"
	case len(causes) == 0:
		summary = pool + " is being deleted, and a rotation will create it again"
	default:
		certain = false
	}
	if certain {
		if refusal := append(r.refuseToReplace(plan.Prior, causes), r.refuseUnknownSize(plan)...); refusal.Failed() {
			return plan, refusal
		}
	}
	if certain && !isPending(plan.Prior) {
		id := r.t.ImportID(plan.Prior)
		if refusal := append(r.refuseHarm(id, r.harmOfSuccessor(plan.Unchanged(), plan.Config)), r.refuseDoomedCreate(ctx, id, plan.Config)...); refusal.Failed() {
			return plan, refusal
		}
	}

	plan = withRollout(r.asUpdateOfEverything(plan), lifecycle.Rotate, certain)
	if inherit := r.t.Pool.Inherit; inherit != nil {
		inherited := inherit(plan.Prior, plan.Config, plan.Planned)
		if !certain {
			inherited = withDifferencesUnknown(inherited, plan.Planned)
		}
		plan.Planned = inherited
	}
	if certain {
		// The rules of a new pool apply, such as that its instance type exists.
		if _, diags := r.sdk.Plan(ctx, proposal(r.sdk.Null(), r.successorArguments(plan))); diags.Failed() {
			return plan, diags
		}
	}
	warnings := tfvalue.Warning(summary, "The plan shows an update, but a rotation replaces every node: it creates a stand-in, deletes the pool, creates it again and deletes the stand-in. "+
		"prevent_destroy does not stop that; "+protectionKey+" does.")
	return plan, warnings
}

// withDifferencesUnknown is for a plan that may turn out either way at apply, where Terraform refuses a known value that has changed.
func withDifferencesUnknown(rotated, kept cty.Value) cty.Value {
	either, _ := cty.Transform(rotated, func(path cty.Path, value cty.Value) (cty.Value, error) { // The callback returns no error.
		other, present := valueAt(kept, path)
		if present && value.Type().IsPrimitiveType() && other.IsKnown() && !other.RawEquals(value) {
			return cty.UnknownVal(value.Type()), nil
		}
		return value, nil
	})
	return either
}

// refuseUnknownSize refuses to rotate an autoscaled pool whose nodes nothing counts. Its stand-in would start at the minimum.
func (r *Resource) refuseUnknownSize(plan tfvalue.Change) tfvalue.Diags {
	size := r.size()
	if !size.HidesLive(plan.Prior) || !size.Autoscales(plan.Planned) || hasNodesBlock(plan.Planned) || isPending(plan.Prior) || !attr.At(plan.Planned, size.Min).Known() {
		return nil
	}
	largest := size.Start(size.StartingAt(plan.Prior, math.MaxInt32))
	if size.Start(plan.Planned) >= min(largest, size.Start(size.StartingAt(plan.Planned, math.MaxInt32))) {
		return nil
	}
	return tfvalue.Errorf("%s cannot be rotated, because the API does not show how many nodes its autoscaler runs", r.subject(plan.Prior)).Advise(
		"Its stand-in would start at %s, and may be too small for its pods. Add a %s block, so that its Nodes are counted, or raise %[1]s to %[3]d for this apply.", size.Min, nodes.BlockKey, largest)
}

// successorArguments is the configuration of the pool that a planned rotation makes.
func (r *Resource) successorArguments(c tfvalue.Change) cty.Value {
	planned := with(attr.Arguments(cty.UnknownAsNull(c.Planned), r.attributes), values{"id": cty.NullVal(cty.String)})
	// State holds a zero for what is unset, and only the configuration tells the two apart.
	arguments, _ := cty.Transform(planned, func(path cty.Path, value cty.Value) (cty.Value, error) { // The callback returns no error.
		written, inConfig := valueAt(c.Config, path)
		if inConfig && !written.IsKnown() {
			return cty.UnknownVal(value.Type()), nil
		}
		if !value.Type().IsPrimitiveType() || !attr.IsZero(value) || r.isRealZero(path) {
			return value, nil
		}
		_, isAttribute := path[len(path)-1].(cty.GetAttrStep)
		if isAttribute && (!inConfig || written.IsNull()) {
			return cty.NullVal(value.Type()), nil
		}
		return value, nil
	})
	return arguments
}

func valueAt(object cty.Value, path cty.Path) (_ cty.Value, present bool) {
	value, err := path.Apply(object)
	return value, err == nil
}

func (r *Resource) isRealZero(path cty.Path) bool {
	return r.t.RealZero != nil && r.t.RealZero(dotted(path))
}

// dotted is the path without its indexes.
func dotted(path cty.Path) string {
	var names []string
	for _, step := range path {
		if attribute, ok := step.(cty.GetAttrStep); ok {
			names = append(names, attribute.Name)
		}
	}
	return strings.Join(names, ".")
}

package core

import (
	"context"
	"slices"

	"github.com/hashicorp/go-cty/cty"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/tfvalue"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/nodepools"
)

// Read refreshes a state. It gives a null value for an object that is gone.
func (r *Resource) Read(ctx context.Context, current tfvalue.Object) (tfvalue.Object, tfvalue.Diags) {
	if !current.Exists() { // Terraform 0.12 refreshes a deposed entry that it knows to be gone.
		return current, nil
	}
	current.Value = r.completed(current.Value)
	if refusal := r.refuseOlderEntry(current.Value); refusal.Failed() {
		return current, refusal
	}
	search := r.searchForStandIns(ctx, current.Value) // Search first, so that its list of pools also answers the read below.
	live, diags := r.readAllowingLag(ctx, current)
	if diags.Failed() {
		return current, diags
	}
	standIn, more := r.findStandIn(ctx, current.Value, search, !live.Exists() || isPending(current.Value))
	if diags = append(diags, more...); diags.Failed() {
		return current, diags
	}

	live, more = r.nodesAtRefresh(ctx, live)
	diags = append(diags, more...)

	entry := current.Value
	if isImport(entry) {
		// No other read may copy the marker, or a deposed entry would come to own the object.
		entry = with(entry, values{markerKey: cty.StringVal(live.marks.adopted)})
	}
	var state tfvalue.Object
	switch {
	case live.Exists():
		state = r.stored(live, entry, r.finishedAtRefresh(current, live))
	case standIn.Exists():
		state = r.stored(r.missingPool(current, standIn), entry, false)
	default:
		return tfvalue.Object{Value: live.Value}, diags
	}
	if standIn.Exists() {
		state.Value = with(state.Value, values{nodepools.PendingKey: cty.True})
		diags = append(diags, r.rotationWarning(ctx, state.Value, live, standIn)...)
	}
	return state, slices.Concat(diags, r.healthWarning(live), r.nodeWarnings(live))
}

func (r *Resource) nodeWarnings(live object) tfvalue.Diags {
	if live.nodes == nil || r.t.Nodes.Warn == nil {
		return nil
	}
	return tfvalue.FromSDK(r.t.Nodes.Warn(live.Value, live.nodes.Members))
}

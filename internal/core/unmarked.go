package core

import (
	"cmp"
	"context"

	"github.com/hashicorp/go-cty/cty"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/tfvalue"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/health"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/report/advice"
)

// An autoscaler balances only pools whose labels match, so a pool whose marks would be labels gets none.
// What they would say is in state, and during a rotation also on the stand-in, where it outlives a kill.

func (r *Resource) staysUnmarked() bool { return r.t.Pool != nil && r.t.Pool.MarksReachNodes }

// marksToWrite leaves such a pool only the marks that it has already, and that still hold.
func (r *Resource) marksToWrite(before, after markSet) markSet {
	if !r.staysUnmarked() || after.standInFor != "" {
		return after
	}
	had := before.byKey()
	for key, mark := range after.byKey() {
		if *mark != *had[key] {
			*mark = ""
		}
	}
	return after
}

// nodesAfter is the time that keeps a predecessor's Nodes from counting as the object's, or "".
func (o object) nodesAfter() string { return cmp.Or(o.marks.nodesAfter, notesIn(o.Private).NodesAfter) }

func withNodesAfter(private tfvalue.Private, nodesAfter string) tfvalue.Private {
	if nodesAfter == "" {
		return private
	}
	noted := notesIn(private)
	noted.NodesAfter = nodesAfter
	return private.With(notesKey, noted)
}

// noteSuccessorOnStandIn comes after the old pool has gone, and before its successor is created.
func (p *poolPair) noteSuccessorOnStandIn(ctx context.Context) error {
	if !p.r.staysUnmarked() || !p.standIn.Exists() || p.standIn.marks.standInFor != p.standInMarks.standInFor || p.standIn.is(health.Deleting) {
		return nil
	}
	marked := p.standIn.marks
	marked.trigger = p.marks.trigger
	if hasNodesBlock(p.want) {
		var diags tfvalue.Diags
		if marked.poolNodesAfter, diags = p.r.checkBeforeCreate(ctx, p.want); diags.Failed() {
			return p.report(diags)
		}
	}
	if marked == p.standIn.marks {
		return nil
	}
	unchanged := tfvalue.Change{Prior: p.standIn.Value, Planned: p.standIn.Value, Config: attr.Arguments(p.standIn.Value, p.r.attributes)}
	_, diags := p.r.writeToVendor(ctx, unchanged, &lifecycle.Call{Finished: true}, p.standIn.marks, marked)
	return p.report(diags)
}

// takeNotesFromStandIn is the reverse of [poolPair.noteSuccessorOnStandIn], for a rerun.
func (p *poolPair) takeNotesFromStandIn() {
	p.poolIsSuccessor = p.marks.trigger != "" && p.standIn.marks.trigger == p.marks.trigger
	p.last.Private = withNodesAfter(p.last.Private, p.standIn.marks.poolNodesAfter)
}

// refuseOlderEntry does the work of the mark of an adoption, with which the delete of an older entry
// would spare the pool. Within the apply that adopts, turns do that. This is for a later one.
func (r *Resource) refuseOlderEntry(state cty.Value) tfvalue.Diags {
	if !r.staysUnmarked() || state.IsNull() || isImport(state) {
		return nil
	}
	id := r.t.ImportID(state)
	if other, _ := r.markers.LoadOrStore(id, marker(state)); other == marker(state) {
		return nil
	}
	return tfvalue.Errorf("%s is in state twice, because an apply that took it over stopped before it dropped the older entry", r.subject(state)).Advise(
		"Nothing was changed. Deleting either entry would delete the pool. Run terraform state rm on each address that terraform state list shows for it, "+
			"which leaves the pool running. Then import it:%s", advice.ImportCommand(id))
}

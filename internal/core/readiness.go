package core

import (
	"fmt"
	"slices"

	"github.com/hashicorp/go-cty/cty"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/tfvalue"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/health"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/nodepools"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/nodes"
)

// isFinished reports whether an object has been ready since its last wait, its
// import, and the last change of its spec. It is false for a type without a ready attribute.
func isFinished(state tfvalue.Object) bool {
	return attr.At(state.Value, lifecycle.ReadyKey).Bool() || notesIn(state.Private).WasReady
}

// waits reports whether a create or update with these values waits for the object's health.
func (r *Resource) waits(planned cty.Value) bool {
	setting := attr.At(planned, lifecycle.WaitForReadyKey)
	return (setting.Bool() || !setting.Known()) && (r.t.NothingToWaitFor == nil || !r.t.NothingToWaitFor(planned))
}

// waitsFor is [Resource.waits] for a planned update. The turn of a group's member must last as long as its work, and checks come after it.
func (r *Resource) waitsFor(plan tfvalue.Change) bool {
	return r.waits(plan.Planned) || (r.takesTurn(plan) && (lifecycle.InGroup(plan.Planned) || lifecycle.HasChecks(plan.Planned)))
}

// finishedAtRefresh judges an object that a refresh has read.
func (r *Resource) finishedAtRefresh(state tfvalue.Object, live object) bool {
	// A ready status that may be stale needs a wait to confirm it. Trust it anyway after an
	// import, which follows no write, and with wait_for_ready off, when no wait will come.
	if live.is(health.Ready) && !live.nodesUnread && (!live.health.MayBeStale || isImport(state.Value) || !r.waits(state.Value)) {
		return true
	}
	if live.health.Final && !live.nodesUnread {
		return true
	}
	// A killed job may have sent an update that state never recorded.
	return isFinished(state) && !live.wasRecreated(fingerprintIn(state.Value)) && r.sameSpec(state.Value, live.Value) && !r.worksOnUnrecordedWrite(state, live)
}

// worksOnUnrecordedWrite detects work on a write that leaves the spec as state has it, and changes
// only the revision: a change and its revert that were both killed, or a detach that shows only once it is done.
func (r *Resource) worksOnUnrecordedWrite(state tfvalue.Object, live object) bool {
	stored := notesIn(state.Private).Revision
	scaledElsewhere := r.t.Size != nil && (r.size().Autoscales(live.Value) || attr.At(live.Value, nodepools.ExternallyScaledKey).Bool())
	return live.is(health.Working) && stored != "" && live.revision != stored && !scaledElsewhere
}

// finishedByWrite judges an object after a create, or an update from prior.
func (r *Resource) finishedByWrite(prior cty.Value, call lifecycle.Call, written object, failed bool) bool {
	switch {
	case failed:
		refused := written.health.State == "" // No health was reported, so the write itself failed.
		return call.Finished && refused
	case written.cutShort:
		return false
	case call.Waits:
		return written.is(health.Ready) || call.Finished
	}
	return (written.is(health.Ready) && !written.health.MayBeStale && !written.nodesUnread) || (call.Finished && r.sameSpecOnServer(prior, written.Value))
}

// sameSpec compares the arguments of two states, less a size that someone else owns.
func (r *Resource) sameSpec(before, after cty.Value) bool {
	if r.t.Size != nil {
		after = r.size().KeepOutsideSize(tfvalue.Change{Prior: before, Planned: after, Config: after}).Planned
	}
	return attr.SameArguments(before, after, r.attributes)
}

// sameSpecOnServer also leaves out the core's own arguments, which no server holds.
func (r *Resource) sameSpecOnServer(before, after cty.Value) bool {
	return r.sameSpec(before, copied(after, before, slices.Concat(rotationSettings, []string{protectionKey, nodepools.TriggerKey})...))
}

// copied returns the object with the named attributes as they are in from.
func copied(object, from cty.Value, keys ...string) cty.Value {
	set := values{}
	for _, key := range keys {
		set[key] = attr.At(from, key).Value()
	}
	return with(object, set)
}

// healthWarning tells of an object that is short of nodes, or on its way out.
func (r *Resource) healthWarning(o object) tfvalue.Diags {
	summary := fmt.Sprintf("%s is %s", r.subject(o.Value), o.health)
	switch {
	case o.is(health.Degraded):
		return tfvalue.Warning(summary, "Some of its nodes are missing or sick. That alone plans no change."+r.sickNodeAdvice(o))
	case o.is(health.Down):
		return tfvalue.Warning(summary, "While "+lifecycle.WaitForReadyKey+" is on, plans show an update that waits until it is ready."+r.sickNodeAdvice(o))
	case o.is(health.Deleting):
		return tfvalue.Warning(r.subject(o.Value)+" is being deleted", "A destroy waits until it is gone. If it is still configured, an apply waits likewise and then creates it again.")
	}
	return nil
}

// sickNodeAdvice is a paragraph on how this system replaces one Node, if the object has one that is sick.
func (r *Resource) sickNodeAdvice(o object) string {
	if o.nodes == nil {
		return ""
	}
	var machines []string
	for _, m := range o.nodes.MachinesWhere(func(m nodes.Member) bool { return m.Unusable != "" }) {
		machines = append(machines, m.ID)
	}
	if len(machines) == 0 {
		return ""
	}
	return "\n\n" + r.t.Nodes.Mend(o.Value, slices.Compact(machines))
}

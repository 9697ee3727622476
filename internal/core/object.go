package core

import (
	"cmp"
	"context"
	"time"

	"github.com/hashicorp/go-cty/cty"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/tfvalue"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/timeouts"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/health"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/nodepools"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/nodes"
)

const (
	visibleRetries    = 5
	visibleRetryPause = time.Second
	// noObject is the fingerprint of a pool that is missing in the middle of a rotation.
	noObject = "none"
)

// object is one object as a read or a write has just shown it.
type object struct {
	tfvalue.Object
	// health has no state if the resource did not get to see the object.
	health        health.Health
	identity      string
	fingerprint   string
	revision      string
	marks         markSet
	nameWasTaken  bool
	cutShort      bool
	nodesReplaced bool
	wentBack      bool
	scaledUnseen  bool

	// vendorHealth is the health without regard to the Nodes. nodes is nil if they were not counted.
	vendorHealth health.Health
	nodes        *nodes.Census
	nodesUnread  bool
	// isNew says that this operation has created it.
	isNew bool
}

func (o object) is(state health.State) bool { return o.Exists() && o.health.State == state }

// wasRecreated reports whether the object is not the one with that fingerprint. If either fingerprint is missing, it says no.
func (o object) wasRecreated(fingerprint string) bool {
	return o.Exists() && fingerprint != "" && o.fingerprint != "" && o.fingerprint != fingerprint
}

func fingerprintIn(state cty.Value) string { return attr.At(state, fingerprintKey).String() }

// read gives the server's copy of the object of a state.
func (r *Resource) read(ctx context.Context, known tfvalue.Object) (object, tfvalue.Diags) {
	call := lifecycle.Call{Finished: isFinished(known)}
	read, diags := r.sdk.Read(ctx, &call, known)
	return r.reported(read, known.Value, call), diags
}

// readUntilVisible retries a read for some seconds, because an API may not show a new object at once.
func (r *Resource) readUntilVisible(ctx context.Context, known tfvalue.Object) (object, tfvalue.Diags) {
	for looks := 0; ; looks++ {
		seen, diags := r.read(ctx, known)
		if seen.Exists() || diags.Failed() || looks == visibleRetries {
			return seen, diags
		}
		if client.Sleep(ctx, visibleRetryPause) != nil {
			return object{Object: known}, tfvalue.Errorf("reading %s: %s", r.subject(known.Value), client.Stopped(ctx))
		}
	}
}

// readAllowingLag reads the object of a state. One that has never been ready may be new, so it gets time to appear.
func (r *Resource) readAllowingLag(ctx context.Context, known tfvalue.Object) (object, tfvalue.Diags) {
	if isFinished(known) || isImport(known.Value) || notesIn(known.Private).Deleting {
		return r.read(ctx, known)
	}
	return r.readUntilVisible(ctx, known)
}

// write sends a create or an update, after which the object has the new marks in place of the old.
func (r *Resource) write(ctx context.Context, c tfvalue.Change, call lifecycle.Call, before, after markSet) (object, tfvalue.Diags) {
	call.ExternallyScaled = attr.At(c.Planned, nodepools.ExternallyScaledKey).Bool()
	write := r.writeToVendor
	if hasNodesBlock(c.Planned) {
		write = r.writeAndAwaitNodes
	}
	if c.Creates() {
		return write(ctx, c, &call, before, after)
	}
	runner, diags := r.newRunner(object{Object: c.Unchanged()}, c.Planned, timeouts.Update)
	if diags.Failed() {
		return object{Object: c.Unchanged()}, diags
	}
	call.Rollout = runner
	written, diags := r.betweenChecks(ctx, call, c, func() (object, tfvalue.Diags) { return write(ctx, c, &call, before, after) })
	written.wentBack = runner.WentBack()
	return written, withOutcome(runner, diags)
}

func (r *Resource) writeToVendor(ctx context.Context, c tfvalue.Change, call *lifecycle.Call, before, after markSet) (object, tfvalue.Diags) {
	planned, nodesAfter := c.Planned, notesIn(c.Private).NodesAfter
	if r.staysUnmarked() {
		nodesAfter = cmp.Or(after.nodesAfter, nodesAfter)
	}
	after = r.marksToWrite(before, after)
	c.Prior, c.Planned, c.Config = before.addTo(c.Prior, r.t.Marks), after.addTo(c.Planned, r.t.Marks), after.addTo(c.Config, r.t.Marks[:1])
	call.SkipsDrains, _ = skipsDrains() // The runner has refused an invalid value.
	applied, diags := r.sdk.Apply(ctx, call, c)
	applied.Private = withNodesAfter(applied.Private, nodesAfter)
	return r.reported(applied, planned, *call), diags
}

// remove deletes an object, and waits until it is gone.
func (r *Resource) remove(ctx context.Context, o object, replacing bool) tfvalue.Diags {
	call := lifecycle.Call{Replacing: replacing, FoundIdentity: o.identity}
	_, diags := r.sdk.Apply(ctx, &call, tfvalue.Change{Prior: o.Value, Planned: r.sdk.Null(), Config: r.sdk.Null(), Private: o.Private})
	return diags
}

// proposal is the change from an object, which may be null, to the wanted arguments.
func proposal(from, want cty.Value) tfvalue.Change {
	c := tfvalue.Change{Prior: from, Planned: want, Config: want}
	if !from.IsNull() {
		// The SDK itself keeps the other computed values that a configuration lacks.
		c.Planned = attr.With(want, "id", from.GetAttr("id"))
	}
	return c
}

func (r *Resource) reported(result tfvalue.Object, like cty.Value, call lifecycle.Call) object {
	o := object{Object: result, health: call.Health, identity: call.Identity, revision: call.Revision, cutShort: call.CutShort, nameWasTaken: call.NameWasTaken, nodesReplaced: call.NodesReplaced}
	o.scaledUnseen = call.ScaledUnseen
	o.Value, o.marks = takeMarks(result.Value, like, r.t.Marks, r.attributes)
	if call.Identity != "" {
		o.fingerprint = digest(call.Identity)
	}
	o.health = unlessExternallyScaled(o.health, o.Value)
	o.vendorHealth = o.health
	return o
}

// unlessExternallyScaled makes missing nodes at worst degraded where someone else owns the size.
func unlessExternallyScaled(h health.Health, state cty.Value) health.Health {
	if attr.At(state, nodepools.ExternallyScaledKey).Bool() {
		return h.AtWorstDegraded()
	}
	return h
}

// stored is the state of an object, with the core's own attributes. Those that
// belong to the entry in state, and not to the object, come from entry.
func (r *Resource) stored(o object, entry cty.Value, finished bool) tfvalue.Object {
	if !o.Exists() {
		return tfvalue.Object{Value: o.Value}
	}
	ready := finished && !o.is(health.Down) && !o.is(health.Deleting) && (!o.nodesUnread || attr.At(entry, lifecycle.ReadyKey).Bool())
	own := values{
		lifecycle.ReadyKey:   cty.BoolVal(ready),
		fingerprintKey:       cty.StringVal(cmp.Or(o.fingerprint, fingerprintIn(entry))),
		markerKey:            cty.StringVal(marker(entry)),
		rolloutsKey:          cty.NumberIntVal(rollouts(entry)),
		nodepools.PendingKey: cty.False,
	}
	if r.t.Size != nil {
		own[nodepools.LiveCountKey] = cty.NumberIntVal(r.size().Live(o.Value))
	}
	noted := notes{WasReady: finished && !ready, Deleting: o.is(health.Deleting), Failed: o.health.Failed, WrittenSize: notesIn(o.Private).WrittenSize}
	noted.NodesAfter, noted.ScaledUnseen = notesIn(o.Private).NodesAfter, o.scaledUnseen
	noted.Revision = cmp.Or(o.revision, notesIn(o.Private).Revision)
	count := storedReadyNodes(entry)
	if o.nodes != nil {
		count, noted.Cordoned = o.nodes.Ready, o.nodes.Cordoned()
	} else if hasNodesBlock(o.Value) {
		noted.Cordoned = notesIn(o.Private).Cordoned
	}
	own[nodes.ReadyKey] = readyNodesOf(o.Value, cty.NumberIntVal(int64(count)))
	own[nodes.HadKey] = cty.NullVal(cty.Bool)
	if hasNodesBlock(o.Value) {
		own[nodes.HadKey] = cty.BoolVal((o.nodes != nil && len(o.nodes.Members) > 0) || hadNodes(o, entry))
	}
	return tfvalue.Object{Value: with(o.Value, own), Private: o.Private.With(notesKey, noted)}
}

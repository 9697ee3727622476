package lifecycle

import (
	"context"

	"github.com/hashicorp/go-cty/cty"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/health"
)

// Call is one read, plan, create, update or delete of a resource. The SDK has no
// place for what is in it, so it travels in the context.
type Call struct {
	// The core sets these before the call.

	// Waits says that a create or update is to wait for the object's health.
	Waits bool
	// Finished says that the object has been ready since its last change.
	Finished bool
	// Found is the object's state just before an update.
	Found health.State
	// FoundIdentity is the identity that the core has checked just before an update or a delete.
	FoundIdentity string
	// ExternallyScaled says that someone else owns its size.
	ExternallyScaled bool
	// Replacing says that a delete makes way for a successor, so the object must really go.
	Replacing bool
	// RollsOut says that the plan of an update raised rollouts, or left it unknown.
	RollsOut bool
	// PlannedFrom is the state that the plan of an update was made from.
	PlannedFrom cty.Value
	// SkipsDrains says that the user has turned off every drain of this run.
	SkipsDrains bool
	// StepLimit puts the usual limit on one step of an update that has none as a whole.
	StepLimit func(context.Context) (context.Context, context.CancelFunc)
	// Nodes is set for an update of an object that has a nodes block.
	Nodes Nodes

	// The resource fills these in, through [Report], [ReportRevision], [Replace], [CutShort], [Goal], [RolledOut] and [NameWasTaken].

	Health        health.Health
	Revision      string
	Identity      string
	Replaced      []string
	CutShort      bool
	NeedsNewNodes bool
	RolledOut     bool
	NameWasTaken  bool
}

type callKey struct{}

// In returns the context in which the resource's function is to run.
func (c *Call) In(ctx context.Context) context.Context { return context.WithValue(ctx, callKey{}, c) }

// callIn gives the call in ctx. A data source shares code with its resource but has no call, so it gets a blank one.
func callIn(ctx context.Context) *Call {
	if c, ok := ctx.Value(callKey{}).(*Call); ok {
		return c
	}
	return &Call{}
}

// Report tells the core about the copy that a read, create or update stores, also after a failed wait.
// The identity is whatever tells the object from a namesake: its uid, or else its fixed attributes.
// It is "" where the ID itself does that.
func Report(ctx context.Context, h health.Health, identity string) {
	c := callIn(ctx)
	c.Health, c.Identity = h, identity
}

// ReportRevision adds a value that changes with each write to that copy, where the API has one.
// An object that is working under a revision that state does not know is unfinished.
func ReportRevision(ctx context.Context, revision string) { callIn(ctx).Revision = revision }

// CutShort says that a wait ended before its goal, although the resource gives no error for that.
func CutShort(ctx context.Context) { callIn(ctx).CutShort = true }

// NameWasTaken says that a create was refused for its name alone, so it may be sent again once that is free.
func NameWasTaken(ctx context.Context) { callIn(ctx).NameWasTaken = true }

// Goal says what a create or update is to wait for. An update that needs no new
// nodes does not wait for trouble that it found, unless the object is unfinished.
func Goal(ctx context.Context, needsNewNodes bool) health.Goal {
	c := callIn(ctx)
	c.NeedsNewNodes = needsNewNodes
	return c.Goal()
}

// Goal is what the resource has waited for.
func (c *Call) Goal() health.Goal {
	goal := health.Goal{NoWait: !c.Waits, ExternallyScaled: c.ExternallyScaled}
	if c.Finished && !c.NeedsNewNodes {
		goal.Tolerated = c.Found
		if c.ExternallyScaled && c.Found == health.Ready {
			goal.Tolerated = health.Degraded // Whoever owns its size may change that during the wait.
		}
	}
	return goal
}

// Finished reports whether the object has been ready since its last change.
func Finished(ctx context.Context) bool { return callIn(ctx).Finished }

// FoundIdentity is the identity of the object that is to be updated or deleted, for an API
// that can make the write depend on it. It is "" if the core has seen none.
func FoundIdentity(ctx context.Context) string { return callIn(ctx).FoundIdentity }

// Replacing reports whether this delete makes way for a successor.
func Replacing(ctx context.Context) bool { return callIn(ctx).Replacing }

// RollsOut reports whether the plan of this update raised rollouts, or left it unknown.
func RollsOut(ctx context.Context) bool { return callIn(ctx).RollsOut }

// RolledOut says that the update has replaced nodes, for a plan that left that open.
func RolledOut(ctx context.Context) { callIn(ctx).RolledOut = true }

// PlannedFrom is the state that the plan of this update was made from. The prior values
// that the SDK gives are newer: they have what someone else has changed since.
func PlannedFrom(ctx context.Context) cty.Value { return callIn(ctx).PlannedFrom }

// SkipsDrains reports whether the user has turned off every drain of this run.
func SkipsDrains(ctx context.Context) bool { return callIn(ctx).SkipsDrains }

// StepLimit limits one batch of a [Type.RollsInSteps], unless the update is limited as a whole.
func StepLimit(ctx context.Context) (context.Context, context.CancelFunc) {
	if limit := callIn(ctx).StepLimit; limit != nil {
		return limit(ctx)
	}
	return context.WithCancel(ctx)
}

// Replace, in a CustomizeDiff, says that the change of a key such as "spec.0.name" replaces the
// object. The SDK's own ResourceDiff.ForceNew fails on a value that is unknown.
func Replace(ctx context.Context, key string) {
	c := callIn(ctx)
	c.Replaced = append(c.Replaced, key)
}

package lifecycle

import (
	"context"

	"github.com/hashicorp/go-cty/cty"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/health"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/nodes"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout"
)

// Call is one read, plan, create, update or delete of a resource. It reaches
// the resource's function in the SDK's meta argument, through [WithCall].
type Call struct {
	// The core sets these before the call.

	// Meta is nil until the provider is configured.
	Meta *Meta
	// Waits says that a create or update is to wait for the object's health.
	Waits bool
	// Finished says that the object has been ready since its last change.
	Finished bool
	// Found is the object's state just before an update.
	Found health.State
	// FoundIdentity is the identity that the core has checked just before an update or a delete,
	// for an API that can make the write depend on it. It is "" if the core has seen none.
	FoundIdentity string
	// ExternallyScaled says that someone else owns its size.
	ExternallyScaled bool
	// Replacing says that a delete makes way for a successor, so the object must really go.
	Replacing bool
	// PlanReplacesNodes says that the plan of an update raised rollouts, or left it unknown.
	PlanReplacesNodes bool
	// PlannedFrom is the state that the plan of an update was made from. The prior values
	// that the SDK gives are newer: they have what someone else has changed since.
	PlannedFrom cty.Value
	// Rollout carries out whatever takes machines away. It is set for an update.
	Rollout *rollout.Runner
	// Nodes matches machines that the resource has listed to their Nodes. It is set for an update of an object that has a nodes block.
	Nodes func(context.Context, nodes.Group, client.Freshness) (nodes.Census, error)
	// SkipsDrains says that the user has turned off every drain of this run.
	SkipsDrains bool
	// KeepsDrainMarks says that the write is one step of a rollout that drains, whose marks must stay until it ends.
	KeepsDrainMarks bool

	// The resource fills these in, directly or through the methods below.

	Health   health.Health
	Identity string
	// Revision changes with each write to the stored copy, where the API has such a value.
	// An object that is working under a revision that state does not know is unfinished.
	Revision string
	// ScaledUnseen says that an autoscaler sets the size, and that state shows neither it nor that size.
	ScaledUnseen bool
	// CutShort says that a wait ended before its goal, although the resource gives no error for that.
	CutShort bool
	// NameWasTaken says that a create was refused for its name alone, so it may be sent again once that is free.
	NameWasTaken  bool
	Replaced      []string
	NodesReplaced bool
	needsNewNodes bool
}

// WithCall makes a function that takes the call into one of the SDK's CRUD or CustomizeDiff functions.
func WithCall[Data, Result any](f func(context.Context, Data, *Call) Result) func(context.Context, Data, any) Result {
	return func(ctx context.Context, d Data, meta any) Result { return f(ctx, d, meta.(*Call)) }
}

// Report tells the core about the copy that a read, create or update stores, also after a failed wait.
// The identity is whatever tells the object from a namesake: its uid, or else its fixed attributes.
// It is "" where the ID itself does that.
func (c *Call) Report(h health.Health, identity string) { c.Health, c.Identity = h, identity }

// Goal says what a create or update is to wait for. An update that needs no new
// nodes does not wait for trouble that it found, unless the object is unfinished.
func (c *Call) Goal(needsNewNodes bool) health.Goal {
	c.needsNewNodes = needsNewNodes
	return c.LastGoal()
}

// LastGoal is what the resource has waited for.
func (c *Call) LastGoal() health.Goal {
	goal := health.Goal{NoWait: !c.Waits, ExternallyScaled: c.ExternallyScaled}
	if c.Finished && !c.needsNewNodes {
		goal.Tolerated = c.Found
		if c.ExternallyScaled && c.Found == health.Ready {
			goal.Tolerated = health.Degraded // Whoever owns its size may change that during the wait.
		}
	}
	return goal
}

// ReportNodesReplaced says that the update has replaced nodes, for a plan that left that open.
func (c *Call) ReportNodesReplaced() { c.NodesReplaced = true }

// Replace, in a CustomizeDiff, says that the change of a key such as "spec.0.name" replaces the
// object. The SDK's own ResourceDiff.ForceNew fails on a value that is unknown.
func (c *Call) Replace(key string) { c.Replaced = append(c.Replaced, key) }

package core

import (
	"cmp"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/tfvalue"
)

// The core's entries in the private part of a state or a plan.
const (
	notesKey  = "fleetpool"
	intentKey = "fleetpool_plan"
)

// notes are what a state keeps. The plan of an update passes them on.
type notes struct {
	// WasReady marks a finished object whose ready is false only because of its health now.
	WasReady bool `json:"was_ready,omitempty"`
	Deleting bool `json:"deleting,omitempty"`
	// Failed says that the API reported a failure of the stored copy.
	Failed bool `json:"failed,omitempty"`
	// Revision is that of the stored copy.
	Revision string `json:"revision,omitempty"`
	// Cordoned says that a drain has left its marks on some of the Nodes.
	Cordoned bool `json:"cordoned,omitempty"`
	// NodesAfter is the mark of that name, for a pool that stays unmarked.
	NodesAfter string `json:"nodes_after,omitempty"`
	// ScaledUnseen is [lifecycle.Call.ScaledUnseen].
	ScaledUnseen bool `json:"scaled_unseen,omitempty"`
	// WrittenSize is the size in the configuration at the last apply.
	WrittenSize *int64 `json:"written_size,omitempty"`
}

func notesIn(private tfvalue.Private) (n notes) {
	private.Load(notesKey, &n)
	return n
}

// intent is what a plan carries to its apply. No state keeps it.
type intent struct {
	Operation lifecycle.Operation `json:"operation"`
	// Predecessor is in the plan of an existing object. If Terraform replaces that, it hands it to the plan of the create.
	Predecessor *predecessor `json:"predecessor,omitempty"`
	// Successor is in the plan of a create. If a delete goes first, Terraform hands it to that.
	Successor *successor `json:"successor,omitempty"`
	// Warnings are the plan's, for the apply to repeat: Terraform 0.12 and 0.13 drop them.
	Warnings []message `json:"warnings,omitempty"`
}

type message struct {
	Summary string `json:"summary"`
	Detail  string `json:"detail"`
}

func intentIn(private tfvalue.Private) (i intent) {
	private.Load(intentKey, &i)
	return i
}

func withIntent(plan tfvalue.Change, i intent) tfvalue.Change {
	plan.Private = plan.Private.With(intentKey, i)
	return plan
}

// operationOf is what the apply of a plan is to do.
func operationOf(plan tfvalue.Change) lifecycle.Operation {
	planned := intentIn(plan.Private).Operation
	switch {
	case plan.Creates():
		return lifecycle.Create
	case plan.Deletes() && planned == lifecycle.Create:
		// Terraform hands the plan of the create to a delete that goes first, also for a taint, which no provider sees.
		return lifecycle.Replace
	case plan.Deletes():
		return lifecycle.Delete
	}
	return cmp.Or(planned, lifecycle.Update)
}

func (i intent) repeating(warnings tfvalue.Diags) intent {
	for _, w := range warnings {
		i.Warnings = append(i.Warnings, message{w.Summary, w.Detail})
	}
	return i
}

func (i intent) warnings() (diags tfvalue.Diags) {
	for _, w := range i.Warnings {
		diags = append(diags, tfvalue.Warning(w.Summary, w.Detail)...)
	}
	return diags
}

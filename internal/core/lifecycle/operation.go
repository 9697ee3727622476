package lifecycle

import (
	"strings"

	"github.com/hashicorp/go-cty/cty"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
)

// Operation is what a plan has decided to do with an object.
type Operation string

// The operations. Terraform sees Update, Roll and Rotate alike, as an update.
const (
	Create Operation = "create"
	// Update changes the object, and keeps its nodes.
	Update Operation = "update"
	// Roll changes the object in place, which replaces its nodes or may do so.
	Roll Operation = "roll"
	// Rotate replaces a pool through a stand-in.
	Rotate Operation = "rotate"
	// Replace deletes the object to make way for a successor.
	Replace Operation = "replace"
	Delete  Operation = "delete"
)

// ReplacesNodes reports whether it is an update whose plan raised rollouts, or left that unknown.
func (o Operation) ReplacesNodes() bool { return o == Roll || o == Rotate }

// GroupKey is the attribute that names the group in which an object takes turns at such updates.
const GroupKey = "rollout_group"

// InGroup reports whether a state or a plan names a group.
func InGroup(object cty.Value) bool {
	return strings.TrimSpace(attr.At(object, GroupKey).String()) != ""
}

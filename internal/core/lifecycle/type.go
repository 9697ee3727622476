package lifecycle

import (
	"context"
	"slices"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/importid"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/listing"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/timeouts"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/nodes"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout"
)

// Type is one Terraform type name and all that the provider serves under it.
// Every path in it is one for [attr.At].
type Type struct {
	Name string
	// Resource and DataSource may each be nil.
	Resource   func() *schema.Resource
	DataSource func() *schema.Resource
	// Rendered is set for a data source that contacts nothing. All else is about the resource.
	Rendered *Rendered

	// Noun is what a user calls an object, such as "node pool".
	Noun string
	// ID is the form of its ID, and List finds its objects.
	ID   importid.Form
	List listing.Func
	// IDFrom has the paths of the attributes that an import ID is made of. A type
	// whose ID the server chooses has Locate in its place.
	IDFrom []string
	Locate Locate
	// NamesMayRepeat says that the API would make a second object of the same name.
	NamesMayRepeat bool
	// Marks is the path of the map that the provider's own marks go in,
	// followed by those of computed maps that repeat it.
	Marks []string
	// DefaultLimit is how long an operation may take unless the timeouts block says.
	DefaultLimit timeouts.Default
	// Status has the paths of the computed attributes that an update may change.
	Status []string
	// Reach lists the arguments whose change leaves the machines alone, each with the computed attributes that it can still alter.
	Reach map[string][]string

	// The rest is optional.

	// Size is set for a pool or a fleet, and Pool for a standalone pool.
	Size *Size
	Pool *Pool
	// Cluster is set for a type whose objects are whole clusters.
	Cluster *Cluster
	// Nodes is set for a type that takes a nodes block.
	Nodes *nodes.Source
	// NothingToWaitFor reports whether an object gets ready only through someone else's work.
	NothingToWaitFor func(object cty.Value) bool
	// Irreplaceable says why an object could not be made again and what to do instead, or gives "".
	Irreplaceable func(state cty.Value) string
	// CheckSuccessor says why the create of that configuration is sure to fail, before the live object with that import ID is deleted for it.
	// The meta may be nil, and values may be unknown.
	CheckSuccessor func(ctx context.Context, meta *Meta, predecessor string, config cty.Value) error
	// EndsMachines is the bool without which a delete leaves the machines running.
	EndsMachines string
	// ReplacesNodes gives the planned values whose change in place makes the platform replace nodes.
	ReplacesNodes func(prior, planned cty.Value) []attr.Config
	// Preview tells a plan which machines an update takes away, for a type that knows better than its size does.
	// The call has what an update's would have. With an error it still gives the operation.
	Preview func(ctx context.Context, call *Call, planned cty.Value) (rollout.Outlook, error)
	// RestartsNodes is the same for an upgrade that drains and restarts the nodes, and keeps them.
	RestartsNodes func(prior, planned cty.Value) []attr.Config
	// RollsItself says that the resource, and not the platform, replaces the nodes for ReplacesNodes.
	RollsItself bool
	// Detaches reports whether an update takes machines out that it does not end.
	Detaches func(prior, planned cty.Value) bool
	// GoesBack says that the rollouts that the resource runs can go back. A Pool's rotation always can.
	GoesBack bool
	// RemovesNodes reports whether an update has the platform take Nodes away for good or, where planned is null, whether
	// a delete does. Without it, a type with a Size loses Nodes when that shrinks and when it is deleted, and no other type does.
	RemovesNodes func(prior, planned cty.Value) bool
	// Destroys names what an update would destroy of all that the object holds, such as "cluster prod".
	Destroys func(prior, planned cty.Value) []string
	// NullWithout gives, for a computed attribute, the block without which it is null. The SDK cannot store a null.
	NullWithout map[string]string
	// Warn gives the warnings about a planned update or replacement, which the apply repeats,
	// or about a destroy, for which planned is null.
	Warn func(prior, planned cty.Value, operation Operation) diag.Diagnostics
	// AsConfigured edits the state of an existing object before it is compared with the configuration.
	// It restores values that the server shows in another form, such as $Latest shown as a number.
	AsConfigured func(namesake, config cty.Value) cty.Value

	// Vendor is the type that a moved block may bring here, if any.
	Vendor Vendor
	// RealZero says whether a zero in state at a dotted path without indexes is
	// a value that a generated configuration or a successor must keep. Otherwise the zero of an
	// optional argument with no default is taken to mean unset.
	RealZero func(path string) bool
	// Resettable lists optional and computed blocks whose arguments are cleared
	// when the user deletes the block. The SDK alone would plan nothing.
	Resettable []string
	// LargeBlock is set for a type with a block that is too large for the SDK to plan.
	LargeBlock *LargeBlock
}

// Rendered is a data source whose state follows from its configuration alone.
type Rendered struct {
	Check  func(config attr.Config) diag.Diagnostics
	Render func(config cty.Value) (state cty.Value, _ diag.Diagnostics)
}

// LargeBlock is a top-level block that a type plans itself. It is written whole, so the plan's change of it and someone else's are never combined.
type LargeBlock struct {
	Block string
	// Complete adds the block to a plan that the SDK made without it.
	Complete func(prior, proposed, planned cty.Value) (cty.Value, error)
}

// Locate gives the import IDs of the objects that have the planned name.
type Locate func(ctx context.Context, meta any, planned attr.Config) ([]string, error)

// ImportID is the import ID of a state or a plan, or "" while it is not known.
func (t Type) ImportID(value cty.Value) string {
	parts := make([]string, len(t.IDFrom))
	for i, path := range t.IDFrom {
		parts[i] = attr.At(value, path).String()
	}
	if len(parts) == 0 || slices.Contains(parts, "") {
		return attr.At(value, "id").String()
	}
	return t.ID.Join(parts...)
}

// ChangeOf is a [Type.ReplacesNodes] for the attributes at these paths.
func ChangeOf(paths ...string) func(prior, planned cty.Value) []attr.Config {
	return func(prior, planned cty.Value) (changed []attr.Config) {
		for _, path := range paths {
			if value := attr.At(planned, path); !attr.Same(attr.At(prior, path).Value(), value.Value()) {
				changed = append(changed, value)
			}
		}
		return changed
	}
}

// Size names the attributes that hold a size.
type Size struct {
	// Count is the wanted size, and Shares are parts of it that move with it.
	Count  string
	Shares []string
	// Autoscaled is the bool that puts Min and Max in place of Count, if there is one.
	Autoscaled, Min, Max string
	// Running is the size of an autoscaled pool, if the API shows it.
	Running string
	// RunningMayBeOld says that some servers show there the count that was last written, whatever the autoscaler has done since.
	RunningMayBeOld bool
	// InMachines, if set, reports whether the size is a number of machines. Otherwise it always is.
	InMachines func(object cty.Value) bool
}

// Cluster describes a cluster or a manifest, whose delete loses data that no create brings back.
type Cluster struct {
	// Settings are its top-level arguments that only say how the provider goes about its work.
	Settings []string
	// Holds is what a delete takes with it. It is needed with [Type.Nodes].
	Holds string
}

// Pool describes a standalone pool. Its "name" is the last part of its ID.
type Pool struct {
	// MaxName is the length of the longest name.
	MaxName int
	// StandIns names the pools in the cluster of the pool with that import ID whose [marks.StandInFor] has that value.
	StandIns func(ctx context.Context, meta any, id, mark string) ([]string, error)

	// The rest is optional.

	// ShowsNoReadiness says that the API does not tell when nodes are up.
	ShowsNoReadiness bool
	// MarksReachNodes says that [Type.Marks] are the labels of its Nodes, in which like pools must not differ.
	MarksReachNodes bool
	// ClusterUID is the attribute whose change means another cluster, which no rotation can bridge.
	ClusterUID string
	// RefuseSuccessor says what a pool made from that configuration would lose of the prior one, although the plan does not show it.
	RefuseSuccessor func(prior, config cty.Value) error
	// Inherit corrects the plan of a rotation. In that plan, what the configuration leaves open has the old
	// pool's value. Inherit makes unknown what follows from a changed argument, and adds what state shows elsewhere.
	Inherit func(prior, config, planned cty.Value) cty.Value
}

// Vendor is the vendor provider's resource type that ours stands in for.
type Vendor struct {
	Type string
	// Adapt, if set, edits the vendor's decoded state where ours differs, above
	// all in "id". By then each nested object has become a list of one block and
	// missing defaults are filled in. It cannot call an API; Read runs afterwards.
	Adapt func(state attr.Block)
}

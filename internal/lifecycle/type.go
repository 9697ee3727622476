package lifecycle

import (
	"context"
	"slices"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/attr"
)

// Type is one Terraform type name and all that the provider serves under it.
type Type struct {
	Name string
	// Resource and DataSource may each be nil.
	Resource   func() *schema.Resource
	DataSource func() *schema.Resource
	// ID is the form of a resource's ID, and List finds its objects.
	ID   IDForm
	List List
	// Vendor is the type that a moved block may bring here, if any.
	Vendor Vendor
	// RealZero, if set, says whether a zero in state at a dotted path without
	// indexes is a value that a generated configuration must keep. Otherwise the
	// zero of an optional argument with no default is taken to mean unset.
	RealZero func(path string) bool

	// IDFrom has the paths of the attributes that an import ID is made of. A type
	// whose ID the server chooses has Locate in its place.
	IDFrom []string
	Locate Locate
	// NamesMayRepeat says that the API would make a second object of the same name.
	NamesMayRepeat bool
	// Marks is the path of the map that the provider's own marks go in,
	// followed by those of computed maps that repeat it.
	Marks []string
	// Size is set for a pool or a fleet, and Pool for a standalone pool.
	Size *Size
	Pool *Pool

	// Volatile lists computed attributes inside a block that change with every
	// write. They are planned as unknown, which the SDK can do only at top level.
	Volatile []Nested
	// Resettable lists optional and computed blocks whose arguments are cleared
	// when the user deletes the block. The SDK alone would plan nothing.
	Resettable []string
	// Aside is set for a type with a block that is too large for the SDK to plan.
	Aside *Aside
}

// Aside is a top-level block that a type plans itself.
type Aside struct {
	Block string
	// Complete adds the block to a plan that the SDK made without it.
	Complete func(prior, proposed, planned cty.Value) (cty.Value, error)
}

// The keys of the provider's marks, valid as a Kubernetes label, an annotation
// and a tag. A resource stores them like any other entry, and plans never show them.
const (
	AdoptedMark = "fleetpool-adopted"
	StandInMark = "fleetpool-stand-in-for"
)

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

// Size names the attributes that hold a size, as paths for [attr.At].
type Size struct {
	// Count is the wanted size, and Shares are parts of it that move with it.
	Count  string
	Shares []string
	// Autoscaled is the bool that puts Min and Max in place of Count, if there is one.
	Autoscaled, Min, Max string
	// Running is the size of an autoscaled pool, if the API shows it.
	Running string
}

// Pool describes a standalone pool. Its "name" is the last part of its ID.
type Pool struct {
	// MaxName is the length of the longest name.
	MaxName int
	// ShowsNoReadiness says that the API does not tell when nodes are up.
	ShowsNoReadiness bool
}

// Vendor is the vendor provider's resource type that ours stands in for.
type Vendor struct {
	Type string
	// Adapt, if set, edits the vendor's decoded state where ours differs, above
	// all in "id". By then each nested object has become a list of one block and
	// missing defaults are filled in. It cannot call an API; Read runs afterwards.
	Adapt func(state attr.Block)
}

// Nested names an attribute of a top-level block.
type Nested struct{ Block, Attribute string }

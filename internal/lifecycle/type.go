package lifecycle

import (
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

	// Volatile lists computed attributes inside a block that change with every
	// write. They are planned as unknown, which the SDK can do only at top level.
	Volatile []Nested
	// Resettable lists optional and computed blocks whose arguments are cleared
	// when the user deletes the block. The SDK alone would plan nothing.
	Resettable []string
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

package lifecycle

import (
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
)

// Type is one Terraform type name and all that the provider serves under it.
type Type struct {
	Name string
	// Resource and DataSource may each be nil.
	Resource   func() *schema.Resource
	DataSource func() *schema.Resource

	// Volatile lists computed attributes inside a block that change with every
	// write. They are planned as unknown, which the SDK can do only at top level.
	Volatile []Nested
	// Resettable lists optional and computed blocks whose arguments are cleared
	// when the user deletes the block. The SDK alone would plan nothing.
	Resettable []string
}

// Nested names an attribute of a top-level block.
type Nested struct{ Block, Attribute string }

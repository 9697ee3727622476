package lifecycle

import "github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

// The attributes of every resource that has a health. A resource declares them, and only the core reads and sets them.
const (
	WaitForReadyKey = "wait_for_ready"
	ReadyKey        = "ready"
)

// UnfinishedKey is the attribute that is not empty after a create that failed or was cut short.
const UnfinishedKey = "unfinished_create"

// ProtectionKey is the attribute with which the core refuses every delete.
const ProtectionKey = "deletion_protection"

// WaitForReadySchema declares wait_for_ready.
func WaitForReadySchema() *schema.Schema {
	return &schema.Schema{
		Type:        schema.TypeBool,
		Description: "Whether create and update wait until the capacity is there. With `false` they return once the server has taken the change. Delete always waits.",
		Optional:    true,
		Default:     true,
	}
}

// ReadySchema declares ready.
func ReadySchema() *schema.Schema {
	return &schema.Schema{
		Type: schema.TypeBool,
		Description: "Whether the object has been ready since its last change, and is neither down nor being deleted now. " +
			"While this is `false` and `wait_for_ready` is on, the plan shows an update that waits.",
		Computed: true,
	}
}

package lifecycle

import (
	"context"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/attr"
)

// The attributes through which every resource settles.
const (
	WaitForReadyKey = "wait_for_ready"
	ReadyKey        = "ready"
)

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
		Type:        schema.TypeBool,
		Description: "Whether the object has settled since its last change and has not failed since. While this is `false` and `wait_for_ready` is on, the plan shows an update that waits again.",
		Computed:    true,
	}
}

// Health is what a status says about readiness.
type Health int

const (
	// Pending covers work in progress and any status that we do not know.
	Pending Health = iota
	// Settled means that the object is what was asked for.
	Settled
	// Failed means that it will not get there without help.
	Failed
)

// Waits reports whether this create or update should wait for readiness.
func Waits(d attr.Getter) bool { return attr.Values(d, WaitForReadyKey).Bool(WaitForReadyKey) }

// Refreshed is the value of ready after a refresh. Pending leaves it alone: an
// unfinished wait stays unfinished, and an autoscaler at work plans nothing.
func Refreshed(d attr.Getter, health Health) bool {
	if health == Pending {
		return attr.Values(d, ReadyKey).Bool(ReadyKey)
	}
	return health == Settled
}

// PlanReady plans an update while the object is not ready or the timeouts have
// changed, and marks ready and the named status attributes as unknown in any update.
func PlanReady(statusKeys ...string) schema.CustomizeDiffFunc {
	return func(_ context.Context, d *schema.ResourceDiff, _ any) error {
		if d.Id() == "" {
			return nil
		}
		unfinished := Waits(d) && !attr.Values(d, ReadyKey).Bool(ReadyKey)
		if !unfinished && !timeoutsChanged(d) && len(d.GetChangedKeysPrefix("")) == 0 {
			return nil
		}
		for _, key := range append([]string{ReadyKey}, statusKeys...) {
			if err := d.SetNewComputed(key); err != nil {
				return err
			}
		}
		return nil
	}
}

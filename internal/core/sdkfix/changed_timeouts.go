package sdkfix

import (
	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/tfvalue"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/timeouts"
)

// withChangedTimeouts plans an edit of the timeouts block. The SDK plans nothing
// for that alone, and a later destroy would then use the old limit.
func withChangedTimeouts(proposal tfvalue.Change, planned cty.Value) cty.Value {
	for _, operation := range timeouts.Operations {
		if !attr.Same(operation.Setting(proposal.Prior).Value(), operation.Setting(proposal.Planned).Value()) {
			return attr.With(planned, schema.TimeoutsConfigKey, proposal.Planned.GetAttr(schema.TimeoutsConfigKey))
		}
	}
	return planned
}

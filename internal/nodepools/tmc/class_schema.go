package tmc

import (
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/tmc/classspec"
)

const (
	descriptionKey = "description"
	annotationsKey = "annotations"
	phaseKey       = "phase"
)

func classPoolSchema() map[string]*schema.Schema {
	attributes := poolNameSchema()
	attributes[descriptionKey] = &schema.Schema{
		Type:        schema.TypeString,
		Description: "Free text shown in the TMC console.",
		Optional:    true,
	}
	attributes[annotationsKey] = &schema.Schema{
		Type:        schema.TypeMap,
		Description: "Annotations of the pool in TMC, not of its machines. Those that TMC adds are kept and cause no diff. Unset leaves the rest alone too.",
		Optional:    true,
		Computed:    true,
		Elem:        attr.StringElem(),
	}
	attributes[clusterUIDKey] = clusterUIDSchema()
	attributes[specKey] = classspec.PoolSchema()
	attributes[phaseKey] = &schema.Schema{
		Type:        schema.TypeString,
		Description: "What the pool is doing, such as `READY` or `RESIZING`.",
		Computed:    true,
	}
	attributes[lifecycle.WaitForReadyKey] = lifecycle.WaitForReadySchema()
	attributes[lifecycle.ReadyKey] = lifecycle.ReadySchema()
	return attributes
}

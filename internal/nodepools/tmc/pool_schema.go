package tmc

import (
	"maps"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/tmc/objectmeta"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/tmc/poolspec"
)

const (
	managementClusterKey = "management_cluster_name"
	provisionerKey       = "provisioner_name"
	clusterKey           = "cluster_name"
	nameKey              = "name"
	readyWaitTimeoutKey  = "ready_wait_timeout"
	statusKey            = "status"

	specKey = "spec"

	defaultReadyWait = "10m"
)

// poolNameSchema declares the four names of a pool of either family.
func poolNameSchema() map[string]*schema.Schema {
	return map[string]*schema.Schema{
		managementClusterKey: {
			Type:             schema.TypeString,
			Description:      "Management cluster that runs the pool's cluster.",
			Required:         true,
			ForceNew:         true,
			ValidateDiagFunc: attr.Valid(attr.ParseName),
		},
		provisionerKey: {
			Type:             schema.TypeString,
			Description:      "Provisioner (on a Supervisor, the vSphere namespace) that holds the pool's cluster.",
			Required:         true,
			ForceNew:         true,
			ValidateDiagFunc: attr.Valid(attr.ParseName),
		},
		clusterKey: {
			Type:             schema.TypeString,
			Description:      "Cluster that the pool's nodes join.",
			Required:         true,
			ForceNew:         true,
			ValidateDiagFunc: attr.Valid(attr.ParseName),
		},
		nameKey: {
			Type:             schema.TypeString,
			Description:      "Name of the pool, unique in its cluster.",
			Required:         true,
			ForceNew:         true,
			ValidateDiagFunc: attr.Valid(attr.ParseName),
		},
	}
}

func poolSchema() map[string]*schema.Schema {
	attributes := map[string]*schema.Schema{
		readyWaitTimeoutKey: {
			Type:             schema.TypeString,
			Description:      "Limit on each create, update and delete, retries included, such as `\"45m\"`. A value in `timeouts` wins over it.",
			Optional:         true,
			Default:          defaultReadyWait,
			ValidateDiagFunc: attr.Valid(attr.ParseDuration),
		},
		statusKey: {
			Type:        schema.TypeMap,
			Description: "The pool's `phase`, and the `type`, `status` and `severity` of its Ready condition when it has one.",
			Computed:    true,
			Elem:        attr.StringElem(),
		},
		clusterUIDKey:             clusterUIDSchema(),
		lifecycle.WaitForReadyKey: lifecycle.WaitForReadySchema(),
		lifecycle.ReadyKey:        lifecycle.ReadySchema(),
		objectmeta.Key:            objectmeta.Schema(),
		specKey:                   poolspec.Schema(),
	}
	maps.Copy(attributes, poolNameSchema())
	return attributes
}

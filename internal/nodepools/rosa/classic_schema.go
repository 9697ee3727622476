package rosa

import (
	"maps"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
)

const (
	machineTypeKey        = "machine_type"
	autoscalingEnabledKey = "autoscaling_enabled"
	multiZoneKey          = "multi_availability_zone"
	zonesKey              = "availability_zones"
	subnetsKey            = "subnet_ids"
	awsSecurityGroupsKey  = "aws_additional_security_group_ids"
	awsTagsKey            = "aws_tags"
)

func classicSchema() map[string]*schema.Schema {
	attributes := map[string]*schema.Schema{
		nameKey: {
			Type:             schema.TypeString,
			Description:      "Name of the pool: up to 30 lower-case letters, digits and hyphens. `worker` takes over the cluster's default pool.",
			Required:         true,
			ForceNew:         true,
			ValidateDiagFunc: attr.Valid(poolName(classicMaxName)),
		},
		machineTypeKey: {
			Type:             schema.TypeString,
			Description:      "EC2 instance type of every node, such as `m6i.xlarge`.",
			Required:         true,
			ForceNew:         true,
			ValidateDiagFunc: attr.Valid(parseID),
		},
		replicasKey: {
			Type:        schema.TypeInt,
			Description: "Number of nodes, from 0 to 249, and a multiple of 3 if the pool spans zones. Required without autoscaling.",
			Optional:    true,
		},
		autoscalingEnabledKey: {
			Type:        schema.TypeBool,
			Description: "Whether the cluster's autoscaler sizes the pool. It needs both bounds, and excludes `replicas`.",
			Optional:    true,
		},
		minReplicasKey: {
			Type:        schema.TypeInt,
			Description: "Fewest nodes under autoscaling, over all zones. It may be 0, and is a multiple of 3 if the pool spans zones.",
			Optional:    true,
		},
		maxReplicasKey: {
			Type:        schema.TypeInt,
			Description: "Most nodes under autoscaling, over all zones. It is a multiple of 3 if the pool spans zones.",
			Optional:    true,
		},
		multiZoneKey: {
			Type:        schema.TypeBool,
			Description: "Whether the pool spans the zones of a multi-zone cluster, as it does unless a zone or subnet is given. `false` alone picks the cluster's first zone.",
			Optional:    true,
			Computed:    true,
			ForceNew:    true,
		},
		zoneKey: {
			Type:             schema.TypeString,
			Description:      "The one zone of a multi-zone cluster to run in. It excludes `subnet_id`.",
			Optional:         true,
			Computed:         true,
			ForceNew:         true,
			ValidateDiagFunc: attr.ValidOrEmpty(parseID),
			DiffSuppressFunc: sameZone,
		},
		zonesKey: {
			Type:        schema.TypeList,
			Description: "The pool's zones, when `availability_zone` is empty.",
			Computed:    true,
			Elem:        attr.StringElem(),
		},
		subnetKey: {
			Type:             schema.TypeString,
			Description:      "The one subnet to run in, for a cluster in your own VPC. It excludes `availability_zone`.",
			Optional:         true,
			Computed:         true,
			ForceNew:         true,
			ValidateDiagFunc: attr.ValidOrEmpty(parseID),
		},
		subnetsKey: {
			Type:        schema.TypeList,
			Description: "The pool's subnets, when it has several.",
			Computed:    true,
			Elem:        attr.StringElem(),
		},
		diskSizeKey: {
			Type:        schema.TypeInt,
			Description: "Root disk of every node in GiB, from 128 to 16384, or to 1024 before OpenShift 4.14. Unset leaves it to OCM.",
			Optional:    true,
			Computed:    true,
			ForceNew:    true,
		},
		spotKey:      spotSchema(),
		spotPriceKey: spotPriceSchema(),
		awsSecurityGroupsKey: {
			Type:             schema.TypeList,
			Description:      "Security groups to attach beside the cluster's, in any order. An empty string in the list is ignored.",
			Optional:         true,
			ForceNew:         true,
			Elem:             attr.StringElem(),
			DiffSuppressFunc: sameGroups(func(c attr.Config) attr.Config { return c.Attr(awsSecurityGroupsKey) }),
		},
		awsTagsKey: {
			Type:             schema.TypeMap,
			Description:      "Up to 25 AWS tags of the pool's own. They win over the cluster's.",
			Optional:         true,
			ForceNew:         true,
			Elem:             attr.StringElem(),
			DiffSuppressFunc: sameTags(func(c attr.Config) attr.Config { return c.Attr(awsTagsKey) }),
		},
	}
	maps.Copy(attributes, commonSchema())
	attributes[lifecycle.WaitForReadyKey].Description = "Whether create and update wait for Ready Nodes, which takes a `nodes` block, and whether an unfinished change is planned again."
	attributes[lifecycle.ReadyKey].Description = "Whether OCM has accepted the last change and shows it. Only with a `nodes` block does it also say that the nodes are there."
	return attributes
}

// sameZone accepts the zone of an imported pool, which state holds in the list when there is a subnet too.
func sameZone(_, before, after string, d *schema.ResourceData) bool {
	return before == "" && after != "" && after == sole(attr.Prior(d, zonesKey).Strings(zonesKey))
}

package rosa

import (
	"maps"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
)

const (
	autoscalingKey      = "autoscaling"
	enabledKey          = "enabled"
	autoRepairKey       = "auto_repair"
	tuningConfigsKey    = "tuning_configs"
	kubeletConfigsKey   = "kubelet_configs"
	versionKey          = "version"
	currentVersionKey   = "current_version"
	acknowledgementsKey = "upgrade_acknowledgements_for"
	upgradeAtKey        = "upgrade_at"
	waitForUpgradeKey   = "wait_for_upgrade"

	statusKey          = "status"
	currentReplicasKey = "current_replicas"
	messageKey         = "message"

	nodePoolKey              = "aws_node_pool"
	instanceTypeKey          = "instance_type"
	instanceProfileKey       = "instance_profile"
	nodeTagsKey              = "tags"
	securityGroupsKey        = "additional_security_group_ids"
	metadataTokensKey        = "ec2_metadata_http_tokens" //nolint:gosec // An attribute's name, not a token.
	reservationIDKey         = "capacity_reservation_id"
	reservationPreferenceKey = "capacity_reservation_preference"
	imageTypeKey             = "image_type"
	drainKey                 = "node_drain_grace_period"
)

func hostedSchema() map[string]*schema.Schema {
	attributes := map[string]*schema.Schema{
		nameKey: {
			Type:             schema.TypeString,
			Description:      "Name of the pool: up to 15 lower-case letters, digits and hyphens. `worker` or `workers`, alone or followed by `-` and a number, takes over that default pool.",
			Required:         true,
			ForceNew:         true,
			ValidateDiagFunc: attr.Valid(poolName(hostedMaxName)),
		},
		subnetKey: {
			Type:             schema.TypeString,
			Description:      "Private subnet of the nodes, which also decides their zone.",
			Required:         true,
			ForceNew:         true,
			ValidateDiagFunc: attr.Valid(parseID),
		},
		zoneKey: {
			Type:        schema.TypeString,
			Description: "Zone of the subnet.",
			Computed:    true,
		},
		replicasKey: {
			Type:        schema.TypeInt,
			Description: "Number of nodes, from 0 to 500. Required without autoscaling.",
			Optional:    true,
		},
		autoscalingKey: autoscalingSchema(),
		nodePoolKey:    nodePoolSchema(),
		rolloutKey:     rolloutSchema(),
		managementKey:  managementSchema(),
		statusKey:      statusSchema(),
		autoRepairKey: {
			Type:        schema.TypeBool,
			Description: "Whether unhealthy nodes are replaced.",
			Required:    true,
		},
		tuningConfigsKey: {
			Type:        schema.TypeList,
			Description: "Names of the cluster's tuning configs to apply. Unset and empty both mean none. A change can replace every node.",
			Optional:    true,
			Elem:        attr.StringElem(),
		},
		kubeletConfigsKey: {
			Type:             schema.TypeString,
			Description:      "Name of the one kubelet config to apply. Unset and empty both mean none. A change replaces every node.",
			Optional:         true,
			ValidateDiagFunc: attr.ValidOrEmpty(parseID),
		},
		versionKey: {
			Type: schema.TypeString,
			Description: "OpenShift version of the nodes, such as `4.17.3`. Raising it schedules an upgrade, and setting it back cancels one that has not started. " +
				"Unset, a new pool gets the control plane's and is left alone.",
			Optional:         true,
			Computed:         true,
			ValidateDiagFunc: attr.ValidOrEmpty(parseVersion),
			DiffSuppressFunc: attr.SameParsed(parseVersion),
		},
		currentVersionKey: {
			Type:        schema.TypeString,
			Description: "Version that the pool runs now.",
			Computed:    true,
		},
		acknowledgementsKey: {
			Type:             schema.TypeString,
			Description:      "`MAJOR.MINOR` of the version whose upgrade gates you agree to. An upgrade that needs it fails and shows the gates.",
			Optional:         true,
			ValidateDiagFunc: attr.ValidOrEmpty(parseMinorVersion),
		},
		upgradeAtKey: {
			Type: schema.TypeString,
			Description: "When the upgrade to `version` starts, such as `2027-03-06T02:00:00Z`: from 6 minutes to 6 months ahead. Unset means in ten minutes. " +
				"Changing it moves an upgrade that has not started. It has no effect while the pool runs `version`.",
			Optional:         true,
			ValidateDiagFunc: attr.ValidOrEmpty(attr.ParseTime),
			DiffSuppressFunc: attr.SameParsed(attr.ParseTime),
		},
		waitForUpgradeKey: {
			Type:        schema.TypeBool,
			Description: "Whether an update waits until the pool runs `version`. With `false` it returns once the upgrade is scheduled, unless the pool has a `rollout_group` or `rollout_checks`.",
			Optional:    true,
			Default:     false,
		},
	}
	maps.Copy(attributes, commonSchema())
	for _, key := range []string{labelsKey, taintsKey} {
		attributes[key].Description += " A change rotates a pool that has `temporary_name_for_rotation` and no `deletion_protection`. **On any other it reaches only the nodes that are created after it**."
	}
	return attributes
}

func autoscalingSchema() *schema.Schema {
	return &schema.Schema{
		Type:        schema.TypeList,
		Description: "Whether and how far the pool scales by itself.",
		Required:    true,
		MaxItems:    1,
		Elem: &schema.Resource{Schema: map[string]*schema.Schema{
			enabledKey: {
				Type:        schema.TypeBool,
				Description: "Whether the cluster's autoscaler sizes the pool. It needs both bounds, and excludes `replicas`.",
				Required:    true,
			},
			minReplicasKey: {Type: schema.TypeInt, Description: "Fewest nodes. It may be 0.", Optional: true},
			maxReplicasKey: {Type: schema.TypeInt, Description: "Most nodes, up to 500.", Optional: true},
		}},
	}
}

func nodePoolSchema() *schema.Schema {
	return &schema.Schema{
		Type:        schema.TypeList,
		Description: "The EC2 instances behind the nodes.",
		Required:    true,
		MaxItems:    1,
		Elem: &schema.Resource{Schema: map[string]*schema.Schema{
			instanceTypeKey: {
				Type:             schema.TypeString,
				Description:      "EC2 instance type of every node, such as `m6i.xlarge`.",
				Required:         true,
				ForceNew:         true,
				ValidateDiagFunc: attr.Valid(parseID),
			},
			instanceProfileKey: {
				Type:        schema.TypeString,
				Description: "IAM instance profile that OCM gave the nodes.",
				Computed:    true,
			},
			nodeTagsKey: {
				Type:             schema.TypeMap,
				Description:      "Up to 25 AWS tags of the pool's own. They win over the cluster's.",
				Optional:         true,
				ForceNew:         true,
				Elem:             attr.StringElem(),
				DiffSuppressFunc: sameTags(func(c attr.Config) attr.Config { return c.Block(nodePoolKey).Attr(nodeTagsKey) }),
			},
			securityGroupsKey: {
				Type:             schema.TypeList,
				Description:      "Up to 10 security groups to attach beside the cluster's, in any order. An empty string in the list is ignored.",
				Optional:         true,
				ForceNew:         true,
				Elem:             attr.StringElem(),
				DiffSuppressFunc: sameGroups(func(c attr.Config) attr.Config { return c.Block(nodePoolKey).Attr(securityGroupsKey) }),
			},
			metadataTokensKey: {
				Type:             schema.TypeString,
				Description:      "`required` allows only IMDSv2; `optional`, which a new pool gets if this is unset, allows IMDSv1 too.",
				Optional:         true,
				Computed:         true,
				ForceNew:         true,
				ValidateDiagFunc: metadataModes.Valid(),
				DiffSuppressFunc: attr.SameParsed(metadataModes.Parse),
			},
			diskSizeKey: {
				Type:        schema.TypeInt,
				Description: "Root disk of every node in GiB, from 75 to 16384. Unset leaves it to OCM.",
				Optional:    true,
				Computed:    true,
				ForceNew:    true,
			},
			reservationIDKey: {
				Type:             schema.TypeString,
				Description:      "EC2 capacity reservation to launch into. It excludes spot instances.",
				Optional:         true,
				ForceNew:         true,
				ValidateDiagFunc: attr.ValidOrEmpty(parseID),
			},
			reservationPreferenceKey: {
				Type:             schema.TypeString,
				Description:      "Use of capacity reservations: `none`, `open` or `capacity-reservations-only`. A reservation ID allows only the last, and spot only the first.",
				Optional:         true,
				Computed:         true,
				ForceNew:         true,
				ValidateDiagFunc: reservationPreferences.Valid(),
				DiffSuppressFunc: attr.SameParsed(reservationPreferences.Parse),
			},
			spotKey:      spotSchema(),
			spotPriceKey: spotPriceSchema(),
			imageTypeKey: {
				Type:             schema.TypeString,
				Description:      "Machine image of the nodes: `Default` or `Windows`.",
				Optional:         true,
				Computed:         true,
				ForceNew:         true,
				ValidateDiagFunc: imageTypes.Valid(),
				DiffSuppressFunc: attr.SameParsed(imageTypes.Parse),
			},
			drainKey: {
				Type:        schema.TypeInt,
				Description: "Minutes, from 0 to 10080, for which a draining node respects pod disruption budgets. Unset, a new pool gets what OCM chooses and is left alone.",
				Optional:    true,
				Computed:    true,
			},
		}},
	}
}

func statusSchema() *schema.Schema {
	return &schema.Schema{
		Type:        schema.TypeList,
		Description: "What OCM says of the nodes, as a list of one: `current_replicas`, and a `message` that is empty once they have settled.",
		Computed:    true,
		Elem: &schema.Resource{Schema: map[string]*schema.Schema{
			currentReplicasKey: {Type: schema.TypeInt, Description: "Nodes that the pool has now.", Computed: true},
			messageKey:         {Type: schema.TypeString, Description: "What the pool is waiting for.", Computed: true},
		}},
	}
}

package pf9

import (
	"maps"
	"math"
	"sync"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/validation"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
)

const (
	idKey           = "id"
	nameKey         = "name"
	mastersKey      = "master_nodes"
	workersKey      = "worker_nodes"
	workloadsKey    = "allow_workloads_on_master"
	versionKey      = "kube_role_version"
	nextVersionKey  = "upgrade_kube_role_version"
	percentKey      = "batch_upgrade_percent"
	certExpiryKey   = "cert_expiry_hrs"
	tagsKey         = "tags"
	projectKey      = "project_id"
	masterIPKey     = "master_ip"
	statusKey       = "status"
	lastOpKey       = "last_op"
	pluginKey       = "network_plugin"
	containersKey   = "containers_cidr"
	servicesKey     = "services_cidr"
	vipKey          = "master_vip_ipv4"
	vipInterfaceKey = "master_vip_iface"
	detectionKey    = "calico_ipv4_detection_method"
	limitsKey       = "calico_limits"
	addonsKey       = "addons"
	addonStatusKey  = "addon_status"
	nodeStatusKey   = "node_status"
	registryKey     = "custom_registry"
	etcdKey         = "etcd"
	backupKey       = "etcd_backup"
	k8sKey          = "k8s_config"
)

// fixedKeys can be set only on a new cluster. The vendor's provider plans a change
// to them in place and never sends it, so replacing the cluster would be a surprise.
var fixedKeys = []string{
	"calico_ip_ip_mode", "calico_ipv6_pool_cidr", limitsKey, "calico_nat_outgoing", "calico_v4_block_size",
	"container_runtime", "enable_catapult_monitoring", vipKey, vipInterfaceKey,
}

const fixedNote = " It cannot be changed later: the plan refuses."

// calicoDefaults are the attributes whose Default means nothing under Flannel.
var calicoDefaults = []string{"calico_ip_ip_mode", "calico_nat_outgoing", "calico_v4_block_size", detectionKey}

// declared is the schema for looking up types and defaults. Do not edit it.
var declared = sync.OnceValue(clusterSchema)

func clusterSchema() map[string]*schema.Schema {
	all := map[string]*schema.Schema{
		lifecycle.WaitForReadyKey: lifecycle.WaitForReadySchema(),
		lifecycle.ReadyKey:        lifecycle.ReadySchema(),
	}
	for _, part := range []map[string]*schema.Schema{coreSchema(), runtimeSchema(), reportedSchema(), networkSchema(), calicoSchema(), blockSchema()} {
		maps.Copy(all, part)
	}
	for key, parse := range parsers() {
		all[key].ValidateDiagFunc, all[key].DiffSuppressFunc = attr.ValidOrEmpty(parse), attr.SameParsed(parse)
		if all[key].Default != nil {
			all[key].ValidateDiagFunc = attr.Valid(parse)
		}
	}
	for _, key := range calicoDefaults {
		all[key].DiffSuppressFunc = unlessCalico(all[key].Default, all[key].DiffSuppressFunc)
	}
	return all
}

func coreSchema() map[string]*schema.Schema {
	return map[string]*schema.Schema{
		nameKey: {
			Type:             schema.TypeString,
			Description:      "Name of the cluster, unique in its tenant.",
			Required:         true,
			ForceNew:         true,
			ValidateDiagFunc: attr.Valid(parseClusterName),
		},
		mastersKey: {
			Type:        schema.TypeSet,
			Description: "UUIDs of the nodes that run the control plane. They join and leave one at a time.",
			Required:    true,
			MinItems:    1,
			Elem:        &schema.Schema{Type: schema.TypeString, ValidateDiagFunc: attr.Valid(parseUUID)},
		},
		workersKey: {
			Type:        schema.TypeSet,
			Description: "UUIDs of the worker nodes. Unset leaves the workers as they are, and `[]` detaches them all.",
			Optional:    true,
			Computed:    true,
			Elem:        &schema.Schema{Type: schema.TypeString, ValidateDiagFunc: attr.Valid(parseUUID)},
		},
		workloadsKey: {
			Type:        schema.TypeBool,
			Description: "Whether pods may be scheduled on masters.",
			Optional:    true,
			ForceNew:    true,
			Default:     false,
		},
		versionKey: {
			Type:        schema.TypeString,
			Description: "Kubernetes release, such as `1.28.6-pmk.26`. A new cluster gets the newest if this is unset. A change upgrades the cluster, and must name the patch or minor release that the server offers.",
			Optional:    true,
			Computed:    true,
		},
		percentKey: {
			Type:         schema.TypeInt,
			Description:  "Share of the workers, from 1 to 100, that an upgrade takes at once. Unset means one at a time. The server does not report it.",
			Optional:     true,
			ValidateFunc: validation.IntBetween(1, 100),
		},
		certExpiryKey: {
			Type:         schema.TypeInt,
			Description:  "Hours for which the client certificate in a kubeconfig is valid.",
			Optional:     true,
			Computed:     true,
			ValidateFunc: validation.IntBetween(1, math.MaxInt32),
		},
		"node_pool_uuid": {
			Type:        schema.TypeString,
			Description: "Node pool that the nodes come from. Unset means that of the `local` cloud provider.",
			Optional:    true,
			Computed:    true,
			ForceNew:    true,
		},
		tagsKey: {
			Type:        schema.TypeMap,
			Description: "Tags of the cluster. Platform9's own, which start with `pf9-system:`, are left alone unless they are named here.",
			Optional:    true,
			Elem:        attr.StringElem(),
		},
		"enable_catapult_monitoring": {
			Type:        schema.TypeBool,
			Description: "Whether Platform9 monitors the cluster remotely." + fixedNote,
			Optional:    true,
			Default:     true,
		},
	}
}

func runtimeSchema() map[string]*schema.Schema {
	return map[string]*schema.Schema{
		"privileged": {
			Type:        schema.TypeBool,
			Description: "Whether privileged containers may run.",
			Optional:    true,
			ForceNew:    true,
			Default:     true,
		},
		"use_hostname": {
			Type:        schema.TypeBool,
			Description: "Whether nodes register in Kubernetes by host name, not by address.",
			Optional:    true,
			ForceNew:    true,
			Default:     false,
		},
		"container_runtime": {
			Type:        schema.TypeString,
			Description: "Container runtime: `containerd`, or `docker` on older releases." + fixedNote,
			Optional:    true,
			Default:     "containerd",
		},
		"cpu_manager_policy": {
			Type:        schema.TypeString,
			Description: "The kubelet's CPU manager policy: `none` or `static`.",
			Optional:    true,
			ForceNew:    true,
			Default:     "none",
		},
		"topology_manager_policy": {
			Type:        schema.TypeString,
			Description: "The kubelet's topology manager policy: `none`, `best-effort`, `restricted` or `single-numa-node`.",
			Optional:    true,
			ForceNew:    true,
			Default:     "none",
		},
		"reserved_cpus": {
			Type:        schema.TypeString,
			Description: "CPUs kept for the system, such as `0-1,8`.",
			Optional:    true,
			ForceNew:    true,
		},
		"docker_root": {
			Type:        schema.TypeString,
			Description: "Folder on each node under which container data is kept.",
			Optional:    true,
			Computed:    true,
			ForceNew:    true,
		},
		"docker_centos_package_repo_url": {
			Type:        schema.TypeString,
			Description: "Repository from which CentOS nodes install the runtime.",
			Optional:    true,
			ForceNew:    true,
		},
		"docker_ubuntu_package_repo_url": {
			Type:        schema.TypeString,
			Description: "Repository from which Ubuntu nodes install the runtime.",
			Optional:    true,
			ForceNew:    true,
		},
		"docker_private_registry": {
			Type:        schema.TypeString,
			Description: "Registry that stands in for Docker Hub.",
			Optional:    true,
			ForceNew:    true,
		},
		"gcr_private_registry": {
			Type:        schema.TypeString,
			Description: "Registry that stands in for Google's.",
			Optional:    true,
			ForceNew:    true,
		},
		"k8s_private_registry": {
			Type:        schema.TypeString,
			Description: "Registry that stands in for the Kubernetes project's.",
			Optional:    true,
			ForceNew:    true,
		},
		"quay_private_registry": {
			Type:        schema.TypeString,
			Description: "Registry that stands in for Quay.",
			Optional:    true,
			ForceNew:    true,
		},
	}
}

func reportedSchema() map[string]*schema.Schema {
	return map[string]*schema.Schema{
		nextVersionKey:          attr.Computed(schema.TypeString, "Release that the cluster can be upgraded to now: the minor one if there is one, else the patch."),
		"created_at":            attr.Computed(schema.TypeString, "When the cluster was created."),
		projectKey:              attr.Computed(schema.TypeString, "ID of the cluster's tenant."),
		"node_pool_name":        attr.Computed(schema.TypeString, "Name of the node pool."),
		masterIPKey:             attr.Computed(schema.TypeString, "Address of the Kubernetes API."),
		"master_vip_vrouter_id": attr.Computed(schema.TypeString, "VRRP router ID behind the virtual IP."),
		"masterless":            attr.Computed(schema.TypeBool, "Whether the cluster runs without masters."),
		"calico_router_id":      attr.Computed(schema.TypeString, "How Calico picks its BGP router ID."),
		"cloud_provider": {
			Type:        schema.TypeList,
			Description: "Cloud provider that owns the node pool.",
			Computed:    true,
			Elem: &schema.Resource{Schema: map[string]*schema.Schema{
				"uuid":  attr.Computed(schema.TypeString, "Its UUID."),
				nameKey: attr.Computed(schema.TypeString, "Its name."),
				"type":  attr.Computed(schema.TypeString, "Its type, `local` for bare metal."),
			}},
		},
		statusKey: {
			Type:        schema.TypeList,
			Description: "State of the cluster when it was last read.",
			Computed:    true,
			Elem: &schema.Resource{Schema: map[string]*schema.Schema{
				statusKey:       attr.Computed(schema.TypeString, "`ok` or `pending`."),
				"task_status":   attr.Computed(schema.TypeString, "`success`, `error`, or the work in progress."),
				"task_error":    attr.Computed(schema.TypeString, "Why the last task failed."),
				"master_status": attr.Computed(schema.TypeString, "Health of the masters."),
				"worker_status": attr.Computed(schema.TypeString, "Health of the workers."),
				lastOpKey:       attr.Computed(schema.TypeString, "Time of the last operation."),
				"last_ok":       attr.Computed(schema.TypeString, "When the cluster was last seen healthy."),
			}},
		},
		nodeStatusKey: computedBlocks("Every node that is in the cluster, sorted by UUID.", map[string]*schema.Schema{
			idKey:       attr.Computed(schema.TypeString, "UUID of the node."),
			nameKey:     attr.Computed(schema.TypeString, "Its host name."),
			"is_master": attr.Computed(schema.TypeBool, "Whether it is a master."),
			statusKey:   attr.Computed(schema.TypeString, "`ok`, `converging` or `failed`."),
		}),
		addonStatusKey: {
			Type:        schema.TypeList,
			Description: "Every add-on of the cluster, managed here or not, sorted by name.",
			Computed:    true,
			Elem: &schema.Resource{Schema: map[string]*schema.Schema{
				nameKey:   attr.Computed(schema.TypeString, "Type of the add-on."),
				"version": attr.Computed(schema.TypeString, "Its version."),
				"phase":   attr.Computed(schema.TypeString, "Its phase, `Installed` once it is in place."),
				"healthy": attr.Computed(schema.TypeBool, "Whether it passes its health check."),
			}},
		},
	}
}

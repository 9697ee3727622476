// Package poolspec is the spec of a TMC node pool whose cluster has no ClusterClass: its schema and converters.
package poolspec

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/validation"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
)

// NodeCountKey is the attribute that holds the size.
const NodeCountKey = "worker_node_count"

const (
	nameKey        = "name"
	specKey        = "spec"
	cloudLabelsKey = "cloud_labels"
	nodeLabelsKey  = "node_labels"

	serviceVsphereKey = "tkg_service_vsphere"
	classKey          = "class"
	storageClassKey   = "storage_class"
	failureDomainKey  = "failure_domain"
	volumesKey        = "volumes"
	mountPathKey      = "mount_path"
	capacityKey       = "capacity"
	volumeClassKey    = "pvc_storage_class"

	vsphereKey  = "tkg_vsphere"
	vmConfigKey = "vm_config"
	cpuKey      = "cpu"
	memoryKey   = "memory"
	diskSizeKey = "disk_size"

	awsKey           = "tkg_aws"
	versionKey       = "version"
	zoneKey          = "availability_zone"
	subnetKey        = "subnet_id"
	placementKey     = "node_placement"
	placementZoneKey = "aws_availability_zone"
)

// Schema declares the spec block of a standalone pool.
func Schema() *schema.Schema {
	return &schema.Schema{
		Type:        schema.TypeList,
		Description: "The pool's nodes. It must be given, with exactly one of `tkg_service_vsphere`, `tkg_vsphere` and `tkg_aws`: the kind of the cluster.",
		Optional:    true,
		ForceNew:    true,
		MaxItems:    1,
		Elem: &schema.Resource{Schema: map[string]*schema.Schema{
			NodeCountKey: {
				Type:             schema.TypeString,
				Description:      "Number of nodes, a whole number. `0` keeps the pool with no nodes.",
				Required:         true,
				ValidateDiagFunc: attr.Valid(attr.ParseCount),
				DiffSuppressFunc: attr.SameParsed(attr.ParseCount),
			},
			cloudLabelsKey: {
				Type:        schema.TypeMap,
				Description: "Labels put on the machines in the underlying infrastructure.",
				Optional:    true,
				Elem:        attr.StringElem(),
			},
			nodeLabelsKey: {
				Type:        schema.TypeMap,
				Description: "Kubernetes labels put on each node.",
				Optional:    true,
				Elem:        attr.StringElem(),
			},
			serviceVsphereKey: NodePoolTkgServiceVsphere(),
			vsphereKey:        NodePoolTkgVsphere(),
			awsKey:            NodePoolTkgAWS(),
		}},
	}
}

// NodePoolTkgServiceVsphere declares the block of a pool on a vSphere Supervisor.
func NodePoolTkgServiceVsphere() *schema.Schema {
	return &schema.Schema{
		Type:        schema.TypeList,
		Description: "Nodes of a cluster on a vSphere Supervisor (TKG Service).",
		Optional:    true,
		ForceNew:    true,
		MaxItems:    1,
		Elem: &schema.Resource{Schema: map[string]*schema.Schema{
			classKey: {
				Type:         schema.TypeString,
				Description:  "Virtual machine class of each node, such as `best-effort-small`.",
				Required:     true,
				ForceNew:     true,
				ValidateFunc: validation.StringIsNotWhiteSpace,
			},
			storageClassKey: {
				Type:         schema.TypeString,
				Description:  "Storage class of each node's root disk.",
				Required:     true,
				ForceNew:     true,
				ValidateFunc: validation.StringIsNotWhiteSpace,
			},
			failureDomainKey: {
				Type:        schema.TypeString,
				Description: "vSphere zone to place the nodes in. If the cluster has no zones and drops the value, the apply fails.",
				Optional:    true,
				ForceNew:    true,
				Default:     "",
			},
			volumesKey: VolumesSchema(),
		}},
	}
}

// VolumesSchema declares the extra disks of a Supervisor node.
func VolumesSchema() *schema.Schema {
	return &schema.Schema{
		Type:        schema.TypeList,
		Description: "An extra disk on each node. Its arguments change in place.",
		Optional:    true,
		ForceNew:    true,
		Elem: &schema.Resource{Schema: map[string]*schema.Schema{
			nameKey: {
				Type:        schema.TypeString,
				Description: "Name of the disk, unique among its siblings.",
				Optional:    true,
			},
			mountPathKey: {
				Type:        schema.TypeString,
				Description: "Directory where the node mounts it.",
				Optional:    true,
			},
			capacityKey: {
				Type:         schema.TypeFloat,
				Description:  "Size in GiB.",
				Optional:     true,
				ValidateFunc: validation.FloatBetween(0, math.MaxInt32),
				// The API keeps 32 bits.
				DiffSuppressFunc: attr.SameParsed(func(text string) (float64, error) { return strconv.ParseFloat(text, 32) }),
			},
			volumeClassKey: {
				Type:        schema.TypeString,
				Description: "Storage class of the disk. Unset means the cluster's default class.",
				Optional:    true,
			},
		}},
	}
}

// NodePoolTkgVsphere declares the block of a pool of TKG on vSphere.
func NodePoolTkgVsphere() *schema.Schema {
	return &schema.Schema{
		Type:        schema.TypeList,
		Description: "Nodes of a cluster of TKG on vSphere, under a standalone management cluster.",
		Optional:    true,
		ForceNew:    true,
		MaxItems:    1,
		Elem:        &schema.Resource{Schema: map[string]*schema.Schema{vmConfigKey: VMConfigSchema()}},
	}
}

// VMConfigSchema declares the size of a vSphere machine.
func VMConfigSchema() *schema.Schema {
	size := func(description string) *schema.Schema {
		return &schema.Schema{
			Type:             schema.TypeString,
			Description:      description + " Unset leaves it to the server.",
			Optional:         true,
			Computed:         true,
			ValidateDiagFunc: attr.ValidOrEmpty(parseSize),
			DiffSuppressFunc: attr.SameParsed(parseSize),
		}
	}
	return &schema.Schema{
		Type:        schema.TypeList,
		Description: "Size of each machine.",
		Required:    true,
		MaxItems:    1,
		Elem: &schema.Resource{Schema: map[string]*schema.Schema{
			cpuKey:      size("Number of virtual CPUs."),
			memoryKey:   size("Memory in MiB."),
			diskSizeKey: size("Root disk in GiB."),
		}},
	}
}

// NodePoolTkgAWS declares the block of a pool of TKG on AWS.
func NodePoolTkgAWS() *schema.Schema {
	return &schema.Schema{
		Type:        schema.TypeList,
		Description: "Nodes of a cluster of TKG on AWS. What is unset is left to the server.",
		Optional:    true,
		ForceNew:    true,
		MaxItems:    1,
		Elem: &schema.Resource{Schema: map[string]*schema.Schema{
			classKey: {
				Type:        schema.TypeString,
				Description: "EC2 instance type of each node, such as `m5.large`.",
				Optional:    true,
				Computed:    true,
			},
			storageClassKey: {
				Type:        schema.TypeString,
				Description: "Has no effect, because the API has no such field. It is accepted, with a warning, so that existing configurations work.",
				Optional:    true,
			},
			versionKey: {
				Type:        schema.TypeString,
				Description: "Kubernetes version of the nodes.",
				Optional:    true,
				Computed:    true,
			},
			zoneKey: {
				Type:        schema.TypeString,
				Description: "Zone of the nodes, for a cluster that TMC itself hosted. Other clusters use `node_placement`.",
				Optional:    true,
				Computed:    true,
				ForceNew:    true,
			},
			subnetKey: {
				Type:        schema.TypeString,
				Description: "Private subnet of the nodes. It overrides the zone.",
				Optional:    true,
				Computed:    true,
				ForceNew:    true,
			},
			placementKey: {
				Type:        schema.TypeList,
				Description: "A zone to spread the nodes over: one on a development cluster, up to three in production.",
				Optional:    true,
				Computed:    true,
				ForceNew:    true,
				MaxItems:    3,
				Elem: &schema.Resource{Schema: map[string]*schema.Schema{
					placementZoneKey: {
						Type:             schema.TypeString,
						Description:      "Name of the zone, such as `us-west-2a`.",
						Required:         true,
						ForceNew:         true,
						ValidateFunc:     validation.StringIsNotWhiteSpace,
						DiffSuppressFunc: sameZones,
					},
				}},
			},
		}},
	}
}

// sameZones keeps zones in another order, as after an import, from replacing the pool.
func sameZones(key, _, wanted string, d *schema.ResourceData) bool {
	list := key[:strings.LastIndex(key, placementKey)] + placementKey
	zones := func(values attr.Block) []string {
		var all []string
		for _, placement := range values.Blocks(list) {
			all = append(all, placement.String(placementZoneKey))
		}
		slices.Sort(all)
		return all
	}
	before := zones(attr.Prior(d, list))
	return len(before) > 0 && wanted != "" && slices.Equal(before, zones(attr.Values(d, list)))
}

// Check holds the rules of a [Schema] block that span attributes.
func Check(spec attr.Config) diag.Diagnostics {
	kinds := 0
	for _, key := range []string{serviceVsphereKey, vsphereKey, awsKey} {
		if !spec.Block(key).Known() {
			return nil
		}
		if spec.Block(key).IsSet() {
			kinds++
		}
	}
	if kinds != 1 {
		return spec.Errorf("must hold exactly one of %s, %s and %s, but has %d", serviceVsphereKey, vsphereKey, awsKey, kinds)
	}

	diags := CheckVolumes(spec.Block(serviceVsphereKey).Attr(volumesKey))
	if storage := spec.Block(awsKey).Attr(storageClassKey); storage.String() != "" {
		diags = append(diags, storage.Warnf("has no effect: TMC's API has no storage class for a pool on AWS")...)
	}
	return diags
}

// CheckVolumes refuses two volumes of one name, since they are matched by it.
func CheckVolumes(volumes attr.Config) diag.Diagnostics {
	var diags diag.Diagnostics
	seen := map[string]bool{}
	for _, volume := range volumes.Items() {
		name := volume.Attr(nameKey)
		if seen[name.String()] && name.String() != "" {
			diags = append(diags, name.Errorf("repeats %q; each volume needs its own name", name.String())...)
		}
		seen[name.String()] = true
	}
	return diags
}

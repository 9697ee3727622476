package tmc

import (
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/validation"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/tmc/poolspec"
)

const (
	settingsKey     = "settings"
	podsKey         = "pods"
	servicesKey     = "services"
	cidrBlocksKey   = "cidr_blocks"
	portKey         = "api_server_port"
	endpointKey     = "control_plane_end_point"
	securityKey     = "security"
	sshKeyKey       = "ssh_key"
	storageKey      = "storage"
	classesKey      = "classes"
	defaultClassKey = "default_class"

	clusterNetworkKey = "cluster"
	vpcKey            = "vpc"
	vpcCIDRKey        = "cidr_block_vpc"
	vpcIDKey          = "vpc_id"
	subnetsKey        = "subnets"
	zoneKey           = "availability_zone"
	subnetCIDRKey     = "cidr_block_subnet"
	subnetIDKey       = "subnet_id"
	publicKey         = "is_public"

	distributionKey     = "distribution"
	osNameKey           = "os_name"
	osVersionKey        = "os_version"
	osArchKey           = "os_arch"
	regionKey           = "region"
	credentialKey       = "provisioner_credential_name"
	workspaceKey        = "workspace"
	datacenterKey       = "datacenter"
	datastoreKey        = "datastore"
	folderKey           = "folder"
	workspaceNetworkKey = "workspace_network"
	resourcePoolKey     = "resource_pool"

	advancedKey = "advanced_configs"
	keyKey      = "key"
	valueKey    = "value"

	highAvailabilityKey = "high_availability"
	classKey            = "class"
	storageClassKey     = "storage_class"
	volumesKey          = "volumes"
	vmConfigKey         = "vm_config"
	zonesKey            = "availability_zones"
	instanceTypeKey     = "instance_type"

	defaultPort = 6443
)

type attributes = map[string]*schema.Schema

// requiredBlock declares a block that must be given exactly once.
func requiredBlock(description string, nested attributes) *schema.Schema {
	return &schema.Schema{Type: schema.TypeList, Description: description, Required: true, MaxItems: 1, Elem: &schema.Resource{Schema: nested}}
}

func requiredText(description string) *schema.Schema {
	return &schema.Schema{Type: schema.TypeString, Description: description, Required: true, ValidateFunc: validation.StringIsNotWhiteSpace}
}

// serversChoice declares text that the server fills in when it is unset.
func serversChoice(description string) *schema.Schema {
	return &schema.Schema{Type: schema.TypeString, Description: description + " Unset leaves it to the server.", Optional: true, Computed: true}
}

func serviceVsphereSchema() *schema.Schema {
	volumes := poolspec.VolumesSchema()
	volumes.Description, volumes.ForceNew = "An extra disk on each control plane node.", false
	return attr.OptionalBlock("A cluster on a vSphere Supervisor (TKG Service), before vSphere 8.", attributes{
		settingsKey: requiredBlock("Network and storage."+fixed, attributes{
			networkKey: requiredBlock("Addressing inside the cluster.", attributes{podsKey: rangesSchema("pods"), servicesKey: rangesSchema("services")}),
			storageKey: attr.OptionalBlock("Storage classes for persistent volumes. Unset offers all that the vSphere namespace has.", attributes{
				classesKey:      {Type: schema.TypeList, Description: "The classes to offer.", Optional: true, Elem: attr.StringElem()},
				defaultClassKey: {Type: schema.TypeString, Description: "Class of a claim that names none.", Optional: true},
			}),
		}),
		distributionKey: distributionSchema(attributes{}),
		topologyKey: topologySchema(serviceVsphereKey, attributes{
			classKey:        requiredText("Virtual machine class of each node, such as `best-effort-small`."),
			storageClassKey: requiredText("Storage class of each node's root disk."),
			volumesKey:      volumes,
		}),
	})

}

func vsphereSchema() *schema.Schema {
	return attr.OptionalBlock("A cluster of TKG on vSphere, under a standalone management cluster before TKG 2.1.", attributes{
		settingsKey: requiredBlock("Network and login."+fixed, attributes{
			networkKey: requiredBlock("Addressing of the cluster.", attributes{
				podsKey:     rangesSchema("pods"),
				servicesKey: rangesSchema("services"),
				portKey:     portSchema(),
				endpointKey: serversChoice("Virtual IP address or host name of the Kubernetes API."),
			}),
			securityKey: securitySchema("Public SSH key that may log in to the nodes."),
		}),
		distributionKey: distributionSchema(attributes{
			workspaceKey: requiredBlock("Where in vSphere the machines go, as inventory paths.", attributes{
				datacenterKey:       requiredText("Their data centre."),
				datastoreKey:        requiredText("Datastore of their disks."),
				folderKey:           requiredText("Their folder."),
				workspaceNetworkKey: requiredText("Network that they join."),
				resourcePoolKey:     requiredText("Their resource pool."),
			}),
		}),
		advancedKey: advancedSchema(),
		topologyKey: topologySchema(vsphereKey, attributes{vmConfigKey: poolspec.VMConfigSchema()}),
	})

}

func awsSchema() *schema.Schema {
	return attr.OptionalBlock("A cluster of TKG on AWS, under a standalone management cluster before TKG 2.1.", attributes{
		settingsKey: requiredBlock("Network and login."+fixed, attributes{
			networkKey: requiredBlock("Addressing inside and outside the cluster.", attributes{
				clusterNetworkKey: requiredBlock("Addressing inside the cluster.", attributes{
					portKey:     portSchema(),
					podsKey:     awsRangeSchema("pods"),
					servicesKey: awsRangeSchema("services"),
				}),
				providerKey: providerNetworkSchema(),
			}),
			securityKey: securitySchema("Name of the EC2 key pair that may log in to the nodes."),
		}),
		distributionKey: distributionSchema(attributes{
			regionKey:     requiredText("AWS region of the cluster."),
			credentialKey: serversChoice("Name of the AWS credential in TMC that builds the cluster."),
		}),
		advancedKey: advancedSchema(),
		topologyKey: topologySchema(awsKey, attributes{
			instanceTypeKey: requiredText("EC2 instance type of each node."),
			zonesKey: {
				Type:        schema.TypeList,
				Description: "Zones of the nodes: one, or three with `high_availability`.",
				Required:    true,
				MinItems:    1,
				Elem:        attr.StringElem(),
			},
		}),
	})

}

func providerNetworkSchema() *schema.Schema {
	vpcRange := serversChoice("Address range of a VPC to create.")
	vpcRange.ValidateDiagFunc, vpcRange.DiffSuppressFunc = attr.ValidOrEmpty(attr.ParseCIDR), attr.SameParsed(attr.ParseCIDR)
	return requiredBlock("Where in AWS the machines go.", attributes{
		vpcKey: requiredBlock("The cluster's VPC.", attributes{vpcCIDRKey: vpcRange, vpcIDKey: serversChoice("ID of a VPC that exists.")}),
		subnetsKey: {
			Type:        schema.TypeList,
			Description: "A subnet of the VPC. With none, the server chooses.",
			Optional:    true,
			Computed:    true,
			Elem: &schema.Resource{Schema: attributes{
				zoneKey:     {Type: schema.TypeString, Description: "Zone of the subnet.", Optional: true, DiffSuppressFunc: sameSubnet},
				subnetIDKey: {Type: schema.TypeString, Description: "ID of a subnet that exists.", Optional: true, DiffSuppressFunc: sameSubnet},
				publicKey:   {Type: schema.TypeBool, Description: "Whether it has a route to an internet gateway.", Optional: true, Default: false},
				subnetCIDRKey: {
					Type:             schema.TypeString,
					Description:      "Address range of a subnet to create.",
					Optional:         true,
					ValidateDiagFunc: attr.ValidOrEmpty(attr.ParseCIDR),
					DiffSuppressFunc: sameSubnet,
				},
			}},
		},
	})
}

// sameSubnet hides what the server filled in, which state holds after an import or a move from the vendor's provider.
func sameSubnet(key, _, _ string, d *schema.ResourceData) bool {
	at, _ := strconv.Atoi(strings.Split(key[strings.LastIndex(key, subnetsKey):], ".")[1]) // The SDK's keys always have an index there.
	const path = specKey + "." + awsKey + "." + settingsKey + "." + networkKey + "." + providerKey + "." + subnetsKey
	stored, written := attr.At(d.GetRawState(), path).Items(), attr.At(d.GetRawConfig(), path).Items()
	if d.Id() == "" || at >= min(len(stored), len(written)) || !written[at].Value().IsWhollyKnown() {
		return false
	}
	return !slices.ContainsFunc([]string{zoneKey, subnetIDKey, subnetCIDRKey}, func(key string) bool {
		text := written[at].Attr(key).String()
		return text != "" && cleanCIDR(text) != cleanCIDR(stored[at].Attr(key).String())
	})
}

func rangesSchema(of string) *schema.Schema {
	return requiredBlock("Addresses of "+of+".", attributes{
		cidrBlocksKey: {Type: schema.TypeList, Description: "Ranges in CIDR notation.", Required: true, MinItems: 1, Elem: cidrElem()},
	})
}

func awsRangeSchema(of string) *schema.Schema {
	block := cidrElem()
	block.Description, block.Required = "One range in CIDR notation: a string, not a list.", true
	return &schema.Schema{
		Type:        schema.TypeList,
		Description: "A range of addresses for " + of + ".",
		Required:    true,
		Elem:        &schema.Resource{Schema: attributes{cidrBlocksKey: block}},
	}
}

func portSchema() *schema.Schema {
	return &schema.Schema{Type: schema.TypeInt, Description: "Port of the Kubernetes API.", Optional: true, Default: defaultPort, ValidateFunc: validation.IsPortNumber}
}

func securitySchema(key string) *schema.Schema {
	return requiredBlock("Access to the nodes.", attributes{sshKeyKey: requiredText(key)})
}

func distributionSchema(nested attributes) *schema.Schema {
	nested[versionKey] = requiredText("Kubernetes release, such as `v1.23.8+vmware.3-tkg.1`. A change upgrades the cluster in place.")
	nested[osNameKey] = serversChoice("Operating system of the nodes, such as `photon`.")
	nested[osVersionKey] = serversChoice("Release of that operating system.")
	nested[osArchKey] = serversChoice("Processor architecture, such as `amd64`.")
	return requiredBlock("What the nodes run, and where. Only `version` can be changed.", nested)
}

func advancedSchema() *schema.Schema {
	return &schema.Schema{
		Type:        schema.TypeList,
		Description: "A TKG configuration variable that has no argument of its own." + fixed,
		Optional:    true,
		Elem: &schema.Resource{Schema: attributes{
			keyKey:   requiredText("Name of the variable."),
			valueKey: {Type: schema.TypeString, Description: "Its value.", Required: true},
		}},
	}
}

func topologySchema(kind string, controlPlane attributes) *schema.Schema {
	controlPlane[highAvailabilityKey] = &schema.Schema{
		Type:        schema.TypeBool,
		Description: "Whether there are three control plane nodes and not one.",
		Optional:    true,
		Default:     false,
	}
	return requiredBlock("The cluster's machines.", attributes{
		controlPlaneKey: requiredBlock("The nodes that run Kubernetes itself."+fixed, controlPlane),
		nodePoolsKey:    nodePoolsSchema(kind),
	})
}

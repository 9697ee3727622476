package claudie

import (
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
)

const (
	metadataKey   = "metadata"
	specKey       = "spec"
	validateKey   = "validate"
	settleTimeKey = "settle_time"
	statusKey     = "status"
	yamlKey       = "yaml"
)

type attributes = map[string]*schema.Schema

// manifestSchema is what the resource and the data source share. Claudie's
// rules are in checkManifest and not at the attributes, so that validate can turn them off.
func manifestSchema(isResource bool) attributes {
	return attributes{
		metadataKey: {
			Type: schema.TypeList, Required: true, MaxItems: 1,
			Description: "Name and place of the InputManifest object.",
			Elem: &schema.Resource{Schema: attributes{
				"name":        {Type: schema.TypeString, Required: true, ForceNew: isResource, ValidateDiagFunc: attr.Valid(attr.ParseName), Description: "Name of the object. Claudie destroys the clusters of an object that is deleted or replaced."},
				"namespace":   {Type: schema.TypeString, Required: true, ForceNew: isResource, ValidateDiagFunc: attr.Valid(attr.ParseName), Description: "Namespace of the object. Claudie destroys the clusters of an object that is deleted or replaced."},
				"labels":      {Type: schema.TypeMap, Optional: true, Elem: attr.StringElem(), Description: "Labels of the object itself."},
				"annotations": {Type: schema.TypeMap, Optional: true, Elem: attr.StringElem(), Description: "Annotations of the object itself."},
			}},
		},
		specKey: {
			Type: schema.TypeList, Optional: true, MaxItems: 1,
			Description: "What Claudie is to build. Only what is set here is written.",
			Elem: &schema.Resource{Schema: attributes{
				"providers": providersSchema(),
				"node_pools": {
					Type: schema.TypeList, Optional: true, MaxItems: 1,
					Description: "Pools of machines. A cluster or a load balancer must use each.",
					Elem:        &schema.Resource{Schema: attributes{"dynamic_pool": dynamicPoolSchema(), "static": staticPoolSchema()}},
				},
				"kubernetes": {
					Type: schema.TypeList, Optional: true, MaxItems: 1,
					Description: "The Kubernetes clusters.",
					Elem:        &schema.Resource{Schema: attributes{"clusters": clustersSchema()}},
				},
				"load_balancers": {
					Type: schema.TypeList, Optional: true, MaxItems: 1,
					Description: "Load balancers in front of the clusters, and the ports that they forward.",
					Elem:        &schema.Resource{Schema: attributes{"roles": rolesSchema(), "clusters": balancersSchema()}},
				},
			}},
		},
		validateKey: {
			Type: schema.TypeBool, Optional: true, Default: true,
			Description: "Whether the provider checks Claudie's rules at plan. Turn it off for a Claudie release that allows more.",
		},
	}
}

func providersSchema() *schema.Schema {
	return &schema.Schema{
		Type: schema.TypeList, Optional: true,
		Description: "A cloud or DNS account.",
		Elem: &schema.Resource{Schema: attributes{
			"name":          {Type: schema.TypeString, Required: true, Description: "Name that pools and DNS records refer to, of at most 15 characters."},
			"provider_type": {Type: schema.TypeString, Required: true, Description: "One of " + ticked(providerTypes) + ". No Claudie release has them all."},
			"secret_ref":    secretRefSchema("The Secret that holds the account's credentials."),
			"templates": {
				Type: schema.TypeList, Optional: true, MaxItems: 1,
				Description: "Infrastructure templates to use in place of Claudie's own. It conflicts with `templates_ref`.",
				Elem: &schema.Resource{Schema: attributes{
					"repository": {Type: schema.TypeString, Required: true, Description: "URL of a Git repository."},
					"path":       {Type: schema.TypeString, Required: true, Description: "Folder of the templates in it."},
					"tag":        {Type: schema.TypeString, Optional: true, Description: "Git tag to use, which must be a semantic version."},
				}},
			},
			"templates_ref": {
				Type: schema.TypeList, Optional: true, MaxItems: 1,
				Description: "A TemplateGitReference object, which replaces `templates` after Claudie v0.15.0.",
				Elem: &schema.Resource{Schema: attributes{
					"name":      {Type: schema.TypeString, Required: true, Description: "Name of that object."},
					"namespace": {Type: schema.TypeString, Optional: true, Description: "Namespace of that object."},
				}},
			},
		}},
	}
}

func secretRefSchema(description string) *schema.Schema {
	return &schema.Schema{
		Type: schema.TypeList, Required: true, MaxItems: 1,
		Description: description + " It must outlive the manifest, or the delete hangs.",
		Elem: &schema.Resource{Schema: attributes{
			"name":      {Type: schema.TypeString, Optional: true, Description: "Name of the Secret. Claudie needs it."},
			"namespace": {Type: schema.TypeString, Optional: true, Description: "Namespace of the Secret. Claudie needs it."},
		}},
	}
}

func dynamicPoolSchema() *schema.Schema {
	const fixed = " It cannot change while the pool keeps its name."
	return &schema.Schema{
		Type: schema.TypeList, Optional: true,
		Description: "A pool of machines that Claudie creates. Its YAML name is `dynamic`, which Terraform reserves.",
		Elem: &schema.Resource{Schema: withNodeMarks(attributes{
			"name": {Type: schema.TypeString, Required: true, Description: "Name of the pool, of at most 14 characters."},
			"provider_spec": {
				Type: schema.TypeList, Required: true, MaxItems: 1,
				Description: "Where the machines run." + fixed,
				Elem: &schema.Resource{Schema: attributes{
					"name":                  {Type: schema.TypeString, Required: true, Description: "Name of one of the `providers`."},
					"region":                {Type: schema.TypeString, Required: true, Description: "Region in that cloud."},
					"zone":                  {Type: schema.TypeString, Optional: true, Description: "Zone in that region. Claudie before v0.10.0 needs it."},
					"external_network_name": {Type: schema.TypeString, Optional: true, Description: "External network on OpenStack. From Claudie v0.9.14."},
				}},
			},
			"server_type": {Type: schema.TypeString, Required: true, Description: "The cloud's name for the machine type." + fixed},
			"image":       {Type: schema.TypeString, Required: true, Description: "The cloud's name or ID for the operating system image." + fixed},
			"count":       {Type: schema.TypeInt, Optional: true, Description: "Number of machines, from 1 to 255. Set this or `autoscaler`."},
			"autoscaler": {
				Type: schema.TypeList, Optional: true, MaxItems: 1,
				Description: "Lets the cluster autoscaler size the pool. Set this or `count`.",
				Elem: &schema.Resource{Schema: attributes{
					"min": {Type: schema.TypeInt, Optional: true, Description: "Fewest machines."},
					"max": {Type: schema.TypeInt, Optional: true, Description: "Most machines."},
				}},
			},
			"storage_disk_size": {
				Type: schema.TypeString, Optional: true,
				ValidateDiagFunc: attr.ValidOrEmpty(attr.ParseCount), DiffSuppressFunc: attr.SameParsed(attr.ParseCount),
				Description: "Size in GB of each machine's storage disk: `0` for none, or at least 50. It is a number held in a string, because `0` and unset differ." + fixed,
			},
			"machine_spec": {
				Type: schema.TypeList, Optional: true, MaxItems: 1,
				Description: "Size of a flexible machine type." + fixed,
				Elem: &schema.Resource{Schema: attributes{
					"cpu_count":        {Type: schema.TypeInt, Optional: true, Description: "Number of CPUs. Set it together with `memory`."},
					"memory":           {Type: schema.TypeInt, Optional: true, Description: "Memory in GB. Set it together with `cpu_count`."},
					"nvidia_gpu":       {Type: schema.TypeInt, Optional: true, Description: "Older name of `nvidia_gpu_count`. From Claudie v0.9.14."},
					"nvidia_gpu_count": {Type: schema.TypeInt, Optional: true, Description: "Number of NVIDIA GPUs. From Claudie v0.10.0."},
					"nvidia_gpu_type":  {Type: schema.TypeString, Optional: true, Description: "Model of those GPUs, which GCP needs. From Claudie v0.10.0."},
				}},
			},
			"spot": {Type: schema.TypeBool, Optional: true, Description: "Whether the machines are spot instances. From Claudie v0.15.0."},
		})},
	}
}

func staticPoolSchema() *schema.Schema {
	return &schema.Schema{
		Type: schema.TypeList, Optional: true,
		Description: "A pool of machines that already exist.",
		Elem: &schema.Resource{Schema: withNodeMarks(attributes{
			"name": {Type: schema.TypeString, Required: true, Description: "Name of the pool, of at most 14 characters."},
			"nodes": {
				Type: schema.TypeList, Required: true,
				Description: "One machine.",
				Elem: &schema.Resource{Schema: attributes{
					"endpoint":   {Type: schema.TypeString, Required: true, Description: "IP address that Claudie reaches it at."},
					"secret_ref": secretRefSchema("The Secret whose `privatekey` logs in to it."),
					"username":   {Type: schema.TypeString, Optional: true, Description: "Account to log in as. Claudie uses `root` without it."},
				}},
			},
			"ssh_port": {Type: schema.TypeInt, Optional: true, Description: "SSH port of the machines. Claudie uses 22 without it. From Claudie v0.11.2."},
		})},
	}
}

func withNodeMarks(pool attributes) attributes {
	pool["labels"] = &schema.Schema{Type: schema.TypeMap, Optional: true, Elem: attr.StringElem(), Description: "Labels of each node."}
	pool["annotations"] = &schema.Schema{Type: schema.TypeMap, Optional: true, Elem: attr.StringElem(), Description: "Annotations of each node."}
	pool["taints"] = &schema.Schema{
		Type: schema.TypeList, Optional: true,
		Description: "A taint of each node.",
		Elem: &schema.Resource{Schema: attributes{
			"key":        {Type: schema.TypeString, Required: true, Description: "Key of the taint."},
			"effect":     {Type: schema.TypeString, Required: true, Description: "One of " + ticked(taintEffects) + "."},
			"value":      {Type: schema.TypeString, Optional: true, Description: "Value of the taint."},
			"time_added": {Type: schema.TypeString, Optional: true, DiffSuppressFunc: attr.SameParsed(parseInstant), Description: "When the taint was added, in RFC 3339. Claudie keeps whole seconds in UTC, which causes no diff."},
		}},
	}
	return pool
}

func clustersSchema() *schema.Schema {
	return &schema.Schema{
		Type: schema.TypeList, Optional: true,
		Description: "One cluster. Claudie destroys a cluster that is removed or renamed.",
		Elem: &schema.Resource{Schema: attributes{
			"name":    {Type: schema.TypeString, Required: true, Description: "Name of the cluster, of at most 28 characters."},
			"version": {Type: schema.TypeString, Required: true, Description: "Full Kubernetes version, such as `1.34.1`. Each Claudie release accepts a few minor versions."},
			"network": {Type: schema.TypeString, Required: true, Description: "IPv4 CIDR of the private network between the nodes. From Claudie v0.10.0 it cannot change."},
			"pools": {
				Type: schema.TypeList, Required: true, MaxItems: 1,
				Description: "The pools that make up the cluster.",
				Elem: &schema.Resource{Schema: attributes{
					"control": {Type: schema.TypeList, Required: true, Elem: attr.StringElem(), Description: "Names of the control plane's pools; at least one."},
					"compute": {Type: schema.TypeList, Required: true, Elem: attr.StringElem(), Description: "Names of the worker pools; it may be `[]`."},
				}},
			},
			"installation_proxy": {
				Type: schema.TypeList, Optional: true, MaxItems: 1,
				Description: "HTTP proxy that nodes use while they are set up. From Claudie v0.9.1.",
				Elem: &schema.Resource{Schema: attributes{
					"mode":     {Type: schema.TypeString, Required: true, Description: "One of " + ticked(proxyModes) + "."},
					"endpoint": {Type: schema.TypeString, Optional: true, Description: "URL of the proxy."},
					"no_proxy": {Type: schema.TypeString, Optional: true, Description: "Comma-separated hosts to reach directly. From Claudie v0.9.11."},
				}},
			},
		}},
	}
}

func rolesSchema() *schema.Schema {
	return &schema.Schema{
		Type: schema.TypeList, Optional: true,
		Description: "A port to forward. The last role with `target_port = 6443` serves the Kubernetes API.",
		Elem: &schema.Resource{Schema: attributes{
			"name":         {Type: schema.TypeString, Required: true, Description: "Name that load balancers refer to."},
			"protocol":     {Type: schema.TypeString, Required: true, Description: "One of " + ticked(protocols) + "."},
			"port":         {Type: schema.TypeInt, Required: true, Description: "Port that the load balancer listens on."},
			"target_port":  {Type: schema.TypeInt, Required: true, Description: "Port on the nodes."},
			"target_pools": {Type: schema.TypeList, Required: true, Elem: attr.StringElem(), Description: "Names of the pools that get the traffic."},
			"settings": {
				Type: schema.TypeList, Optional: true, MaxItems: 1,
				Description: "Without this block Claudie uses the PROXY protocol and no sticky sessions. From Claudie v0.9.7.",
				Elem: &schema.Resource{Schema: attributes{
					"proxy_protocol":  {Type: schema.TypeBool, Required: true, Description: "Whether connections to the nodes start with a PROXY protocol header."},
					"sticky_sessions": {Type: schema.TypeBool, Required: true, Description: "Whether a client keeps going to the same node."},
				}},
			},
		}},
	}
}

func balancersSchema() *schema.Schema {
	return &schema.Schema{
		Type: schema.TypeList, Optional: true,
		Description: "One load balancer.",
		Elem: &schema.Resource{Schema: attributes{
			"name":         {Type: schema.TypeString, Required: true, Description: "Name of the load balancer, of at most 28 characters."},
			"roles":        {Type: schema.TypeList, Required: true, Elem: attr.StringElem(), Description: "Names of the roles that it serves."},
			"pools":        {Type: schema.TypeList, Required: true, Elem: attr.StringElem(), Description: "Names of the pools that it runs on."},
			"targeted_k8s": {Type: schema.TypeString, Required: true, Description: "Name of the cluster behind it."},
			"dns": {
				Type: schema.TypeList, Optional: true, MaxItems: 1,
				Description: "Its DNS record. Claudie needs this block.",
				Elem: &schema.Resource{Schema: attributes{
					"dns_zone":          {Type: schema.TypeString, Required: true, Description: "Zone that gets the record."},
					"provider":          {Type: schema.TypeString, Required: true, Description: "Name of one of the `providers`, which hosts that zone."},
					"hostname":          {Type: schema.TypeString, Optional: true, Description: "Name of the record in the zone. Claudie makes one up without it."},
					"alternative_names": {Type: schema.TypeList, Optional: true, Elem: attr.StringElem(), Description: "More names in the zone. From Claudie v0.9.8."},
				}},
			},
		}},
	}
}

func statusSchema() *schema.Schema {
	return &schema.Schema{
		Type: schema.TypeList, Computed: true,
		Description: "What Claudie last reported.",
		Elem: &schema.Resource{Schema: attributes{
			"state": {Type: schema.TypeString, Computed: true, Description: "State of the whole manifest, such as `IN_PROGRESS`, `DONE` or `WATCHING_FOR_CHANGES`."},
			"clusters": {
				Type: schema.TypeList, Computed: true,
				Description: "Each cluster's progress, by name.",
				Elem: &schema.Resource{Schema: attributes{
					"name":    {Type: schema.TypeString, Computed: true, Description: "Name of the cluster."},
					"state":   {Type: schema.TypeString, Computed: true, Description: "Its state, such as `IN_PROGRESS`, `DONE` or `ERROR`."},
					"phase":   {Type: schema.TypeString, Computed: true, Description: "The stage that its build is in."},
					"message": {Type: schema.TypeString, Computed: true, Description: "What is being done, or why it failed."},
				}},
			},
		}},
	}
}

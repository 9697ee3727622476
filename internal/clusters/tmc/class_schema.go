package tmc

import (
	"cmp"
	"errors"
	"maps"
	"math"
	"strings"
	"time"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/validation"

	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/timeouts"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/deadline"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/tmc/classspec"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/tmc/objectmeta"
)

const (
	groupNameKey     = "cluster_group_name"
	proxyNameKey     = "proxy_name"
	managedKey       = "tmc_managed"
	kubeconfigKey    = "kubeconfig"
	clusterClassKey  = "cluster_class"
	variablesKey     = "cluster_variables"
	nodePoolKey      = "nodepool"
	addonKey         = "core_addon"
	typeKey          = "type"
	podRangesKey     = "pod_cidr_blocks"
	serviceRangesKey = "service_cidr_blocks"
	serviceDomainKey = "service_domain"

	timeoutPolicyKey     = "timeout_policy"
	timeoutKey           = "timeout"
	waitForKubeconfigKey = "wait_for_kubeconfig"
	failOnTimeoutKey     = "fail_on_timeout"

	// maxMinutes is a century, and also stands for no limit.
	maxMinutes = 100 * 365 * 24 * 60
)

func classClusterSchema() attributes {
	name := func(description string) *schema.Schema {
		return &schema.Schema{Type: schema.TypeString, Description: description, Required: true, ForceNew: true, ValidateDiagFunc: attr.Valid(attr.ParseName)}
	}
	return attributes{
		managementClusterKey:      name("Management cluster or Supervisor that builds the cluster."),
		provisionerKey:            name("Provisioner (on a Supervisor, the vSphere namespace) that holds the cluster."),
		nameKey:                   name("Name of the cluster, unique in its provisioner."),
		importedPoolsKey:          importedPoolsSchema(),
		lifecycle.WaitForReadyKey: lifecycle.WaitForReadySchema(),
		lifecycle.ReadyKey:        lifecycle.ReadySchema(),
		metaKey:                   objectmeta.Schema(),
		timeoutPolicyKey:          timeoutPolicySchema(),
		specKey: attr.OptionalBlock("What the cluster is. It must be given. Every argument changes in place, if TMC takes the change.", attributes{
			groupNameKey:     groupNameSchema(),
			proxyNameKey:     {Type: schema.TypeString, Description: "Name of the proxy configuration in TMC that the cluster uses.", Optional: true},
			imageRegistryKey: {Type: schema.TypeString, Description: "Name of the image registry configuration in TMC that the cluster uses.", Optional: true},
			managedKey:       {Type: schema.TypeBool, Description: "Whether TMC manages the cluster.", Computed: true},
			kubeconfigKey: {
				Type:        schema.TypeString,
				Description: "Kubeconfig that logs in through the Tanzu CLI, in base64 as TMC gives it. Empty until TMC has one.",
				Computed:    true,
				Sensitive:   true,
			},
			topologyKey: classTopologySchema(),
		}),
	}
}

func classTopologySchema() *schema.Schema {
	return requiredBlock("How the cluster fills in its class.", attributes{
		versionKey:      requiredText("Kubernetes release, such as `v1.26.5+vmware.2-fips.1-tkg.1`. A change upgrades the cluster."),
		clusterClassKey: serversChoice("Name of the ClusterClass, such as `tanzukubernetescluster`."),
		variablesKey: {
			Type: schema.TypeString,
			Description: "JSON object with a value for each variable of the class that you set. It is checked at plan against the class's schema, and what the server adds causes no diff. " +
				"A change may make the platform replace nodes.",
			Required:         true,
			ValidateDiagFunc: attr.Valid(parseClusterVariables),
			DiffSuppressFunc: classspec.SameVariables,
		},
		controlPlaneKey: classControlPlaneSchema(),
		networkKey:      classNetworkSchema(),
		addonKey: {
			Type:        schema.TypeList,
			Description: "A component that the cluster cannot run without. Those that are not listed are left to the server.",
			Optional:    true,
			Computed:    true,
			Elem: &schema.Resource{Schema: attributes{
				typeKey:     requiredText("What it does, such as `cni`."),
				providerKey: requiredText("What does it, such as `antrea`."),
			}},
		},
		nodePoolKey: {
			Type:        schema.TypeList,
			Description: "A node pool, matched by name. Pools of the cluster that are not listed here are left alone. No change to a pool replaces the cluster.",
			Required:    true,
			Elem: &schema.Resource{Schema: attributes{
				nameKey: {
					Type:             schema.TypeString,
					Description:      "Name of the pool, unique in the cluster. With another name, a new pool is made and then the old one is deleted.",
					Required:         true,
					ValidateDiagFunc: attr.Valid(attr.ParseName),
				},
				descriptionKey: {Type: schema.TypeString, Description: "Free text shown in the TMC console.", Optional: true},
				specKey:        classspec.PoolSchema(),
			}},
		},
	})
}

func classControlPlaneSchema() *schema.Schema {
	machines := classspec.MachinesSchema()
	machines[classspec.ReplicasKey].Description = "Number of control plane nodes, usually 1 or 3."
	machines[classspec.ReplicasKey].ValidateFunc = validation.IntBetween(1, math.MaxInt32)
	const unused = "Always empty, because the API has no such field here."
	maps.Copy(nested(machines[metaKey]), attributes{
		"uid":                         {Type: schema.TypeString, Description: unused, Computed: true},
		objectmeta.ResourceVersionKey: {Type: schema.TypeString, Description: unused, Computed: true},
		descriptionKey: {
			Type:        schema.TypeString,
			Description: "Has no effect, because the API has no such field here. It is accepted, with a warning, so that existing configurations work.",
			Optional:    true,
		},
	})
	return requiredBlock("The nodes that run Kubernetes itself.", machines)
}

func classNetworkSchema() *schema.Schema {
	ranges := func(of string) *schema.Schema {
		return &schema.Schema{
			Type:        schema.TypeList,
			Description: "Address ranges of " + of + ", in CIDR notation. Unset leaves them to the server.",
			Optional:    true,
			Computed:    true,
			Elem:        cidrElem(),
		}
	}
	network := attr.OptionalBlock("Addressing inside the cluster. Unset leaves it to the server.", attributes{
		podRangesKey:     ranges("pods"),
		serviceRangesKey: ranges("services"),
		serviceDomainKey: serversChoice("DNS domain of services, such as `cluster.local`."),
	})

	network.Computed = true
	return network
}

func timeoutPolicySchema() *schema.Schema {
	return attr.OptionalBlock("How long to wait, and for what. Its defaults also hold without the block.", attributes{
		timeoutKey: {
			Type:         schema.TypeInt,
			Description:  "Limit in minutes on each create, update and delete, retries included; `0` means none. A value in `timeouts` wins over it.",
			Optional:     true,
			Default:      int(defaultLimit / time.Minute),
			ValidateFunc: validation.IntBetween(0, maxMinutes),
		},
		waitForKubeconfigKey: {
			Type:        schema.TypeBool,
			Description: "Whether create and update also wait until TMC has a kubeconfig.",
			Optional:    true,
			Default:     true,
		},
		failOnTimeoutKey: {
			Type: schema.TypeBool,
			Description: "Whether a create or update that runs out of time fails. With `false` it gives a warning, `ready` stays `false`, and the next plan shows an update that goes on. " +
				"A delete that runs out of time always fails and keeps the state.",
			Optional: true,
			Default:  true,
		},
	})

}

func parseClusterVariables(text string) (api.Variables, error) {
	if strings.TrimSpace(text) == "" {
		return nil, errors.New(`must be a JSON object; write "{}" for none`)
	}
	return api.ParseVariables(text)
}

// timeoutPolicy is the timeout_policy block, or its defaults.
type timeoutPolicy struct {
	waitForKubeconfig, failOnTimeout bool
}

func expandPolicy(d attr.Getter) timeoutPolicy {
	values := attr.Values(d, timeoutPolicyKey)
	if !values.Has(timeoutPolicyKey) {
		return timeoutPolicy{waitForKubeconfig: true, failOnTimeout: true}
	}
	b := values.Block(timeoutPolicyKey)
	return timeoutPolicy{waitForKubeconfig: b.Bool(waitForKubeconfigKey), failOnTimeout: b.Bool(failOnTimeoutKey)}
}

func classClusterLimit(_ timeouts.Operation, cluster cty.Value) deadline.Limit {
	limit := deadline.Limit{Duration: defaultLimit, Setting: timeoutPolicyKey + "." + timeoutKey}
	if minutes := attr.At(cluster, limit.Setting); minutes.IsSet() {
		limit.Duration = time.Duration(cmp.Or(minutes.Float(), maxMinutes)) * time.Minute
	}
	return limit
}

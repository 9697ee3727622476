package tmc

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/validation"

	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/tmc/objectmeta"
)

const (
	readyWaitTimeoutKey = "ready_wait_timeout"
	forceDeleteKey      = "force_delete"
	statusKey           = "status"
	groupKey            = "cluster_group"
	proxyKey            = "proxy"

	attachKey         = "attach_k8s_cluster"
	kubeconfigFileKey = "kubeconfig_file"
	kubeconfigRawKey  = "kubeconfig_raw"

	serviceVsphereKey = "tkg_service_vsphere"
	vsphereKey        = "tkg_vsphere"
	awsKey            = "tkg_aws"

	// fixed ends the description of what only a new cluster can have otherwise.
	fixed = " It cannot be changed."
)

var kindKeys = []string{serviceVsphereKey, vsphereKey, awsKey}

func clusterSchema() map[string]*schema.Schema {
	return map[string]*schema.Schema{
		managementClusterKey: {
			Type:             schema.TypeString,
			Description:      "Management cluster that builds the cluster. Leave it unset to attach a cluster.",
			Optional:         true,
			Default:          api.AttachedName,
			ForceNew:         true,
			ValidateDiagFunc: attr.Valid(attr.ParseName),
		},
		provisionerKey: {
			Type:             schema.TypeString,
			Description:      "Provisioner (on a Supervisor, the vSphere namespace) that holds the cluster. Leave it unset to attach a cluster.",
			Optional:         true,
			Default:          api.AttachedName,
			ForceNew:         true,
			ValidateDiagFunc: attr.Valid(attr.ParseName),
		},
		nameKey: {
			Type:             schema.TypeString,
			Description:      "Name of the cluster, unique in its provisioner.",
			Required:         true,
			ForceNew:         true,
			ValidateDiagFunc: attr.Valid(attr.ParseName),
		},
		readyWaitTimeoutKey: {
			Type:             schema.TypeString,
			Description:      "Limit on each create, update and delete, retries included, such as `\"90m\"`. `\"default\"` means 60 minutes. `\"0s\"` makes create and update return without waiting, as `wait_for_ready = false` does, and leaves the limit at 60 minutes. A value in `timeouts` wins over it.",
			Optional:         true,
			Default:          "default",
			ValidateDiagFunc: attr.Valid(parseReadyWait),
		},
		forceDeleteKey: {
			Type:        schema.TypeBool,
			Description: "Whether a delete makes TMC drop its record without waiting for the cluster, whose machines or agents may then be left running. Apply it before you destroy. For a delete that has already begun, set `" + forceDeleteVariable + "` to the cluster's ID.",
			Optional:    true,
			Default:     false,
		},
		statusKey: {
			Type:        schema.TypeMap,
			Description: "The cluster's `type`, `phase`, `health`, `k8s_version`, `node_count`, `k8s_provider_type`, `k8s_provider_version`, `infra_provider` and `infra_provider_region`.",
			Computed:    true,
			Elem:        attr.StringElem(),
		},
		installerLinkKey:          installerSchema("Address of the manifest that connects the cluster. It gives the agent's credentials to anyone, with no login."),
		executionCmdKey:           installerSchema("Shell command that connects the cluster."),
		importedPoolsKey:          importedPoolsSchema(),
		lifecycle.WaitForReadyKey: lifecycle.WaitForReadySchema(),
		lifecycle.ReadyKey:        lifecycle.ReadySchema(),
		metaKey:                   objectmeta.Schema(),
		attachKey:                 attachSchema(),
		specKey:                   specSchema(),
	}
}

func attachSchema() *schema.Schema {
	// planReplacement does the work of ForceNew, which would also replace an imported cluster.
	const replaces = " Changing or removing it **forces replacement**; giving a first one, as after an import, does not."
	return &schema.Schema{
		Type:        schema.TypeList,
		Description: "Access to the cluster that is to be attached. With a kubeconfig, TMC's manifest is applied there and the apply waits for the cluster to connect.",
		Optional:    true,
		MaxItems:    1,
		Elem: &schema.Resource{Schema: map[string]*schema.Schema{
			kubeconfigFileKey: {
				Type:        schema.TypeString,
				Description: "Path of a kubeconfig whose current context is that cluster." + replaces,
				Optional:    true,
			},
			kubeconfigRawKey: {
				Type:        schema.TypeString,
				Description: "Text of such a kubeconfig, in place of `kubeconfig_file`." + replaces,
				Optional:    true,
				Sensitive:   true,
				DiffSuppressFunc: attr.SameParsed(func(text string) (string, error) {
					return strings.TrimSpace(strings.ReplaceAll(text, "\r\n", "\n")), nil
				}),
			},
			descriptionKey: {
				Type:         schema.TypeString,
				Description:  "A note that is kept in state only.",
				Optional:     true,
				ValidateFunc: validation.StringIsNotWhiteSpace,
			},
		}},
	}
}

func specSchema() *schema.Schema {
	return &schema.Schema{
		Type:        schema.TypeList,
		Description: "What the cluster is. It takes one of `tkg_service_vsphere`, `tkg_vsphere` and `tkg_aws`, or none for an attached cluster.",
		Optional:    true,
		MaxItems:    1,
		// An import cannot know whether the user spells out a spec that says nothing.
		DiffSuppressFunc: func(_, _, _ string, d *schema.ResourceData) bool {
			return d.Id() != "" && saysNothing(attr.NewConfig(d.GetRawState())) && saysNothing(attr.NewConfig(d.GetRawConfig()))
		},
		Elem: &schema.Resource{Schema: map[string]*schema.Schema{
			groupKey: groupNameSchema(),
			proxyKey: {
				Type:        schema.TypeString,
				Description: "Name of the proxy configuration in TMC that the cluster uses." + fixed,
				Optional:    true,
			},
			imageRegistryKey: {
				Type:        schema.TypeString,
				Description: "Name of the image registry configuration in TMC that the cluster uses." + fixed,
				Optional:    true,
			},
			serviceVsphereKey: serviceVsphereSchema(),
			vsphereKey:        vsphereSchema(),
			awsKey:            awsSchema(),
		}},
	}
}

// saysNothing reports whether a cluster's spec is absent or holds only defaults.
func saysNothing(cluster attr.Config) bool {
	spec := cluster.Block(specKey)
	return cluster.Attr(specKey).Value().IsWhollyKnown() &&
		cmp.Or(spec.Attr(groupKey).String(), defaultGroup) == defaultGroup &&
		spec.Attr(proxyKey).String() == "" && spec.Attr(imageRegistryKey).String() == "" &&
		!slices.ContainsFunc([]string{serviceVsphereKey, vsphereKey, awsKey}, func(kind string) bool { return spec.Block(kind).IsSet() })
}

func groupNameSchema() *schema.Schema {
	return &schema.Schema{
		Type:             schema.TypeString,
		Description:      "Cluster group that the cluster is in.",
		Optional:         true,
		Default:          defaultGroup,
		ValidateDiagFunc: attr.Valid(attr.ParseName),
	}
}

func parseReadyWait(text string) (time.Duration, error) {
	if strings.EqualFold(strings.TrimSpace(text), "default") {
		return defaultLimit, nil
	}
	if wait, err := attr.ParseDurationOrZero(text); err == nil && wait == 0 {
		return 0, nil
	}
	return attr.ParseDuration(text)
}

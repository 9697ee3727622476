package pf9

import (
	"math"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/validation"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
)

const (
	passwordKey        = "password"
	retainKey          = "max_backups_to_retain"
	runtimeConfigKey   = "api_server_runtime_config"
	apiFlagsKey        = "api_server_flags"
	controllerFlagsKey = "controller_manager_flags"
	schedulerFlagsKey  = "scheduler_flags"
)

const (
	defaultStorage    = "local"
	defaultBackupPath = "/etc/pf9/etcd-backup"
	defaultRetain     = 3
)

func blockSchema() map[string]*schema.Schema {
	return map[string]*schema.Schema{
		addonsKey:   addonsSchema(),
		registryKey: registrySchema(),
		etcdKey:     etcdSchema(),
		backupKey:   backupSchema(),
		k8sKey:      k8sSchema(),
	}
}

// Nothing in the block is computed, since that would change its hash.
func addonsSchema() *schema.Schema {
	return &schema.Schema{
		Type:        schema.TypeSet,
		Description: "An add-on to manage. Those without a block are left alone, and removing a block leaves its add-on as it is.",
		Optional:    true,
		Elem: &schema.Resource{Schema: map[string]*schema.Schema{
			nameKey: {
				Type:             schema.TypeString,
				Description:      "Type of the add-on: `coredns`, `kubernetes-dashboard`, `metrics-server`, `monitoring`, `metallb`, `kubevirt`, `luigi` or `metal3`.",
				Required:         true,
				ValidateDiagFunc: attr.Valid(parseAddonName),
			},
			"enabled": {
				Type:        schema.TypeBool,
				Description: "Whether it is installed. `false` uninstalls it.",
				Optional:    true,
				Default:     true,
			},
			"version": {
				Type:        schema.TypeString,
				Description: "Its version. Unset keeps the installed one, or takes the server's default.",
				Optional:    true,
			},
			"params": {
				Type:        schema.TypeMap,
				Description: "Parameters, laid over those that it has. One that is not named keeps its value.",
				Optional:    true,
				Elem:        attr.StringElem(),
			},
		}},
	}
}

func registrySchema() *schema.Schema {
	return &schema.Schema{
		Type:        schema.TypeList,
		Description: "Registry that the cluster's own images are pulled from.",
		Optional:    true,
		MaxItems:    1,
		Elem: &schema.Resource{Schema: map[string]*schema.Schema{
			"url": {
				Type:         schema.TypeString,
				Description:  "Address of the registry.",
				Required:     true,
				ValidateFunc: validation.StringIsNotWhiteSpace,
			},
			"repo_path": {
				Type:        schema.TypeString,
				Description: "Path of the images in it.",
				Optional:    true,
			},
			"username": {
				Type:        schema.TypeString,
				Description: "Account to pull as.",
				Optional:    true,
			},
			passwordKey: {
				Type:             schema.TypeString,
				Description:      "That account's password. Unset keeps the server's while `url` and `username` stay as they are; `\"\"` removes it.",
				DiffSuppressFunc: keepsPassword,
				Optional:         true,
				Sensitive:        true,
			},
			"cert_path": {
				Type:        schema.TypeString,
				Description: "Path, on the nodes, of the registry's certificate.",
				Optional:    true,
			},
			"skip_tls": {
				Type:        schema.TypeBool,
				Description: "Whether nodes accept any certificate from it.",
				Optional:    true,
			},
			"self_signed_certs": {
				Type:        schema.TypeBool,
				Description: "Whether its certificate is self-signed.",
				Optional:    true,
			},
		}},
	}
}

// keepsPassword is for a generated configuration, in which Terraform leaves every secret unset.
func keepsPassword(_, _, _ string, d *schema.ResourceData) bool {
	state, config := attr.NewConfig(d.GetRawState()).Block(registryKey), attr.NewConfig(d.GetRawConfig()).Block(registryKey)
	same := func(key string) bool { return attr.Same(state.Attr(key).Value(), config.Attr(key).Value()) }
	return d.Id() != "" && config.IsSet() && config.Attr(passwordKey).IsUnset() && same("url") && same("username")
}

func etcdSchema() *schema.Schema {
	return &schema.Schema{
		Type:        schema.TypeList,
		Description: "Settings of etcd.",
		Optional:    true,
		Computed:    true,
		MaxItems:    1,
		Elem: &schema.Resource{Schema: map[string]*schema.Schema{
			"data_dir": {
				Type:        schema.TypeString,
				Description: "Folder on the masters that holds etcd's data.",
				Optional:    true,
				Computed:    true,
				ForceNew:    true,
			},
			"election_timeout_ms": {
				Type:         schema.TypeInt,
				Description:  "Election timeout in milliseconds. `0` means etcd's own default.",
				Optional:     true,
				Computed:     true,
				ForceNew:     true,
				ValidateFunc: validation.IntBetween(0, math.MaxInt32),
			},
			"heartbeat_interval_ms": {
				Type:         schema.TypeInt,
				Description:  "Heartbeat interval in milliseconds. `0` means etcd's own default.",
				Optional:     true,
				Computed:     true,
				ForceNew:     true,
				ValidateFunc: validation.IntBetween(0, math.MaxInt32),
			},
			"enable_encryption": attr.Computed(schema.TypeBool, "Whether secrets are encrypted at rest."),
			"version":           attr.Computed(schema.TypeString, "Version of etcd, if the server reports it."),
		}},
	}
}

func backupSchema() *schema.Schema {
	return &schema.Schema{
		Type:        schema.TypeList,
		Description: "Backups of etcd, with `daily`, `interval` or both. Without this block they are off.",
		Optional:    true,
		MaxItems:    1,
		Elem: &schema.Resource{Schema: map[string]*schema.Schema{
			"storage_type": {
				Type:             schema.TypeString,
				Description:      "Where backups go. Only `local` exists.",
				Optional:         true,
				Default:          defaultStorage,
				ValidateDiagFunc: attr.Valid(parseStorage),
				DiffSuppressFunc: attr.SameParsed(parseStorage),
			},
			"storage_local_path": {
				Type:         schema.TypeString,
				Description:  "Folder on the masters that holds them.",
				Optional:     true,
				Default:      defaultBackupPath,
				ValidateFunc: validation.StringIsNotWhiteSpace,
			},
			"daily": {
				Type:        schema.TypeList,
				Description: "One backup a day.",
				Optional:    true,
				MaxItems:    1,
				Elem: &schema.Resource{Schema: map[string]*schema.Schema{
					"backup_time": {
						Type:             schema.TypeString,
						Description:      "Time of day, as 24-hour `HH:MM`.",
						Optional:         true,
						Default:          "02:00",
						ValidateDiagFunc: attr.Valid(parseTimeOfDay),
						DiffSuppressFunc: attr.SameParsed(parseTimeOfDay),
					},
					retainKey: {
						Type:         schema.TypeInt,
						Description:  "How many of these backups are kept.",
						Optional:     true,
						Default:      defaultRetain,
						ValidateFunc: validation.IntBetween(1, math.MaxInt32),
					},
				}},
			},
			"interval": {
				Type:        schema.TypeList,
				Description: "Backups at a fixed interval.",
				Optional:    true,
				MaxItems:    1,
				Elem: &schema.Resource{Schema: map[string]*schema.Schema{
					"backup_interval": {
						Type:             schema.TypeString,
						Description:      "Whole hours or minutes between backups, such as `2h` or `45m`.",
						Required:         true,
						ValidateDiagFunc: attr.Valid(parseInterval),
						DiffSuppressFunc: attr.SameParsed(parseInterval),
					},
					retainKey: {
						Type:         schema.TypeInt,
						Description:  "How many of these backups are kept.",
						Optional:     true,
						Default:      defaultRetain,
						ValidateFunc: validation.IntBetween(1, math.MaxInt32),
					},
				}},
			},
		}},
	}
}

func k8sSchema() *schema.Schema {
	return &schema.Schema{
		Type:             schema.TypeList,
		Description:      "Extra settings of the Kubernetes control plane. An empty block is the same as none.",
		Optional:         true,
		ForceNew:         true,
		MaxItems:         1,
		DiffSuppressFunc: bothEmpty,
		Elem: &schema.Resource{Schema: map[string]*schema.Schema{
			runtimeConfigKey: {
				Type:        schema.TypeString,
				Description: "Value of the API server's `--runtime-config`.",
				Optional:    true,
				ForceNew:    true,
			},
			apiFlagsKey: {
				Type:        schema.TypeList,
				Description: "Flags of the API server, in order.",
				Optional:    true,
				ForceNew:    true,
				Elem:        &schema.Schema{Type: schema.TypeString, ValidateFunc: validation.StringIsNotWhiteSpace},
			},
			controllerFlagsKey: {
				Type:        schema.TypeList,
				Description: "Flags of the controller manager, in order.",
				Optional:    true,
				ForceNew:    true,
				Elem:        &schema.Schema{Type: schema.TypeString, ValidateFunc: validation.StringIsNotWhiteSpace},
			},
			schedulerFlagsKey: {
				Type:        schema.TypeList,
				Description: "Flags of the scheduler, in order.",
				Optional:    true,
				ForceNew:    true,
				Elem:        &schema.Schema{Type: schema.TypeString, ValidateFunc: validation.StringIsNotWhiteSpace},
			},
		}},
	}
}

// bothEmpty hides the difference between an empty k8s_config and none, which would replace the cluster.
func bothEmpty(_, _, _ string, d *schema.ResourceData) bool {
	config := attr.NewConfig(d.GetRawConfig()).Block(k8sKey)
	if d.Id() == "" || !config.Value().IsWhollyKnown() || config.Attr(runtimeConfigKey).String() != "" {
		return false
	}
	for _, key := range []string{apiFlagsKey, controllerFlagsKey, schedulerFlagsKey} {
		if len(config.Attr(key).Items()) > 0 {
			return false
		}
	}
	return k8sIsEmpty(attr.Prior(d, k8sKey).Block(k8sKey))
}

func k8sIsEmpty(b attr.Block) bool {
	return b.String(runtimeConfigKey) == "" && len(b.Strings(apiFlagsKey))+len(b.Strings(controllerFlagsKey))+len(b.Strings(schedulerFlagsKey)) == 0
}

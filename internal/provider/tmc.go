package provider

import (
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/tmc"
	tmcclusters "github.com/fleetpool/terraform-provider-fleetpool/internal/clusters/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	tmcpools "github.com/fleetpool/terraform-provider-fleetpool/internal/nodepools/tmc"
)

const defaultCloudEndpoint = "console.tanzu.broadcom.com"

func tmcSystem() system {
	return system{
		block:  tmc.System,
		schema: tmcSchema(),
		connect: func(block attr.Config, opts client.Options) (any, error) {
			config, err := tmcConfig(block)
			if err != nil {
				return nil, err
			}
			return tmc.New(config, opts), nil
		},
		inEnvironment: tmcInEnvironment,
		types: []lifecycle.Type{
			tmcclusters.GroupType(), tmcclusters.ClusterType(), tmcpools.NodePoolType(), tmcclusters.ClassClusterType(), tmcpools.ClassPoolType(),
		},
	}
}

// The block has no Default or DefaultFunc: they would not apply without the
// block, and the variables must work alone.
func tmcSchema() *schema.Schema {
	return &schema.Schema{
		Type:        schema.TypeList,
		Description: "Connection to Tanzu Mission Control. Each argument falls back to the variable it names, with or without this block.",
		Optional:    true,
		MaxItems:    1,
		Elem: &schema.Resource{Schema: map[string]*schema.Schema{
			"endpoint": {
				Type:             schema.TypeString,
				Description:      "Host of the TMC API, with a port if it is not 443. It is always reached over HTTPS. Variable `TMC_ENDPOINT`.",
				Optional:         true,
				ValidateDiagFunc: attr.ValidOrEmpty(client.ParseEndpoint),
			},
			"project_id": {
				Type:        schema.TypeString,
				Description: "Project that every call is made in. Variable `PROJECT_ID`.",
				Optional:    true,
			},
			"vmw_cloud_api_token": {
				Type:        schema.TypeString,
				Description: "API token for the SaaS login. It cannot be combined with `self_managed`. Variable `VMW_CLOUD_API_TOKEN`.",
				Optional:    true,
				Sensitive:   true,
			},
			"vmw_cloud_endpoint": {
				Type:             schema.TypeString,
				Description:      "Host that trades the API token for an access token. Variable `VMW_CLOUD_ENDPOINT`. Default `" + defaultCloudEndpoint + "`.",
				Optional:         true,
				ValidateDiagFunc: attr.ValidOrEmpty(client.ParseEndpoint),
			},
			"self_managed": tmcSelfManagedSchema(),
			"insecure_allow_unverified_ssl": {
				Type:        schema.TypeBool,
				Description: "Accept any server certificate, for logins too. Variable `INSECURE_ALLOW_UNVERIFIED_SSL`. Default `false`.",
				Optional:    true,
			},
			"ca_file": {
				Type:        schema.TypeString,
				Description: "Path of a PEM file with the authorities to trust, in place of the system's. Variable `CA_FILE`.",
				Optional:    true,
			},
			"ca_cert": {
				Type:        schema.TypeString,
				Description: "The same authorities as PEM text. It wins over `ca_file`. Variable `CA_CERT`.",
				Optional:    true,
				Sensitive:   true,
			},
			"client_auth_cert_file": {
				Type:        schema.TypeString,
				Description: "Path of a PEM client certificate for mutual TLS. It needs a key. Variable `CLIENT_AUTH_CERT_FILE`.",
				Optional:    true,
			},
			"client_auth_key_file": {
				Type:        schema.TypeString,
				Description: "Path of that certificate's PEM key. Variable `CLIENT_AUTH_KEY_FILE`.",
				Optional:    true,
			},
			"client_auth_cert": {
				Type:        schema.TypeString,
				Description: "The client certificate as PEM text. It wins over `client_auth_cert_file`. Variable `CLIENT_AUTH_CERT`.",
				Optional:    true,
				Sensitive:   true,
			},
			"client_auth_key": {
				Type:        schema.TypeString,
				Description: "The client key as PEM text. It wins over `client_auth_key_file`. Variable `CLIENT_AUTH_KEY`.",
				Optional:    true,
				Sensitive:   true,
			},
		}},
	}
}

func tmcSelfManagedSchema() *schema.Schema {
	return &schema.Schema{
		Type:        schema.TypeList,
		Description: "Password login to TMC Self-Managed. Its three variables select it even without this block.",
		Optional:    true,
		MaxItems:    1,
		Elem: &schema.Resource{Schema: map[string]*schema.Schema{
			"oidc_issuer": {
				Type:             schema.TypeString,
				Description:      "Host of the Pinniped supervisor, usually `pinniped-supervisor.` followed by the endpoint. Variable `OIDC_ISSUER`.",
				Optional:         true,
				ValidateDiagFunc: attr.ValidOrEmpty(client.ParseEndpoint),
			},
			"username": {
				Type:        schema.TypeString,
				Description: "Account to log in as. Variable `TMC_SM_USERNAME`.",
				Optional:    true,
			},
			"password": {
				Type:        schema.TypeString,
				Description: "That account's password. Variable `TMC_SM_PASSWORD`.",
				Optional:    true,
				Sensitive:   true,
			},
		}},
	}
}

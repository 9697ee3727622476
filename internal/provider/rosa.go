package provider

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/ocm"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/nodepools/rosa"
)

const (
	defaultOCMURL      = "https://api.openshift.com"
	defaultOCMLoginURL = "https://sso.redhat.com/auth/realms/redhat-external/protocol/openid-connect/token"
	defaultOCMClientID = "cloud-services"
)

func rosaSystem() system {
	return system{
		block:  ocm.System,
		schema: rosaSchema(),
		connect: func(block attr.Config, opts client.Options) (any, error) {
			config, err := rosaConfig(block)
			if err != nil {
				return nil, err
			}
			return ocm.New(config, opts), nil
		},
		inEnvironment: func() bool {
			set := func(key string) bool {
				return rosaSetting(attr.NewConfig(cty.NullVal(cty.DynamicPseudoType)), key) != ""
			}
			return set("token") || set("refresh_token") || (set("client_id") && set("client_secret"))
		},
		types: rosa.Types(),
	}
}

func rosaSchema() *schema.Schema {
	return &schema.Schema{
		Type:        schema.TypeList,
		Description: "Connection to Red Hat's OpenShift Cluster Manager (OCM), for ROSA. An argument that is unset falls back to the variable it names, with or without this block; an empty one does not.",
		Optional:    true,
		MaxItems:    1,
		Elem: &schema.Resource{Schema: map[string]*schema.Schema{
			"url": {
				Type:             schema.TypeString,
				Description:      "Address of the OCM API. Variable `RHCS_URL`. Default `" + defaultOCMURL + "`.",
				Optional:         true,
				ValidateDiagFunc: attr.ValidOrEmpty(client.ParseEndpoint),
			},
			"token_url": {
				Type:             schema.TypeString,
				Description:      "Address that issues access tokens. Variable `RHCS_TOKEN_URL`. Default `" + defaultOCMLoginURL + "`.",
				Optional:         true,
				ValidateDiagFunc: attr.ValidOrEmpty(client.ParseEndpoint),
			},
			"token": {
				Type:        schema.TypeString,
				Description: "An offline, refresh or access token. An access token alone cannot be renewed, so it may not outlast a wait. Variable `RHCS_TOKEN`.",
				Optional:    true,
				Sensitive:   true,
			},
			"refresh_token": {
				Type:        schema.TypeString,
				Description: "A refresh or offline token, to renew an access token given in `token`. Variable `RHCS_REFRESH_TOKEN`.",
				Optional:    true,
				Sensitive:   true,
			},
			"client_id": {
				Type:        schema.TypeString,
				Description: "ID of a service account, or of the client that a refresh token was issued to. Variable `RHCS_CLIENT_ID`. Default `" + defaultOCMClientID + "`.",
				Optional:    true,
			},
			"client_secret": {
				Type:        schema.TypeString,
				Description: "The service account's secret. It counts only with `client_id`. Variable `RHCS_CLIENT_SECRET`.",
				Optional:    true,
				Sensitive:   true,
			},
			"trusted_cas": {
				Type:        schema.TypeString,
				Description: "PEM text of the authorities to trust, in place of the system's. Variable `RHCS_TRUSTED_CAS`.",
				Optional:    true,
			},
			"insecure": {
				Type:        schema.TypeBool,
				Description: "Accept any server certificate, for logins too. Default `false`.",
				Optional:    true,
			},
		}},
	}
}

// rosaSetting lets an argument win over its variable even when it is empty, as the vendor's provider does.
func rosaSetting(block attr.Config, key string) string {
	if argument := block.Attr(key); argument.IsSet() {
		return strings.TrimSpace(string(client.DecodeText([]byte(argument.String()))))
	}
	return strings.TrimSpace(os.Getenv("RHCS_" + strings.ToUpper(key)))
}

func rosaSettingError(key string, err error) error {
	return fmt.Errorf("%s (or RHCS_%s) %w", key, strings.ToUpper(key), err)
}

func rosaConfig(block attr.Config) (config ocm.Config, err error) {
	if config.URL, err = client.ParseEndpoint(cmp.Or(rosaSetting(block, "url"), defaultOCMURL)); err != nil {
		return config, rosaSettingError("url", err)
	}
	config.TLS = &tls.Config{MinVersion: tls.VersionTLS12, InsecureSkipVerify: block.Attr("insecure").Bool()} //nolint:gosec // Only when the user asks.
	if pem := rosaSetting(block, "trusted_cas"); pem != "" {
		if config.TLS.RootCAs, err = client.CertPool([]byte(pem)); err != nil {
			return config, rosaSettingError("trusted_cas", err)
		}
	}
	config.Login, err = rosaLogin(block)
	return config, err
}

func rosaLogin(block attr.Config) (login ocm.Login, err error) {
	if login.TokenURL, err = client.ParseEndpoint(cmp.Or(rosaSetting(block, "token_url"), defaultOCMLoginURL)); err != nil {
		return login, rosaSettingError("token_url", err)
	}
	for _, key := range []string{"token", "refresh_token"} {
		if err := login.Tokens.Add(rosaSetting(block, key)); err != nil {
			return login, rosaSettingError(key, err)
		}
	}
	id, secret := rosaSetting(block, "client_id"), rosaSetting(block, "client_secret")
	login.ClientID = cmp.Or(id, defaultOCMClientID)
	switch {
	case id != "" && secret != "":
		login.ClientSecret = secret
	case !login.Tokens.Empty():
	case secret != "":
		return login, rosaSettingError("client_secret", errors.New("needs client_id (or RHCS_CLIENT_ID)"))
	default:
		return login, errors.New("no credentials: set RHCS_TOKEN (or token), or RHCS_CLIENT_ID and RHCS_CLIENT_SECRET (or client_id and client_secret)")
	}
	return login, nil
}

package provider

import (
	"cmp"
	"fmt"
	"os"
	"strings"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/pf9"
	pf9clusters "github.com/fleetpool/terraform-provider-fleetpool/internal/clusters/pf9"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
)

const (
	pf9DefaultTenant = "service"
	pf9DefaultRegion = "RegionOne"
)

func pf9System() system {
	return system{
		block:  pf9.System,
		schema: pf9Schema(),
		connect: func(block attr.Config, opts client.Options) (any, error) {
			config, err := pf9Config(block)
			if err != nil {
				return nil, err
			}
			return pf9.New(config, opts), nil
		},
		inEnvironment: func() bool {
			unset := attr.NewConfig(cty.NullVal(cty.String))
			return unset.OrEnv("DU_FQDN") != "" && unset.OrEnv("DU_USERNAME") != "" && pf9Password(unset) != ""
		},
		types: pf9clusters.Types(),
	}
}

func pf9Schema() *schema.Schema {
	return &schema.Schema{
		Type:        schema.TypeList,
		Description: "Connection to Platform9. Each argument falls back to the variable it names, with or without this block.",
		Optional:    true,
		MaxItems:    1,
		Elem: &schema.Resource{Schema: map[string]*schema.Schema{
			"account_url": {
				Type:             schema.TypeString,
				Description:      "URL of the account. Without a scheme it is reached over HTTPS. Variable `DU_FQDN`.",
				Optional:         true,
				ValidateDiagFunc: attr.ValidOrEmpty(client.ParseEndpoint),
			},
			"username": {
				Type:        schema.TypeString,
				Description: "User to log in as. Variable `DU_USERNAME`.",
				Optional:    true,
			},
			"password": {
				Type:        schema.TypeString,
				Description: "That user's password. Variable `DU_PASSWORD`.",
				Optional:    true,
				Sensitive:   true,
			},
			"tenant": {
				Type:        schema.TypeString,
				Description: "Name or ID of the tenant. Variable `DU_TENANT`. Default `" + pf9DefaultTenant + "`.",
				Optional:    true,
			},
			"region": {
				Type:        schema.TypeString,
				Description: "Region that the clusters are in. Variable `DU_REGION`. Default `" + pf9DefaultRegion + "`.",
				Optional:    true,
			},
		}},
	}
}

func pf9Config(block attr.Config) (config pf9.Config, err error) {
	account := block.Attr("account_url").OrEnv("DU_FQDN")
	config = pf9.Config{
		Username: block.Attr("username").OrEnv("DU_USERNAME"),
		Password: pf9Password(block.Attr("password")),
		Tenant:   cmp.Or(block.Attr("tenant").OrEnv("DU_TENANT"), pf9DefaultTenant),
		Region:   cmp.Or(block.Attr("region").OrEnv("DU_REGION"), pf9DefaultRegion),
	}
	var missing []string
	for _, part := range [][2]string{
		{account, "account_url (or DU_FQDN)"}, {config.Username, "username (or DU_USERNAME)"}, {config.Password, "password (or DU_PASSWORD)"},
	} {
		if part[0] == "" {
			missing = append(missing, part[1])
		}
	}
	if len(missing) > 0 {
		return config, fmt.Errorf("the login needs %s", strings.Join(missing, " and "))
	}
	if config.AccountURL, err = client.ParseEndpoint(account); err != nil {
		return config, fmt.Errorf("account_url (or DU_FQDN) %w", err)
	}
	return config, nil
}

// pf9Password drops only a line ending, since a password may start or end with a space.
func pf9Password(argument attr.Config) string {
	return strings.TrimRight(cmp.Or(string(client.DecodeText([]byte(argument.String()))), os.Getenv("DU_PASSWORD")), "\r\n")
}

package pf9

import (
	"cmp"
	"context"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/pf9"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
)

const methodKey = "authentication_method"

func parseMethod(text string) (string, error) {
	return attr.Choice{api.AuthToken, api.AuthPassword, api.AuthCertificate}.Parse(cmp.Or(text, api.AuthToken))
}

func dataSourceKubeconfig() *schema.Resource {
	secret := func(s *schema.Schema) *schema.Schema {
		s.Sensitive = true
		return s
	}
	return &schema.Resource{
		Description: "Fetches a kubeconfig for a Platform9 cluster. Its credentials are stored in state.",
		Schema: map[string]*schema.Schema{
			idKey: idSchema("UUID of the cluster."),
			methodKey: {
				Type: schema.TypeString,
				Description: "`token` (the default) uses the provider's Keystone token, `password` embeds the provider's username and password, " +
					"and `certificate` has a client certificate issued. Only `password` gives the same text at each read.",
				Optional:         true,
				ValidateDiagFunc: attr.Valid(parseMethod),
			},
			"raw": secret(attr.Computed(schema.TypeString, "The kubeconfig as YAML.")),
			// SDKv2 cannot mark one attribute of a computed block.
			"kubeconfigs": secret(computedBlocks("One entry for each context.", map[string]*schema.Schema{
				nameKey:                  attr.Computed(schema.TypeString, "Name of the context."),
				"cluster":                attr.Computed(schema.TypeString, "Name of its cluster."),
				"username":               attr.Computed(schema.TypeString, "Name of its user."),
				"host":                   attr.Computed(schema.TypeString, "URL of the Kubernetes API."),
				"insecure":               attr.Computed(schema.TypeBool, "Whether the server's certificate goes unchecked."),
				"cluster_ca_certificate": attr.Computed(schema.TypeString, "The cluster's certificate authority, as base64 of PEM."),
				"client_certificate":     attr.Computed(schema.TypeString, "Client certificate of the `certificate` method, as base64 of PEM."),
				"client_key":             secret(attr.Computed(schema.TypeString, "That certificate's key, as base64 of PEM.")),
				"token":                  secret(attr.Computed(schema.TypeString, "Bearer token of the other two methods.")),
			})),
		},
		ReadWithoutTimeout: reading("the kubeconfig of cluster", readKubeconfig),
	}
}

func readKubeconfig(ctx context.Context, c *api.Client, d *schema.ResourceData) (attr.Block, error) {
	method, err := parseMethod(attr.Values(d, methodKey).String(methodKey))
	if err != nil {
		return nil, err
	}
	config, err := c.Kubeconfig(ctx, configuredID(d), method)
	var contexts []attr.Block
	for _, k := range config.Contexts {
		contexts = append(contexts, attr.Block{
			nameKey: k.Name, "cluster": k.Cluster, "username": k.User, "host": k.Host, "insecure": k.Insecure,
			"cluster_ca_certificate": k.CA, "client_certificate": k.Certificate, "client_key": k.Key, "token": k.Token,
		})
	}
	return attr.Block{"raw": config.Raw, "kubeconfigs": attr.List(contexts...)}, err
}

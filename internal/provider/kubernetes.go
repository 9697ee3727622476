package provider

import (
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/claudie"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/kube"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/clusters/claudie"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
)

func kubernetesSystem() system {
	return system{
		block:  kube.System,
		schema: kubernetesSchema(),
		connect: func(block attr.Config, opts client.Options) (any, error) {
			config, err := kubernetesConfig(block, serviceAccountDir)
			if err != nil {
				return nil, err
			}
			cluster, err := kube.New(config, opts)
			if err != nil {
				return nil, err
			}
			return api.New(cluster), nil
		},
		inEnvironment: func() bool { return kubernetesInEnvironment(serviceAccountDir) },
		types:         []lifecycle.Type{claudie.ManifestType(), claudie.KubeconfigType()},
	}
}

func kubernetesSchema() *schema.Schema {
	arguments := connectionArguments()
	for key, variable := range kubernetesVariables {
		arguments[key].Description += " Variable `" + variable + "`."
	}
	arguments["config_paths"].Description += " It is separated like `PATH`."
	return &schema.Schema{
		Type: schema.TypeList,
		Description: "Connection to the Kubernetes cluster that Claudie runs on. Each argument falls back to the variable it names, with or without this block. " +
			"With no kubeconfig and no host, a pod's own service account is used. `KUBECONFIG` and `~/.kube/config` are not read unless named.",
		Optional: true,
		MaxItems: 1,
		Elem:     &schema.Resource{Schema: arguments},
	}
}

func connectionArguments() map[string]*schema.Schema {
	return map[string]*schema.Schema{
		"config_path":              {Type: schema.TypeString, Optional: true, Description: "Path of a kubeconfig; `~` is expanded. It cannot be combined with `config_paths`."},
		"config_paths":             {Type: schema.TypeList, Optional: true, Elem: attr.StringElem(), Description: "Paths of kubeconfigs to merge; the first to define a name wins."},
		"config_content":           {Type: schema.TypeString, Optional: true, Sensitive: true, Description: "A kubeconfig as text, in place of `config_path` or `config_paths`. To take it from one of this provider's data sources, read that through a second provider configuration with an `alias`."},
		"config_context":           {Type: schema.TypeString, Optional: true, Description: "Context to use in place of the current one."},
		"config_context_auth_info": {Type: schema.TypeString, Optional: true, Description: "User entry to use in place of the context's."},
		"config_context_cluster":   {Type: schema.TypeString, Optional: true, Description: "Cluster entry to use in place of the context's."},
		"host":                     {Type: schema.TypeString, Optional: true, ValidateDiagFunc: attr.ValidOrEmpty(client.ParseEndpoint), Description: "Address of the API server; HTTPS if it has no scheme."},
		"token":                    {Type: schema.TypeString, Optional: true, Sensitive: true, Description: "Bearer token."},
		"username":                 {Type: schema.TypeString, Optional: true, Description: "Account for HTTP basic authentication."},
		"password":                 {Type: schema.TypeString, Optional: true, Sensitive: true, Description: "That account's password."},
		"client_certificate":       {Type: schema.TypeString, Optional: true, Description: "Client certificate as PEM text."},
		"client_key":               {Type: schema.TypeString, Optional: true, Sensitive: true, Description: "That certificate's key as PEM text."},
		"cluster_ca_certificate":   {Type: schema.TypeString, Optional: true, Description: "Authorities to trust, as PEM text."},
		"insecure":                 {Type: schema.TypeBool, Optional: true, Description: "Accept any server certificate. Unset, the kubeconfig decides."},
		"tls_server_name":          {Type: schema.TypeString, Optional: true, Description: "Name to expect in the server's certificate, in place of the host."},
		"proxy_url":                {Type: schema.TypeString, Optional: true, Sensitive: true, Description: "An `http`, `https` or `socks5` proxy, in place of `HTTPS_PROXY`."},
		"exec": {
			Type:        schema.TypeList,
			Description: "A credential plugin. It runs without a terminal, and again when its token expires or is refused.",
			Optional:    true,
			MaxItems:    1,
			Elem: &schema.Resource{Schema: map[string]*schema.Schema{
				"api_version": {Type: schema.TypeString, Required: true, Description: "Version of the ExecCredential that it prints, such as `client.authentication.k8s.io/v1`."},
				"command":     {Type: schema.TypeString, Required: true, Description: "Program to run."},
				"args":        {Type: schema.TypeList, Optional: true, Elem: attr.StringElem(), Description: "Its arguments."},
				"env":         {Type: schema.TypeMap, Optional: true, Sensitive: true, Elem: attr.StringElem(), Description: "Variables to add to its environment."},
			}},
		},
	}
}

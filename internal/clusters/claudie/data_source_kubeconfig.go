package claudie

import (
	"context"
	"errors"
	"fmt"

	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/report/advice"
)

const (
	kubeconfigName = "fleetpool_claudie_kubeconfig"

	usualNamespace = "claudie"

	manifestIDKey       = "manifest_id"
	clusterKey          = "cluster"
	claudieNamespaceKey = "claudie_namespace"
	kubeconfigKey       = "kubeconfig"
)

// KubeconfigType registers the kubeconfig data source.
func KubeconfigType() lifecycle.Type {
	return lifecycle.Type{Name: kubeconfigName, DataSource: dataSourceKubeconfig}
}

func dataSourceKubeconfig() *schema.Resource {
	return &schema.Resource{
		Description:        "The administrator's kubeconfig of a cluster that Claudie has built. It is stored in state.",
		ReadWithoutTimeout: dataSourceKubeconfigRead,
		Schema: attributes{
			manifestIDKey: {
				Type: schema.TypeString, Required: true, ValidateDiagFunc: attr.Valid(parseManifestID),
				Description: "`NAMESPACE/NAME` of the manifest. With the resource's `id` here, the read comes after the first build.",
			},
			clusterKey: {
				Type: schema.TypeString, Required: true, ValidateDiagFunc: attr.Valid(attr.ParseName),
				Description: "Name of a Kubernetes cluster in that manifest.",
			},
			claudieNamespaceKey: {
				Type: schema.TypeString, Optional: true, Default: usualNamespace, ValidateDiagFunc: attr.Valid(attr.ParseName),
				Description: "Namespace that Claudie itself runs in, where it stores kubeconfigs.",
			},
			kubeconfigKey: {Type: schema.TypeString, Computed: true, Sensitive: true, Description: "Text of the kubeconfig."},
		},
	}
}

func parseManifestID(id string) ([]string, error) {
	parts, err := manifestIDForm.Split(id)
	if err != nil {
		return nil, fmt.Errorf("must have the form %s, not %q", manifestIDForm, id)
	}
	return parts, nil
}

func dataSourceKubeconfigRead(ctx context.Context, d *schema.ResourceData, meta any) diag.Diagnostics {
	args := attr.Values(d, manifestIDKey, clusterKey, claudieNamespaceKey)
	manifest, err := parseManifestID(args.String(manifestIDKey))
	if err != nil {
		return diag.FromErr(err)
	}
	cluster, home := args.String(clusterKey), args.String(claudieNamespaceKey)
	object := advice.Object{Noun: "the kubeconfig of", ID: manifestIDForm.Join(manifest[0], manifest[1], cluster)}
	c, err := connect(meta)
	if errors.Is(err, lifecycle.ErrUnknownConfig) {
		err = fmt.Errorf("%w; add depends_on for what it comes from, so that the read waits for the apply", err)
	}
	if err != nil {
		return object.Failed("reading", err)
	}

	secrets, err := c.KubeconfigSecrets(ctx, home, manifest[0], manifest[1], cluster)
	switch {
	case err != nil:
		return object.Failed("reading", err)
	case len(secrets) == 0:
		return object.Failed("reading", fmt.Errorf("namespace %s has no Secret for it; check the names and %s, and that the cluster has been built", home, claudieNamespaceKey))
	case len(secrets) > 1:
		return object.Failed("reading", fmt.Errorf("the Secrets %s and %s in namespace %s are both labelled as it", secrets[0].Metadata.Name, secrets[1].Metadata.Name, home))
	case len(secrets[0].Data[kubeconfigKey]) == 0:
		return object.Failed("reading", fmt.Errorf("the Secret %s/%s has nothing under the key kubeconfig", home, secrets[0].Metadata.Name))
	}
	d.SetId(object.ID)
	return diag.FromErr(d.Set(kubeconfigKey, string(secrets[0].Data[kubeconfigKey])))
}

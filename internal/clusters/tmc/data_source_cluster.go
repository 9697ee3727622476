package tmc

import (
	"cmp"
	"context"

	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/deadline"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/health"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/tmc/classspec"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/tmc/objectmeta"
)

func dataSourceCluster() *schema.Resource {
	attributes := readOnly(clusterSchema(), attachKey, forceDeleteKey)
	attributes[readyWaitTimeoutKey] = &schema.Schema{
		Type:             schema.TypeString,
		Description:      "If set, wait this long for the cluster to be `READY` and healthy, and fail if it is not. Unset or `\"0s\"` reads the cluster as it is.",
		Optional:         true,
		ValidateDiagFunc: attr.ValidOrEmpty(parseReadyWait),
	}
	return &schema.Resource{
		Description:        "Reads a Tanzu Mission Control cluster, with all its node pools. Of one that is built from a ClusterClass it reads only the status, group and metadata.",
		Schema:             attributes,
		ReadWithoutTimeout: dataSourceClusterRead,
	}
}

// readOnly turns the attributes of either family's resource into its data source's.
func readOnly(resource attributes, without ...string) attributes {
	attributes := attr.ReadOnly(resource, nameKeys...)
	for _, key := range append(without, importedPoolsKey, lifecycle.WaitForReadyKey) {
		delete(attributes, key)
	}
	attributes[lifecycle.ReadyKey].Description = "Whether the cluster is `READY` and healthy."
	attributes[metaKey].Description = "Metadata of the cluster in TMC, with the labels and annotations that TMC added."
	attributes[specKey].Description = "The cluster as described for the resource, with every pool and all that the server added."
	return attributes
}

func dataSourceClusterRead(ctx context.Context, d *schema.ResourceData, meta any) diag.Diagnostics {
	name := expandName(attr.Values(d, nameKeys...))
	object := clusterObject(name.String())
	c, err := lifecycle.Connect[*api.Client](meta, api.System)
	if err != nil {
		return object.Failed("reading", err)
	}
	cluster, err := c.GetCluster(ctx, name, client.Recent())
	if err != nil {
		return object.Failed("reading", err)
	}
	seen := clusterToSettle(c, name).See(cluster)
	// The schema has validated it, and unset gives zero.
	if wait, _ := parseReadyWait(attr.Values(d, readyWaitTimeoutKey).String(readyWaitTimeoutKey)); wait > 0 {
		ctx, cancel := deadline.Limit{Duration: wait, Setting: readyWaitTimeoutKey}.Apply(ctx)
		defer cancel()
		if seen, err = clusterToSettle(c, name).Await(ctx, cluster, health.Goal{}); err != nil {
			return object.Failed("waiting for", err)
		}
		cluster = seen.Copy
	}
	members, err := listPools(ctx, c, cluster)
	if err != nil {
		return object.Failed("reading", err)
	}

	d.SetId(object.ID)
	return diag.FromErr(withInstaller(attr.Block{
		metaKey:            attr.List(objectmeta.Flatten(cluster.Meta)),
		specKey:            attr.List(flattenSpec(cluster.Spec, members)),
		statusKey:          flattenStatus(cluster),
		lifecycle.ReadyKey: seen.Health.State == health.Ready,
	}, cluster).Store(d))
}

func dataSourceClassCluster() *schema.Resource {
	return &schema.Resource{
		Description:        "Reads a Tanzu Mission Control cluster that is built from a ClusterClass, with all its node pools and variables.",
		Schema:             readOnly(classClusterSchema(), timeoutPolicyKey),
		ReadWithoutTimeout: dataSourceClassClusterRead,
	}
}

func dataSourceClassClusterRead(ctx context.Context, d *schema.ResourceData, meta any) diag.Diagnostics {
	name := expandName(attr.Values(d, nameKeys...))
	object := clusterObject(name.String())
	c, err := lifecycle.Connect[*api.Client](meta, api.System)
	if err != nil {
		return object.Failed("reading", err)
	}
	cluster, err := c.GetClassCluster(ctx, name)
	if err != nil {
		return object.Failed("reading", err)
	}
	all, poolsErr := c.ListClassPools(ctx, name)
	common, healthErr := readCommon(ctx, c, cluster)
	kubeconfig, kubeconfigErr := c.GetKubeconfig(ctx, name)
	if err := cmp.Or(poolsErr, healthErr, kubeconfigErr); err != nil {
		return object.Failed("reading", err)
	}

	d.SetId(object.ID)
	spec := flattenClassSpec(cluster.Spec)
	spec[kubeconfigKey], spec.Block(topologyKey)[nodePoolKey] = kubeconfig.Content, blocks(all, classspec.FlattenPool)
	return diag.FromErr(attr.Block{
		metaKey:            attr.List(objectmeta.Flatten(cluster.Meta)),
		specKey:            attr.List(spec),
		lifecycle.ReadyKey: classClusterHealth(classClusterToSettle(c, name).Judge(cluster).Health, common, false).State == health.Ready,
	}.Store(d))
}

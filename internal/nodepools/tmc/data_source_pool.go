package tmc

import (
	"context"

	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/deadline"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/health"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/tmc/objectmeta"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/tmc/settle"
)

// DataSourceClusterNodePool declares the node pool data source.
func DataSourceClusterNodePool() *schema.Resource {
	attributes := attr.ReadOnly(poolSchema(), managementClusterKey, provisionerKey, clusterKey, nameKey)
	delete(attributes, lifecycle.WaitForReadyKey)
	delete(attributes, clusterUIDKey)
	attributes[lifecycle.ReadyKey].Description = "Whether the pool's phase is `READY`."
	attributes[objectmeta.Key].Description = "Metadata of the pool in TMC, with the labels and annotations that TMC added."
	attributes[specKey].Description = "The pool's nodes, as described for the resource."
	attributes[readyWaitTimeoutKey] = &schema.Schema{
		Type:             schema.TypeString,
		Description:      "If set, wait this long for the pool to be `READY`, and fail if it is not. Unset reads the pool as it is.",
		Optional:         true,
		ValidateDiagFunc: attr.ValidOrEmpty(attr.ParseDuration),
	}
	return &schema.Resource{
		Description:        "Reads a node pool of a Tanzu Mission Control cluster.",
		Schema:             attributes,
		ReadWithoutTimeout: dataSourcePoolRead,
	}
}

func dataSourcePoolRead(ctx context.Context, d *schema.ResourceData, meta any) diag.Diagnostics {
	name := expandName(attr.Values(d, poolKeys...))
	object := poolObject(poolID(name))
	c, err := lifecycle.Connect[*api.Client](meta, api.System)
	if err != nil {
		return object.Failed("reading", err)
	}
	pool, err := c.GetPool(ctx, name, client.Recent())
	if err != nil {
		return object.Failed("reading", err)
	}
	seen := settle.Pool(c, name).See(pool)
	if limit, err := attr.ParseDuration(attr.Values(d, readyWaitTimeoutKey).String(readyWaitTimeoutKey)); err == nil {
		ctx, cancel := deadline.Limit{Duration: limit, Setting: readyWaitTimeoutKey}.Apply(ctx)
		defer cancel()
		if seen, err = settle.Pool(c, name).Await(ctx, pool, health.Goal{}); err != nil {
			return object.Failed("waiting for", err)
		}
	}

	d.SetId(object.ID)
	values := flattenPool(name, seen.Copy)
	values[lifecycle.ReadyKey] = seen.Health.State == health.Ready
	return diag.FromErr(values.Store(d))
}

package tmc

import (
	"context"

	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/health"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/tmc/classspec"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/tmc/settle"
)

func dataSourceClassPool() *schema.Resource {
	attributes := attr.ReadOnly(classPoolSchema(), poolNameKeys...)
	delete(attributes, lifecycle.WaitForReadyKey)
	delete(attributes, clusterUIDKey)
	attributes[lifecycle.ReadyKey].Description = "Whether the pool's phase is `READY`."
	attributes[annotationsKey].Description = "Annotations of the pool in TMC, with those that TMC added."
	attributes[specKey].Description = "The pool's nodes, as described for the resource, with all that the server added."
	return &schema.Resource{
		Description:        "Reads a node pool of a Tanzu Mission Control cluster that is built from a ClusterClass.",
		Schema:             attributes,
		ReadWithoutTimeout: dataSourceClassPoolRead,
	}
}

func dataSourceClassPoolRead(ctx context.Context, d *schema.ResourceData, meta any) diag.Diagnostics {
	name := expandName(attr.Values(d, poolNameKeys...))
	object := poolObject(poolID(name))
	c, err := lifecycle.Connect[*api.Client](meta, api.System)
	if err != nil {
		return object.Failed("reading", err)
	}
	pool, err := c.GetClassPool(ctx, api.ClassPoolName(name), client.Recent())
	if err != nil {
		return object.Failed("reading", err)
	}
	d.SetId(object.ID)
	values := classspec.FlattenPool(pool)
	values[annotationsKey] = attr.Map(pool.Meta.Annotations)
	values[phaseKey], values[lifecycle.ReadyKey] = string(pool.Status.Phase), settle.ClassPool(c, pool.FullName).Judge(pool).Health.State == health.Ready
	return diag.FromErr(values.Store(d))
}

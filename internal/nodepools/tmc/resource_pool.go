// Package tmc holds the node pools of Tanzu Mission Control.
package tmc

import (
	"context"
	"errors"

	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/advice"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/deadline"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/importid"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/lifecycle"
)

// ResourceName is the type name of the node pool resource and data source.
const ResourceName = "fleetpool_tmc_cluster_node_pool"

var poolIDForm = importid.Form{Parts: []string{"MANAGEMENT_CLUSTER", "PROVISIONER", "CLUSTER", "POOL"}, Separator: "/"}

// NodePoolType registers the node pool.
func NodePoolType() lifecycle.Type {
	return lifecycle.Type{
		Name:       ResourceName,
		Resource:   ResourceNodePool,
		DataSource: DataSourceClusterNodePool,
		ID:         poolIDForm,
		List:       ListFamily(ClusterResourceName, listPools),
		Vendor: lifecycle.Vendor{
			Type: "tanzu-mission-control_cluster_node_pool",
			// The vendor's ID is NAME:CLUSTER, which does not say where the cluster is.
			Adapt: func(state attr.Block) { AdaptVendorState(state, poolID(expandName(state))) },
		},
		Volatile:   []lifecycle.Nested{{Block: MetaKey, Attribute: ResourceVersionKey}},
		Resettable: []string{MetaKey},
		IDFrom:     []string{managementClusterKey, provisionerKey, clusterKey, nameKey},
		Marks:      []string{MetaKey + "." + annotationsKey},
		Size:       &lifecycle.Size{Count: specKey + "." + nodeCountKey},
		Pool:       &lifecycle.Pool{MaxName: 63},
	}
}

// ResourceNodePool declares the node pool resource.
func ResourceNodePool() *schema.Resource {
	attributes := poolSchema()
	return &schema.Resource{
		Description: "A node pool of a Tanzu Mission Control cluster that is not built from a ClusterClass. " +
			"Create and update return when the pool is `READY` and shows the change; delete returns when it is gone.",
		Schema:                         attributes,
		CreateWithoutTimeout:           resourcePoolCreate,
		ReadWithoutTimeout:             resourcePoolRead,
		UpdateWithoutTimeout:           resourcePoolUpdate,
		DeleteWithoutTimeout:           resourcePoolDelete,
		Importer:                       importid.Importer(poolIDForm, attributes, readyWaitTimeoutKey),
		Timeouts:                       deadline.Timeouts(),
		CustomizeDiff:                  lifecycle.PlanReady(statusKey),
		ValidateRawResourceConfigFuncs: []schema.ValidateRawResourceConfigFunc{attr.Check(checkPool)},
	}
}

func resourcePoolCreate(ctx context.Context, d *schema.ResourceData, meta any) diag.Diagnostics {
	want := expandPool(attr.Values(d, poolKeys...))
	object := poolObject(poolID(want.FullName))
	c, err := lifecycle.Connect[*api.Client](meta, api.System)
	if err != nil {
		return object.NotCreated(err)
	}
	ctx, cancel := lifecycle.Bound(ctx, d, schema.TimeoutCreate, poolLimit(d))
	defer cancel()

	created, err := c.CreatePool(ctx, want)
	if err != nil {
		return object.NotCreated(err)
	}
	d.SetId(object.ID) // Before the wait, so that a timeout or Ctrl-C still records the pool.

	pool, err := PoolSubject(c, want.FullName).Wait(ctx, Write[api.Pool]{To: want, Reply: created, ShownIsEnough: !lifecycle.Waits(d)})
	diags := storePool(d, want.FullName, pool, err == nil && pool.Status.Phase == api.PhaseReady)
	if err != nil {
		return append(diags, object.CreateUnsettled(err)...)
	}
	return diags
}

func resourcePoolRead(ctx context.Context, d *schema.ResourceData, meta any) diag.Diagnostics {
	object := poolObject(d.Id())
	c, name, err := locatePool(d, meta)
	if err != nil {
		return object.Failed("reading", err)
	}
	pool, err := c.GetPool(ctx, name, client.Recent())
	if errors.Is(err, client.ErrNotFound) {
		d.SetId("")
		return nil
	}
	if err != nil {
		return object.Failed("reading", err)
	}
	return storePool(d, name, pool, lifecycle.Refreshed(d, PhaseHealth(pool.Status.Phase)))
}

func resourcePoolUpdate(ctx context.Context, d *schema.ResourceData, meta any) diag.Diagnostics {
	object := poolObject(d.Id())
	c, name, err := locatePool(d, meta)
	if err != nil {
		return object.NotUpdated(d, err)
	}
	ctx, cancel := lifecycle.Bound(ctx, d, schema.TimeoutUpdate, poolLimit(d))
	defer cancel()

	from, to := expandPool(attr.Prior(d, poolKeys...)), expandPool(attr.Values(d, poolKeys...))
	update, err := c.UpdatePool(ctx, from, to)
	if client.Uncertain(err) {
		return append(storePool(d, name, update.Before, false), object.UpdateUnsettled(err)...)
	}
	if err != nil {
		return object.NotUpdated(d, err)
	}

	waits := lifecycle.Waits(d)
	pool, err := PoolSubject(c, name).Wait(ctx, Write[api.Pool]{From: from, To: to, Before: update.Before, Reply: update.After, ShownIsEnough: !waits})
	// Without a wait, READY after a write may be left from before it.
	ready := err == nil && pool.Status.Phase == api.PhaseReady && (waits || update.After == update.Before)
	diags := storePool(d, name, pool, ready)
	if err != nil {
		return append(diags, object.UpdateUnsettled(err)...)
	}
	return diags
}

func resourcePoolDelete(ctx context.Context, d *schema.ResourceData, meta any) diag.Diagnostics {
	object := poolObject(d.Id())
	c, name, err := locatePool(d, meta)
	if err != nil {
		return object.NotDeleted(err)
	}
	ctx, cancel := lifecycle.Bound(ctx, d, schema.TimeoutDelete, poolLimit(d))
	defer cancel()

	if err := c.DeletePool(ctx, name); err != nil {
		return object.NotDeleted(err)
	}
	if err := PoolSubject(c, name).WaitGone(ctx, UID(d)); err != nil {
		return object.NotDeleted(err)
	}
	return nil
}

func storePool(d *schema.ResourceData, name api.PoolName, pool *api.Pool, ready bool) diag.Diagnostics {
	values := flattenManagedPool(name, pool, attr.Values(d, poolKeys...))
	values[lifecycle.ReadyKey] = ready
	return diag.FromErr(values.Store(d))
}

// locatePool goes by the ID, which is all that an import has.
func locatePool(d *schema.ResourceData, meta any) (*api.Client, api.PoolName, error) {
	parts, err := poolIDForm.Split(d.Id())
	if err != nil {
		return nil, api.PoolName{}, err
	}
	c, err := lifecycle.Connect[*api.Client](meta, api.System)
	return c, api.PoolName{ManagementCluster: parts[0], Provisioner: parts[1], Cluster: parts[2], Name: parts[3]}, err
}

func poolID(name api.PoolName) string {
	return poolIDForm.Join(name.ManagementCluster, name.Provisioner, name.Cluster, name.Name)
}

func poolObject(id string) advice.Object {
	return advice.Object{Noun: "node pool", ID: id}
}

func poolLimit(d *schema.ResourceData) deadline.Limit {
	// The schema has validated it.
	limit, _ := attr.ParseDuration(attr.Values(d, readyWaitTimeoutKey).String(readyWaitTimeoutKey))
	return deadline.Limit{Duration: limit, Setting: readyWaitTimeoutKey}
}

// Package tmc holds the node pools of Tanzu Mission Control.
package tmc

import (
	"cmp"
	"context"
	"errors"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/importid"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/timeouts"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/deadline"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/marks"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/report/advice"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/tmc/family"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/tmc/objectmeta"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/tmc/poolspec"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/tmc/settle"
)

// ResourceName is the type name of the node pool resource and data source.
const ResourceName = "fleetpool_tmc_cluster_node_pool"

const (
	poolNoun = "node pool"
	maxName  = 63
)

var poolNameKeys = []string{managementClusterKey, provisionerKey, clusterKey, nameKey}

var poolIDForm = importid.Form{Parts: []string{"MANAGEMENT_CLUSTER", "PROVISIONER", "CLUSTER", "POOL"}, Separator: "/"}

// NodePoolType registers the node pool.
func NodePoolType() lifecycle.Type {
	size := &lifecycle.Size{Count: specKey + "." + poolspec.NodeCountKey}
	return lifecycle.Type{
		Name:       ResourceName,
		Resource:   ResourceNodePool,
		DataSource: DataSourceClusterNodePool,
		ID:         poolIDForm,
		List:       family.List(family.Cluster, listPools),
		Vendor: lifecycle.Vendor{
			Type: "tanzu-mission-control_cluster_node_pool",
			// The vendor's ID is NAME:CLUSTER, which does not say where the cluster is.
			Adapt: func(state attr.Block) { objectmeta.AdaptVendorState(state, poolID(expandName(state))) },
		},
		Noun:           poolNoun,
		DefaultLimit:   poolLimit,
		Status:         []string{statusKey, objectmeta.ResourceVersionPath},
		Reach:          objectmeta.Reach(),
		CheckSuccessor: checkCluster(false),
		Resettable:     []string{objectmeta.Key},
		IDFrom:         poolNameKeys,
		Marks:          objectmeta.Marks(),
		Size:           size,
		Nodes:          nodesSource(size).WithSuccessors(successorsBy(poolspec.Successors)),
		Pool:           &lifecycle.Pool{MaxName: maxName, StandIns: standIns((*api.Client).FindPools), ClusterUID: clusterUIDKey, Inherit: poolspec.Inherit},
		ReplacesNodes: func(prior, planned cty.Value) []attr.Config {
			return poolspec.ReplacesNodes(attr.NewConfig(prior).Block(specKey), attr.NewConfig(planned).Block(specKey))
		},
	}
}

// ResourceNodePool declares the node pool resource.
func ResourceNodePool() *schema.Resource {
	attributes := poolSchema()
	return &schema.Resource{
		Description: "A node pool of a Tanzu Mission Control cluster that is not built from a ClusterClass. " +
			"Create and update return when the pool is `READY` and shows the change; delete returns when it is gone.",
		Schema:               attributes,
		CreateWithoutTimeout: lifecycle.WithCall(resourcePoolCreate),
		ReadWithoutTimeout:   lifecycle.WithCall(resourcePoolRead),
		UpdateWithoutTimeout: lifecycle.WithCall(resourcePoolUpdate),
		DeleteWithoutTimeout: lifecycle.WithCall(resourcePoolDelete),
		Importer:             importid.Importer(poolIDForm, attributes, readyWaitTimeoutKey),
		Timeouts:             timeouts.Block(),
		CustomizeDiff:        lifecycle.WithCall(replaceWithCluster),
		ValidateRawResourceConfigFuncs: []schema.ValidateRawResourceConfigFunc{
			attr.Check(func(config attr.Config) diag.Diagnostics { return poolspec.Check(config.Block(specKey)) }),
		},
	}
}

func resourcePoolCreate(ctx context.Context, d *schema.ResourceData, call *lifecycle.Call) diag.Diagnostics {
	want := expandPool(attr.Values(d, poolKeys...))
	object := poolObject(poolID(want.FullName))
	c, err := lifecycle.Connect[*api.Client](call.Meta, api.System)
	if err != nil {
		return object.NotCreated(err)
	}

	created, err := c.CreatePool(ctx, want)
	if err != nil {
		return object.NotCreated(err)
	}
	d.SetId(object.ID) // Before the wait, so that a timeout or Ctrl-C still records the pool.

	pool, err := settle.Pool(c, want.FullName).Wait(ctx, settle.Created(call, want, created))
	diags := storePool(call, d, want.FullName, pool)
	if err != nil {
		return append(diags, object.CreateUnsettled(err)...)
	}
	return diags
}

func resourcePoolRead(ctx context.Context, d *schema.ResourceData, call *lifecycle.Call) diag.Diagnostics {
	object := poolObject(d.Id())
	c, name, err := locatePool(d.Id(), call.Meta)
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
	return storePool(call, d, name, settle.Pool(c, name).See(pool))
}

func resourcePoolUpdate(ctx context.Context, d *schema.ResourceData, call *lifecycle.Call) diag.Diagnostics {
	object := poolObject(d.Id())
	c, name, err := locatePool(d.Id(), call.Meta)
	if err != nil {
		return object.NotUpdated(d, err)
	}

	from, to := expandPool(attr.Prior(d, poolKeys...)), expandPool(attr.Values(d, poolKeys...))
	objectmeta.PinUID(call, &from.Meta, &to.Meta)
	update, err := c.UpdatePool(ctx, from, to)
	if client.Uncertain(err) {
		return append(storePool(call, d, name, settle.Pool(c, name).See(update.Before)), object.UpdateUnsettled(err)...)
	}
	if err != nil {
		return object.NotUpdated(d, err)
	}

	pool := settle.Pool(c, name)
	seen, err := pool.Wait(ctx, pool.Updated(call, from, to, update))
	diags := storePool(call, d, name, seen)
	if err != nil {
		return append(diags, object.UpdateUnsettled(err)...)
	}
	return diags
}

func resourcePoolDelete(ctx context.Context, d *schema.ResourceData, call *lifecycle.Call) diag.Diagnostics {
	c, name, err := locatePool(d.Id(), call.Meta)
	if err != nil {
		return poolObject(d.Id()).NotDeleted(err)
	}
	return deletePool(ctx, call, d.Id(), settle.Pool(c, name), func(ctx context.Context, uid string) error { return c.DeletePool(ctx, name, uid) })
}

func storePool(call *lifecycle.Call, d *schema.ResourceData, name api.PoolName, pool settle.Seen[api.Pool]) diag.Diagnostics {
	pool.Report(call)
	return diag.FromErr(flattenPoolAsWritten(name, pool.Copy, attr.Values(d, poolKeys...)).Store(d))
}

// standIns is the [lifecycle.Pool.StandIns] of the family whose pools find searches.
func standIns(find func(c *api.Client, ctx context.Context, cluster api.ClusterName, key, value string) ([]string, error)) func(context.Context, any, string, string) ([]string, error) {
	return func(ctx context.Context, meta any, id, mark string) ([]string, error) {
		c, name, err := locatePool(id, meta)
		if err != nil {
			return nil, err
		}
		return find(c, ctx, name.Parent(), marks.StandInFor, mark)
	}
}

// locatePool goes by the ID, which is all that an import has.
func locatePool(id string, meta any) (*api.Client, api.PoolName, error) {
	parts, err := poolIDForm.Split(id)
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
	return advice.Object{Noun: poolNoun, ID: id}
}

func poolLimit(_ timeouts.Operation, pool cty.Value) deadline.Limit {
	limit, _ := attr.ParseDuration(cmp.Or(attr.At(pool, readyWaitTimeoutKey).String(), defaultReadyWait)) // The schema has validated it.
	return deadline.Limit{Duration: limit, Setting: readyWaitTimeoutKey}
}

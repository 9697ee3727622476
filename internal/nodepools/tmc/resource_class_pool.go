package tmc

import (
	"context"
	"errors"
	"reflect"
	"time"

	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/customdiff"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/advice"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/deadline"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/importid"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/lifecycle"
)

// ClassPoolResourceName is the type name of the pool of a ClusterClass cluster.
const ClassPoolResourceName = "fleetpool_tmc_tanzu_kubernetes_node_pool"

var (
	classPoolLimit = deadline.Limit{Duration: time.Hour}
	poolNameKeys   = []string{managementClusterKey, provisionerKey, clusterKey, nameKey}
)

// ClassPoolType registers the pool of a ClusterClass cluster.
func ClassPoolType() lifecycle.Type {
	return lifecycle.Type{
		Name:       ClassPoolResourceName,
		Resource:   resourceClassPool,
		DataSource: dataSourceClassPool,
		ID:         poolIDForm,
		IDFrom:     poolNameKeys,
		Marks:      []string{annotationsKey},
		Size:       &lifecycle.Size{Count: specKey + "." + ReplicasKey},
		Pool:       &lifecycle.Pool{MaxName: 63},
		List:       ListFamily(ClassClusterResourceName, listClassPools),
	}
}

func resourceClassPool() *schema.Resource {
	attributes := classPoolSchema()
	return &schema.Resource{
		Description: "A node pool of a Tanzu Mission Control cluster that is built from a ClusterClass. " +
			"It lives beside `" + ClassClusterResourceName + "`, which leaves alone the pools that it does not list. " +
			"Create and update return when the pool is `READY` and shows the change; delete returns when it is gone. Each may take 60 minutes unless `timeouts` says otherwise.",
		Schema:               attributes,
		CreateWithoutTimeout: resourceClassPoolCreate,
		ReadWithoutTimeout:   resourceClassPoolRead,
		UpdateWithoutTimeout: resourceClassPoolUpdate,
		DeleteWithoutTimeout: resourceClassPoolDelete,
		Importer:             importid.Importer(poolIDForm, attributes),
		Timeouts:             deadline.Timeouts(),
		CustomizeDiff:        customdiff.Sequence(checkAgainstClass, lifecycle.PlanReady(phaseKey)),
	}
}

// ClassPoolSubject is a pool of a ClusterClass cluster as its waiter sees it.
func ClassPoolSubject(c *api.Client, name api.ClassPoolName) Subject[api.ClassPool] {
	return Subject[api.ClassPool]{
		Name: "node pool " + poolID(api.PoolName(name)),
		Get: func(ctx context.Context, fresh client.Freshness) (*api.ClassPool, error) {
			return c.GetClassPool(ctx, name, fresh)
		},
		Look:    func(pool *api.ClassPool) (api.Meta, Observation) { return pool.Meta, Observe(pool.Status) },
		Unshown: unshownInClassPool,
		SetsToWork: func(w Write[api.ClassPool]) bool {
			return !reflect.DeepEqual(w.Before.Spec, w.Reply.Spec) ||
				len(unshownInClassPool(&api.ClassPool{Spec: w.From.Spec}, &api.ClassPool{Spec: w.To.Spec}, w.Before)) > 0
		},
	}
}

// checkAgainstClass has nothing to check against until the cluster exists.
// Terraform plans the pool again just before it creates it.
func checkAgainstClass(ctx context.Context, d *schema.ResourceDiff, meta any) error {
	known := d.NewValueKnown(managementClusterKey) && d.NewValueKnown(provisionerKey) && d.NewValueKnown(clusterKey)
	if !known || (d.Id() != "" && !d.HasChanges(specKey+".0."+OverridesKey, specKey+".0."+workerClassKey)) {
		return nil
	}
	c, err := lifecycle.Connect[*api.Client](meta, api.System)
	var rules *ClassRules
	if err == nil {
		rules, err = classOf(ctx, c, expandName(attr.Values(d, poolNameKeys...)).Parent())
	}
	if errors.Is(err, lifecycle.ErrUnknownConfig) || errors.Is(err, client.ErrNotFound) {
		return nil
	}
	if rules == nil {
		return err
	}
	return rules.CheckPool(attr.NewConfig(d.GetRawConfig()).Block(specKey))
}

func classOf(ctx context.Context, c *api.Client, name api.ClusterName) (*ClassRules, error) {
	cluster, err := c.KnownClassCluster(ctx, name)
	if err != nil {
		return nil, err
	}
	return ClassInUse(ctx, c, cluster)
}

func resourceClassPoolCreate(ctx context.Context, d *schema.ResourceData, meta any) diag.Diagnostics {
	name := expandName(attr.Values(d, poolNameKeys...))
	object := classPoolObject(poolID(name))
	c, err := lifecycle.Connect[*api.Client](meta, api.System)
	if err != nil {
		return object.NotCreated(err)
	}
	ctx, cancel := lifecycle.Bound(ctx, d, schema.TimeoutCreate, classPoolLimit)
	defer cancel()

	user := attr.Values(d, classPoolKeys...)
	want := ExpandClassPool(name.Parent(), user)
	created, err := c.CreateClassPool(ctx, want)
	if err != nil {
		return object.NotCreated(err)
	}
	d.SetId(object.ID) // Before the wait, so that a timeout or Ctrl-C still records the pool.

	pool, err := ClassPoolSubject(c, want.FullName).Wait(ctx, Write[api.ClassPool]{To: want, Reply: created, ShownIsEnough: !lifecycle.Waits(d)})
	diags := storeClassPool(d, name, pool, user, err == nil && pool.Status.Phase == api.PhaseReady)
	if err != nil {
		return append(diags, object.CreateUnsettled(err)...)
	}
	return diags
}

func resourceClassPoolRead(ctx context.Context, d *schema.ResourceData, meta any) diag.Diagnostics {
	object := classPoolObject(d.Id())
	c, name, err := locatePool(d, meta)
	if err != nil {
		return object.Failed("reading", err)
	}
	pool, err := c.GetClassPool(ctx, api.ClassPoolName(name), client.Recent())
	if errors.Is(err, client.ErrNotFound) {
		d.SetId("")
		return nil
	}
	if err != nil {
		return object.Failed("reading", err)
	}
	user := attr.Values(d, classPoolKeys...)
	if imported := !user.Has(specKey); imported {
		rules, err := classOf(ctx, c, name.Parent())
		if err != nil {
			return object.Failed("importing", err)
		}
		user = ImportClassPool(pool, rules)
	}
	return storeClassPool(d, name, pool, user, lifecycle.Refreshed(d, PhaseHealth(pool.Status.Phase)))
}

func resourceClassPoolUpdate(ctx context.Context, d *schema.ResourceData, meta any) diag.Diagnostics {
	object := classPoolObject(d.Id())
	c, name, err := locatePool(d, meta)
	if err != nil {
		return object.NotUpdated(d, err)
	}
	ctx, cancel := lifecycle.Bound(ctx, d, schema.TimeoutUpdate, classPoolLimit)
	defer cancel()

	prior, user := attr.Prior(d, classPoolKeys...), attr.Values(d, classPoolKeys...)
	from, to := ExpandClassPool(name.Parent(), prior), ExpandClassPool(name.Parent(), user)
	InheritMachines(&to.Spec.Machines, from.Spec.Machines, attr.NewConfig(d.GetRawConfig()).Block(specKey))
	update, err := c.UpdateClassPool(ctx, from, to)
	if client.Uncertain(err) {
		return append(storeClassPool(d, name, update.Before, prior, false), object.UpdateUnsettled(err)...)
	}
	if err != nil {
		return object.NotUpdated(d, err)
	}

	write := Write[api.ClassPool]{From: from, To: to, Before: update.Before, Reply: update.After, ShownIsEnough: !lifecycle.Waits(d)}
	pool, err := ClassPoolSubject(c, to.FullName).Wait(ctx, write)
	diags := storeClassPool(d, name, pool, user, err == nil && pool.Status.Phase == api.PhaseReady && write.Conclusive())
	if err != nil {
		return append(diags, object.UpdateUnsettled(err)...)
	}
	return diags
}

func resourceClassPoolDelete(ctx context.Context, d *schema.ResourceData, meta any) diag.Diagnostics {
	object := classPoolObject(d.Id())
	c, name, err := locatePool(d, meta)
	if err != nil {
		return object.NotDeleted(err)
	}
	ctx, cancel := lifecycle.Bound(ctx, d, schema.TimeoutDelete, classPoolLimit)
	defer cancel()

	if err := c.DeleteClassPool(ctx, api.ClassPoolName(name)); err != nil {
		return object.NotDeleted(err)
	}
	if err := ClassPoolSubject(c, api.ClassPoolName(name)).WaitGone(ctx, ""); err != nil {
		return object.NotDeleted(err)
	}
	return nil
}

func storeClassPool(d *schema.ResourceData, name api.PoolName, pool *api.ClassPool, user attr.Block, ready bool) diag.Diagnostics {
	values := FlattenOwnClassPool(pool, user)
	values[annotationsKey] = attr.Map(OwnMeta(pool.Meta, api.Meta{Annotations: user.StringMap(annotationsKey)}).Annotations)
	values[managementClusterKey], values[provisionerKey], values[clusterKey] = name.ManagementCluster, name.Provisioner, name.Cluster
	values[phaseKey], values[lifecycle.ReadyKey] = string(pool.Status.Phase), ready
	return diag.FromErr(values.Store(d))
}

func classPoolObject(id string) advice.Object {
	return advice.Object{Noun: "node pool", ID: id}
}

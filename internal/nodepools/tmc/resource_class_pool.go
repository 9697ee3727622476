package tmc

import (
	"context"
	"errors"
	"time"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/customdiff"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/importid"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/timeouts"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/tmc/classrules"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/tmc/classspec"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/tmc/family"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/tmc/objectmeta"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/tmc/settle"
)

// ClassPoolResourceName is the type name of the pool of a ClusterClass cluster.
const ClassPoolResourceName = "fleetpool_tmc_tanzu_kubernetes_node_pool"

// classPoolKeys are the attributes that [classspec.ExpandPool] reads.
var classPoolKeys = []string{nameKey, descriptionKey, annotationsKey, specKey}

// ClassPoolType registers the pool of a ClusterClass cluster.
func ClassPoolType() lifecycle.Type {
	return lifecycle.Type{
		Name:           ClassPoolResourceName,
		Resource:       resourceClassPool,
		DataSource:     dataSourceClassPool,
		ID:             poolIDForm,
		IDFrom:         poolNameKeys,
		Marks:          []string{annotationsKey},
		Size:           classspec.Size(),
		Nodes:          nodesSource(classspec.Size()).WithSuccessors(successorsBy(classspec.Successors)),
		Pool:           &lifecycle.Pool{MaxName: maxName, StandIns: standIns((*api.Client).FindClassPools), ClusterUID: clusterUIDKey},
		CheckSuccessor: checkCluster(true),
		Noun:           poolNoun,
		DefaultLimit:   timeouts.Fixed(time.Hour),
		Status:         []string{phaseKey},
		Reach:          map[string][]string{descriptionKey: nil, annotationsKey: nil},
		List:           family.List(family.ClassCluster, listClassPools),
		ReplacesNodes: func(prior, planned cty.Value) []attr.Config {
			return classspec.ReplacesNodes(attr.NewConfig(prior).Block(specKey), attr.NewConfig(planned).Block(specKey), false)
		},
	}
}

func resourceClassPool() *schema.Resource {
	attributes := classPoolSchema()
	return &schema.Resource{
		Description: "A node pool of a Tanzu Mission Control cluster that is built from a ClusterClass. " +
			"It lives beside `" + family.ClassCluster + "`, which leaves alone the pools that it does not list. " +
			"Create and update return when the pool is `READY` and shows the change; delete returns when it is gone. Each may take 60 minutes unless `timeouts` says otherwise.",
		Schema:               attributes,
		CreateWithoutTimeout: lifecycle.WithCall(resourceClassPoolCreate),
		ReadWithoutTimeout:   lifecycle.WithCall(resourceClassPoolRead),
		UpdateWithoutTimeout: lifecycle.WithCall(resourceClassPoolUpdate),
		DeleteWithoutTimeout: lifecycle.WithCall(resourceClassPoolDelete),
		Importer:             importid.Importer(poolIDForm, attributes),
		Timeouts:             timeouts.Block(),
		CustomizeDiff:        customdiff.Sequence(lifecycle.WithCall(checkAgainstClass), lifecycle.WithCall(replaceWithCluster)),
		ValidateRawResourceConfigFuncs: []schema.ValidateRawResourceConfigFunc{
			attr.Check(func(config attr.Config) diag.Diagnostics { return classspec.CheckPool(config.Block(specKey)) }),
		},
	}
}

// checkAgainstClass has nothing to check against until the cluster exists.
// Terraform plans the pool again just before it creates it.
func checkAgainstClass(ctx context.Context, d *schema.ResourceDiff, call *lifecycle.Call) error {
	known := d.NewValueKnown(managementClusterKey) && d.NewValueKnown(provisionerKey) && d.NewValueKnown(clusterKey)
	if !known || (d.Id() != "" && !d.HasChanges(specKey+".0."+classspec.OverridesKey, specKey+".0."+classspec.WorkerClassKey)) {
		return nil
	}
	c, err := lifecycle.Connect[*api.Client](call.Meta, api.System)
	var rules *classrules.Rules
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

func classOf(ctx context.Context, c *api.Client, name api.ClusterName) (*classrules.Rules, error) {
	cluster, err := c.KnownClassCluster(ctx, name)
	if err != nil {
		return nil, err
	}
	return classrules.InUse(ctx, c, cluster)
}

func resourceClassPoolCreate(ctx context.Context, d *schema.ResourceData, call *lifecycle.Call) diag.Diagnostics {
	name := expandName(attr.Values(d, poolNameKeys...))
	object := poolObject(poolID(name))
	c, err := lifecycle.Connect[*api.Client](call.Meta, api.System)
	if err != nil {
		return object.NotCreated(err)
	}

	user := attr.Values(d, classPoolKeys...)
	want := classspec.ExpandPool(name.Parent(), user)
	created, err := c.CreateClassPool(ctx, want)
	if err != nil {
		return object.NotCreated(err)
	}
	d.SetId(object.ID) // Before the wait, so that a timeout or Ctrl-C still records the pool.

	pool, err := settle.ClassPool(c, want.FullName).Wait(ctx, settle.Created(call, want, created))
	diags := storeClassPool(call, d, name, pool, user)
	if err != nil {
		return append(diags, object.CreateUnsettled(err)...)
	}
	return diags
}

func resourceClassPoolRead(ctx context.Context, d *schema.ResourceData, call *lifecycle.Call) diag.Diagnostics {
	object := poolObject(d.Id())
	c, name, err := locatePool(d.Id(), call.Meta)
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
		user = classrules.ImportPool(pool, rules)
	}
	return storeClassPool(call, d, name, settle.ClassPool(c, api.ClassPoolName(name)).See(pool), user)
}

func resourceClassPoolUpdate(ctx context.Context, d *schema.ResourceData, call *lifecycle.Call) diag.Diagnostics {
	object := poolObject(d.Id())
	c, name, err := locatePool(d.Id(), call.Meta)
	if err != nil {
		return object.NotUpdated(d, err)
	}

	prior, user := attr.Prior(d, classPoolKeys...), attr.Values(d, classPoolKeys...)
	from, to := classspec.ExpandPool(name.Parent(), prior), classspec.ExpandPool(name.Parent(), user)
	classspec.KeepUnset(&to.Spec.Machines, from.Spec.Machines, attr.NewConfig(d.GetRawConfig()).Block(specKey))
	pool := settle.ClassPool(c, to.FullName)
	objectmeta.PinUID(call, &from.Meta, &to.Meta)
	update, err := c.UpdateClassPool(ctx, from, to)
	if client.Uncertain(err) {
		return append(storeClassPool(call, d, name, pool.See(update.Before), prior), object.UpdateUnsettled(err)...)
	}
	if err != nil {
		return object.NotUpdated(d, err)
	}

	seen, err := pool.Wait(ctx, pool.Updated(call, from, to, update))
	diags := storeClassPool(call, d, name, seen, user)
	if err != nil {
		return append(diags, object.UpdateUnsettled(err)...)
	}
	return diags
}

func resourceClassPoolDelete(ctx context.Context, d *schema.ResourceData, call *lifecycle.Call) diag.Diagnostics {
	c, located, err := locatePool(d.Id(), call.Meta)
	if err != nil {
		return poolObject(d.Id()).NotDeleted(err)
	}
	name := api.ClassPoolName(located)
	return deletePool(ctx, call, d.Id(), settle.ClassPool(c, name), func(ctx context.Context, uid string) error { return c.DeleteClassPool(ctx, name, uid) })
}

func storeClassPool(call *lifecycle.Call, d *schema.ResourceData, name api.PoolName, pool settle.Seen[api.ClassPool], user attr.Block) diag.Diagnostics {
	pool.Report(call)
	call.ScaledUnseen = classspec.HidesAutoscaler(pool.Copy, user)
	values := classspec.FlattenPoolAsWritten(pool.Copy, user)
	values[annotationsKey] = attr.Map(objectmeta.WithoutServerKeys(pool.Meta, api.Meta{Annotations: user.StringMap(annotationsKey)}).Annotations)
	values[managementClusterKey], values[provisionerKey], values[clusterKey] = name.ManagementCluster, name.Provisioner, name.Cluster
	values[phaseKey] = string(pool.Phase)
	return diag.FromErr(values.Store(d))
}

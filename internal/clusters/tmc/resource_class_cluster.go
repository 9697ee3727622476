package tmc

import (
	"cmp"
	"context"
	"errors"
	"fmt"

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
	pools "github.com/fleetpool/terraform-provider-fleetpool/internal/nodepools/tmc"
)

// ClassClusterType registers the cluster that is built from a ClusterClass.
func ClassClusterType() lifecycle.Type {
	return lifecycle.Type{
		Name:       pools.ClassClusterResourceName,
		Resource:   resourceClassCluster,
		DataSource: dataSourceClassCluster,
		ID:         clusterIDForm,
		IDFrom:     nameKeys,
		Marks:      pools.MetaMarks(),
		List:       pools.ListFamily(pools.ClassClusterResourceName, listCluster),
		Vendor:     lifecycle.Vendor{Type: "tanzu-mission-control_tanzu_kubernetes_cluster", Adapt: adaptClassCluster},
		Volatile:   volatileVersion,
		Resettable: []string{metaKey},
	}
}

func resourceClassCluster() *schema.Resource {
	attributes := classClusterSchema()
	return &schema.Resource{
		Description: "A Tanzu Mission Control cluster that is built from a ClusterClass, as vSphere 8 and TKG 2.1 or later need. " +
			"Create and update return when the cluster is `READY` and healthy, its inline pools are `READY` and TMC has a kubeconfig; delete returns when it is gone.",
		Schema:                         attributes,
		CreateWithoutTimeout:           resourceClassClusterCreate,
		ReadWithoutTimeout:             resourceClassClusterRead,
		UpdateWithoutTimeout:           resourceClassClusterUpdate,
		DeleteWithoutTimeout:           resourceClassClusterDelete,
		Importer:                       importid.Importer(clusterIDForm, attributes),
		Timeouts:                       deadline.Timeouts(),
		CustomizeDiff:                  customdiff.Sequence(checkAgainstClass, planAfterImport(), lifecycle.PlanReady()),
		ValidateRawResourceConfigFuncs: []schema.ValidateRawResourceConfigFunc{attr.Check(checkClassCluster)},
	}
}

func resourceClassClusterCreate(ctx context.Context, d *schema.ResourceData, meta any) diag.Diagnostics {
	change, policy := expandClassChange(d), expandPolicy(d)
	name := change.to.FullName
	object := classClusterObject(name.String())
	c, err := lifecycle.Connect[*api.Client](meta, api.System)
	if err != nil {
		return object.NotCreated(err)
	}
	ctx, cancel := lifecycle.Bound(ctx, d, schema.TimeoutCreate, policy.limit)
	defer cancel()

	created, err := c.CreateClassCluster(ctx, change.to)
	if err != nil {
		return object.NotCreated(err)
	}
	d.SetId(object.ID) // Before any other call, so that a failure, a timeout or Ctrl-C still records the cluster.

	run := classRun{
		client: c, policy: policy, cluster: created, inline: newClassRoster(c, name, nil),
		write: pools.Write[api.ClassCluster]{To: change.to, Reply: created, ShownIsEnough: !lifecycle.Waits(d)},
	}
	if err = run.inline.write(ctx, change.wanted, nil, lifecycle.Waits(d)); err == nil {
		err = run.settle(ctx)
	}
	return run.finish(ctx, d, err, object.CreateUnsettled)
}

func resourceClassClusterRead(ctx context.Context, d *schema.ResourceData, meta any) diag.Diagnostics {
	object := classClusterObject(d.Id())
	c, name, err := locate(d, meta)
	if err != nil {
		return object.Failed("reading", err)
	}
	cluster, err := c.GetClassCluster(ctx, name)
	if errors.Is(err, client.ErrNotFound) && importing(d) {
		if _, err := c.GetCluster(ctx, name, client.Freshness{}); err == nil {
			return object.Failed("importing", fmt.Errorf("it is not built from a ClusterClass; import it as %s", pools.ClusterResourceName))
		}
	}
	if errors.Is(err, client.ErrNotFound) {
		d.SetId("")
		return nil
	}
	if err != nil {
		return object.Failed("reading", err)
	}

	user, imported := attr.Values(d, clusterKeys...), importedPools(d)
	inline := newClassRoster(c, name, expandClassPools(user))
	if importing(d) {
		user, inline.members, err = importClassCluster(ctx, c, cluster)
		imported = inline.names()
	} else {
		err = inline.refresh(ctx, false)
	}
	if err != nil {
		return object.Failed("reading", err)
	}
	health, healthErr := classHealth(ctx, c, cluster)
	kubeconfig, kubeconfigErr := c.GetKubeconfig(ctx, name)
	if err := cmp.Or(healthErr, kubeconfigErr); err != nil {
		return object.Failed("reading", err)
	}

	content := cmp.Or(kubeconfig.Content, user.Block(specKey).String(kubeconfigKey))
	if content == "" && expandPolicy(d).waitForKubeconfig {
		health = worst(health, lifecycle.Pending)
	}
	values := flattenOwnClassCluster(cluster, inline.members, content, user)
	values[importedPoolsKey], values[lifecycle.ReadyKey] = attr.StringList(imported), lifecycle.Refreshed(d, worst(health, inline.health()))
	return diag.FromErr(values.Store(d))
}

// importClassCluster returns what a user might have written for a cluster and all its pools.
func importClassCluster(ctx context.Context, c *api.Client, cluster *api.ClassCluster) (user attr.Block, members []*inlinePool[api.ClassPool], err error) {
	rules, err := pools.ClassInUse(ctx, c, cluster)
	if err != nil {
		return nil, nil, err
	}
	all, err := c.ListClassPools(ctx, cluster.FullName)
	if err != nil {
		return nil, nil, fmt.Errorf("listing its node pools: %w", err)
	}
	for _, pool := range all {
		if !pool.Status.Phase.Leaving() {
			members = append(members, &inlinePool[api.ClassPool]{name: pool.FullName.Name, pool: pool, block: pools.ImportClassPool(pool, rules)})
		}
	}
	spec := cluster.Spec
	spec.Topology.Variables, spec.Topology.ControlPlane = rules.Written(spec.Topology.Variables), pools.ImportMachines(spec.Topology.ControlPlane, rules)
	return attr.Block{specKey: attr.List(flattenClassSpec(spec))}, members, nil
}

func resourceClassClusterUpdate(ctx context.Context, d *schema.ResourceData, meta any) diag.Diagnostics {
	object := classClusterObject(d.Id())
	c, name, err := locate(d, meta)
	if err != nil {
		return object.NotUpdated(d, err)
	}
	change, policy := expandClassChange(d), expandPolicy(d)
	ctx, cancel := lifecycle.Bound(ctx, d, schema.TimeoutUpdate, policy.limit)
	defer cancel()

	update, err := c.UpdateClassCluster(ctx, change.from, change.to)
	if client.Uncertain(err) {
		return append(keepPrior(d), object.UpdateUnsettled(err)...)
	}
	if err != nil {
		return object.NotUpdated(d, err)
	}

	run := classRun{
		client: c, policy: policy, cluster: update.After, inline: newClassRoster(c, name, change.priorPools),
		kubeconfig: attr.Prior(d, specKey).Block(specKey).String(kubeconfigKey),
		write:      pools.Write[api.ClassCluster]{From: change.from, To: change.to, Before: update.Before, Reply: update.After, ShownIsEnough: !lifecycle.Waits(d)},
	}
	err = run.inline.write(ctx, change.wanted, importedPools(d), lifecycle.Waits(d))
	if err != nil && !run.inline.wrote && update.After == update.Before && !run.forgives(ctx, err) {
		return object.NotUpdated(d, err)
	}
	if err == nil {
		err = run.settle(ctx)
	}
	return run.finish(ctx, d, err, object.UpdateUnsettled)
}

func resourceClassClusterDelete(ctx context.Context, d *schema.ResourceData, meta any) diag.Diagnostics {
	object := classClusterObject(d.Id())
	c, name, err := locate(d, meta)
	if err != nil {
		return object.NotDeleted(err)
	}
	ctx, cancel := lifecycle.Bound(ctx, d, schema.TimeoutDelete, expandPolicy(d).limit)
	defer cancel()

	if err := c.DeleteClassCluster(ctx, name); err != nil {
		return object.NotDeleted(err)
	}
	if err := classSubject(c, name).WaitGone(ctx, pools.UID(d)); err != nil {
		return object.NotDeleted(err)
	}
	return nil
}

func classClusterObject(id string) advice.Object {
	return advice.Object{Noun: "cluster", ID: id}
}

package tmc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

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
	"github.com/fleetpool/terraform-provider-fleetpool/internal/tmc/status"
)

// ClassClusterType registers the cluster that is built from a ClusterClass.
func ClassClusterType() lifecycle.Type {
	return lifecycle.Type{
		Name:           family.ClassCluster,
		Resource:       resourceClassCluster,
		DataSource:     dataSourceClassCluster,
		ID:             clusterIDForm,
		IDFrom:         nameKeys,
		Marks:          objectmeta.Marks(),
		List:           family.List(family.ClassCluster, listClassCluster),
		Vendor:         lifecycle.Vendor{Type: "tanzu-mission-control_tanzu_kubernetes_cluster", Adapt: adaptClassCluster},
		Noun:           clusterNoun,
		DefaultLimit:   classClusterLimit,
		Status:         []string{objectmeta.ResourceVersionPath},
		Reach:          objectmeta.Reach(),
		RemovesNodes:   classClusterRemovesNodes,
		ReplacesNodes:  classClusterReplacesNodes,
		RealZero:       classspec.IsRealZero,
		Cluster:        &lifecycle.Cluster{Settings: []string{timeoutPolicyKey}},
		CheckSuccessor: checkProvisionerExists,
		Resettable:     []string{metaKey},
	}
}

func resourceClassCluster() *schema.Resource {
	attributes := classClusterSchema()
	return &schema.Resource{
		Description: "A Tanzu Mission Control cluster that is built from a ClusterClass, as vSphere 8 and TKG 2.1 or later need. " +
			"Create and update return when the cluster is `READY` and healthy, its inline pools are `READY` and TMC has a kubeconfig; delete returns when it is gone.",
		Schema:                         attributes,
		CreateWithoutTimeout:           lifecycle.WithCall(resourceClassClusterCreate),
		ReadWithoutTimeout:             lifecycle.WithCall(resourceClassClusterRead),
		UpdateWithoutTimeout:           lifecycle.WithCall(resourceClassClusterUpdate),
		DeleteWithoutTimeout:           lifecycle.WithCall(resourceClassClusterDelete),
		Importer:                       importid.Importer(clusterIDForm, attributes),
		Timeouts:                       timeouts.Block(),
		CustomizeDiff:                  customdiff.Sequence(checkClassUpgrade, refuseRenameThatShrinks, lifecycle.WithCall(checkAgainstClass), lifecycle.WithCall(planAfterImport)),
		ValidateRawResourceConfigFuncs: []schema.ValidateRawResourceConfigFunc{attr.Check(checkClassCluster)},
	}
}

func resourceClassClusterCreate(ctx context.Context, d *schema.ResourceData, call *lifecycle.Call) diag.Diagnostics {
	change, policy := expandClassChange(d), expandPolicy(d)
	name := change.to.FullName
	object := clusterObject(name.String())
	c, err := lifecycle.Connect[*api.Client](call.Meta, api.System)
	if err != nil {
		return object.NotCreated(err)
	}

	created, err := c.CreateClassCluster(ctx, change.to)
	if err != nil {
		return object.NotCreated(err)
	}
	d.SetId(object.ID) // Before any other call, so that a failure, a timeout or Ctrl-C still records the cluster.

	run := newClassApply(call, c, policy, settle.Created(call, change.to, created), nil)
	if err = run.inline.write(ctx, change.wanted, nil); err == nil {
		err = run.settle(ctx)
	}
	return run.finish(ctx, d, err, object.CreateUnsettled)
}

func resourceClassClusterRead(ctx context.Context, d *schema.ResourceData, call *lifecycle.Call) diag.Diagnostics {
	object := clusterObject(d.Id())
	c, name, err := locate(d, call.Meta)
	if err != nil {
		return object.Failed("reading", err)
	}
	cluster, err := c.GetClassCluster(ctx, name)
	if errors.Is(err, client.ErrNotFound) && importing(d) {
		if _, err := c.GetCluster(ctx, name, client.Freshness{}); err == nil {
			return object.Failed("importing", fmt.Errorf("it is not built from a ClusterClass; import it as %s", family.Cluster))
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
	inline := newInlineClassPools(call, c, name, expandClassPools(user))
	if importing(d) {
		user, inline.members, err = importClassCluster(ctx, c, cluster)
		imported = namesOf(inline.members)
	} else {
		err = inline.refresh(ctx)
	}
	if err != nil {
		return object.Failed("reading", err)
	}
	common, healthErr := readCommon(ctx, c, cluster)
	kubeconfig, kubeconfigErr := c.GetKubeconfig(ctx, name)
	if err := cmp.Or(healthErr, kubeconfigErr); err != nil {
		return object.Failed("reading", err)
	}

	content := cmp.Or(kubeconfig.Content, user.Block(specKey).String(kubeconfigKey))
	own := status.Of(cluster.Meta, cluster.Status, time.Now()).Health
	settle.Report(call, inline.health(classClusterHealth(own, common, content == "" && expandPolicy(d).waitForKubeconfig)), cluster.Meta)
	values := flattenClassClusterAsWritten(cluster, inline.members, content, user)
	values[importedPoolsKey] = attr.StringList(imported)
	return diag.FromErr(values.Store(d))
}

// importClassCluster returns what a user might have written for a cluster and all its pools.
func importClassCluster(ctx context.Context, c *api.Client, cluster *api.ClassCluster) (user attr.Block, members []*inlinePool[api.ClassPool], err error) {
	rules, err := classrules.InUse(ctx, c, cluster)
	if err != nil {
		return nil, nil, err
	}
	all, err := c.ListClassPools(ctx, cluster.FullName)
	if err != nil {
		return nil, nil, fmt.Errorf("listing its node pools: %w", err)
	}
	for _, pool := range all {
		if !pool.Status.Phase.Leaving() {
			members = append(members, &inlinePool[api.ClassPool]{name: pool.FullName.Name, pool: pool, block: classrules.ImportPool(pool, rules)})
		}
	}
	spec := cluster.Spec
	spec.Topology.Variables, spec.Topology.ControlPlane = rules.Written(spec.Topology.Variables), classrules.ImportMachines(spec.Topology.ControlPlane, rules)
	return attr.Block{specKey: attr.List(flattenClassSpec(spec))}, members, nil
}

func resourceClassClusterUpdate(ctx context.Context, d *schema.ResourceData, call *lifecycle.Call) diag.Diagnostics {
	object := clusterObject(d.Id())
	c, name, err := locate(d, call.Meta)
	if err != nil {
		return object.NotUpdated(d, err)
	}
	change, policy := expandClassChange(d), expandPolicy(d)

	objectmeta.PinUID(call, &change.from.Meta, &change.to.Meta)
	update, err := c.UpdateClassCluster(ctx, change.from, change.to)
	if client.Uncertain(err) {
		return writeUncertain(call, d, err)
	}
	if err != nil {
		return object.NotUpdated(d, err)
	}

	run := newClassApply(call, c, policy, classClusterToSettle(c, name).Updated(call, change.from, change.to, update), change.priorPools)
	run.kubeconfig, run.inline.adopts = attr.Prior(d, specKey).Block(specKey).String(kubeconfigKey), call.Meta.AdoptExisting
	err = run.inline.write(ctx, change.wanted, importedPools(d))
	if err != nil && !run.inline.wrote && !run.write.Sent() && !run.forgives(ctx, err) {
		return object.NotUpdated(d, err)
	}
	if err == nil {
		err = run.settle(ctx)
	}
	return run.finish(ctx, d, err, object.UpdateUnsettled)
}

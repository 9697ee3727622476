package tmc

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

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
	"github.com/fleetpool/terraform-provider-fleetpool/internal/tmc/family"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/tmc/objectmeta"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/tmc/settle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/tmc/status"
)

// ClusterType registers the cluster that has no ClusterClass.
func ClusterType() lifecycle.Type {
	return lifecycle.Type{
		Name:             family.Cluster,
		Resource:         resourceCluster,
		DataSource:       dataSourceCluster,
		ID:               clusterIDForm,
		IDFrom:           nameKeys,
		Marks:            objectmeta.Marks(),
		List:             family.List(family.Cluster, listCluster),
		Vendor:           lifecycle.Vendor{Type: "tanzu-mission-control_cluster", Adapt: adaptCluster},
		Noun:             clusterNoun,
		DefaultLimit:     clusterLimit,
		Reach:            objectmeta.Reach(),
		Status:           []string{statusKey, installerLinkKey, executionCmdKey, objectmeta.ResourceVersionPath},
		NothingToWaitFor: func(cluster cty.Value) bool { return connectedByUser(cluster) || readyWait(cluster) == 0 },
		RemovesNodes:     clusterRemovesNodes,
		ReplacesNodes:    clusterReplacesNodes,
		Cluster:          &lifecycle.Cluster{Settings: []string{readyWaitTimeoutKey, forceDeleteKey}},
		CheckSuccessor:   checkProvisionerExists,
		Resettable:       []string{metaKey},
	}
}

func resourceCluster() *schema.Resource {
	attributes := clusterSchema()
	return &schema.Resource{
		Description: "A Tanzu Mission Control cluster that is attached, or is built without a ClusterClass. vSphere 8 and TKG 2.1 or later need `" + family.ClassCluster + "`. " +
			"Create and update return when the cluster is `READY` and healthy and its inline pools are `READY`; delete returns when it is gone. " +
			"The version, group, metadata and pools change in place. Any other change under `spec` is refused at plan.",
		Schema:                         attributes,
		SchemaVersion:                  1,
		StateUpgraders:                 clusterUpgraders(),
		CreateWithoutTimeout:           lifecycle.WithCall(resourceClusterCreate),
		ReadWithoutTimeout:             lifecycle.WithCall(resourceClusterRead),
		UpdateWithoutTimeout:           lifecycle.WithCall(resourceClusterUpdate),
		DeleteWithoutTimeout:           lifecycle.WithCall(resourceClusterDelete),
		Importer:                       importid.Importer(clusterIDForm, attributes, readyWaitTimeoutKey, forceDeleteKey),
		Timeouts:                       timeouts.Block(),
		CustomizeDiff:                  lifecycle.WithCall(planCluster),
		ValidateRawResourceConfigFuncs: []schema.ValidateRawResourceConfigFunc{attr.Check(checkCluster)},
	}
}

// adaptCluster replaces the vendor's ID, which is the uid, and drops the empty
// storage block that it stores for a configuration with none.
func adaptCluster(state attr.Block) {
	objectmeta.AdaptVendorState(state, expandName(state).String())
	takeInstallerOutOfStatus(state)
	settings := state.Block(specKey).Block(serviceVsphereKey).Block(settingsKey)
	if storage := settings.Block(storageKey); len(storage.Strings(classesKey)) == 0 && storage.String(defaultClassKey) == "" && settings != nil {
		settings[storageKey] = attr.List()
	}
}

// clusterToSettle is a cluster of either family on the route that all of them answer on.
func clusterToSettle(c *api.Client, name api.ClusterName) settle.Object[api.Cluster] {
	return settle.Object[api.Cluster]{
		Name: "cluster " + name.String(),
		Get: func(ctx context.Context, fresh client.Freshness) (*api.Cluster, error) {
			return c.GetCluster(ctx, name, fresh)
		},
		Judge:   func(cluster *api.Cluster) status.Reading { return status.OfCluster(cluster, time.Now()) },
		Unshown: unshownInCluster,
		Effect: func(from, to *api.Cluster) settle.Effect {
			return settle.EffectOf(false, versionOf(from) != versionOf(to))
		},
	}
}

func resourceClusterCreate(ctx context.Context, d *schema.ResourceData, call *lifecycle.Call) diag.Diagnostics {
	want := expandCluster(attr.Values(d, clusterKeys...))
	object := clusterObject(want.FullName.String())
	c, err := lifecycle.Connect[*api.Client](call.Meta, api.System)
	if err != nil {
		return object.NotCreated(err)
	}
	target, err := attachTarget(c, d)
	if err != nil {
		return object.NotCreated(err)
	}

	var built atomic.Bool
	inline := newInlinePools(call, c, want.FullName, wantedPools(d, attr.NewConfig(d.GetRawConfig())))
	inline.mayBeLate = func() bool { return !built.Load() }
	for _, member := range inline.members {
		topology := &want.Spec.TKG().Topology
		topology.NodePools = append(topology.NodePools, api.FirstPool{Info: api.PoolInfo{Name: member.name, Description: member.pool.Meta.Description}, Spec: member.pool.Spec})
		member.write = new(inline.firstPool(member.pool))
	}
	created, err := c.CreateCluster(ctx, want)
	if err != nil {
		return object.NotCreated(withFamilyAdvice(err))
	}
	d.SetId(object.ID) // Before any other call, so that a failure, a timeout or Ctrl-C still records the cluster.

	cluster := clusterToSettle(c, want.FullName)
	seen := cluster.See(created)
	if err = installAgent(ctx, c, created, target); err == nil {
		err = inline.settle(ctx, func(ctx context.Context) (err error) {
			seen, err = cluster.Wait(ctx, settle.Created(call, want, created))
			built.Store(!seen.Phase.Building())
			return err
		})
	}
	diags := storeCluster(call, d, seen, inline)
	if err != nil {
		return append(diags, object.CreateUnsettled(err)...)
	}
	return diags
}

// withFamilyAdvice matches on text because the code is that of any failed precondition.
func withFamilyAdvice(err error) error {
	if strings.Contains(err.Error(), "ClusterClass") {
		return fmt.Errorf("%w; use %s on this management cluster", err, family.ClassCluster)
	}
	return err
}

func resourceClusterRead(ctx context.Context, d *schema.ResourceData, call *lifecycle.Call) diag.Diagnostics {
	object := clusterObject(d.Id())
	c, name, err := locate(d, call.Meta)
	if err != nil {
		return object.Failed("reading", err)
	}
	cluster, err := c.GetCluster(ctx, name, client.Recent())
	if errors.Is(err, client.ErrNotFound) {
		d.SetId("")
		return nil
	}
	if err != nil {
		return object.Failed("reading", err)
	}

	user, imported := attr.Values(d, clusterKeys...), importedPools(d)
	inline := newInlinePools(call, c, name, expandPools(user))
	inline.mayBeLate = cluster.Status.Phase.Building
	if importing(d) {
		inline.members, err = importPools(ctx, c, cluster)
		imported = namesOf(inline.members)
		if cluster.Spec.TKG() != nil { // An attached cluster may need no spec.
			user = attr.Block{specKey: attr.List(flattenSpec(cluster.Spec, nil))}
		}
	} else {
		err = inline.refresh(ctx)
	}
	if err != nil {
		return object.Failed("reading", err)
	}
	values := flattenClusterAsWritten(cluster, inline.members, user)
	values[importedPoolsKey] = attr.StringList(imported)
	settle.Report(call, inline.health(status.OfCluster(cluster, time.Now()).Health), cluster.Meta)
	return diag.FromErr(values.Store(d))
}

func importPools(ctx context.Context, c *api.Client, cluster *api.Cluster) ([]*inlinePool[api.Pool], error) {
	switch hasClass, err := c.HasClass(ctx, cluster); {
	case err != nil:
		return nil, err
	case hasClass:
		return nil, fmt.Errorf("it is built from a ClusterClass; import it as %s", family.ClassCluster)
	}
	return listPools(ctx, c, cluster)
}

func resourceClusterUpdate(ctx context.Context, d *schema.ResourceData, call *lifecycle.Call) diag.Diagnostics {
	object := clusterObject(d.Id())
	c, name, err := locate(d, call.Meta)
	if err != nil {
		return object.NotUpdated(d, err)
	}
	prior := attr.Prior(d, clusterKeys...)
	from, to := changeable(expandCluster(prior)), changeable(expandCluster(attr.Values(d, clusterKeys...)))
	objectmeta.PinUID(call, &from.Meta, &to.Meta)
	update, err := c.UpdateCluster(ctx, from, to)
	if client.Uncertain(err) {
		return writeUncertain(call, d, err, statusKey)
	}
	if err != nil {
		return object.NotUpdated(d, err)
	}

	cluster := clusterToSettle(c, name)
	write, seen := cluster.Updated(call, from, to, update), cluster.See(update.After)
	var built atomic.Bool
	built.Store(!seen.Phase.Building())
	inline := newInlinePools(call, c, name, expandPools(prior))
	inline.mayBeLate, inline.adopts = func() bool { return !built.Load() }, call.Meta.AdoptExisting
	err = inline.write(ctx, wantedPools(d, attr.NewConfig(d.GetRawConfig())), importedPools(d))
	if err != nil && !inline.wrote && !write.Sent() {
		return object.NotUpdated(d, err)
	}
	if err == nil {
		err = resumeAttach(ctx, c, seen.Copy, d)
	}
	if err == nil {
		err = inline.settle(ctx, func(ctx context.Context) (err error) {
			seen, err = cluster.Wait(ctx, write)
			built.Store(!seen.Phase.Building())
			return err
		})
	}
	if goal := settle.Goal(call, max(write.Effect, inline.effect())); err == nil && inline.wrote && !goal.NoWait {
		seen, err = cluster.AwaitAfresh(ctx, seen, goal) // The last look may be from before its pools changed.
	}
	diags := storeCluster(call, d, seen, inline)
	if err != nil {
		return append(diags, object.UpdateUnsettled(err)...)
	}
	return diags
}

func flattenClusterAsWritten(cluster *api.Cluster, members []*inlinePool[api.Pool], user attr.Block) attr.Block {
	values := flattenName(cluster.FullName)
	values[metaKey], values[specKey], values[statusKey] = objectmeta.FlattenAsWritten(cluster.Meta, user), flattenSpecAsWritten(cluster.Spec, members, user), flattenStatus(cluster)
	return withInstaller(values, cluster)
}

// storeCluster ends a create or an update.
func storeCluster(call *lifecycle.Call, d *schema.ResourceData, cluster settle.Seen[api.Cluster], inline *inlinePools[api.Pool]) diag.Diagnostics {
	settle.Report(call, inline.health(cluster.Health), cluster.Meta)
	values := flattenClusterAsWritten(cluster.Copy, inline.members, attr.Values(d, clusterKeys...))
	values[importedPoolsKey] = attr.StringList(inline.stillImported)
	return diag.FromErr(values.Store(d))
}

// readyWait is the cluster's ready_wait_timeout, which is zero for no wait.
func readyWait(cluster cty.Value) time.Duration {
	wait, err := parseReadyWait(attr.At(cluster, readyWaitTimeoutKey).String())
	if err != nil { // It is unset or unknown.
		return defaultLimit
	}
	return wait
}

func clusterLimit(_ timeouts.Operation, cluster cty.Value) deadline.Limit {
	if wait := readyWait(cluster); wait > 0 {
		return deadline.Limit{Duration: wait, Setting: readyWaitTimeoutKey}
	}
	return deadline.Limit{Duration: defaultLimit}
}

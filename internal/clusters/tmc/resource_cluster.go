package tmc

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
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

// ClusterType registers the cluster that has no ClusterClass.
func ClusterType() lifecycle.Type {
	return lifecycle.Type{
		Name:       pools.ClusterResourceName,
		Resource:   resourceCluster,
		DataSource: dataSourceCluster,
		ID:         clusterIDForm,
		IDFrom:     nameKeys,
		Marks:      pools.MetaMarks(),
		List:       pools.ListFamily(pools.ClusterResourceName, listCluster),
		Vendor:     lifecycle.Vendor{Type: "tanzu-mission-control_cluster", Adapt: adaptCluster},
		Volatile:   volatileVersion,
		Resettable: []string{metaKey},
	}
}

func resourceCluster() *schema.Resource {
	attributes := clusterSchema()
	return &schema.Resource{
		Description: "A Tanzu Mission Control cluster that is attached, or is built without a ClusterClass. vSphere 8 and TKG 2.1 or later need `" + pools.ClassClusterResourceName + "`. " +
			"Create and update return when the cluster is `READY` and healthy and its inline pools are `READY`; delete returns when it is gone. " +
			"The version, group, metadata and pools change in place. Any other change under `spec` is refused at plan.",
		Schema:                         attributes,
		CreateWithoutTimeout:           resourceClusterCreate,
		ReadWithoutTimeout:             resourceClusterRead,
		UpdateWithoutTimeout:           resourceClusterUpdate,
		DeleteWithoutTimeout:           resourceClusterDelete,
		Importer:                       importid.Importer(clusterIDForm, attributes, readyWaitTimeoutKey, forceDeleteKey),
		Timeouts:                       deadline.Timeouts(),
		CustomizeDiff:                  planCluster,
		ValidateRawResourceConfigFuncs: []schema.ValidateRawResourceConfigFunc{attr.Check(checkCluster)},
	}
}

// adaptCluster replaces the vendor's ID, which is the uid, and drops the empty
// storage block that it stores for a configuration with none.
func adaptCluster(state attr.Block) {
	pools.AdaptVendorState(state, expandName(state).String())
	settings := state.Block(specKey).Block(serviceVsphereKey).Block(settingsKey)
	if storage := settings.Block(storageKey); len(storage.Strings(classesKey)) == 0 && storage.String(defaultClassKey) == "" && settings != nil {
		settings[storageKey] = attr.List()
	}
}

func clusterSubject(c *api.Client, name api.ClusterName) pools.Subject[api.Cluster] {
	return pools.Subject[api.Cluster]{
		Name: "cluster " + name.String(),
		Get: func(ctx context.Context, fresh client.Freshness) (*api.Cluster, error) {
			return c.GetCluster(ctx, name, fresh)
		},
		Look: func(cluster *api.Cluster) (api.Meta, pools.Observation) {
			return cluster.Meta, observeCluster(cluster.Status)
		},
		Unshown: unshownInCluster,
		SetsToWork: func(w pools.Write[api.Cluster]) bool {
			return versionOf(w.From) != versionOf(w.To) && versionOf(w.Before) != versionOf(w.To)
		},
	}
}

func resourceClusterCreate(ctx context.Context, d *schema.ResourceData, meta any) diag.Diagnostics {
	want := expandCluster(attr.Values(d, clusterKeys...))
	object := clusterObject(want.FullName.String())
	c, err := lifecycle.Connect[*api.Client](meta, api.System)
	if err != nil {
		return object.NotCreated(err)
	}
	target, err := attachTarget(c, d)
	if err != nil {
		return object.NotCreated(err)
	}
	ctx, cancel := lifecycle.Bound(ctx, d, schema.TimeoutCreate, clusterLimit(d))
	defer cancel()

	waits := lifecycle.Waits(d) && !connectedByUser(d)
	var built atomic.Bool
	inline := newRoster(c, want.FullName, wantedPools(d, attr.NewConfig(d.GetRawConfig())))
	for _, member := range inline.members {
		topology := &want.Spec.TKG().Topology
		topology.NodePools = append(topology.NodePools, api.FirstPool{Info: api.PoolInfo{Name: member.name, Description: member.pool.Meta.Description}, Spec: member.pool.Spec})
		// TMC may make the pools only once the cluster is up.
		member.write = &pools.Write[api.Pool]{To: member.pool, Reply: member.pool, ShownIsEnough: !waits, MayBeLate: func() bool { return !built.Load() }}
	}
	cluster, err := c.CreateCluster(ctx, want)
	if err != nil {
		return object.NotCreated(withFamilyAdvice(err))
	}
	d.SetId(object.ID) // Before any other call, so that a failure, a timeout or Ctrl-C still records the cluster.

	if err = installAgent(ctx, c, cluster, target); err == nil {
		err = inline.settle(ctx, func(ctx context.Context) (err error) {
			defer built.Store(waits)
			cluster, err = clusterSubject(c, want.FullName).Wait(ctx, pools.Write[api.Cluster]{To: want, Reply: cluster, ShownIsEnough: !waits})
			return err
		})
	}
	diags := storeCluster(d, cluster, inline.members, err == nil && worst(clusterHealth(cluster.Status), inline.health()) == lifecycle.Settled)
	if err != nil {
		return append(diags, object.CreateUnsettled(err)...)
	}
	return diags
}

// withFamilyAdvice matches on text because the code is that of any failed precondition.
func withFamilyAdvice(err error) error {
	if strings.Contains(err.Error(), "ClusterClass") {
		return fmt.Errorf("%w; use %s on this management cluster", err, pools.ClassClusterResourceName)
	}
	return err
}

func resourceClusterRead(ctx context.Context, d *schema.ResourceData, meta any) diag.Diagnostics {
	object := clusterObject(d.Id())
	c, name, err := locate(d, meta)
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
	inline := newRoster(c, name, expandPools(user))
	if importing(d) {
		inline.members, err = importPools(ctx, c, cluster)
		if imported = inline.names(); cluster.Spec.TKG() != nil { // An attached cluster may need no spec.
			user = attr.Block{specKey: attr.List(flattenSpec(cluster.Spec, nil))}
		}
	} else {
		err = inline.refresh(ctx, cluster.Status.Phase.Building())
	}
	if err != nil {
		return object.Failed("reading", err)
	}
	values := flattenOwnCluster(cluster, inline.members, user)
	health := worst(clusterHealth(cluster.Status), inline.health())
	values[importedPoolsKey] = attr.StringList(imported)
	values[lifecycle.ReadyKey] = lifecycle.Refreshed(d, health) && (cluster.Status.Phase != api.PhasePending || !cluster.Attached())
	return diag.FromErr(values.Store(d))
}

func importPools(ctx context.Context, c *api.Client, cluster *api.Cluster) ([]*inlinePool[api.Pool], error) {
	switch hasClass, err := c.HasClass(ctx, cluster); {
	case err != nil:
		return nil, err
	case hasClass:
		return nil, fmt.Errorf("it is built from a ClusterClass; import it as %s", pools.ClassClusterResourceName)
	}
	return listPools(ctx, c, cluster)
}

func resourceClusterUpdate(ctx context.Context, d *schema.ResourceData, meta any) diag.Diagnostics {
	object := clusterObject(d.Id())
	c, name, err := locate(d, meta)
	if err != nil {
		return object.NotUpdated(d, err)
	}
	ctx, cancel := lifecycle.Bound(ctx, d, schema.TimeoutUpdate, clusterLimit(d))
	defer cancel()

	prior := attr.Prior(d, clusterKeys...)
	from, to := changeable(expandCluster(prior)), changeable(expandCluster(attr.Values(d, clusterKeys...)))
	update, err := c.UpdateCluster(ctx, from, to)
	if client.Uncertain(err) {
		return append(keepPrior(d, statusKey), object.UpdateUnsettled(err)...)
	}
	if err != nil {
		return object.NotUpdated(d, err)
	}

	waits := lifecycle.Waits(d) && !connectedByUser(d)
	cluster, inline := update.After, newRoster(c, name, expandPools(prior))
	err = inline.write(ctx, wantedPools(d, attr.NewConfig(d.GetRawConfig())), importedPools(d), waits)
	if err != nil && !inline.wrote && update.After == update.Before {
		return object.NotUpdated(d, err)
	}
	if err == nil {
		err = resumeAttach(ctx, c, cluster, d)
	}
	write := pools.Write[api.Cluster]{From: from, To: to, Before: update.Before, Reply: update.After, ShownIsEnough: !waits}
	if err == nil {
		err = inline.settle(ctx, func(ctx context.Context) (err error) {
			cluster, err = clusterSubject(c, name).Wait(ctx, write)
			return err
		})
	}
	if err == nil && waits && inline.wrote {
		// The last look at the cluster may be from before its pools changed.
		err = awaitHealthy(ctx, c, name, &cluster)
	}
	diags := storeCluster(d, cluster, inline.members, err == nil && write.Conclusive() && worst(clusterHealth(cluster.Status), inline.health()) == lifecycle.Settled)
	if err != nil {
		return append(diags, object.UpdateUnsettled(err)...)
	}
	return diags
}

// awaitHealthy reads a cluster of either family now, and until it is READY and healthy. It keeps the newest copy in last.
func awaitHealthy(ctx context.Context, c *api.Client, name api.ClusterName, last **api.Cluster) error {
	current, err := c.GetCluster(ctx, name, client.Freshness{})
	if err == nil {
		*last, err = clusterSubject(c, name).Wait(ctx, pools.Unwritten(current))
	}
	return err
}

func resourceClusterDelete(ctx context.Context, d *schema.ResourceData, meta any) diag.Diagnostics {
	object := clusterObject(d.Id())
	c, name, err := locate(d, meta)
	if err != nil {
		return object.NotDeleted(err)
	}
	ctx, cancel := lifecycle.Bound(ctx, d, schema.TimeoutDelete, clusterLimit(d))
	defer cancel()

	force := attr.Values(d, forceDeleteKey).Bool(forceDeleteKey)
	if err := c.DeleteCluster(ctx, name, force); err != nil {
		return object.NotDeleted(err)
	}
	if err := clusterSubject(c, name).WaitGone(ctx, pools.UID(d)); err != nil {
		diags := object.NotDeleted(err)
		if !force {
			diags[0].Detail += " If the cluster itself no longer answers, apply " + forceDeleteKey + " = true first; TMC then drops its record and may leave machines running."
		}
		return diags
	}
	return nil
}

func flattenOwnCluster(cluster *api.Cluster, members []*inlinePool[api.Pool], user attr.Block) attr.Block {
	values := flattenName(cluster.FullName)
	values[metaKey], values[specKey], values[statusKey] = ownMeta(cluster.Meta, user), flattenOwnSpec(cluster.Spec, members, user), flattenStatus(cluster)
	return values
}

// storeCluster ends a create or an update.
func storeCluster(d *schema.ResourceData, cluster *api.Cluster, members []*inlinePool[api.Pool], ready bool) diag.Diagnostics {
	values := flattenOwnCluster(cluster, members, attr.Values(d, clusterKeys...))
	values[importedPoolsKey], values[lifecycle.ReadyKey] = attr.StringList(nil), ready
	return diag.FromErr(values.Store(d))
}

func clusterObject(id string) advice.Object {
	return advice.Object{Noun: "cluster", ID: id}
}

func clusterLimit(d attr.Getter) deadline.Limit {
	// The schema has validated it; a data source may have none.
	limit, _ := parseReadyWait(attr.Values(d, readyWaitTimeoutKey).String(readyWaitTimeoutKey))
	return deadline.Limit{Duration: limit, Setting: readyWaitTimeoutKey}
}

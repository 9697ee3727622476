// Package pf9 holds the clusters of Platform9 and the data sources around them.
package pf9

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-log/tflog"
	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/pf9"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/importid"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/timeouts"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/health"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/marks"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/report/advice"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/swap"
)

// ResourceName is the type name of the cluster resource and data source.
const ResourceName = "fleetpool_pf9_cluster"

const (
	noun  = "cluster"
	holds = "its control plane, its etcd data and every workload"
)

var clusterIDForm = importid.Form{Parts: []string{"UUID"}}

// Types registers the cluster and the data sources.
func Types() []lifecycle.Type {
	return []lifecycle.Type{
		{
			Name:          ResourceName,
			Resource:      resourceCluster,
			DataSource:    dataSourceCluster,
			Noun:          noun,
			DefaultLimit:  timeouts.Fixed(90 * time.Minute),
			Status:        []string{statusKey, nodeStatusKey, addonStatusKey, nextVersionKey, etcdKey + ".version"},
			RemovesNodes:  func(_, planned cty.Value) bool { return planned.IsNull() }, // A detach is a rollout of ours.
			RestartsNodes: lifecycle.ChangeOf(versionKey),
			Detaches:      detaches,
			GoesBack:      true,
			Reach: map[string][]string{
				tagsKey: {statusKey}, backupKey: {statusKey}, percentKey: nil, addonsKey: {statusKey, addonStatusKey},
			},
			ID:             clusterIDForm,
			List:           listImportable,
			Locate:         locateCluster,
			Nodes:          nodesSource().WithSuccessors(hostSuccessors),
			Preview:        previewCluster,
			Cluster:        &lifecycle.Cluster{Holds: holds},
			CheckSuccessor: checkVersionAndNodes,
			Marks:          []string{tagsKey},
			Vendor:         lifecycle.Vendor{Type: "pf9_cluster", Adapt: adaptVendorState},
		},
		{Name: "fleetpool_pf9_clusters", DataSource: dataSourceClusters},
		{Name: "fleetpool_pf9_node", DataSource: dataSourceNode},
		{Name: "fleetpool_pf9_nodes", DataSource: dataSourceNodes},
		{Name: "fleetpool_pf9_nodepools", DataSource: dataSourceNodePools},
		{Name: "fleetpool_pf9_host", DataSource: dataSourceHost},
		{Name: "fleetpool_pf9_hosts", DataSource: dataSourceHosts},
		{Name: "fleetpool_pf9_kubeconfig", DataSource: dataSourceKubeconfig},
	}
}

func resourceCluster() *schema.Resource {
	attributes := clusterSchema()
	return &schema.Resource{
		Description: "A Platform9 cluster on nodes that are already registered. Create and update return when the cluster, " +
			"each node and each named add-on is up; delete returns when it is gone. Each may take 90 minutes by default.",
		Schema:                         attributes,
		CreateWithoutTimeout:           lifecycle.WithCall(resourceClusterCreate),
		ReadWithoutTimeout:             lifecycle.WithCall(resourceClusterRead),
		UpdateWithoutTimeout:           lifecycle.WithCall(resourceClusterUpdate),
		DeleteWithoutTimeout:           lifecycle.WithCall(resourceClusterDelete),
		Importer:                       clusterImporter(attributes),
		Timeouts:                       timeouts.Block(),
		CustomizeDiff:                  planCluster,
		ValidateRawResourceConfigFuncs: []schema.ValidateRawResourceConfigFunc{attr.Check(checkCluster)},
	}
}

func resourceClusterCreate(ctx context.Context, d *schema.ResourceData, call *lifecycle.Call) diag.Diagnostics {
	values := planned(d)
	c, err := connect(call.Meta)
	if err != nil {
		return clusterObject(values.String(nameKey)).Failed("creating", err)
	}
	id, err := createCluster(ctx, c, expandCluster(values, attr.NewConfig(d.GetRawConfig())))
	if err != nil {
		return notCreated(values.String(nameKey), err)
	}
	d.SetId(id) // Before any other call, so that no failure leaves the cluster untracked.

	empty := maps.Clone(values)
	for _, key := range []string{mastersKey, workersKey, nodeStatusKey, addonsKey} {
		delete(empty, key)
	}
	r := &change{call: call, c: c, id: id, from: empty, to: values, goal: call.Goal(true), created: true, wrote: true, put: true}
	err = r.run(ctx)
	diags := r.store(ctx, d, err)
	if err != nil {
		return append(diags, clusterObject(id).CreateUnsettled(err)...)
	}
	return diags
}

// createCluster checks the name first, so that a rerun after a kill is told to import, not that its nodes are taken.
func createCluster(ctx context.Context, c *api.Client, want api.NewCluster) (string, error) {
	if err := c.CheckNameIsFree(ctx, want.Name.String()); err != nil {
		return "", err
	}
	if err := c.WaitFree(ctx, swap.Roles{Masters: want.Masters, Workers: want.Workers}.All()); err != nil {
		return "", err
	}
	version, err := pickVersion(ctx, c, want.KubeRoleVersion.String())
	if err != nil {
		return "", err
	}
	want.KubeRoleVersion = api.Text(version)
	if !want.NodePoolUUID.IsSet() {
		pool, err := c.DefaultNodePool(ctx)
		if err != nil {
			return "", err
		}
		want.NodePoolUUID = api.Text(pool)
	}
	return c.CreateCluster(ctx, want)
}

func locateCluster(ctx context.Context, meta any, planned attr.Config) ([]string, error) {
	c, err := connect(meta)
	if err != nil {
		return nil, err
	}
	err = c.CheckNameIsFree(ctx, planned.Attr(nameKey).String())
	if taken := (*api.NameTaken)(nil); errors.As(err, &taken) {
		return []string{taken.ID}, nil
	}
	return nil, err
}

// notCreated gives an import command only with a UUID, since a name cannot be imported.
func notCreated(name string, err error) diag.Diagnostics {
	if taken := (*api.NameTaken)(nil); errors.As(err, &taken) {
		diags := clusterObject(taken.ID).NotCreated(err)
		diags[0].Summary = fmt.Sprintf("creating cluster %s: it already exists, as %s", name, taken.ID)
		return diags
	}
	diags := clusterObject(name).Failed("creating", err)
	if client.Uncertain(err) {
		diags[0].Detail = "The server may have taken the request. Apply again; if the cluster exists by then, the error gives the command that imports it."
	}
	return diags
}

func resourceClusterRead(ctx context.Context, d *schema.ResourceData, call *lifecycle.Call) diag.Diagnostics {
	object := clusterObject(d.Id())
	c, err := connectTo(ctx, d, call.Meta)
	if err != nil {
		return object.Failed("reading", err)
	}
	seen, err := readSnapshot(ctx, c, d.Id(), client.Recent())
	if errors.Is(err, api.ErrNoCluster) {
		d.SetId("")
		return nil
	}
	if err != nil {
		return object.Failed("reading", err)
	}
	known := attr.Values(d, clusterKeys()...)
	values := flattenManaged(seen, known)
	h := clusterHealth(seen, known)
	h.MayBeStale = h.MayBeStale || workIsDue(known, values) || marks.OriginIn(allTags(seen.cluster)) != ""
	report(call, seen.cluster, h)
	return diag.FromErr(values.Store(d))
}

// report gives the time of the last operation as the revision. Platform9 lists a node
// until its detach has finished, so nothing else shows a detach that a killed job sent.
func report(call *lifecycle.Call, c *api.Cluster, h health.Health) {
	call.Report(h, "")
	call.Revision = "last operation " + c.LastOp.String()
}

func resourceClusterUpdate(ctx context.Context, d *schema.ResourceData, call *lifecycle.Call) diag.Diagnostics {
	object := clusterObject(d.Id())
	c, err := connectTo(ctx, d, call.Meta)
	if err != nil {
		return object.NotUpdated(d, err)
	}

	r := &change{call: call, c: c, id: d.Id(), from: attr.Prior(d, clusterKeys()...), to: planned(d)}
	if !attr.NewConfig(d.GetRawPlan()).Attr(workersKey).Known() { // Not configured, so they stay, but for a new master.
		r.to[workersKey] = attr.StringList(swap.Without(recordedRoles(r.from).Workers, expandRoles(r.to).Masters))
	}
	if r.seen, err = readSnapshot(ctx, c, r.id, client.Freshness{}); err == nil {
		err = r.check(ctx)
	}
	if err != nil {
		return object.NotUpdated(d, err)
	}
	r.goal = call.Goal(r.needsNewNodes())
	if !call.Finished {
		r.promised = r.nodesThatStay(attr.NewConfig(call.PlannedFrom), attr.NewConfig(d.GetRawConfig()))
	}
	r.statusMayBeStale = !call.Finished && clusterHealth(r.seen, r.from).State == health.Ready
	// A write that was refused leaves the old state, but a wait that failed must show as not ready.
	if err = r.run(ctx); err != nil && r.refused && !r.wrote {
		return object.NotUpdated(d, err)
	}
	diags := r.store(ctx, d, err)
	if err != nil {
		return append(diags, object.UpdateUnsettled(err)...)
	}
	return diags
}

// store records the cluster as it is, so that after a failure the next plan holds the rest.
func (r *change) store(ctx context.Context, d *schema.ResourceData, failure error) diag.Diagnostics {
	if failure != nil && ctx.Err() == nil {
		if seen, err := readSnapshot(ctx, r.c, r.id, client.Freshness{}); err == nil {
			r.seen = seen
		}
	}
	if r.seen.cluster == nil {
		r.call.Report(health.Health{State: health.Working, Reason: "it is not listed yet"}, "")
		return nil
	}
	known := maps.Clone(r.to)
	if !r.put { // What the server does not report is still as it was.
		for _, key := range putKeys {
			known[key] = r.from[key]
		}
	}
	h := clusterHealth(r.seen, known)
	h.MayBeStale = failure != nil || (r.goal.NoWait && (r.wrote || h.MayBeStale))
	report(r.call, r.seen.cluster, h)
	return diag.FromErr(flattenManaged(r.seen, known).Store(d))
}

func resourceClusterDelete(ctx context.Context, d *schema.ResourceData, call *lifecycle.Call) diag.Diagnostics {
	object := clusterObject(d.Id())
	c, err := connectTo(ctx, d, call.Meta)
	if err == nil {
		err = c.DeleteCluster(ctx, d.Id())
	}
	if err == nil {
		err = waitGone(ctx, c, d.Id())
	}
	if err != nil {
		return object.NotDeleted(err)
	}
	// The cluster is gone whatever comes of this; it only lets a replacement find its nodes free.
	if err := waitReleased(ctx, c, d.Id(), recordedRoles(attr.Values(d, mastersKey, workersKey, nodeStatusKey)).All(), false); err != nil {
		tflog.Warn(ctx, "the cluster's nodes may not be free yet", map[string]any{"error": err.Error()})
	}
	return nil
}

func connect(meta any) (*api.Client, error) { return lifecycle.Connect[*api.Client](meta, api.System) }

// connectTo refuses another tenant than the cluster's, in which it would look deleted.
func connectTo(ctx context.Context, d *schema.ResourceData, meta any) (*api.Client, error) {
	c, err := connect(meta)
	if err != nil {
		return nil, err
	}
	home, err := c.Project(ctx)
	if owner := attr.Values(d, projectKey).String(projectKey); err == nil && owner != "" && owner != home.ID {
		err = fmt.Errorf("it belongs to tenant %s, but the provider is logged in to %s (%s); set tenant (or DU_TENANT)", owner, home.Name, home.ID)
	}
	return c, err
}

func clusterObject(id string) advice.Object {
	return advice.Object{Noun: noun, ID: id, Holds: holds, IsCluster: true}
}

// clusterImporter stores every default, which then stands for a field that an old cluster lacks.
func clusterImporter(attributes map[string]*schema.Schema) *schema.ResourceImporter {
	var defaulted []string
	for key, s := range attributes {
		if s.Default != nil {
			defaulted = append(defaulted, key)
		}
	}
	importer := importid.Importer(clusterIDForm, attributes, defaulted...)
	return &schema.ResourceImporter{StateContext: func(ctx context.Context, d *schema.ResourceData, meta any) ([]*schema.ResourceData, error) {
		id, err := parseUUID(d.Id())
		if err != nil {
			return nil, fmt.Errorf("the ID does not have the form %s: it %w", clusterIDForm, err)
		}
		d.SetId(id)
		return importer.StateContext(ctx, d, meta)
	}}
}

// adaptVendorState drops the add-ons and system tags: the vendor stores them all, configured or not.
func adaptVendorState(state attr.Block) {
	delete(state, addonsKey)
	tags := state.StringMap(tagsKey)
	maps.DeleteFunc(tags, func(name, _ string) bool { return strings.HasPrefix(name, systemTagPrefix) })
	state[tagsKey] = attr.Map(tags)
}

// Package claudie holds Claudie's InputManifest, as a resource and as a data
// source that renders it, and the kubeconfig of a cluster that it built.
package claudie

import (
	"context"
	"errors"
	"maps"
	"time"

	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/advice"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/kube"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/deadline"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/importid"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/listing"
)

// ManifestName is the type name of the manifest resource and data source.
const ManifestName = "fleetpool_claudie_input_manifest"

var (
	manifestIDForm = importid.Form{Parts: []string{"NAMESPACE", "NAME"}, Separator: "/"}

	buildLimit  = deadline.Limit{Duration: 3 * time.Hour}
	deleteLimit = deadline.Limit{Duration: 2 * time.Hour}
)

// ManifestType registers the manifest. The vendor's type is a data source, so no state moves here.
func ManifestType() lifecycle.Type {
	return lifecycle.Type{
		Name:       ManifestName,
		Resource:   resourceManifest,
		DataSource: dataSourceManifest,
		Rendered:   &lifecycle.Rendered{Check: CheckManifest, Render: RenderManifest},
		ID:         manifestIDForm,
		IDFrom:     []string{metadataKey + ".namespace", metadataKey + ".name"},
		List:       listManifests,
		Marks:      []string{metadataKey + ".annotations"},
		LargeBlock: &lifecycle.LargeBlock{Block: specKey, Complete: planSpec},
		RealZero:   func(path string) bool { return path == specKey+".node_pools.dynamic_pool.autoscaler.min" },
	}
}

func resourceManifest() *schema.Resource {
	attributes := manifestSchema(true)
	attributes[settleTimeKey] = &schema.Schema{
		Type: schema.TypeString, Optional: true, Default: "60s", ValidateDiagFunc: attr.Valid(attr.ParseDuration),
		Description: "How long every cluster must stay `DONE` before a build counts as finished. Claudie's status does not say which spec it is about, so with a shorter time a result left from before the change may pass.",
	}
	attributes[statusKey] = statusSchema()
	attributes[lifecycle.WaitForReadyKey], attributes[lifecycle.ReadyKey] = lifecycle.WaitForReadySchema(), lifecycle.ReadySchema()
	return &schema.Resource{
		Description: "A Claudie InputManifest, applied to the management cluster. Create and update return when Claudie has built it, by default within 3 hours; delete returns when it is gone, within 2.\n\n" +
			"!> Changing `metadata.name` or `metadata.namespace` replaces the object, and so does a taint. **Claudie then destroys every cluster in it.**",
		Schema:                         attributes,
		CreateWithoutTimeout:           resourceManifestCreate,
		ReadWithoutTimeout:             resourceManifestRead,
		UpdateWithoutTimeout:           resourceManifestUpdate,
		DeleteWithoutTimeout:           resourceManifestDelete,
		Importer:                       importid.Importer(manifestIDForm, attributes, validateKey, settleTimeKey),
		Timeouts:                       deadline.Timeouts(),
		CustomizeDiff:                  lifecycle.PlanReady(statusKey),
		ValidateRawResourceConfigFuncs: []schema.ValidateRawResourceConfigFunc{attr.Check(CheckManifest)},
	}
}

func resourceManifestCreate(ctx context.Context, d *schema.ResourceData, meta any) diag.Diagnostics {
	want := plannedManifest(d)
	object := manifestObject(want.Metadata)
	c, err := lifecycle.Connect[*kube.Client](meta, kube.System)
	if err != nil {
		return object.NotCreated(err)
	}
	ctx, cancel := lifecycle.Bound(ctx, d, schema.TimeoutCreate, buildLimit)
	defer cancel()

	m, err := c.CreateInputManifest(ctx, want, func(found *kube.InputManifest) bool { return sameSpec(found.Spec, want.Spec) })
	if err != nil {
		return object.NotCreated(err)
	}
	d.SetId(object.ID) // Before the wait, so that a timeout or Ctrl-C still records the manifest.

	waits := lifecycle.Waits(d)
	if waits {
		m, err = waitBuilt(ctx, c, m, nil, settleTime(d))
	}
	diags := storeStatus(d, m, waits && err == nil)
	if err != nil {
		return append(diags, object.CreateUnsettled(err)...)
	}
	return diags
}

func resourceManifestRead(ctx context.Context, d *schema.ResourceData, meta any) diag.Diagnostics {
	stored := expandManifest(attr.NewConfig(d.GetRawState()))
	imported := stored.Metadata.Name == ""
	_, live, err := findManifest(ctx, d, meta, client.Recent())
	switch {
	case errors.Is(err, lifecycle.ErrUnknownConfig) && !imported:
		return nil // The management cluster is being changed in this run; plan from state.
	case errors.Is(err, client.ErrNotFound):
		d.SetId("")
		return nil
	case err != nil:
		return objectWithID(d.Id()).Failed("reading", err)
	}
	if imported {
		stored.Metadata.Labels, stored.Metadata.Annotations = live.Metadata.Authored()
	}

	values := attr.Block{metadataKey: flattenMetadata(live.Metadata, stored.Metadata)}
	if !sameSpec(live.Spec, stored.Spec) { // Otherwise the user's spelling stays.
		values[specKey] = flattenSpec(live.Spec)
	}
	return append(diag.FromErr(values.Store(d)), storeStatus(d, live, lifecycle.Refreshed(d, health(live, lifecycle.Waits(d))))...)
}

// health never ends an unfinished wait, since one look cannot tell DONE from a DONE left over.
func health(m *kube.InputManifest, waits bool) lifecycle.Health {
	switch {
	case showsFailure(m.Status) || m.Metadata.DeletionTimestamp != "":
		return lifecycle.Failed
	case isIdle(m) && !waits:
		return lifecycle.Settled
	}
	return lifecycle.Pending
}

func resourceManifestUpdate(ctx context.Context, d *schema.ResourceData, meta any) diag.Diagnostics {
	object := objectWithID(d.Id())
	ctx, cancel := lifecycle.Bound(ctx, d, schema.TimeoutUpdate, buildLimit)
	defer cancel()
	c, live, err := findManifest(ctx, d, meta, client.Freshness{})
	if err == nil && live.Metadata.DeletionTimestamp != "" {
		err = kube.ErrTerminating
	}
	if err != nil {
		return object.NotUpdated(d, err)
	}

	state := attr.NewConfig(d.GetRawState())
	stored, want := expandManifest(state), plannedManifest(d)
	respecified := !sameSpec(live.Spec, want.Spec)
	// A ready stored without a wait may rest on a status from before the last change.
	ready := !respecified && sameSpec(stored.Spec, want.Spec) && state.Attr(lifecycle.ReadyKey).Bool() &&
		!showsFailure(live.Status) && (state.Attr(lifecycle.WaitForReadyKey).Bool() || !lifecycle.Waits(d))
	waits := lifecycle.Waits(d) && !ready
	var earlier warnings
	if waits {
		if earlier, err = readWarnings(ctx, c, live); err != nil {
			return object.NotUpdated(d, err)
		}
	}

	m, err := writeChanges(ctx, c, live, stored.Metadata, want)
	if client.Uncertain(err) {
		before := attr.Block{metadataKey: flattenMetadata(live.Metadata, stored.Metadata), specKey: flattenSpec(live.Spec)}
		return append(append(diag.FromErr(before.Store(d)), storeStatus(d, live, false)...), object.UpdateUnsettled(err)...)
	}
	if err != nil {
		return object.NotUpdated(d, err)
	}
	if waits {
		m, err = waitBuilt(ctx, c, m, earlier, settleTime(d))
		ready = err == nil
	}
	diags := storeStatus(d, m, ready)
	if err != nil {
		return append(diags, object.UpdateUnsettled(err)...)
	}
	return diags
}

// writeChanges sends nothing if live already is what is wanted.
func writeChanges(ctx context.Context, c *kube.Client, live *kube.InputManifest, stored kube.Metadata, want kube.InputManifest) (*kube.InputManifest, error) {
	dropped := kube.Dropped{
		Labels:      droppedKeys(only(live.Metadata.Labels, stored.Labels), want.Metadata.Labels),
		Annotations: droppedKeys(only(live.Metadata.Annotations, stored.Annotations), want.Metadata.Annotations),
	}
	holds := func(live, want map[string]string) bool { return maps.Equal(only(live, want), want) }
	if len(dropped.Labels)+len(dropped.Annotations) == 0 && sameSpec(live.Spec, want.Spec) &&
		holds(live.Metadata.Labels, want.Metadata.Labels) && holds(live.Metadata.Annotations, want.Metadata.Annotations) {
		return live, nil
	}
	return c.UpdateInputManifest(ctx, live, want, dropped)
}

func droppedKeys(before, after map[string]string) (keys []string) {
	for key := range before {
		if _, kept := after[key]; !kept {
			keys = append(keys, key)
		}
	}
	return keys
}

func resourceManifestDelete(ctx context.Context, d *schema.ResourceData, meta any) diag.Diagnostics {
	object := objectWithID(d.Id())
	ctx, cancel := lifecycle.Bound(ctx, d, schema.TimeoutDelete, deleteLimit)
	defer cancel()
	c, live, err := findManifest(ctx, d, meta, client.Freshness{})
	if errors.Is(err, client.ErrNotFound) {
		return nil
	}
	if err != nil {
		return object.NotDeleted(err)
	}
	if err := c.DeleteInputManifest(ctx, live.Metadata.Namespace, live.Metadata.Name); err != nil {
		return object.NotDeleted(err)
	}
	if err := waitGone(ctx, c, live); err != nil {
		return object.NotDeleted(err)
	}
	return nil
}

func listManifests(ctx context.Context, meta any, scope listing.Scope) ([]listing.Object, error) {
	c, err := lifecycle.Connect[*kube.Client](meta, kube.System)
	if err != nil {
		return nil, err
	}
	manifests, err := c.ListInputManifests(ctx)
	if errors.Is(err, kube.ErrNoClaudie) {
		return nil, nil // Kubernetes credentials are in many environments that have no Claudie.
	}
	var found []listing.Object
	for _, m := range manifests {
		id := manifestObject(m.Metadata).ID
		names := []string{id, m.Metadata.Name}
		for _, cluster := range m.Clusters() {
			names = append(names, cluster.Name)
		}
		if scope.Covers(names...) && m.Metadata.DeletionTimestamp == "" {
			found = append(found, listing.Object{ID: id, Name: m.Metadata.Name})
		}
	}
	return found, err
}

// findManifest goes by the ID, which is all that an import has.
func findManifest(ctx context.Context, d *schema.ResourceData, meta any, fresh client.Freshness) (*kube.Client, *kube.InputManifest, error) {
	parts, err := manifestIDForm.Split(d.Id())
	if err != nil {
		return nil, nil, err
	}
	c, err := lifecycle.Connect[*kube.Client](meta, kube.System)
	if err != nil {
		return nil, nil, err
	}
	m, err := c.GetInputManifest(ctx, parts[0], parts[1], fresh)
	return c, m, err
}

func plannedManifest(d *schema.ResourceData) kube.InputManifest {
	return expandManifest(attr.NewConfig(asWritten(d.GetRawPlan(), d.GetRawConfig())))
}

func storeStatus(d *schema.ResourceData, m *kube.InputManifest, ready bool) diag.Diagnostics {
	return diag.FromErr(attr.Block{statusKey: flattenStatus(m.Status), lifecycle.ReadyKey: ready}.Store(d))
}

func settleTime(d *schema.ResourceData) time.Duration {
	// The schema has validated it.
	duration, _ := attr.ParseDuration(attr.Values(d, settleTimeKey).String(settleTimeKey))
	return duration
}

func manifestObject(m kube.Metadata) advice.Object {
	return objectWithID(manifestIDForm.Join(m.Namespace, m.Name))
}

func objectWithID(id string) advice.Object {
	return advice.Object{Noun: "manifest", ID: id}
}

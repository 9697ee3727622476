package claudie

import (
	"context"
	"errors"
	"time"

	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/claudie"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/kube"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/health"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/marks"
)

func resourceManifestRead(ctx context.Context, d *schema.ResourceData, call *lifecycle.Call) diag.Diagnostics {
	stored := expandManifest(attr.NewConfig(d.GetRawState()))
	imported := stored.Metadata.Name == ""
	c, live, err := findManifest(ctx, d, call.Meta, client.Recent())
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
		delete(stored.Metadata.Annotations, marks.ManifestLastWrite)
	}

	values := attr.Block{metadataKey: flattenMetadata(live.Metadata, stored.Metadata)}
	drifted := !sameSpec(live.Spec, stored.Spec)
	if drifted { // Without drift, state keeps the spec as the user wrote it.
		values[specKey] = flattenSpec(live.Spec)
	}
	h := healthOf(live, nil, time.Now())
	if h.State == health.Ready && (drifted || !call.Finished) { // Events cost a call, and matter only when ready would turn true.
		events, err := readWarnings(ctx, c, live)
		if err != nil {
			return objectWithID(d.Id()).Failed("reading the Events of", err)
		}
		h = healthOf(live, events, time.Now())
	}
	return append(diag.FromErr(values.Store(d)), storeStatus(call, d, live, h)...)
}

func storeStatus(call *lifecycle.Call, d *schema.ResourceData, m *api.InputManifest, h health.Health) diag.Diagnostics {
	call.Report(h, m.Metadata.UID)
	call.Revision = noteOn(m).Time.Format(time.RFC3339Nano)
	return diag.FromErr(d.Set(statusKey, flattenStatus(m.Status)))
}

// findManifest goes by the ID, which is all that an import has.
func findManifest(ctx context.Context, d *schema.ResourceData, meta any, fresh client.Freshness) (*api.Client, *api.InputManifest, error) {
	parts, err := manifestIDForm.Split(d.Id())
	if err != nil {
		return nil, nil, err
	}
	c, err := connect(meta)
	if err != nil {
		return nil, nil, err
	}
	m, err := c.GetInputManifest(ctx, parts[0], parts[1], fresh)
	return c, m, err
}

func connect(meta any) (*api.Client, error) { return lifecycle.Connect[*api.Client](meta, kube.System) }

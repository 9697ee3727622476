package claudie

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"time"

	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/claudie"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/marks"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/report/advice"
)

var errSpecChanged = errors.New("someone else has changed its spec")

func resourceManifestCreate(ctx context.Context, d *schema.ResourceData, call *lifecycle.Call) diag.Diagnostics {
	want := plannedManifest(d)
	object := manifestObject(want.Metadata)
	c, err := connect(call.Meta)
	if err != nil {
		return object.NotCreated(err)
	}
	note := nextNote(&api.InputManifest{}, want.Spec, false, settleTime(d), time.Now()).String()
	annotations := map[string]string{}
	maps.Copy(annotations, want.Metadata.Annotations)
	annotations[marks.ManifestLastWrite], want.Metadata.Annotations = note, annotations

	m, err := c.CreateInputManifest(ctx, want, func(found *api.InputManifest) bool {
		return found.Metadata.Annotations[marks.ManifestLastWrite] == note
	})
	if errors.Is(err, client.ErrExists) || errors.Is(err, api.ErrTerminating) {
		call.NameWasTaken = true
	}
	if err != nil {
		return object.NotCreated(err)
	}
	d.SetId(object.ID) // Before the wait, so that a timeout or Ctrl-C still records the manifest.
	if call.Goal(true).NoWait {
		return storeStatus(call, d, m, healthOf(m, nil, time.Now()))
	}
	return newBuildWait(c, m, true, nil, settleTime(d)).run(ctx, call, d, object.CreateUnsettled)
}

func resourceManifestUpdate(ctx context.Context, d *schema.ResourceData, call *lifecycle.Call) diag.Diagnostics {
	object := objectWithID(d.Id())
	c, live, err := findManifest(ctx, d, call.Meta, client.Freshness{})
	if err != nil {
		return object.NotUpdated(d, err)
	}
	u := &update{call: call, client: c, prior: expandManifest(attr.NewConfig(d.GetRawState())), want: plannedManifest(d), settleTime: settleTime(d)}
	u.respecifies, u.validates = !sameSpec(u.prior.Spec, u.want.Spec), validates(attr.NewConfig(d.GetRawConfig()))
	goal := call.Goal(u.respecifies)
	waits := !goal.NoWait && (u.respecifies || !call.Finished || !goal.Met(healthOf(live, nil, time.Now())))
	var earlier warnings
	if waits {
		if earlier, err = readWarnings(ctx, c, live); err != nil {
			return object.NotUpdated(d, err)
		}
	}

	m, err := u.write(ctx, live)
	switch {
	case err != nil && u.mayHaveLanded:
		before := attr.Block{metadataKey: flattenMetadata(live.Metadata, u.prior.Metadata), specKey: flattenSpec(live.Spec)}
		diags := append(diag.FromErr(before.Store(d)), storeStatus(call, d, live, healthOf(live, nil, time.Now()))...)
		return append(diags, object.UpdateUnsettled(err)...)
	case changedByOthers(err):
		d.Partial(true)
		return planAgain(object, err)
	case err != nil:
		return object.NotUpdated(d, err)
	case !waits:
		return storeStatus(call, d, m, healthOf(m, nil, time.Now()))
	}
	return newBuildWait(c, m, u.sentSpec, earlier, u.settleTime).run(ctx, call, d, func(err error) diag.Diagnostics {
		if changedByOthers(err) {
			return planAgain(object, err)
		}
		return object.UpdateUnsettled(err)
	})
}

func changedByOthers(err error) bool {
	return errors.Is(err, errSpecChanged) || errors.Is(err, api.ErrTerminating) || errors.Is(err, client.ErrDeletedMeanwhile) || errors.Is(err, client.ErrNotFound)
}

func planAgain(object advice.Object, err error) diag.Diagnostics {
	diags := object.Failed("updating", err)
	diags[0].Detail = advice.PlanAgain
	return diags
}

// update is one planned change of a manifest.
type update struct {
	call                   *lifecycle.Call
	client                 *api.Client
	prior, want            api.InputManifest
	respecifies, validates bool
	settleTime             time.Duration

	sentSpec, mayHaveLanded bool
}

// write sends what the plan changes and the server lacks. Each write is conditional on the
// copy that it was made from, so it is made again when Claudie has changed the status meanwhile.
func (u *update) write(ctx context.Context, live *api.InputManifest) (written *api.InputManifest, err error) {
	found := live.Metadata
	err = client.Retry(ctx, func(err error) bool { return errors.Is(err, api.ErrOutdated) }, func() (err error) {
		if live == nil {
			if live, err = u.client.GetInputManifest(ctx, found.Namespace, found.Name, client.Freshness{}); err != nil {
				return err
			}
		}
		if err := stillThere(live, cmp.Or(u.call.FoundIdentity, found.UID)); err != nil {
			return err
		}
		written, err = u.send(ctx, live)
		live, u.mayHaveLanded = nil, u.mayHaveLanded || client.Uncertain(err)
		return err
	})
	return written, err
}

func (u *update) send(ctx context.Context, live *api.InputManifest) (*api.InputManifest, error) {
	change := api.Change{
		Labels:      changedEntries(u.prior.Metadata.Labels, u.want.Metadata.Labels, live.Metadata.Labels),
		Annotations: changedEntries(u.prior.Metadata.Annotations, u.want.Metadata.Annotations, live.Metadata.Annotations),
	}
	if u.respecifies && !sameSpec(live.Spec, u.want.Spec) {
		if !sameSpec(live.Spec, u.prior.Spec) {
			return nil, errSpecChanged
		}
		if err := refuseDowngrades(live, u.want.Spec); u.validates && err != nil {
			return nil, err
		}
		change.Spec, u.sentSpec = new(api.Value(u.want.Spec)), true
		change.Annotations[marks.ManifestLastWrite] = new(nextNote(live, change.Spec, u.call.Finished, u.settleTime, time.Now()).String())
	}
	if len(change.Labels)+len(change.Annotations) == 0 {
		return live, nil
	}
	return u.client.UpdateInputManifest(ctx, live, change)
}

// changedEntries has what the plan changes and the server does not show yet, with nil for a key that goes.
func changedEntries(prior, planned, live map[string]string) map[string]*string {
	changed := map[string]*string{}
	lacks := func(entries map[string]string, key, value string) bool {
		present, ok := entries[key]
		return !ok || present != value
	}
	for key, value := range planned {
		if lacks(prior, key, value) && lacks(live, key, value) {
			changed[key] = &value
		}
	}
	for key := range only(live, prior) {
		if _, kept := planned[key]; !kept {
			changed[key] = nil
		}
	}
	return changed
}

// stillThere fails for a manifest that is on its way out, or is a namesake of the one with that uid.
func stillThere(m *api.InputManifest, uid string) error {
	switch {
	case m.Metadata.UID != uid:
		return client.ErrDeletedMeanwhile
	case m.Metadata.DeletionTimestamp != "":
		return api.ErrTerminating
	}
	return nil
}

func plannedManifest(d *schema.ResourceData) api.InputManifest {
	return expandManifest(attr.NewConfig(asWritten(d.GetRawPlan(), d.GetRawConfig())))
}

func settleTime(d *schema.ResourceData) time.Duration {
	// The schema has validated it.
	duration, _ := attr.ParseDuration(attr.Values(d, settleTimeKey).String(settleTimeKey))
	return duration
}

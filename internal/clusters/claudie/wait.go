package claudie

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/claudie"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/health"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/marks"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/report/advice"
)

// stalledEventPause spaces the reads of Events while nothing happens.
const stalledEventPause = 5 * time.Second

var errIgnored = errors.New("no work has shown")

// buildWait is the wait for Claudie to act on a write.
type buildWait struct {
	client  *api.Client
	rule    *settling
	started time.Time
	written *api.InputManifest
	// lastFailure is the latest status that showed one.
	lastFailure string

	// earlier are the warnings from before the write. excused adds those after which Claudie went on working.
	earlier, excused warnings
	// standing are the others, as last read.
	standing       warnings
	excuseIsDue    bool
	nextEventCheck time.Time
}

// newBuildWait takes the Warning Events that were there when this job began.
func newBuildWait(c *api.Client, m *api.InputManifest, justWritten bool, found warnings, settleTime time.Duration) *buildWait {
	if !justWritten { // The operator seldom repeats an Event, so one since the last write still counts.
		found = found.before(noteOn(m).Time)
	}
	return &buildWait{client: c, rule: newSettling(m, justWritten, settleTime), started: time.Now(), written: m, earlier: found, excused: found}
}

func watch(c *api.Client, m *api.InputManifest) client.Watch[*api.InputManifest] {
	return client.Watch[*api.InputManifest]{
		Subject: manifestObject(m.Metadata).String(),
		Get: func(ctx context.Context, fresh client.Freshness) (*api.InputManifest, error) {
			return c.GetInputManifest(ctx, m.Metadata.Namespace, m.Metadata.Name, fresh)
		},
	}
}

// run waits until Claudie has finished the manifest, and stores the last status that it saw.
func (w *buildWait) run(ctx context.Context, call *lifecycle.Call, d *schema.ResourceData, unsettled func(error) diag.Diagnostics) diag.Diagnostics {
	err := watch(w.client, w.written).Until(ctx, client.Progress{Status: describe(w.written)}, w.judge)
	last := w.rule.last
	if err == nil {
		return append(storeStatus(call, d, last, statusHealth(last, w.rule.unstarted)), w.doubts()...)
	}
	diags := unsettled(w.withWarnings(ctx, err))
	diags[0].Detail += w.wayOut(err)
	return append(storeStatus(call, d, last, healthOf(last, w.standing, time.Now())), diags...)
}

func (w *buildWait) judge(ctx context.Context, m *api.InputManifest) (client.Progress, error) {
	if err := stillThere(m, w.written.Metadata.UID); err != nil {
		return client.Progress{}, err
	}
	if !sameSpec(m.Spec, w.written.Spec) {
		return client.Progress{}, fmt.Errorf("%w during the wait", errSpecChanged)
	}
	verdict, active := w.rule.observe(m, time.Since(w.started))
	w.excuseIsDue = w.excuseIsDue || active
	progress := client.Progress{Status: w.describe(m), Done: verdict == finished}

	var err error
	switch {
	case verdict == failed:
		return progress, fmt.Errorf("the build failed: %s", progress.Status)
	case verdict != working && w.excuseIsDue:
		w.excuseIsDue = false
		w.excused, err = readWarnings(ctx, w.client, m)
	case verdict == finished, verdict == ignored, verdict == stalled && time.Now().After(w.nextEventCheck):
		// Some refusals, such as of a Secret that lacks a key, leave the status as it was.
		w.nextEventCheck = time.Now().Add(stalledEventPause)
		var events warnings
		events, err = readWarnings(ctx, w.client, m)
		if w.standing = events.since(w.excused).unanswered(m); len(w.standing) > 0 && !noteOn(m).revertsToBuilt(m) {
			return progress, fmt.Errorf("%w: %s", errStandingWarning, progress.Status)
		}
	}
	if verdict == ignored {
		return progress, fmt.Errorf("%w for %s, although Claudie has some to do: %s", errIgnored, w.rule.patience(), progress.Status)
	}
	return progress, err
}

// describe remembers a failure while Claudie rolls it back and tries again.
func (w *buildWait) describe(m *api.InputManifest) string {
	h := statusHealth(m, w.rule.unstarted)
	switch {
	case h.Failed:
		w.lastFailure = h.Reason
		return h.Reason
	case h.State == health.Ready:
		h.Reason = describe(m) + "; waiting for that to hold for " + settleTimeKey
	}
	if len(w.rule.failures) > 0 {
		h.Reason += "; before that, " + w.lastFailure
	}
	return h.Reason
}

// withWarnings adds the Events since the write to a failure, even when its time has run out.
func (w *buildWait) withWarnings(ctx context.Context, cause error) error {
	if errors.Is(cause, client.ErrInterrupted) || changedByOthers(cause) {
		return cause
	}
	ctx, cancel := client.LastLook(ctx)
	defer cancel()
	events, err := w.client.Warnings(ctx, w.written)
	if err != nil {
		return fmt.Errorf("%w; its Events could not be read: %s", cause, err.Error())
	}
	return fmt.Errorf("%w%s", cause, warnings(events).since(w.earlier))
}

const whereToLook = "Check that each Secret that the manifest names exists and has the keys that Claudie needs, and that each templates tag exists. " +
	"The logs of Claudie's operator and manager give the cause."

// wayOut is the advice for a failure that Claudie's status does not explain.
func (w *buildWait) wayOut(cause error) string {
	m := w.written.Metadata
	namespace := "kubectl -n " + advice.ShellQuote(m.Namespace)
	switch {
	case errors.Is(cause, errStandingWarning):
		return "\n\nA warning counts until Claudie works again. If you have fixed its cause and Claudie has nothing to build, delete the Event and apply again:\n\n  " +
			namespace + " delete events --field-selector " + advice.ShellQuote("involvedObject.uid="+m.UID)
	case errors.Is(cause, errIgnored) && len(w.rule.unstarted) > 0:
		return "\n\n" + whereToLook + " If Claudie is only slow, raise " + settleTimeKey + ". " +
			"If you have checked that the clusters already match the configuration, remove the record of the change and apply again:\n\n  " +
			namespace + " annotate inputmanifest " + advice.ShellQuote(m.Name) + " " + marks.ManifestLastWrite + "-"
	case errors.Is(cause, errIgnored):
		return "\n\n" + whereToLook + " If Claudie is only slow, raise " + settleTimeKey + "."
	}
	return ""
}

// doubts gives the warnings of a wait that succeeded without proof that the change was built.
func (w *buildWait) doubts() (diags diag.Diagnostics) {
	object := manifestObject(w.written.Metadata)
	if names := w.rule.unconfirmed; len(names) > 0 {
		diags = append(diags, diag.Diagnostic{
			Severity: diag.Warning,
			Summary:  fmt.Sprintf("%s is DONE, but no work was seen on the change to %s", object, strings.Join(names, ", ")),
			Detail:   "Before v0.10.0 Claudie keeps no record of finished work, so it may have built the change while no apply was watching. Check the nodes. If the change is missing: " + whereToLook,
		})
	}
	if len(w.standing) > 0 {
		diags = append(diags, diag.Diagnostic{
			Severity: diag.Warning,
			Summary:  fmt.Sprintf("%s is back to what Claudie last built, but the operator still gives a warning", object),
			Detail:   "Until its cause is fixed, Claudie takes no change." + w.standing.String(),
		})
	}
	return diags
}

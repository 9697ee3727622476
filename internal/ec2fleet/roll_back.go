package ec2fleet

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/roll"
)

// wayBack refuses an alias: the next apply would roll onto the same version, and no revert of the configuration could undo it.
func (r *rules) wayBack(config attr.Config) {
	if !lifecycle.RollsBack(config.Value()) {
		return
	}
	for _, template := range config.Attr(templatesKey).Items() {
		version := template.Block(templateKey).Attr(versionKey)
		r.refuse(strings.HasPrefix(strings.TrimSpace(version.String()), "$"), version,
			"must be a number with %s = %q, because $Latest and $Default name no version to go back to", lifecycle.OnFailureKey, lifecycle.RollBack)
	}
}

// reversibleRoll is a [rollout.Reversible].
type reversibleRoll struct {
	*roll.Roll
	server *rollServer
	// priorTags undoes the plan's changes of the user's tags.
	priorTags *settle
	turned    bool
	// takenIn says that the fleet has been seen busy with the last change of the way back.
	takenIn bool
	// endedAt is when the way back made its last write.
	endedAt time.Time
}

// TurnBack implements [rollout.Reversible]. The templates and the target are those from before the roll, and all else is as this apply found it.
func (r *reversibleRoll) TurnBack(ctx context.Context, failure error) (bool, error) {
	s := r.server
	contested := slices.ContainsFunc([]error{errChanged, errOverwritten, errLaunchesOutdated, client.ErrDeletedMeanwhile}, func(cause error) bool { return errors.Is(failure, cause) })
	hasBegun := r.Outcome.Modified || s.origin.resumes || errors.Is(s.origin.unknown, errOriginUnnoted)
	switch {
	case contested, !hasBegun, !s.replaces:
		return false, nil
	case s.origin.templates == nil:
		return false, s.origin.unknown
	}
	then, err := resolveRecipe(ctx, s.c, s.ref.Region, s.origin.templates, client.Freshness{})
	if err != nil {
		return false, err
	}

	s.edit.from, s.edit.to = s.edit.to, s.edit.from
	s.edit.to.LaunchTemplateConfigs = s.origin.templates
	s.scales.former, s.scales.planned = s.scales.planned, then
	s.origin.heading, s.origin.resumes, s.sentAt, s.wroteIdly, s.tags = roll.Back, true, time.Time{}, false, r.priorTags
	s.stage = stage{}
	back := &roll.Roll{Server: s, BatchSize: r.BatchSize, Pause: r.Pause, Drains: r.Drains, Resize: r.ResizeBack()}
	if r.KeepsExcess != nil {
		back.KeepsExcess = new(!*r.KeepsExcess)
	}
	back.Follow(r.Roll)
	r.Roll, r.turned = back, true
	return true, nil
}

// Next implements [rollout.Strategy]. A way back that has no instance to end must still give the fleet its templates.
func (r *reversibleRoll) Next(ctx context.Context, fresh client.Freshness) (rollout.Step, error) {
	step, err := r.Roll.Next(ctx, fresh)
	if err != nil || !step.IsDone() || !r.turned {
		return step, err
	}
	const stage = "restoring the templates"
	if r.Outcome.Modified { // No wait follows a failed update, so this one must see the last writes through.
		shown, err := r.isShown(ctx, fresh)
		return rollout.Step{Stage: stage, Status: "the fleet is taking the change in", Waits: !shown}, err
	}
	return rollout.Step{Stage: stage, Write: func(ctx context.Context) error {
		s := r.server
		if _, _, err := modifyFleet(ctx, s.c, s.ref, s.edit); err != nil {
			return err
		}
		r.Outcome.Modified = true
		return s.Note(ctx, nil)
	}}, nil
}

// isShown reports whether a read has the end of the way back: the last change of the fleet, and its tags.
func (r *reversibleRoll) isShown(ctx context.Context, fresh client.Freshness) (bool, error) {
	fleet, err := r.server.c.GetFleet(ctx, r.server.ref, fresh)
	if err != nil {
		return false, err
	}
	r.takenIn, r.endedAt = r.takenIn || isBusy(fleet), cmp.Or(r.endedAt, time.Now())
	tagsLag := (recordOf(fleet) != nil || r.priorTags.tagsDiffer(fleet)) && time.Since(r.endedAt) < roll.StaleLimit
	return !isBusy(fleet) && !tagsLag && (r.takenIn || !r.MayReadStale()), nil
}

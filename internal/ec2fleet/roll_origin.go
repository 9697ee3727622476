package ec2fleet

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/aws"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/marks"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/roll"
)

var (
	errNothingElseRan = errors.New("the instances that it replaces have the same templates as the new ones")
	errOriginUnnoted  = errors.New("what ran before the roll began is not known, because the run that began it left no record of that")
	errOriginUnclear  = errors.New("what ran before the roll began is not known, because its instances came from several configurations, or from one that the fleet no longer had")
)

// origin is what a fleet launched before its roll began. It is in tags on the fleet until no instance is outdated.
type origin struct {
	found bool
	// templates have version numbers. Without them, unknown says why.
	templates []aws.TemplateConfig
	unknown   error
	heading   roll.Heading
	// resumes says that an earlier run has noted it, and tags is what the fleet has of it now.
	resumes bool
	tags    map[string]string
}

// findOrigin follows the first read. The fleet's own templates are no guide, since an earlier run may have changed them.
func (s *rollServer) findOrigin(ctx context.Context, members []aws.Member) error {
	o := origin{found: true, tags: maps.Clone(s.fleet.Tags)}
	maps.DeleteFunc(o.tags, func(key, _ string) bool { return !marks.IsOrigin(key) })
	hasRecord, isMixed := recordOf(s.fleet) != nil, len(outdatedBy(s.scales.former, members)) > 0

	var noted []aws.TemplateConfig
	if marks.OriginIn(o.tags).Unpack(&noted) && (hasRecord || isMixed) {
		then, err := resolveTemplates(ctx, s.c, s.ref.Region, noted, client.Recent())
		if err != nil {
			return err
		}
		// The tags outlive a roll whose last instances AWS has replaced by itself.
		o.resumes = hasRecord || len(outdatedBy(then, members)) < len(members)
		o.templates, o.heading = noted, roll.Ahead
		if was, is := then.pinned(), s.scales.planned.pinned(); keepsEveryPool(was, is) && keepsEveryPool(is, was) {
			o.heading = roll.Back
		}
	}
	switch {
	case o.resumes:
	case hasRecord && isMixed:
		o.templates, o.heading, o.unknown = nil, roll.Unknown, errOriginUnnoted
	default:
		o.heading = roll.Ahead
		o.templates, o.unknown = s.scales.former.behind(outdatedBy(s.scales.planned, members))
	}
	s.origin = o
	return nil
}

func outdatedBy(r recipe, members []aws.Member) []aws.Member {
	return slices.DeleteFunc(slices.Clone(members), func(m aws.Member) bool { return !r.outdates(m.Origin) })
}

// pinned names each template by its ID, and each version by its number.
func (r recipe) pinned() []aws.TemplateConfig {
	configs := slices.Clone(r.configs)
	for i, config := range configs {
		if t, known := r.template(config.Template); known {
			configs[i].Template = aws.Template{ID: t.ID, Version: t.Number(config.Template.Version)}
		}
	}
	return configs
}

// behind gives the recipe's templates with the versions that these instances run, if that describes them all.
func (r recipe) behind(old []aws.Member) ([]aws.TemplateConfig, error) {
	if len(old) == 0 {
		return nil, errNothingElseRan
	}
	pinned := r.pinned()
	r.configs = slices.Clone(r.configs)
	for i, config := range pinned {
		versions := map[string]bool{}
		for _, m := range old {
			if m.TemplateID == config.Template.ID {
				versions[m.Version] = true
			}
		}
		r.configs[i].Template.Version = config.Template.Version
		if len(versions) == 1 && len(outdatedBy(r, old)) > 0 {
			r.configs[i].Template.Version = slices.Collect(maps.Keys(versions))[0]
		}
	}
	if len(outdatedBy(r, old)) > 0 {
		return nil, errOriginUnclear
	}
	return r.configs, nil
}

// noteWithOrigin writes the roll's tag, or with nil removes it, and in the same calls brings the origin's up to date.
func (s *rollServer) noteWithOrigin(ctx context.Context, record *roll.Record) error {
	wanted := s.originTags(record != nil)
	set, removed := tagChanges(s.origin.tags, wanted)
	if record == nil {
		removed = append([]string{marks.FleetRoll}, removed...)
	} else {
		set[marks.FleetRoll] = record.String()
	}
	err := s.c.Retag(ctx, s.ref, removed, set)
	if err == nil {
		s.origin.tags = wanted
	}
	return err
}

// originTags are none if the fleet has no room for them. This run can then still go back, and a later one cannot.
func (s *rollServer) originTags(hasRecord bool) map[string]string {
	none := map[string]string{}
	running := slices.DeleteFunc(slices.Clone(s.members), func(m aws.Member) bool { return m.Ending || s.ended[m.ID] })
	isOver := !hasRecord && (len(outdatedBy(s.scales.planned, running)) == 0 || s.sentAt.IsZero() && !s.origin.resumes)
	if s.origin.templates == nil || isOver || (!s.replaces && !s.origin.resumes) {
		return none
	}
	parts, others := marks.PackOrigin(s.origin.templates).Parts(marks.TagWidth), s.addedTags
	for key := range s.fleet.Tags {
		if !strings.HasPrefix(key, "aws:") && !marks.IsOrigin(key) && key != marks.FleetRoll {
			others++
		}
	}
	if !maps.Equal(parts, s.origin.tags) && others+1+len(parts) > maxTags {
		return none
	}
	return parts
}

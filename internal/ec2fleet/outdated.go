package ec2fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/aws"
)

// answer is ordered, so that min is "and" and max is "or".
type answer int

const (
	no answer = iota
	maybe
	yes
)

func answerIf(holds bool) answer {
	if holds {
		return yes
	}
	return no
}

// recipe is what a fleet launches, with as much of it resolved as is known.
type recipe struct {
	configs   []aws.TemplateConfig
	templates []aws.LaunchTemplate
	// types has the instance types that meet each override's requirements.
	types map[*aws.Requirements][]string
}

// resolveTemplates leaves out a template that has been deleted.
func resolveTemplates(ctx context.Context, c *aws.Client, region string, configs []aws.TemplateConfig, fresh client.Freshness) (recipe, error) {
	r := recipe{configs: configs, types: map[*aws.Requirements][]string{}}
	for _, config := range configs {
		if _, known := r.template(config.Template); known {
			continue
		}
		switch template, err := c.LaunchTemplate(ctx, region, config.Template, fresh); {
		case err == nil:
			r.templates = append(r.templates, template)
		case !errors.Is(err, client.ErrNotFound):
			return r, fmt.Errorf("reading launch template %s: %w", cmp.Or(config.Template.ID, config.Template.Name), err)
		}
	}
	return r, nil
}

// resolveRecipe also looks up the types that instance requirements select.
func resolveRecipe(ctx context.Context, c *aws.Client, region string, configs []aws.TemplateConfig, fresh client.Freshness) (recipe, error) {
	r, err := resolveTemplates(ctx, c, region, configs, fresh)
	for _, config := range configs {
		for _, o := range config.Overrides {
			if o.InstanceRequirements == nil || err != nil {
				continue
			}
			if r.types[o.InstanceRequirements], err = c.TypesMeeting(ctx, region, *o.InstanceRequirements); err != nil {
				err = fmt.Errorf("listing the types that meet its %s: %w", requirementsKey, err)
			}
		}
	}
	return r, err
}

func (r recipe) template(spec aws.Template) (aws.LaunchTemplate, bool) {
	for _, t := range r.templates {
		if t.Is(spec) {
			return t, true
		}
	}
	return aws.LaunchTemplate{}, false
}

// launches says whether the fleet could launch such an instance now, and by which override.
func (r recipe) launches(origin aws.Origin) (best answer, by aws.Override) {
	for _, config := range r.configs {
		template := r.hasTemplate(config.Template, origin)
		for _, o := range poolsOf(config) {
			if fit := min(template, r.hasPool(o, origin)); fit > best {
				best, by = fit, o
			}
		}
	}
	return best, by
}

// poolsOf gives a template's overrides, or one empty override if it has none.
func poolsOf(config aws.TemplateConfig) []aws.Override {
	if len(config.Overrides) == 0 {
		return []aws.Override{{}}
	}
	return config.Overrides
}

// outdates reports whether such an instance is certainly outdated. In doubt it says no.
func (r recipe) outdates(origin aws.Origin) bool {
	fit, _ := r.launches(origin)
	return fit == no
}

func (r recipe) hasTemplate(spec aws.Template, origin aws.Origin) answer {
	if origin.TemplateID == "" || origin.Version == "" {
		return yes // Without its template tags an instance can never be shown to be outdated.
	}
	if t, known := r.template(spec); known {
		return answerIf(t.ID == origin.TemplateID && t.Number(spec.Version) == origin.Version)
	}
	_, isAnother := r.template(aws.Template{ID: origin.TemplateID})
	isAlias := strings.HasPrefix(spec.Version, "$")
	switch {
	case isAnother, spec.ID != "" && spec.ID != origin.TemplateID, !isAlias && spec.Version != origin.Version:
		return no
	case isAlias, spec.ID == "":
		return maybe
	}
	return yes
}

func (r recipe) hasPool(o aws.Override, origin aws.Origin) answer {
	types, listed := r.types[o.InstanceRequirements]
	switch {
	case o.InstanceType != "" && o.InstanceType != origin.Type,
		o.SubnetID != "" && origin.Subnet != "" && !slices.Contains(subnets(o.SubnetID), origin.Subnet),
		o.SubnetID == "" && o.AvailabilityZone != "" && origin.Zone != "" && o.AvailabilityZone != origin.Zone:
		return no
	case o.InstanceRequirements == nil, strings.HasPrefix(origin.Type, "mac"): // The look-up of types does not cover Mac architectures.
		return yes
	case !listed:
		return maybe
	}
	return answerIf(slices.Contains(types, origin.Type))
}

// keepsEveryPool reports whether the new templates still have each template, version and pool of the old.
// It makes no call, so it assumes that an ID and a name may mean the same template.
func keepsEveryPool(from, to []aws.TemplateConfig) bool {
	pool := func(o aws.Override) string {
		o.MaxPrice, o.Priority, o.WeightedCapacity = "", nil, 0
		return overridePrint(o)
	}
	keeps := func(was aws.Template, o aws.Override) bool {
		return slices.ContainsFunc(to, func(config aws.TemplateConfig) bool {
			is := config.Template
			sameTemplate := is == was || (is.Version == was.Version && (is.ID == "") != (was.ID == ""))
			return sameTemplate && (len(config.Overrides) == 0 ||
				slices.ContainsFunc(config.Overrides, func(kept aws.Override) bool { return kept.InstanceType == o.InstanceType && pool(kept) == pool(o) }))
		})
	}
	for _, config := range from {
		if slices.ContainsFunc(poolsOf(config), func(o aws.Override) bool { return !keeps(config.Template, o) }) {
			return false
		}
	}
	return true
}

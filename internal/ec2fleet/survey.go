package ec2fleet

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/aws"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/report/oneline"
)

// survey is what a refresh found of a fleet's templates and instances. With it in state, a plan tells
// without a call whether a change makes instances outdated, and so gives the same answer again at apply.
type survey struct {
	templates []aws.LaunchTemplate
	origins   []aws.Origin
	// instances counts them for a stage, and named counts those in replace_instances. Both are 0 where neither matters.
	instances, named int
}

func (s survey) String() string {
	var entries []string
	for _, t := range s.templates {
		entries = append(entries, strings.Join([]string{"template", t.ID, t.Name, t.Latest, t.Default}, ","))
	}
	for _, o := range s.origins {
		entries = append(entries, strings.Join([]string{"runs", o.TemplateID, o.Version, o.Type, o.Subnet, o.Zone}, ","))
	}
	if s.instances > 0 {
		entries = append(entries, fmt.Sprintf("count,%d,%d", s.instances, s.named))
	}
	slices.Sort(entries)
	return strings.Join(slices.Compact(entries), " ")
}

func parseSurvey(text string) (s survey) {
	for entry := range strings.FieldsSeq(text) {
		switch f := strings.Split(entry, ","); {
		case f[0] == "template" && len(f) == 5:
			s.templates = append(s.templates, aws.LaunchTemplate{ID: f[1], Name: f[2], Latest: f[3], Default: f[4]})
		case f[0] == "count" && len(f) == 3:
			instances, _ := attr.ParseCount(f[1])
			named, _ := attr.ParseCount(f[2])
			s.instances, s.named = int(instances), int(min(named, instances))
		case f[0] == "runs" && len(f) == 6:
			s.origins = append(s.origins, aws.Origin{TemplateID: f[1], Version: f[2], Type: f[3], Subnet: f[4], Zone: f[5]})
		}
	}
	return s
}

// storeSurvey counts the instances that the templates in d make outdated, if the fleet has rolling_update.
// It only warns of a failure, or a missing permission would block the plan that removes the block.
func storeSurvey(ctx context.Context, d *schema.ResourceData, c *aws.Client, ref aws.Ref, fleet *aws.Fleet, fresh client.Freshness) diag.Diagnostics {
	if !attr.Values(d, rollingKey).Has(rollingKey) || fleet.State.Deleted() {
		return nil
	}
	r, err := resolveRecipe(ctx, c, ref.Region, expandTemplates(attr.Values(d, templatesKey)), fresh)
	var members []aws.Member
	if err == nil && fleet.FulfilledCapacity > 0 {
		members, err = c.Members(ctx, ref, fresh)
	}
	if err != nil {
		return warning(fmt.Sprintf("the outdated instances of %s could not be counted: %s", fleetObject(ref.ID), err),
			outdatedKey+" keeps its last value. "+rollingKey+" needs ec2:DescribeInstances and ec2:DescribeLaunchTemplates.")
	}

	found, outdated, untagged, wanted := survey{templates: r.templates}, 0, 0, stageOf(d)
	for _, m := range members {
		if m.Ending {
			continue
		}
		found.origins = append(found.origins, m.Origin)
		switch {
		case wanted.names(m.ID):
			outdated++
			found.named++
		case r.outdates(m.Origin):
			outdated++
		case m.Stopped: // A roll does not count it as current either.
			continue
		case m.TemplateID == "":
			untagged++
		}
		found.instances++
	}
	if !wanted.Limited() && found.named == 0 {
		found.instances = 0
	}
	diags := diag.FromErr(attr.Block{outdatedKey: outdated, surveyKey: found.String()}.Store(d))
	if untagged > 0 {
		diags = append(diags, warning(fmt.Sprintf("%s has %s whose launch template is not known", fleetObject(ref.ID), oneline.Count(untagged, "instance", "instances")),
			"Without the tag aws:ec2launchtemplate:id, a new version does not make an instance outdated, and no roll replaces it for that.")...)
	}
	return diags
}

func warning(summary, detail string) diag.Diagnostics {
	return diag.Diagnostics{{Severity: diag.Warning, Summary: summary, Detail: detail}}
}

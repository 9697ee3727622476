package ec2fleet

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/hashicorp/go-cty/cty"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/aws"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/marks"
)

func parseName(text string) (string, error) {
	if text != strings.TrimSpace(text) || strings.ContainsFunc(text, unicode.IsControl) || utf8.RuneCountInString(text) > maxTagValue {
		return "", fmt.Errorf("must be one line of at most %d characters with no space or newline around it, not %.300q", maxTagValue, text)
	}
	return text, nil
}

// withName adds the tag that holds the fleet's name, if it has one.
func withName(tags map[string]string, fleet attr.Block) map[string]string {
	if name := fleet.String(nameKey); name != "" {
		tags[marks.FleetName] = name
	}
	return tags
}

// locateFleets is a [lifecycle.Locate]. It calls nothing for a fleet with no name.
func locateFleets(ctx context.Context, meta any, planned attr.Config) ([]string, error) {
	name := planned.Attr(nameKey).String()
	if name == "" {
		return nil, nil
	}
	c, err := lifecycle.Connect[*aws.Client](meta, aws.System)
	if err != nil {
		return nil, err
	}
	region, err := aws.ParseRegion(cmp.Or(planned.Attr(regionKey).String(), c.Region))
	if err != nil {
		return nil, err
	}
	ids, err := c.FleetsNamed(ctx, region, name)
	if region != c.Region {
		for i := range ids {
			ids[i] += "@" + region
		}
	}
	return ids, err
}

// withConfiguredTemplates is a [lifecycle.Type.AsConfigured]. Without it, a killed job's fleet that shows
// $Latest as a number would pass for another fleet, and get a twin. A maintain fleet is simply updated.
func withConfiguredTemplates(namesake, config cty.Value) cty.Value {
	written := rawTemplates(config)
	if attr.At(namesake, typeKey).String() == aws.Maintain || templatesPrint(templatesAsWritten(rawTemplates(namesake), written)) != templatesPrint(written) {
		return namesake
	}
	return attr.With(namesake, templatesKey, config.GetAttr(templatesKey))
}

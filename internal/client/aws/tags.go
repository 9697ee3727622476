package aws

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/marks"
)

// TagRules are the provider's default_tags and ignore_tags.
type TagRules struct {
	Defaults                     map[string]string
	IgnoredKeys, IgnoredPrefixes []string
}

// Ignores reports whether a tag is someone else's business, as AWS's own always are.
func (r TagRules) Ignores(key string) bool {
	if key == marks.Adopted {
		return false
	}
	return strings.HasPrefix(key, "aws:") || slices.Contains(r.IgnoredKeys, key) ||
		slices.ContainsFunc(r.IgnoredPrefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
}

// Managed returns the tags that are not ignored, less those that hold the name and a roll.
func (r TagRules) Managed(tags map[string]string) map[string]string {
	managed := map[string]string{}
	for key, value := range tags {
		if !r.Ignores(key) && key != marks.FleetName && key != marks.FleetRoll && !marks.IsOrigin(key) {
			managed[key] = value
		}
	}
	return managed
}

// WithDefaults returns every tag that a fleet with the given ones should have.
func (r TagRules) WithDefaults(tags map[string]string) map[string]string {
	all := r.Managed(r.Defaults)
	maps.Copy(all, r.Managed(tags))
	return all
}

// Retag removes some tags and sets others. Removal comes first, to stay within the limit on their number.
func (c *Client) Retag(ctx context.Context, ref Ref, remove []string, set map[string]string) error {
	defer c.fleets.Wrote(ref.Region, ref.ID)
	// DeleteTags without a key would remove every tag.
	if len(remove) > 0 {
		in := &ec2.DeleteTagsInput{Resources: []string{ref.ID}}
		for _, key := range remove {
			in.Tags = append(in.Tags, types.Tag{Key: &key})
		}
		if _, err := write(ctx, c, ref.Region, c.ec2.deleteTags, in); err != nil {
			return err
		}
	}
	if len(set) == 0 {
		return nil
	}
	_, err := write(ctx, c, ref.Region, c.ec2.createTags, &ec2.CreateTagsInput{Resources: []string{ref.ID}, Tags: sortedTags(set)})
	return err
}

func sortedTags(tags map[string]string) (sorted []types.Tag) {
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		sorted = append(sorted, types.Tag{Key: &key, Value: new(tags[key])})
	}
	return sorted
}

package aws

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"golang.org/x/sync/errgroup"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/marks"
)

// anyOne turns what is special in a filter into the wildcard for one character, which matches it too.
var anyOne = strings.NewReplacer("*", "?", `\`, "?")

// FleetsNamed returns the sorted IDs of a region's fleets that have exactly this name and are not deleted.
func (c *Client) FleetsNamed(ctx context.Context, region, name string) (ids []string, _ error) {
	tags, err := c.fleetTags(ctx, region,
		types.Filter{Name: new("key"), Values: []string{marks.FleetName}}, types.Filter{Name: new("value"), Values: []string{anyOne.Replace(name)}})
	if err != nil {
		return nil, err
	}
	for _, id := range slices.Sorted(maps.Keys(tags)) {
		if _, deleted := c.deleted.Load(id); deleted || tags[id][marks.FleetName] != name {
			continue
		}
		// A deleted fleet still has its tags, so check that this one is live.
		switch fleet, err := c.readFleet(ctx, region, id, briefLull); {
		case err == nil && !fleet.State.Deleted():
			ids = append(ids, id)
		case err != nil && !errors.Is(err, client.ErrNotFound):
			return nil, err
		}
	}
	return ids, nil
}

// AllFleets is [Client.ListFleets] with the instant fleets that have a tag, for
// nothing lists the others. It returns what it found even with an error.
func (c *Client) AllFleets(ctx context.Context, region string) ([]*Fleet, error) {
	listed, err := c.ListFleets(ctx, region)
	if err != nil {
		return slices.Collect(maps.Values(listed)), err
	}
	tags, err := c.fleetTags(ctx, region)
	ids := slices.DeleteFunc(slices.Collect(maps.Keys(tags)), func(id string) bool { return listed[id] != nil })

	unlisted := make([]*Fleet, len(ids))
	var group errgroup.Group
	group.SetLimit(batchSize)
	for i, id := range ids {
		group.Go(func() (err error) {
			if unlisted[i], err = c.readFleet(ctx, region, id, briefLull); errors.Is(err, client.ErrNotFound) {
				return nil
			}
			return err
		})
	}
	err = errors.Join(err, group.Wait())
	return slices.DeleteFunc(slices.AppendSeq(unlisted, maps.Values(listed)), func(f *Fleet) bool { return f == nil || f.State.Deleted() }), err
}

// fleetTags returns the tags that pass the filters, by fleet ID.
func (c *Client) fleetTags(ctx context.Context, region string, filters ...types.Filter) (map[string]map[string]string, error) {
	in := ec2.DescribeTagsInput{
		Filters:    append(filters, types.Filter{Name: new("resource-type"), Values: []string{string(types.ResourceTypeFleet)}}),
		MaxResults: new(int32(1000)),
	}
	found, _, err := client.AllTokenPages(func(token *string) ([]types.TagDescription, *string, error) {
		in.NextToken = token
		out, err := read(ctx, c, region, c.ec2.describeTags, &in)
		if err != nil {
			return nil, nil, err
		}
		return out.Tags, out.NextToken, nil
	})
	byID := map[string]map[string]string{}
	for _, tag := range found {
		id := sdk.ToString(tag.ResourceId)
		if byID[id] == nil {
			byID[id] = map[string]string{}
		}
		byID[id][sdk.ToString(tag.Key)] = sdk.ToString(tag.Value)
	}
	return byID, err
}

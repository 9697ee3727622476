package aws

import (
	"context"
	"fmt"
	"slices"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
)

const (
	codeNotFound = "InvalidFleetId.NotFound"
	// maxFilterValues is the most that EC2 takes in one call.
	maxFilterValues = 200
)

// GetFleet reads a fleet in any state, from its region's list if fresh allows.
// No list holds an instant fleet, so ask for one with the zero freshness.
func (c *Client) GetFleet(ctx context.Context, ref Ref, fresh client.Freshness) (*Fleet, error) {
	return c.fleets.Get(ctx, ref.Region, ref.ID, fresh)
}

// RefreshFleet is the read of a plan, in which a few calls serve many fleets.
func (c *Client) RefreshFleet(ctx context.Context, ref Ref, fleetType string) (*Fleet, error) {
	if fleetType == Instant && !client.IsDirect(ctx) {
		return c.readFleet(ctx, ref.Region, ref.ID, longLull)
	}
	return c.GetFleet(ctx, ref, client.Recent())
}

// ListFleets returns a region's maintain and request fleets that are not deleted.
func (c *Client) ListFleets(ctx context.Context, region string) (map[string]*Fleet, error) {
	listing, err := c.describe(ctx, region, nil)
	return listing.Items, err
}

func (c *Client) listForCache(ctx context.Context, region string) (client.Listing[*Fleet], error) {
	return c.describe(withoutRetry(ctx), region, nil)
}

// readFleet shares a call with siblings where it can. Only a call for this one
// ID can say that it does not exist, since one unknown ID fails a whole batch.
func (c *Client) readFleet(ctx context.Context, region, id string, lull time.Duration) (*Fleet, error) {
	if fleet := c.batches.read(ctx, Ref{Region: region, ID: id}, lull, func(ids []string) map[string]*Fleet {
		listing, _ := c.describe(withoutRetry(ctx), region, ids) // Each caller then asks alone, and reports its own failure.
		return listing.Items
	}); fleet != nil {
		return fleet, nil
	}
	listing, err := c.describe(ctx, region, []string{id})
	if fleet := listing.Items[id]; fleet != nil || (err != nil && !HasCode(err, codeNotFound)) {
		return fleet, err
	}
	return nil, fmt.Errorf("%w in %s", client.ErrNotFound, region)
}

func (c *Client) describe(ctx context.Context, region string, ids []string) (client.Listing[*Fleet], error) {
	in := ec2.DescribeFleetsInput{FleetIds: ids}
	if ids == nil {
		in.Filters = []types.Filter{{Name: new("fleet-state"), Values: []string{string(StateSubmitted), string(StateActive), string(StateModifying), string(StateFailed)}}}
	}
	fleets, calls, err := client.AllTokenPages(func(token *string) ([]*Fleet, *string, error) {
		in.NextToken = token
		out, err := read(ctx, c, region, c.ec2.describe, &in)
		if err != nil {
			return nil, nil, err
		}
		page, err := convert[[]*Fleet](out.Fleets)
		for i, fleet := range page {
			fleet.Tags = map[string]string{}
			for _, tag := range out.Fleets[i].Tags {
				fleet.Tags[sdk.ToString(tag.Key)] = sdk.ToString(tag.Value)
			}
		}
		return page, out.NextToken, err
	})
	listing := client.Listing[*Fleet]{Items: map[string]*Fleet{}, Calls: calls}
	for _, fleet := range fleets {
		listing.Items[fleet.ID] = fleet
	}
	return listing, err
}

// History returns a fleet's events since a time, oldest first. It is not
// retried, because it only explains a wait that goes on without it.
func (c *Client) History(ctx context.Context, ref Ref, since time.Time) ([]Event, error) {
	events, _, err := client.AllTokenPages(func(token *string) (page []Event, _ *string, _ error) {
		out, err := read(withoutRetry(ctx), c, ref.Region, c.ec2.history, &ec2.DescribeFleetHistoryInput{FleetId: &ref.ID, StartTime: &since, NextToken: token})
		if err != nil {
			return nil, nil, err
		}
		for _, record := range out.HistoryRecords {
			if info := record.EventInformation; info != nil {
				page = append(page, Event{
					At: sdk.ToTime(record.Timestamp), Type: string(record.EventType),
					SubType: sdk.ToString(info.EventSubType), Description: sdk.ToString(info.EventDescription),
				})
			}
		}
		return page, out.NextToken, nil
	})
	slices.SortStableFunc(events, func(a, b Event) int { return a.At.Compare(b.At) })
	return events, err
}

// FleetInstances returns the running instances of a maintain or request fleet.
func (c *Client) FleetInstances(ctx context.Context, ref Ref) ([]Instance, error) {
	instances, _, err := client.AllTokenPages(func(token *string) ([]Instance, *string, error) {
		out, err := read(ctx, c, ref.Region, c.ec2.members, &ec2.DescribeFleetInstancesInput{FleetId: &ref.ID, NextToken: token})
		if err != nil {
			return nil, nil, err
		}
		page, err := convert[[]Instance](out.ActiveInstances)
		return page, out.NextToken, err
	})
	return instances, err
}

// Unended returns those of the instances that are not yet terminated. It names
// them in a filter, where an ID that EC2 has forgotten is no error.
func (c *Client) Unended(ctx context.Context, region string, ids []string) (all []Instance, _ error) {
	for chunk := range slices.Chunk(ids, maxFilterValues) {
		in := ec2.DescribeInstancesInput{Filters: []types.Filter{{Name: new("instance-id"), Values: chunk}}}
		reservations, _, err := client.AllTokenPages(func(token *string) ([]types.Reservation, *string, error) {
			in.NextToken = token
			out, err := read(ctx, c, region, c.ec2.instances, &in)
			if err != nil {
				return nil, nil, err
			}
			return out.Reservations, out.NextToken, nil
		})
		if err != nil {
			return nil, err
		}
		for _, reservation := range reservations {
			for _, found := range reservation.Instances {
				var state types.InstanceStateName
				if found.State != nil {
					state = found.State.Name
				}
				if state != types.InstanceStateNameTerminated {
					all = append(all, Instance{
						ID: sdk.ToString(found.InstanceId), Type: string(found.InstanceType), Ending: state == types.InstanceStateNameShuttingDown,
						Stopped: state == types.InstanceStateNameStopping || state == types.InstanceStateNameStopped,
					})
				}
			}
		}
	}
	return all, nil
}

// TypeQuery asks which instance types meet some requirements.
type TypeQuery struct {
	ArchitectureTypes, VirtualizationTypes []string
	InstanceRequirements                   *Requirements
}

// InstanceTypes returns the matching types of a region, sorted.
func (c *Client) InstanceTypes(ctx context.Context, region string, query TypeQuery) ([]string, error) {
	in, err := convert[ec2.GetInstanceTypesFromInstanceRequirementsInput](query)
	if err != nil {
		return nil, err
	}
	names, _, err := client.AllTokenPages(func(token *string) (page []string, _ *string, _ error) {
		in.NextToken = token
		out, err := read(ctx, c, region, c.ec2.instanceTypes, &in)
		if err != nil {
			return nil, nil, err
		}
		for _, match := range out.InstanceTypes {
			page = append(page, sdk.ToString(match.InstanceType))
		}
		return page, out.NextToken, nil
	})
	slices.Sort(names)
	return slices.Compact(names), err
}

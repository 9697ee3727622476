package aws

import (
	"context"
	"errors"
	"slices"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
)

const (
	fleetIDTag = "aws:ec2:fleet-id"
	// maxInstances is the most that a page of DescribeInstances has, and that TerminateInstances takes.
	maxInstances = 1000
)

// Origin is what an instance was launched from, and into which pool. The template is empty if its tags do not tell.
type Origin struct{ TemplateID, Version, Type, Subnet, Zone string }

// Member is an instance of a fleet that is not yet terminated.
type Member struct {
	ID string
	Origin
	Launched time.Time
	VCPUs    int

	Spot, Pending, Stopped, Ending bool
}

// Members reads a fleet's instances, from one list for all fleets of its region if fresh allows. Do not edit them.
func (c *Client) Members(ctx context.Context, ref Ref, fresh client.Freshness) ([]Member, error) {
	return c.members.Get(ctx, ref.Region, ref.ID, fresh)
}

func (c *Client) newMemberCache() *client.ListCache[string, []Member] {
	return client.NewListCache(func(ctx context.Context, region string) (client.Listing[[]Member], error) {
		return c.describeMembers(withoutRetry(ctx), region, types.Filter{Name: new("tag-key"), Values: []string{fleetIDTag}})
	}, func(ctx context.Context, region, id string) ([]Member, error) {
		listing, err := c.describeMembers(ctx, region, types.Filter{Name: new("tag:" + fleetIDTag), Values: []string{id}})
		return listing.Items[id], err
	})
}

func (c *Client) describeMembers(ctx context.Context, region string, filter types.Filter) (client.Listing[[]Member], error) {
	unended := types.Filter{Name: new("instance-state-name"), Values: []string{"pending", "running", "shutting-down", "stopping", "stopped"}}
	in := ec2.DescribeInstancesInput{Filters: []types.Filter{filter, unended}, MaxResults: new(int32(maxInstances))}
	reservations, calls, err := client.AllTokenPages(func(token *string) ([]types.Reservation, *string, error) {
		in.NextToken = token
		out, err := read(ctx, c, region, c.ec2.instances, &in)
		if err != nil {
			return nil, nil, err
		}
		return out.Reservations, out.NextToken, nil
	})
	listing, seen := client.Listing[[]Member]{Items: map[string][]Member{}, Calls: calls}, map[string]bool{}
	for _, reservation := range reservations {
		for _, instance := range reservation.Instances {
			// A list that changes between two pages can show an instance twice.
			if fleetID, member := memberOf(instance); !seen[member.ID] {
				listing.Items[fleetID], seen[member.ID] = append(listing.Items[fleetID], member), true
			}
		}
	}
	return listing, err
}

func memberOf(i types.Instance) (fleetID string, _ Member) {
	tags := map[string]string{}
	for _, tag := range i.Tags {
		tags[sdk.ToString(tag.Key)] = sdk.ToString(tag.Value)
	}
	m := Member{
		ID: sdk.ToString(i.InstanceId), Launched: sdk.ToTime(i.LaunchTime), Spot: i.InstanceLifecycle == types.InstanceLifecycleTypeSpot,
		Origin: Origin{TemplateID: tags["aws:ec2launchtemplate:id"], Version: tags["aws:ec2launchtemplate:version"], Type: string(i.InstanceType), Subnet: sdk.ToString(i.SubnetId)},
	}
	if i.Placement != nil {
		m.Zone = sdk.ToString(i.Placement.AvailabilityZone)
	}
	if i.CpuOptions != nil {
		m.VCPUs = int(sdk.ToInt32(i.CpuOptions.CoreCount) * sdk.ToInt32(i.CpuOptions.ThreadsPerCore))
	}
	if i.State != nil {
		m.Pending, m.Ending = i.State.Name == types.InstanceStateNamePending, i.State.Name == types.InstanceStateNameShuttingDown
		m.Stopped = i.State.Name == types.InstanceStateNameStopping || i.State.Name == types.InstanceStateNameStopped
	}
	return tags[fleetIDTag], m
}

// Terminate ends some of a fleet's instances. It is safe to repeat.
func (c *Client) Terminate(ctx context.Context, ref Ref, ids []string) error {
	defer c.members.Wrote(ref.Region, ref.ID)
	for chunk := range slices.Chunk(ids, maxInstances) {
		if _, err := write(ctx, c, ref.Region, c.ec2.terminate, &ec2.TerminateInstancesInput{InstanceIds: chunk}); err != nil {
			return err
		}
	}
	return nil
}

// Size is what an instance type counts for in a target of vCPUs or of MiB.
type Size struct{ VCPUs, MiB float64 }

// SizeOf looks an instance type up.
func (c *Client) SizeOf(ctx context.Context, region, instanceType string) (size Size, _ error) {
	described, err := c.MachineTypes(ctx, region, []string{instanceType})
	if err != nil {
		return size, err
	}
	if len(described) > 0 && described[0].VCPUs > 0 {
		return Size{VCPUs: float64(described[0].VCPUs), MiB: float64(described[0].MiB)}, nil
	}
	return size, errors.New("EC2 did not give its size")
}

package ec2fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/aws"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/listing"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/health"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/marks"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/nodes"
)

// listFleets finds the fleets of the provider's region. No fleet belongs to a cluster.
func listFleets(ctx context.Context, meta any, scope listing.Scope) ([]listing.Object, error) {
	if !scope.Covers() {
		return nil, nil
	}
	c, err := lifecycle.Connect[*aws.Client](meta, aws.System)
	if err != nil {
		return nil, err
	}
	fleets, listErr := c.AllFleets(ctx, c.Region)
	found, err := listing.Each(fleets, func(fleet *aws.Fleet) ([]listing.Object, error) {
		object := listing.Object{ID: fleet.ID, Name: cmp.Or(fleet.Tags[marks.FleetName], fleet.Tags["Name"], fleet.ID)}
		if scope.Judge {
			object.Status = listedStatus(ctx, c, fleet)
		}
		if !scope.Instances {
			return []listing.Object{object}, nil
		}
		err := addInstances(ctx, c, fleet, &object)
		if aws.HasCode(err, "UnauthorizedOperation") && !scope.Nodes { // The fleet's own health needs no such right.
			err = nil
		}
		return []listing.Object{object}, err
	})
	slices.SortFunc(found, func(a, b listing.Object) int { return cmp.Compare(a.ID, b.ID) })
	return found, errors.Join(listErr, err)
}

// listedStatus measures against the whole target. Only a fleet that reports an error costs a call, for its cause.
func listedStatus(ctx context.Context, c *aws.Client, fleet *aws.Fleet) listing.Status {
	h := fleetHealth(fleet, 100, false, time.Now())
	if h.State != health.Ready && fleet.ActivityStatus == aws.ActivityError && fleet.Type != aws.Instant {
		past := history{c: c, ref: aws.Ref{Region: c.Region, ID: fleet.ID}}
		past.read(ctx)
		h.Reason += "; " + past.cause()
	}
	var versions []string
	for _, config := range fleet.LaunchTemplateConfigs {
		if !slices.Contains(versions, config.Template.Version) {
			versions = append(versions, config.Template.Version)
		}
	}
	return listing.Status{Health: h, Version: strings.Join(versions, ","), Rollout: rollStep(fleet)}
}

// addInstances says what a fleet runs. All fleets share one list of instances.
func addInstances(ctx context.Context, c *aws.Client, fleet *aws.Fleet, object *listing.Object) error {
	if fleet.FulfilledCapacity == 0 {
		object.Status.Outdated = new(0)
		return nil
	}
	members, err := c.Members(ctx, aws.Ref{Region: c.Region, ID: fleet.ID}, client.Recent())
	if err != nil {
		return fmt.Errorf("listing the instances of its fleets: %w", err)
	}
	launches, err := resolveRecipe(ctx, c, c.Region, fleet.LaunchTemplateConfigs, client.Recent())
	if err != nil {
		return err
	}
	var running, versions []string
	outdated := 0
	for _, m := range members {
		if m.Ending {
			continue
		}
		if launches.outdates(m.Origin) {
			outdated++
		}
		if !m.Stopped {
			running = append(running, m.ID)
		}
		if m.Version != "" && !slices.Contains(versions, m.Version) {
			versions = append(versions, m.Version)
		}
	}
	slices.SortFunc(versions, func(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) })
	object.Status.Outdated, object.Status.Version = &outdated, cmp.Or(strings.Join(versions, ","), object.Status.Version)
	group := groupOf(running, len(running))
	group.Cluster = fleet.ID
	object.Nodes = []nodes.Group{group}
	return nil
}

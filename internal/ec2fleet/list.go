package ec2fleet

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/aws"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/listing"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/health"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/marks"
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
		return []listing.Object{object}, nil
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
	return listing.Status{Health: h, Version: strings.Join(versions, ",")}
}

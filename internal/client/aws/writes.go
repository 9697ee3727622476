package aws

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
)

// CreateFleet makes one fleet however often the request is resent. The result
// is what was asked for, with the ID and an instant fleet's outcome. An error
// is [client.Uncertain] only if a fleet may exist.
func (c *Client) CreateFleet(ctx context.Context, region string, spec Spec, tags map[string]string) (*Fleet, error) {
	in, err := convert[ec2.CreateFleetInput](spec)
	if err != nil {
		return nil, err
	}
	// Random, because one made from the configuration would merge equal siblings and revive a deleted fleet.
	token := "fleetpool-" + rand.Text()
	in.ClientToken = &token
	if len(tags) > 0 {
		in.TagSpecifications = []types.TagSpecification{{ResourceType: types.ResourceTypeFleet, Tags: sortedTags(tags)}}
	}

	out, err := write(ctx, c, region, c.ec2.create, &in)
	// A refusal of the caller comes before any look at the token, so it says nothing of an earlier attempt.
	if Refused(err) && !HasCode(err, "IdempotentParameterMismatch", "UnauthorizedOperation", "AuthFailure") {
		return nil, errors.New(err.Error()) // Had an earlier attempt landed, the token would have brought its result.
	}
	if client.Uncertain(err) {
		if out = c.findCreated(ctx, region, &in, err); out == nil {
			return nil, fmt.Errorf("%w; the request's client token is %s", err, token)
		}
	} else if err != nil {
		return nil, err
	}

	fleet, err := convert[*Fleet](out)
	if err != nil {
		return nil, client.MarkUncertain(err)
	}
	fleet.Spec, fleet.Tags, fleet.State = spec, tags, StateSubmitted
	c.fleets.Wrote(region, fleet.ID)
	return fleet, nil
}

// findCreated takes one last look for a fleet whose create has no known outcome.
func (c *Client) findCreated(ctx context.Context, region string, in *ec2.CreateFleetInput, failure error) *ec2.CreateFleetOutput {
	// No list shows an instant fleet, so only the token can bring it back.
	if in.Type == Instant && throttled(failure) {
		return nil
	}
	// The first failure is the one to report.
	out, _ := client.FindLate(withoutRetry(ctx), func(ctx context.Context) (*ec2.CreateFleetOutput, error) {
		if in.Type == Instant {
			return write(ctx, c, region, c.ec2.create, in)
		}
		fleets, err := c.ListFleets(ctx, region)
		for _, fleet := range fleets {
			if fleet.ClientToken == *in.ClientToken {
				return &ec2.CreateFleetOutput{FleetId: &fleet.ID}, nil
			}
		}
		return nil, cmp.Or(err, client.ErrNotFound)
	})
	return out
}

// Change is what ModifyFleet takes. A nil pointer leaves its field as it is.
type Change struct {
	Context                         *string
	ExcessCapacityTerminationPolicy string
	LaunchTemplateConfigs           []TemplateConfig
	Target                          Target `json:"TargetCapacitySpecification"`
}

// ModifyFleet changes a maintain fleet.
func (c *Client) ModifyFleet(ctx context.Context, ref Ref, change Change) error {
	in, err := convert[ec2.ModifyFleetInput](change)
	if err != nil {
		return err
	}
	in.FleetId = &ref.ID
	defer c.fleets.Wrote(ref.Region, ref.ID)
	out, err := write(ctx, c, ref.Region, c.ec2.modify, &in)
	if err == nil && !sdk.ToBool(out.Return) {
		return errors.New("EC2 answered that it did not take the change, and gave no reason")
	}
	return err
}

// deleteError is an entry of the unsuccessful set, which comes inside a 200.
type deleteError struct {
	code    types.DeleteFleetErrorCode
	message string
}

func (e *deleteError) Error() string { return fmt.Sprintf("%s (code %s)", e.message, e.code) }

// DeleteFleet returns the state that the fleet is then in. One that is already gone counts as deleted.
func (c *Client) DeleteFleet(ctx context.Context, ref Ref, terminate bool) (state State, err error) {
	passing := func(err error) bool {
		var refusal *deleteError
		return errors.As(err, &refusal) &&
			(refusal.code == types.DeleteFleetErrorCodeFleetNotInDeletableState || refusal.code == types.DeleteFleetErrorCodeUnexpectedError)
	}
	err = client.Retry(ctx, passing, func() (err error) {
		if state, err = c.deleteOnce(ctx, ref, terminate); !passing(err) {
			return err
		}
		// A repeat after a lost reply is refused in the same words as a busy fleet.
		if fleet, readErr := c.GetFleet(ctx, ref, client.Freshness{}); readErr == nil && fleet.State.Deleted() {
			state = fleet.State
			return nil
		}
		return err
	})
	if err == nil {
		c.deleted.Store(ref.ID, true)
	}
	return state, err
}

func (c *Client) deleteOnce(ctx context.Context, ref Ref, terminate bool) (State, error) {
	defer c.fleets.Wrote(ref.Region, ref.ID)
	out, err := write(ctx, c, ref.Region, c.ec2.delete, &ec2.DeleteFleetsInput{FleetIds: []string{ref.ID}, TerminateInstances: &terminate})
	switch {
	case HasCode(err, codeNotFound):
		return StateDeleted, nil
	case err != nil:
		return "", err
	case len(out.SuccessfulFleetDeletions) > 0:
		return State(out.SuccessfulFleetDeletions[0].CurrentFleetState), nil
	case len(out.UnsuccessfulFleetDeletions) == 0 || out.UnsuccessfulFleetDeletions[0].Error == nil:
		return "", errors.New("EC2 did not list the fleet as deleted, and gave no reason")
	}
	refusal := out.UnsuccessfulFleetDeletions[0].Error
	if refusal.Code == types.DeleteFleetErrorCodeFleetIdDoesNotExist {
		return StateDeleted, nil
	}
	return "", &deleteError{code: refusal.Code, message: sdk.ToString(refusal.Message)}
}

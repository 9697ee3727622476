package ec2fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/aws"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/deadline"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/marks"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/report/advice"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/report/oneline"
)

func resourceFleetDelete(ctx context.Context, d *schema.ResourceData, call *lifecycle.Call) diag.Diagnostics {
	object := fleetObject(d.Id())
	c, ref, err := locate(d, call.Meta)
	if err != nil {
		return object.NotDeleted(err)
	}
	values := attr.Values(d, typeKey, terminateKey, pendingKey)
	terminate := values.Bool(terminateKey)
	if fleetTypes.Clean(values.String(typeKey)) == aws.Instant {
		return deleteInstant(ctx, c, ref, terminate)
	}
	state, err := c.DeleteFleet(ctx, ref, terminate)
	if err == nil && values.Bool(pendingKey) {
		_ = c.Retag(ctx, ref, []string{marks.FleetRoll}, nil) // The fleet is deleted either way.
	}
	switch {
	case err != nil:
		return object.NotDeleted(err)
	case state == aws.StateDeletedRunning && terminate:
		if err := endInstancesLeft(ctx, c, ref); err != nil {
			return object.NotDeleted(err)
		}
		return nil
	case state == aws.StateDeletedRunning:
		return leftRunning(ctx, c, ref)
	case state == aws.StateDeleted:
		return nil
	}
	err = watchFleet(c, ref, false).UntilGone(ctx, func(_ context.Context, f *aws.Fleet) (client.Progress, error) {
		done := f.State == aws.StateDeleted || (!terminate && f.State == aws.StateDeletedRunning)
		return client.Progress{Done: done, Status: fmt.Sprintf("%s, capacity %s left", f.State, formatNumber(f.FulfilledCapacity))}, nil
	})
	if err != nil {
		return object.NotDeleted(err)
	}
	return nil
}

// endInstancesLeft is for a fleet that AWS itself has deleted, on expiry or once it was fulfilled. DeleteFleets no longer reaches its instances.
func endInstancesLeft(ctx context.Context, c *aws.Client, ref aws.Ref) error {
	ended := map[string]bool{}
	return client.Watch[[]aws.Instance]{
		Subject:   fleetObject(ref.ID).String(),
		LookFirst: true,
		Get: func(ctx context.Context, _ client.Freshness) ([]aws.Instance, error) {
			return c.FleetInstances(ctx, ref)
		},
	}.UntilGone(ctx, func(ctx context.Context, left []aws.Instance) (client.Progress, error) {
		fresh := slices.DeleteFunc(instanceIDs(left), func(id string) bool { return ended[id] })
		for _, id := range fresh {
			ended[id] = true
		}
		return untilEnded(len(left)), c.Terminate(ctx, ref, fresh)
	})
}

// instancesAreEnding reports whether a deleted fleet has instances that a delete would wait for.
func instancesAreEnding(ctx context.Context, c *aws.Client, ref aws.Ref, f *aws.Fleet) (bool, error) {
	if f.Type != aws.Instant || f.State != aws.StateDeletedTerminating {
		return f.State == aws.StateDeletedTerminating, nil
	}
	left, err := c.Unended(ctx, ref.Region, f.InstanceIDs())
	if aws.HasCode(err, "UnauthorizedOperation") {
		return false, nil // Without that permission a delete could not wait for them either.
	}
	return len(left) > 0, err
}

// deleteInstant goes by the instances, because the fleet's own state can lag by two days.
func deleteInstant(ctx context.Context, c *aws.Client, ref aws.Ref, terminate bool) diag.Diagnostics {
	object := fleetObject(ref.ID)
	fleet, err := c.GetFleet(ctx, ref, client.Freshness{})
	if errors.Is(err, client.ErrNotFound) {
		return nil
	}
	if err != nil {
		return object.NotDeleted(err)
	}
	// One that launched nothing has nothing to lose.
	if !terminate && launchedAny(fleet) && !fleet.State.Deleted() {
		return diag.Diagnostics{{
			Severity: diag.Error,
			Summary:  fmt.Sprintf("deleting %s: AWS deletes an instant fleet only together with its instances, and terminate_instances is false", object),
			Detail: "Nothing was changed. To end its instances, set terminate_instances = true and wait_for_ready = false, apply that with no other change, and run this command again. " +
				"If the fleet is tainted, untaint it before that apply.\n\nTo keep the instances running, and billed, have Terraform forget the fleet:" + advice.Command("state rm"),
		}}
	}
	if _, err := c.DeleteFleet(ctx, ref, true); err != nil {
		return object.NotDeleted(err)
	}
	if fleet.Tags[marks.FleetName] != "" {
		// While its state lags, the name would stand in the way of a successor.
		_ = c.Retag(ctx, ref, []string{marks.FleetName}, nil) // The fleet is deleted either way.
	}

	ids := fleet.InstanceIDs()
	err = client.Watch[[]aws.Instance]{
		Subject:   object.String(),
		LookFirst: true,
		Get: func(ctx context.Context, _ client.Freshness) ([]aws.Instance, error) {
			return c.Unended(ctx, ref.Region, ids)
		},
	}.UntilGone(ctx, func(_ context.Context, left []aws.Instance) (client.Progress, error) {
		ids = instanceIDs(left)
		return untilEnded(len(left)), nil
	})
	if aws.HasCode(err, "UnauthorizedOperation") {
		return diag.Diagnostics{{
			Severity: diag.Warning,
			Summary:  fmt.Sprintf("%s is deleted, but its instances may still be shutting down", object),
			Detail:   fmt.Sprintf("Waiting for them needs ec2:DescribeInstances: %s", err),
		}}
	}
	if err != nil {
		return object.NotDeleted(err)
	}
	return nil
}

// leftRunning warns of the instances that a deleted fleet has left behind.
func leftRunning(ctx context.Context, c *aws.Client, ref aws.Ref) diag.Diagnostics {
	// The fleet is gone either way, so their names are not worth a long wait.
	ctx, cancel := deadline.Limit{Duration: 10 * time.Second}.Apply(ctx)
	defer cancel()
	instances, err := c.FleetInstances(ctx, ref)
	if err == nil && len(instances) == 0 {
		return nil
	}
	which := some(instanceIDs(instances), 20)
	if err != nil {
		which = fmt.Sprintf("they could not be listed: %s", err)
	}
	return diag.Diagnostics{{
		Severity: diag.Warning,
		Summary:  fmt.Sprintf("%s is deleted, but its instances are left running", fleetObject(ref.ID)),
		Detail: fmt.Sprintf("They are billed until you end them (%s). Each has the tag aws:ec2:fleet-id = %s.",
			which, ref.ID),
	}}
}

func launchedAny(f *aws.Fleet) bool { return f.FulfilledCapacity > 0 || len(f.InstanceIDs()) > 0 }

func instanceIDs(instances []aws.Instance) []string {
	ids := make([]string, len(instances))
	for i, instance := range instances {
		ids[i] = instance.ID
	}
	return ids
}

func untilEnded(left int) client.Progress {
	return client.Progress{Done: left == 0, Status: oneline.Count(left, "instance has", "instances have") + " not ended"}
}

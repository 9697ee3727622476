package ec2fleet

import (
	"cmp"
	"context"
	"errors"

	"github.com/hashicorp/go-cty/cty"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/aws"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/marks"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/forecast"
)

// previewFleet is a [lifecycle.Type.Preview]. It asks the very strategy that the apply will run.
func previewFleet(ctx context.Context, call *lifecycle.Call, planned cty.Value) (rollout.Outlook, error) {
	prior, templatesKnown := call.PlannedFrom, planned.GetAttr(templatesKey).IsWhollyKnown()
	for _, key := range []string{templatesKey, targetKey, excessPolicyKey} {
		if !planned.GetAttr(key).IsWhollyKnown() {
			planned = attr.With(planned, key, prior.GetAttr(key))
		}
	}
	values := rawBlock(planned)
	e := edit{from: expandSpec(rawBlock(prior)), to: expandSpec(values)}
	replaces := call.PlanReplacesNodes && values.Has(rollingKey)
	if e.to.Type != aws.Maintain || !replaces && !e.makesSpare() && !attr.At(prior, pendingKey).Bool() {
		return rollout.Outlook{}, nil
	}
	unread := rollout.Outlook{Forecast: forecast.Forecast{Operation: forecast.Shrink}}
	if replaces {
		unread.Operation = forecast.Roll
	}

	c, ref, err := locateState(call.Meta, prior)
	if err != nil {
		return unread, err
	}
	server, err := prepareRoll(ctx, call, c, ref, e, replaces, nil)
	if err != nil {
		return unread, err
	}
	server.stage, server.outdatesAll = stageIn(planned), replaces && !templatesKnown
	run := newRoll(server, values)
	step, err := run.Next(ctx, client.Freshness{})
	left := run.Preview()
	switch {
	case err != nil:
		return unread, err
	case step.Waits && len(left) == 1 && len(left[0].Staying) == 0 && attr.At(prior, fulfilledKey).Float() > 0:
		return unread, errors.New(step.Status)
	case !left[0].AwaitsSuccessors:
		unread.Operation = forecast.Shrink
	}
	outlook := rollout.OutlookOf(unread.Operation, left)
	switch {
	case outlook.Operation == forecast.Roll:
		outlook.ExtraNodes = new(rollout.CountMachines(left[0].Leaving))
	case outlook.Operation == forecast.Shrink && !replaces && call.Rollout.Drain == nil && e.to.Target.Total > 0:
		// AWS picks the instances that end.
		outlook.Left, outlook.Some = []rollout.Retirement{{Leaving: append(left[0].Leaving, left[len(left)-1].Staying...)}}, true
	}
	return outlook, nil
}

func rawBlock(fleet cty.Value) attr.Block {
	values, _ := rawValue(fleet).(map[string]any)
	return values
}

func locateState(meta any, fleet cty.Value) (_ *aws.Client, ref aws.Ref, _ error) {
	c, err := lifecycle.Connect[*aws.Client](meta, aws.System)
	if err != nil {
		return nil, ref, err
	}
	ref.ID = attr.At(fleet, idKey).String()
	ref.Region, err = aws.ParseRegion(cmp.Or(attr.At(fleet, regionKey).String(), c.Region))
	return c, ref, err
}

// Denied implements [roll.Server].
func (s *rollServer) Denied(ctx context.Context, ending []string) []string {
	return s.c.Denied(ctx, s.ref, aws.Writes{Tag: marks.FleetRoll, Modify: new(s.change(settingOf(s.fleet.Spec))), Terminate: ending})
}

// deniedDelete is a [nodes.Source.DeniedDelete].
func deniedDelete(ctx context.Context, meta any, fleet cty.Value) []string {
	c, ref, err := locateState(meta, fleet)
	if err != nil {
		return nil // The delete reports it.
	}
	return c.Denied(ctx, ref, aws.Writes{Delete: true})
}

// Package ec2fleet holds the EC2 Fleet resource and its data sources.
package ec2fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/aws"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/importid"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/timeouts"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/health"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/marks"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/report/advice"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/roll"
)

// ResourceName is the type name of the fleet resource and data source.
const ResourceName = "fleetpool_ec2_fleet"

const noun = "fleet"

// FleetType registers the fleet.
func FleetType() lifecycle.Type {
	return lifecycle.Type{
		Name:           ResourceName,
		Resource:       resourceFleet,
		DataSource:     dataSourceFleet,
		Noun:           noun,
		DefaultLimit:   timeouts.Fixed(10 * time.Minute),
		Status:         []string{stateKey, activityKey, fulfilledKey, fulfilledOnDemandKey},
		Reach:          map[string][]string{nameKey: nil, tagsKey: nil, tagsAllKey: nil, terminateKey: nil, rollingKey: nil},
		Warn:           warnOfPlan,
		ReplacesNodes:  causeOfRoll,
		RollsItself:    true,
		GoesBack:       true,
		RemovesNodes:   removesInstances,
		Preview:        previewFleet,
		NullWithout:    map[string]string{outdatedKey: rollingKey, surveyKey: rollingKey},
		EndsMachines:   terminateKey,
		CheckSuccessor: checkTemplatesExist,
		ID:             importid.Form{Parts: []string{"FLEET_ID"}, Qualifier: regionKey},
		List:           listFleets,
		Vendor:         lifecycle.Vendor{Type: "aws_ec2_fleet", Adapt: adaptVendorState},
		Locate:         locateFleets,
		AsConfigured:   withConfiguredTemplates,
		NamesMayRepeat: true,
		Nodes:          nodesSource(),
		Marks:          []string{tagsKey, tagsAllKey},
		Size:           &lifecycle.Size{InMachines: countsMachines, Count: targetKey + "." + totalKey, Shares: []string{targetKey + "." + onDemandTargetKey, targetKey + "." + spotTargetKey}},
	}
}

func resourceFleet() *schema.Resource {
	return &schema.Resource{
		Description: "An EC2 Fleet. Create and resize return when the fleet has launched its target capacity, and fail with AWS's reason when it cannot. " +
			"Each operation may take 10 minutes unless `timeouts` says otherwise.",
		Schema:                         fleetSchema(),
		CreateWithoutTimeout:           lifecycle.WithCall(resourceFleetCreate),
		ReadWithoutTimeout:             lifecycle.WithCall(resourceFleetRead),
		UpdateWithoutTimeout:           lifecycle.WithCall(resourceFleetUpdate),
		DeleteWithoutTimeout:           lifecycle.WithCall(resourceFleetDelete),
		Importer:                       &schema.ResourceImporter{StateContext: resourceFleetImport},
		Timeouts:                       timeouts.Block(),
		CustomizeDiff:                  lifecycle.WithCall(planFleet),
		ValidateRawResourceConfigFuncs: []schema.ValidateRawResourceConfigFunc{attr.Check(checkFleet)},
	}
}

func resourceFleetCreate(ctx context.Context, d *schema.ResourceData, call *lifecycle.Call) diag.Diagnostics {
	c, ref, err := locate(d, call.Meta)
	if err != nil {
		return diag.Errorf("creating a fleet: %s", err)
	}
	values := attr.Values(d, argumentKeys...)
	spec := expandSpec(values)
	// Only the configuration can tell a part of 0 from none.
	written := attr.NewConfig(d.GetRawConfig()).Block(targetKey)
	for key, part := range map[string]**int{onDemandTargetKey: &spec.Target.OnDemand, spotTargetKey: &spec.Target.Spot} {
		if *part == nil && written.Attr(key).IsSet() {
			*part = new(0)
		}
	}
	began := time.Now().Add(-clockSlack)
	created, err := c.CreateFleet(ctx, ref.Region, spec, withName(c.Tags.WithDefaults(values.StringMap(tagsKey)), values))
	if err != nil {
		return notCreated(ref.Region, values.String(nameKey), err)
	}
	ref.ID = created.ID
	d.SetId(ref.ID) // Before the wait, so that a timeout or Ctrl-C still records the fleet.

	rule := &settle{goal: call.Goal(true), percent: values.Int(minPercentKey), created: created, wroteAt: began}
	fleet, h, err := waitFleet(ctx, c, ref, rule, created)
	diags := storeFleet(call, d, c, ref, fleet, h)
	if err != nil {
		return append(diags, createUnsettled(ref, fleet, values.Bool(terminateKey), err)...)
	}
	diags = append(diags, storeSurvey(ctx, d, c, ref, fleet, client.Freshness{})...)
	if len(fleet.Errors) > 0 {
		diags = append(diags, diag.Diagnostic{
			Severity: diag.Warning,
			Summary:  fmt.Sprintf("%s has %s, and some launches failed", fleetObject(ref.ID), h.Size),
			Detail:   launchErrors(fleet.Errors),
		})
	}
	return diags
}

func resourceFleetRead(ctx context.Context, d *schema.ResourceData, call *lifecycle.Call) diag.Diagnostics {
	object := fleetObject(d.Id())
	c, ref, err := locate(d, call.Meta)
	if err != nil {
		return object.Failed("reading", err)
	}
	values := attr.Values(d, typeKey, minPercentKey)
	fleet, err := c.RefreshFleet(ctx, ref, fleetTypes.Clean(values.String(typeKey)))
	if errors.Is(err, client.ErrNotFound) {
		d.SetId("")
		return nil
	}
	if err != nil {
		return object.Failed("reading", err)
	}
	h := fleetHealth(fleet, values.Int(minPercentKey), call.Finished, time.Now())
	if h.State == health.Deleting {
		ending, err := instancesAreEnding(ctx, c, ref, fleet)
		if err != nil {
			return object.Failed("reading the instances of", err)
		}
		if !ending {
			d.SetId("")
			return nil
		}
	}
	return slices.Concat(storeFleet(call, d, c, ref, fleet, h), storeSurvey(ctx, d, c, ref, fleet, client.Recent()), warnOfUnfinishedRoll(fleet))
}

func resourceFleetUpdate(ctx context.Context, d *schema.ResourceData, call *lifecycle.Call) diag.Diagnostics {
	diags := updateFleet(ctx, d, call)
	// A fleet that was short of instances may have launched from its old templates after the roll's look.
	if !diags.HasError() && call.PlanReplacesNodes && hasDueAfterUpdate(d) {
		return updateFleet(ctx, d, call)
	}
	return diags
}

func updateFleet(ctx context.Context, d *schema.ResourceData, call *lifecycle.Call) diag.Diagnostics {
	object := fleetObject(d.Id())
	c, ref, err := locate(d, call.Meta)
	if err != nil {
		return object.NotUpdated(d, err)
	}
	prior, values := attr.Prior(d, slices.Concat(argumentKeys, []string{tagsAllKey})...), attr.Values(d, argumentKeys...)
	change := edit{from: expandSpec(prior), to: expandSpec(values)}
	rule := &settle{percent: values.Int(minPercentKey), finished: call.Finished}
	priorTags, tags := withName(c.Tags.Managed(prior.StringMap(tagsAllKey)), prior), withName(c.Tags.WithDefaults(values.StringMap(tagsKey)), values)
	rule.set, rule.removed = tagChanges(priorTags, tags)
	rule.undoing = &settle{}
	rule.undoing.set, rule.undoing.removed = tagChanges(tags, priorTags)

	var rolled roll.Outcome
	mayRoll := mayEndInstances(call, d, change)
	var diags diag.Diagnostics
	if mayRoll {
		if rolled, diags = rollFleet(ctx, call, d, c, ref, change, rule); diags.HasError() {
			return diags
		}
		rule.removed = append(rule.removed, marks.FleetRoll)
	}
	needsNodes := change.grows() || rule.percent > prior.Int(minPercentKey) || attr.Prior(d, pendingKey).Bool(pendingKey) || (rolled.Modified && call.PlanReplacesNodes)
	rule.goal = call.Goal(needsNodes)

	if change.to.Type == aws.Maintain && len(change.keys()) > 0 && !rolled.Modified {
		rule.sent = &change
		rule.before, rule.wroteAt, err = modifyFleet(ctx, c, ref, change)
	} else {
		rule.before, err = c.GetFleet(ctx, ref, client.Freshness{})
	}
	if err != nil && (rule.before == nil || !client.Uncertain(err) || aws.Refused(err)) {
		return notUpdated(d, err)
	}
	if err == nil && !mayRoll {
		if err = c.Retag(ctx, ref, rule.removed, rule.set); err != nil && rule.sent == nil {
			return object.NotUpdated(d, err)
		}
	}
	fleet, h := rule.before, rule.health(rule.before)
	if err == nil {
		fleet, h, err = waitFleet(ctx, c, ref, rule, rule.before)
	}
	diags = append(diags, storeFleet(call, d, c, ref, fleet, h)...)
	if err != nil {
		return append(diags, updateUnsettled(ref, err)...)
	}
	return append(diags, storeSurvey(ctx, d, c, ref, fleet, client.Freshness{})...)
}

func tagChanges(from, to map[string]string) (set map[string]string, removed []string) {
	set = maps.Clone(to)
	for _, key := range slices.Sorted(maps.Keys(from)) {
		if value, kept := to[key]; !kept {
			removed = append(removed, key)
		} else if value == from[key] {
			delete(set, key)
		}
	}
	return set, removed
}

// resourceFleetImport takes FLEET_ID or, as hashicorp/aws does, FLEET_ID@REGION.
func resourceFleetImport(_ context.Context, d *schema.ResourceData, _ any) ([]*schema.ResourceData, error) {
	id, region, hasRegion := strings.Cut(strings.TrimSuffix(lower(d.Id()), "/"), "@")
	id, err := parseFleetID(id)
	if err == nil && hasRegion {
		region, err = aws.ParseRegion(region)
	}
	if err != nil {
		return nil, fmt.Errorf("the ID %q does not have the form FLEET_ID or FLEET_ID@REGION, such as fleet-0a1b2c3d-4e5f-6071-8293-a4b5c6d7e8f9@eu-west-1", d.Id())
	}
	d.SetId(id)
	return []*schema.ResourceData{d}, attr.Block{regionKey: region, minPercentKey: 100}.Store(d)
}

func storeFleet(call *lifecycle.Call, d *schema.ResourceData, c *aws.Client, ref aws.Ref, fleet *aws.Fleet, h health.Health) diag.Diagnostics {
	call.Report(h, "")
	pending := recordOf(fleet) != nil
	fleet = withoutRoll(fleet)
	prior, shown := attr.Values(d, argumentKeys...), *fleet
	if imported := !prior.Has(targetKey); imported {
		shown.Spec = withPlainOptions(fleet.Spec)
	} else {
		shown.Spec = asWritten(fleet.Spec, expandSpec(prior))
	}
	values := flattenFleet(&shown, prior)
	maps.Copy(values, flattenTags(fleet.Tags, c.Tags, prior.StringMap(tagsKey)))
	values[regionKey], values[arnKey], values[pendingKey] = ref.Region, c.ARN(ref), pending
	return diag.FromErr(values.Store(d))
}

// locate finds the client, and the region that d names or else the provider's.
func locate(d *schema.ResourceData, meta any) (*aws.Client, aws.Ref, error) {
	c, err := lifecycle.Connect[*aws.Client](meta, aws.System)
	if err != nil {
		return nil, aws.Ref{}, err
	}
	region, err := aws.ParseRegion(cmp.Or(attr.Values(d, regionKey).String(regionKey), c.Region))
	return c, aws.Ref{Region: region, ID: d.Id()}, err
}

func fleetObject(id string) advice.Object {
	return advice.Object{Noun: noun, ID: id}
}

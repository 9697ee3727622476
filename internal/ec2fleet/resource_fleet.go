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

	"github.com/fleetpool/terraform-provider-fleetpool/internal/advice"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/aws"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/deadline"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/importid"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/lifecycle"
)

// ResourceName is the type name of the fleet resource and data source.
const ResourceName = "fleetpool_ec2_fleet"

var defaultLimit = deadline.Limit{Duration: 10 * time.Minute}

// FleetType registers the fleet.
func FleetType() lifecycle.Type {
	return lifecycle.Type{
		Name:           ResourceName,
		Resource:       resourceFleet,
		DataSource:     dataSourceFleet,
		ID:             importid.Form{Parts: []string{"FLEET_ID"}, Qualifier: regionKey},
		List:           listFleets,
		Vendor:         lifecycle.Vendor{Type: "aws_ec2_fleet", Adapt: adaptVendorState},
		Locate:         locateFleets,
		NamesMayRepeat: true,
		Marks:          []string{tagsKey, tagsAllKey},
		Size:           &lifecycle.Size{Count: targetKey + "." + totalKey, Shares: []string{targetKey + "." + onDemandTargetKey, targetKey + "." + spotTargetKey}},
	}
}

func resourceFleet() *schema.Resource {
	return &schema.Resource{
		Description: "An EC2 Fleet. Create and resize return when the fleet has launched its target capacity, and fail with AWS's reason when it cannot. " +
			"Each operation may take 10 minutes unless `timeouts` says otherwise.",
		Schema:                         fleetSchema(),
		CreateWithoutTimeout:           resourceFleetCreate,
		ReadWithoutTimeout:             resourceFleetRead,
		UpdateWithoutTimeout:           resourceFleetUpdate,
		DeleteWithoutTimeout:           resourceFleetDelete,
		Importer:                       &schema.ResourceImporter{StateContext: resourceFleetImport},
		Timeouts:                       deadline.Timeouts(),
		CustomizeDiff:                  planFleet,
		ValidateRawResourceConfigFuncs: []schema.ValidateRawResourceConfigFunc{attr.Check(checkFleet)},
	}
}

func resourceFleetCreate(ctx context.Context, d *schema.ResourceData, meta any) diag.Diagnostics {
	c, ref, err := locate(d, meta)
	if err != nil {
		return diag.Errorf("creating a fleet: %s", err)
	}
	ctx, cancel := lifecycle.Bound(ctx, d, schema.TimeoutCreate, defaultLimit)
	defer cancel()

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

	rule := &settle{percent: values.Int(minPercentKey), shownIsEnough: !lifecycle.Waits(d), created: created, wroteAt: began}
	fleet, err := waitFleet(ctx, c, ref, rule, created)
	diags := storeFleet(d, c, ref, fleet, err == nil && health(fleet, rule.percent) == lifecycle.Settled)
	if err != nil {
		return append(diags, createUnsettled(ref, fleet, values.Bool(terminateKey), err)...)
	}
	if len(fleet.Errors) > 0 {
		diags = append(diags, diag.Diagnostic{
			Severity: diag.Warning,
			Summary:  fmt.Sprintf("%s has %s, and some launches failed", fleetObject(ref.ID), reached(fleet)),
			Detail:   launchErrors(fleet.Errors),
		})
	}
	return diags
}

func resourceFleetRead(ctx context.Context, d *schema.ResourceData, meta any) diag.Diagnostics {
	c, ref, err := locate(d, meta)
	if err != nil {
		return fleetObject(d.Id()).Failed("reading", err)
	}
	values := attr.Values(d, typeKey, minPercentKey)
	fleet, err := c.RefreshFleet(ctx, ref, fleetTypes.Clean(values.String(typeKey)))
	if errors.Is(err, client.ErrNotFound) || (err == nil && fleet.State.Deleted()) {
		d.SetId("")
		return nil
	}
	if err != nil {
		return fleetObject(d.Id()).Failed("reading", err)
	}
	return storeFleet(d, c, ref, fleet, lifecycle.Refreshed(d, health(fleet, values.Int(minPercentKey))))
}

func resourceFleetUpdate(ctx context.Context, d *schema.ResourceData, meta any) diag.Diagnostics {
	object := fleetObject(d.Id())
	c, ref, err := locate(d, meta)
	if err != nil {
		return object.NotUpdated(d, err)
	}
	ctx, cancel := lifecycle.Bound(ctx, d, schema.TimeoutUpdate, defaultLimit)
	defer cancel()

	prior, values := attr.Prior(d, slices.Concat(argumentKeys, []string{tagsAllKey, lifecycle.ReadyKey})...), attr.Values(d, argumentKeys...)
	from, to := expandSpec(prior), expandSpec(values)
	rule := &settle{percent: values.Int(minPercentKey)}
	rule.set, rule.removed = tagChanges(withName(c.Tags.Managed(prior.StringMap(tagsAllKey)), prior), withName(c.Tags.WithDefaults(values.StringMap(tagsKey)), values))

	modifies := to.Type == aws.Maintain && d.HasChanges(contextKey, excessPolicyKey, targetKey, templatesKey)
	if modifies {
		rule.want = &to
		rule.before, rule.wroteAt, err = modifyFleet(ctx, c, ref, from, to)
	} else {
		rule.before, err = getLiveFleet(ctx, c, ref)
	}
	if err != nil && (rule.before == nil || !client.Uncertain(err) || aws.Refused(err)) {
		return object.NotUpdated(d, err)
	}
	if err != nil {
		return append(storeFleet(d, c, ref, rule.before, false), object.UpdateUnsettled(err)...)
	}

	// A fleet that is only retagged need not wait for a passing dip in its capacity.
	undisturbed := !modifies && prior.Bool(lifecycle.ReadyKey) && rule.percent <= prior.Int(minPercentKey)
	if err := c.Retag(ctx, ref, rule.removed, rule.set); err != nil && !modifies {
		return object.NotUpdated(d, err)
	} else if err != nil {
		return append(storeFleet(d, c, ref, rule.before, false), object.UpdateUnsettled(err)...)
	}

	rule.shownIsEnough = undisturbed || !lifecycle.Waits(d)
	fleet, err := waitFleet(ctx, c, ref, rule, rule.before)
	state := health(fleet, rule.percent)
	diags := storeFleet(d, c, ref, fleet, err == nil && (state == lifecycle.Settled || (undisturbed && state == lifecycle.Pending)))
	if err != nil {
		return append(diags, withShortfallAdvice(object.UpdateUnsettled(err), err)...)
	}
	return diags
}

// errBusy stands for a refusal that AWS gives no known code to.
var errBusy = errors.New("the fleet is still busy with an earlier change")

// modifyFleet waits for the fleet to be at rest, and returns it as it was before the change.
func modifyFleet(ctx context.Context, c *aws.Client, ref aws.Ref, from, to aws.Spec) (before *aws.Fleet, wroteAt time.Time, err error) {
	mayHaveLanded := false
	err = client.Retry(ctx, func(err error) bool { return errors.Is(err, errBusy) }, func() error {
		live, err := getLiveFleet(ctx, c, ref)
		switch {
		case err != nil:
			return err
		case mayHaveLanded && len(unshown(to, live)) == 0:
			return nil
		case live.State == aws.StateModifying || (live.State == aws.StateSubmitted && !startsLater(live)):
			return errBusy
		}
		before, wroteAt = live, time.Now()
		err = c.ModifyFleet(ctx, ref, expandChange(from, to, live.Target))
		if !aws.Refused(err) {
			return err
		}
		// A resend may have met the change that its own first attempt began, or the read was stale.
		mayHaveLanded = mayHaveLanded || client.Uncertain(err)
		if aws.HasCode(err, "FleetNotInModifiableState", "IncorrectState") {
			return fmt.Errorf("%w: %w", errBusy, err)
		}
		if now, readErr := getLiveFleet(ctx, c, ref); readErr == nil && (now.State == aws.StateModifying || (mayHaveLanded && len(unshown(to, now)) == 0)) {
			return errBusy
		}
		return err
	})
	return before, wroteAt, err
}

// getLiveFleet reads a fleet that is about to be changed.
func getLiveFleet(ctx context.Context, c *aws.Client, ref aws.Ref) (*aws.Fleet, error) {
	fleet, err := c.GetFleet(ctx, ref, client.Freshness{})
	if err == nil && fleet.State.Deleted() {
		return nil, fmt.Errorf("it has been deleted (state %s)", fleet.State)
	}
	return fleet, err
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
	return []*schema.ResourceData{d}, attr.Block{
		regionKey: region, terminateKey: false, minPercentKey: 100, lifecycle.WaitForReadyKey: true, lifecycle.ReadyKey: true,
	}.Store(d)
}

func storeFleet(d *schema.ResourceData, c *aws.Client, ref aws.Ref, fleet *aws.Fleet, ready bool) diag.Diagnostics {
	prior := attr.Values(d, argumentKeys...)
	values := flattenFleet(fleet, prior)
	maps.Copy(values, flattenTags(fleet.Tags, c.Tags, prior.StringMap(tagsKey)))
	values[regionKey], values[arnKey], values[lifecycle.ReadyKey] = ref.Region, c.ARN(ref), ready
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
	return advice.Object{Noun: "fleet", ID: id}
}

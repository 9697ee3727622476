package rosa

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/ocm"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/importid"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/timeouts"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/deadline"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/nodepools"
)

const (
	// createLimit allows for a cluster's installation before the nodes.
	createLimit  = 90 * time.Minute
	changeLimit  = time.Hour
	upgradeLimit = 4 * time.Hour
)

func (t poolType) resource() *schema.Resource {
	return &schema.Resource{
		Description:                    t.description,
		Schema:                         t.attributes,
		CreateWithoutTimeout:           operation(t.create),
		ReadWithoutTimeout:             operation(t.read),
		UpdateWithoutTimeout:           operation(t.update),
		DeleteWithoutTimeout:           operation(t.delete),
		Importer:                       importid.Importer(idForm, t.attributes, t.unreported...),
		Timeouts:                       timeouts.Block(),
		CustomizeDiff:                  lifecycle.WithCall(t.plan),
		ValidateRawResourceConfigFuncs: []schema.ValidateRawResourceConfigFunc{attr.Check(t.check)},
	}
}

func (t poolType) create(ctx context.Context, d *schema.ResourceData, call *lifecycle.Call, c *ocm.Client) diag.Diagnostics {
	want := t.wanted(d, d.GetRawConfig())
	object := t.object(want.PoolRef)

	if isDefault(want.PoolRef) {
		// No ID until it has settled: a tainted default pool would be deleted for good.
		seen, err := takeOver(ctx, call, c, want)
		if err != nil {
			diags := object.Failed("taking over", err)
			diags[0].Detail = "The pool is not in state, so Terraform will not delete it, but it keeps any change that OCM has taken. Fix the cause and apply again to take it over."
			if errors.Is(err, errDefaultGone) {
				diags[0].Detail = ""
			}
			return diags
		}
		return t.store(call, d, seen)
	}

	seen, err := createPool(ctx, call, c, want)
	if errors.Is(err, client.ErrExists) {
		call.NameWasTaken = true
	}
	if seen.Pool == nil {
		return object.NotCreated(err)
	}
	diags := t.store(call, d, seen) // Also after a timeout or Ctrl-C, so that the pool is recorded.
	if want.Kind == ocm.Hosted && want.Spot && seen.Cluster.AWS.TerminationQueue == "" {
		diags = append(diags, diag.Diagnostic{
			Severity: diag.Warning,
			Summary:  fmt.Sprintf("%s uses spot instances, but its cluster has no termination handler queue", object),
			Detail:   "Nodes that AWS reclaims will not be drained first.",
		})
	}
	if err != nil {
		return append(diags, object.CreateUnsettled(err)...)
	}
	return diags
}

func (t poolType) read(ctx context.Context, d *schema.ResourceData, call *lifecycle.Call, c *ocm.Client) diag.Diagnostics {
	prior := attr.Values(d, t.keys()...)
	ref, err := t.locate(d)
	if err != nil {
		return diag.FromErr(err)
	}
	seen, err := readPool(ctx, c, ref, client.Recent())
	if errors.Is(err, client.ErrNotFound) {
		d.SetId("")
		return nil
	}
	if err != nil {
		return t.object(ref).Failed("reading", err)
	}
	values := t.flatten(seen, prior)

	wanted := t.expand(prior)
	if needsUpgrades(wanted, seen.Pool, call.Finished) {
		open, err := c.OpenUpgrades(ctx, ref)
		if err != nil {
			return t.object(ref).Failed("reading the upgrades of", err)
		}
		upgrade := upgradeTo(wanted.Version, open)
		maps.Copy(values, upgradeDrift(wanted, seen.Pool.Version, upgrade))
		if wanted.WaitForUpgrade {
			seen.Upgrade = upgrade
		}
	}
	// An imported pool must not hold both of two arguments that exclude each other.
	if t.kind == ocm.Classic && prior.String(zoneKey) == "" && values.String(subnetKey) != "" {
		values[zoneKey], values[zonesKey] = "", seen.Pool.Zones
	}
	return t.report(call, d, seen, values)
}

func (t poolType) update(ctx context.Context, d *schema.ResourceData, call *lifecycle.Call, c *ocm.Client) diag.Diagnostics {
	from, want := t.expand(attr.Prior(d, t.keys()...)), t.wanted(d, d.GetRawConfig())
	object := t.object(want.PoolRef)

	seen, err := updatePool(ctx, call, c, from, want)
	if seen.Pool == nil {
		diags := object.NotUpdated(d, err)
		if errors.Is(err, ocm.ErrNeeded) {
			diags[0].Detail = "If this run has added or grown another pool of the cluster, apply again. " +
				"Otherwise first give the cluster enough other nodes without taints, or revert the change. State keeps the old values."
		}
		return diags
	}
	diags := t.store(call, d, seen)
	if err != nil {
		return append(diags, object.UpdateUnsettled(err)...)
	}
	return diags
}

// wanted is the planned pool. Some arguments are computed when unset, so only the configuration shows whether they were given.
func (t poolType) wanted(d attr.Getter, raw cty.Value) Spec {
	want, config := t.expand(attr.Values(d, t.keys()...)), attr.NewConfig(raw)
	if multi := config.Attr(multiZoneKey); multi.IsSet() {
		want.MultiZone = new(multi.Bool())
	}
	if config.Block(nodePoolKey).Attr(drainKey).IsUnset() {
		want.DrainMinutes = nil
	}
	want.ExternallyScaled = config.Attr(nodepools.ExternallyScaledKey).Bool()
	return want
}

func (t poolType) store(call *lifecycle.Call, d *schema.ResourceData, seen Seen) diag.Diagnostics {
	return t.report(call, d, seen, t.flatten(seen, attr.Values(d, t.keys()...)))
}

// report stores the values of a copy, and tells the core about it.
func (t poolType) report(call *lifecycle.Call, d *schema.ResourceData, seen Seen, values attr.Block) diag.Diagnostics {
	call.Report(healthOf(seen), identityOf(seen.Pool, t.expand(values).Tags))
	d.SetId(seen.Pool.Name)
	return diag.FromErr(values.Store(d))
}

// locate reads the ID. As in Red Hat's provider it is the pool's name alone,
// except between an import and its first read, when it is the import ID.
func (t poolType) locate(d *schema.ResourceData) (ocm.PoolRef, error) {
	id := d.Id()
	if !strings.Contains(id, idForm.Separator) {
		id = idForm.Join(attr.Values(d, clusterKey).String(clusterKey), id)
	}
	parts, err := idForm.Split(id)
	if err != nil {
		return ocm.PoolRef{}, err
	}
	return ocm.PoolRef{Kind: t.kind, Cluster: parts[0], Name: parts[1]}, nil
}

func defaultLimit(operation timeouts.Operation, object cty.Value) deadline.Limit {
	switch {
	case operation != timeouts.Delete && attr.At(object, waitForUpgradeKey).Bool(),
		operation == timeouts.Update && (lifecycle.InGroup(object) || lifecycle.HasChecks(object)):
		return deadline.Limit{Duration: upgradeLimit}
	case operation == timeouts.Create:
		return deadline.Limit{Duration: createLimit}
	}
	return deadline.Limit{Duration: changeLimit}
}

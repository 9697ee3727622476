package rosa

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/advice"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/ocm"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/deadline"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/importid"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/lifecycle"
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
		CreateWithoutTimeout:           connected(t.create),
		ReadWithoutTimeout:             connected(t.read),
		UpdateWithoutTimeout:           connected(t.update),
		DeleteWithoutTimeout:           connected(t.delete),
		Importer:                       importid.Importer(idForm, t.attributes, t.unreported...),
		Timeouts:                       deadline.Timeouts(),
		CustomizeDiff:                  t.plan,
		ValidateRawResourceConfigFuncs: []schema.ValidateRawResourceConfigFunc{attr.Check(t.check)},
	}
}

func (t poolType) create(ctx context.Context, d *schema.ResourceData, c *ocm.Client) diag.Diagnostics {
	want := t.wanted(d, d.GetRawConfig())
	object := t.object(want.PoolRef)
	ctx, cancel := lifecycle.Bound(ctx, d, schema.TimeoutCreate, limit(want, createLimit))
	defer cancel()

	if isDefault(want.PoolRef) {
		// No ID until it has settled: a tainted default pool would be deleted for good.
		seen, err := takeOver(ctx, c, want)
		if err != nil {
			diags := object.Failed("taking over", err)
			diags[0].Detail = "The pool is not in state, so Terraform will not delete it. Apply again to take it over."
			if errors.Is(err, errDefaultGone) {
				diags[0].Detail = ""
			}
			return diags
		}
		return t.store(d, seen)
	}

	seen, err := createPool(ctx, c, want)
	if seen.Pool == nil {
		return object.NotCreated(err)
	}
	diags := t.store(d, seen) // Also after a timeout or Ctrl-C, so that the pool is recorded.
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

func (t poolType) read(ctx context.Context, d *schema.ResourceData, c *ocm.Client) diag.Diagnostics {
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

	wanted := t.expand(prior).Version
	if inForce, err := versionInForce(ctx, c, wanted, seen.Pool); err != nil {
		return t.object(ref).Failed("reading the upgrades of", err)
	} else if inForce != wanted {
		values[versionKey] = inForce
	}
	// An imported pool must not hold both of two arguments that exclude each other.
	if t.kind == ocm.Classic && prior.String(zoneKey) == "" && values.String(subnetKey) != "" {
		values[zoneKey], values[zonesKey] = "", seen.Pool.Zones
	}
	health := lifecycle.Pending
	if seen.Ready {
		health = lifecycle.Settled
	}
	values[lifecycle.ReadyKey] = lifecycle.Refreshed(d, health)
	d.SetId(ref.Name)
	return diag.FromErr(values.Store(d))
}

func (t poolType) update(ctx context.Context, d *schema.ResourceData, c *ocm.Client) diag.Diagnostics {
	from, want := t.expand(attr.Prior(d, t.keys()...)), t.wanted(d, d.GetRawConfig())
	object := t.object(want.PoolRef)
	ctx, cancel := lifecycle.Bound(ctx, d, schema.TimeoutUpdate, limit(want, changeLimit))
	defer cancel()

	seen, err := updatePool(ctx, c, &from.Pool, want)
	if seen.Pool == nil {
		return object.NotUpdated(d, err)
	}
	diags := t.store(d, seen)
	if err != nil {
		unsettled := object.UpdateUnsettled(err)
		if isDefault(want.PoolRef) {
			unsettled[0].Detail = "Apply again to finish. Do not taint this pool: it is a default one, which cannot be made again."
		}
		return append(diags, unsettled...)
	}
	return diags
}

func (t poolType) delete(ctx context.Context, d *schema.ResourceData, c *ocm.Client) diag.Diagnostics {
	ref, err := t.locate(d)
	if err != nil {
		return diag.FromErr(err)
	}
	object := t.object(ref)
	bounded, cancel := lifecycle.Bound(ctx, d, schema.TimeoutDelete, deadline.Limit{Duration: changeLimit})
	defer cancel()

	var why string
	switch err = deletePool(bounded, c, ref); {
	case err == nil:
		return nil
	case errors.Is(err, ocm.ErrLastPool):
		why = "It goes when the cluster does."
	case attr.Values(d, ignoreDeleteKey).Bool(ignoreDeleteKey) && ctx.Err() == nil:
		why = "This is only a warning because " + ignoreDeleteKey + " is set."
	default:
		return object.NotDeleted(err)
	}
	return diag.Diagnostics{{
		Severity: diag.Warning,
		Summary:  fmt.Sprintf("%s still runs, but is no longer in state", object),
		Detail: fmt.Sprintf("It was not deleted: %s\n\n%s To manage it again:\n\n  terraform import %s.NAME %s",
			err, why, t.name, advice.ShellQuote(object.ID)),
	}}
}

// wanted is the planned pool. Some arguments are computed when unset, so only the configuration shows whether they were given.
func (t poolType) wanted(d attr.Getter, raw cty.Value) Spec {
	want, config := t.expand(attr.Values(d, t.keys()...)), attr.NewConfig(raw)
	if multi := config.Attr(multiZoneKey); multi.IsSet() {
		want.MultiZone = new(multi.Bool())
	}
	if config.Attr(versionKey).String() == "" {
		want.Version = ""
	}
	want.KeepDrain = config.Block(nodePoolKey).Attr(drainKey).IsUnset()
	return want
}

func (t poolType) store(d *schema.ResourceData, seen Seen) diag.Diagnostics {
	values := t.flatten(seen, attr.Values(d, t.keys()...))
	values[lifecycle.ReadyKey] = seen.Ready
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

func limit(want Spec, usual time.Duration) deadline.Limit {
	if want.WaitForUpgrade {
		return deadline.Limit{Duration: upgradeLimit}
	}
	return deadline.Limit{Duration: usual}
}

package core

import (
	"context"
	"fmt"
	"strings"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/tfvalue"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/nodepools"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/nodes"
)

// Plan takes Terraform's proposal in Planned, and returns the plan there.
func (r *Resource) Plan(ctx context.Context, c tfvalue.Change) (tfvalue.Change, tfvalue.Diags) {
	if refusal := r.refuseUnknownChecks(c.Config); refusal.Failed() {
		return c, refusal
	}
	switch {
	case c.Deletes():
		return c, r.planDestroy(ctx, c)
	case c.Creates():
		return r.planCreate(ctx, c)
	}

	if refusal := r.refuseOlderEntry(c.Prior); refusal.Failed() { // Terraform 0.12 refreshes a deposed entry while it plans the others.
		return c, refusal
	}
	c = withIntent(c, intent{})
	written, stored, noted := c.Config, c.Prior, notesIn(c.Private)
	c.Prior = r.completed(stored)
	if !c.Prior.RawEquals(stored) {
		c.Planned = copied(c.Planned, c.Prior, fingerprintKey, markerKey, unfinishedKey, rolloutsKey, lifecycle.ReadyKey, nodepools.LiveCountKey, nodepools.PendingKey, nodes.ReadyKey, nodes.HadKey)
	}
	c = r.sdk.ConfigAsPlanned(c)
	before := r.asPredecessor(c, written)
	if r.t.Size != nil {
		c = r.size().KeepOutsideSize(c)
	}
	plan, diags := r.sdk.Plan(ctx, c)
	if diags.Failed() {
		return plan, diags
	}
	plan.Private = plan.Private.With(notesKey, noted)

	var more tfvalue.Diags
	switch causes := plan.Causes(); {
	case r.canRotate(plan, causes) && (len(causes) > 0 || isTriggered(plan) || isPending(plan.Prior) || noted.Deleting):
		plan, more = r.planRotation(ctx, plan, causes)
	case noted.Deleting && r.has(lifecycle.ReadyKey):
		plan.Planned = with(plan.Planned, values{lifecycle.ReadyKey: cty.UnknownVal(cty.Bool)})
		plan.Replace = append(plan.Replace, tftypes.NewAttributePath().WithAttributeName(lifecycle.ReadyKey))
	case len(causes) > 0:
		plan, more = r.planReplacement(plan, causes, before, written)
	case !plan.Planned.RawEquals(plan.Prior), noted.Cordoned, hasUnfinishedCreate(plan.Prior), r.waits(plan.Planned) && !attr.At(plan.Prior, lifecycle.ReadyKey).Bool():
		plan, more = r.planUpdate(plan)
		if noted.Cordoned {
			more = append(more, tfvalue.Warning("an unfinished rollout has left Nodes of "+r.subject(plan.Prior)+" cordoned or marked", "This update lifts that from the Nodes that stay.")...)
		}
	default:
		plan.Planned, plan.Private = stored, c.Private
		return withIntent(plan, intent{Operation: lifecycle.Update, Predecessor: before}), diags
	}
	if more.Failed() {
		return plan, append(diags, more...)
	}

	plan.Planned = withReadyNodes(r.withNulls(plan.Planned), cty.UnknownVal(cty.Number))
	if len(plan.Replace) == 0 {
		plan.Planned = r.withUnalteredKnown(plan, stored, noted)
	}
	if unfinishedCreate(plan.Prior) != "" {
		plan.Planned = with(plan.Planned, values{unfinishedKey: cty.UnknownVal(cty.String)})
	}
	intended := intent{Operation: operationOf(plan), Predecessor: before}
	if len(plan.Replace) > 0 {
		intended.Operation = lifecycle.Replace
	}
	if r.t.Warn != nil {
		more = append(more, tfvalue.FromSDK(r.t.Warn(plan.Prior, plan.Planned, intended.Operation))...)
	}
	more = r.withForecast(ctx, plan, intended.Operation, more)
	return withIntent(plan, intended.repeating(more)), append(diags, more...)
}

// planDestroy runs only on the CLIs that ask a provider about a destroy.
func (r *Resource) planDestroy(ctx context.Context, c tfvalue.Change) tfvalue.Diags {
	if c.Prior.IsNull() || notesIn(c.Private).Deleting {
		return nil
	}
	if refusal := r.refuseIfProtected(c.Prior, "be destroyed"); refusal.Failed() {
		return refusal
	}
	var warnings tfvalue.Diags
	if r.t.Warn != nil {
		warnings = tfvalue.FromSDK(r.t.Warn(c.Prior, c.Planned, lifecycle.Delete))
	}
	return r.withForecast(ctx, c, lifecycle.Delete, warnings)
}

// planCreate is also the second half of the plan of a replacement, whose intent it then gets.
func (r *Resource) planCreate(ctx context.Context, c tfvalue.Change) (tfvalue.Change, tfvalue.Diags) {
	replacement := intentIn(c.Private)
	plan, diags := r.sdk.Plan(ctx, c)
	if diags.Failed() {
		return plan, diags
	}
	if refusal := r.refuseSuccessor(ctx, replacement, plan); refusal.Failed() {
		return plan, append(diags, refusal...)
	}
	if meta, configured := r.meta().(*lifecycle.Meta); configured && r.t.Cluster != nil {
		meta.NewClusters.Store(r.t.ImportID(plan.Planned), true)
	}
	plan.Planned = withReadyNodes(with(r.withNulls(plan.Planned), values{rolloutsKey: cty.Zero}), cty.UnknownVal(cty.Number))
	intended := intent{Operation: lifecycle.Create, Warnings: replacement.Warnings, Successor: r.asSuccessor(plan, replacement)}
	return withIntent(plan, intended), diags
}

// planUpdate completes the plan of a change in place.
func (r *Resource) planUpdate(plan tfvalue.Change) (tfvalue.Change, tfvalue.Diags) {
	for _, path := range append([]string{lifecycle.ReadyKey, nodepools.LiveCountKey}, r.t.Status...) {
		// Do not create a block that the plan lacks just to hold an unknown.
		if block, _, nested := strings.Cut(path, "."); r.has(block) && (!nested || attr.NewConfig(plan.Planned).Block(block).IsSet()) {
			plan.Planned = attr.With(plan.Planned, path, cty.UnknownVal(attr.At(plan.Planned, path).Value().Type()))
		}
	}
	if refusal := r.refuseToDestroyParts(plan); refusal.Failed() {
		return plan, refusal
	}
	replacing, restarting := causesOf(r.t.ReplacesNodes, plan), causesOf(r.t.RestartsNodes, plan)
	causes, verb, means := replacing, "replace", "replacing nodes"
	if len(replacing) == 0 || (!replacing.Certain() && restarting.Certain()) {
		causes, verb, means = restarting, "restart", "draining and restarting nodes"
	}
	if len(causes) == 0 {
		return plan, nil
	}
	return withRollout(plan, lifecycle.Roll, causes.Certain()), tfvalue.Warning(
		fmt.Sprintf("%s the nodes of %s", changeVerb(causes, verb), r.subject(plan.Prior)),
		"The plan shows an update, but it is carried out by "+means+". "+rolloutsKey+" counts such updates.")
}

func causesOf(changes func(prior, planned cty.Value) []attr.Config, plan tfvalue.Change) (causes tfvalue.Causes) {
	if changes == nil {
		return nil
	}
	for _, changed := range changes(plan.Prior, plan.Planned) {
		causes = append(causes, tfvalue.Cause{Name: changed.Name(), Known: changed.Value().IsWhollyKnown()})
	}
	return causes
}

// asUpdateOfEverything turns the plan of a replacement into an update, in which all that the server decides is unknown.
func (r *Resource) asUpdateOfEverything(plan tfvalue.Change) tfvalue.Change {
	plan.Planned, plan.Replace = copied(attr.ComputedAsUnknown(plan.Planned, r.attributes), plan.Prior, "id", markerKey), nil
	return plan
}

func rollouts(value cty.Value) int64 { return int64(attr.At(value, rolloutsKey).Float()) }

func withRollout(plan tfvalue.Change, operation lifecycle.Operation, certain bool) tfvalue.Change {
	count := cty.UnknownVal(cty.Number)
	if certain {
		count = cty.NumberIntVal(rollouts(plan.Prior) + 1)
	}
	plan.Planned = with(plan.Planned, values{rolloutsKey: count})
	return withIntent(plan, intent{Operation: operation})
}

// changeVerb reads like "changing spec.class will rotate".
func changeVerb(causes tfvalue.Causes, verb string) string {
	if causes.Certain() {
		return fmt.Sprintf("changing %s will %s", causes, verb)
	}
	return fmt.Sprintf("%s is not known until apply, and a change of it would %s", causes, verb)
}

// Package sdkfix runs a resource's own CRUD through SDKv2, and corrects what
// the SDK and Terraform get wrong. Each correction has a file, named for the
// fault. No feature of the product is here.
package sdkfix

import (
	"context"

	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/tfvalue"
)

// Resource is one resource type of an SDK provider.
type Resource struct {
	tfvalue.Codec
	t          lifecycle.Type
	declared   *schema.Resource
	attributes map[string]*schema.Schema
	meta       func() any
}

// New wraps a resource. meta gives the configured provider, or nil.
func New(t lifecycle.Type, r *schema.Resource, meta func() any) *Resource {
	return &Resource{Codec: tfvalue.NewCodec(r), t: t, declared: r, attributes: r.Schema, meta: meta}
}

// serverFor serves one call. A provider's meta is all that the SDK hands to a resource, so each call gets a provider of its own.
func (r *Resource) serverFor(call *lifecycle.Call) *schema.GRPCProviderServer {
	call.Meta, _ = r.meta().(*lifecycle.Meta)
	provider := &schema.Provider{ResourcesMap: map[string]*schema.Resource{r.t.Name: r.declared}}
	provider.SetMeta(call)
	return schema.NewGRPCProviderServer(provider)
}

// Import gives the state that a read can start from.
func (r *Resource) Import(ctx context.Context, id string) (tfvalue.Object, tfvalue.Diags) {
	resp, err := r.serverFor(&lifecycle.Call{}).ImportResourceState(ctx, &tfprotov5.ImportResourceStateRequest{TypeName: r.t.Name, ID: id})
	if err != nil {
		return tfvalue.Object{Value: r.Null()}, tfvalue.Errorf("%s", err)
	}
	diags := tfvalue.Diags(resp.Diagnostics)
	if len(resp.ImportedResources) == 0 {
		return tfvalue.Object{Value: r.Null()}, diags
	}
	value := r.Decode(resp.ImportedResources[0].State, &diags)
	return tfvalue.Object{Value: value, Private: resp.ImportedResources[0].Private}, diags
}

// Read gives a null value for an object that is gone.
func (r *Resource) Read(ctx context.Context, call *lifecycle.Call, current tfvalue.Object) (tfvalue.Object, tfvalue.Diags) {
	var diags tfvalue.Diags
	resp, err := r.serverFor(call).ReadResource(ctx, &tfprotov5.ReadResourceRequest{
		TypeName:     r.t.Name,
		CurrentState: r.Encode(current.Value, &diags),
		Private:      current.Private,
	})
	if err != nil {
		return current, tfvalue.Errorf("%s", err)
	}
	if diags = append(diags, resp.Diagnostics...); diags.Failed() {
		return current, diags
	}
	value := r.Decode(resp.NewState, &diags)
	return tfvalue.Object{Value: r.WithMissingDefaults(value), Private: resp.Private}, diags
}

// Plan takes Terraform's proposal in Planned, and returns the plan there.
func (r *Resource) Plan(ctx context.Context, c tfvalue.Change) (tfvalue.Change, tfvalue.Diags) {
	plan, diags := r.planAroundLargeBlock(ctx, r.clearDeletedBlocks(c))
	if diags.Failed() {
		return c, diags
	}
	plan.Planned = withChangedTimeouts(c, withEmptiesAsStored(c.Prior, plan.Planned))
	plan.Private = r.keepConfiguredBlocks(c.Private, plan.Private)
	return plan, diags
}

func (r *Resource) plan(ctx context.Context, c tfvalue.Change) (tfvalue.Change, tfvalue.Diags) {
	var diags tfvalue.Diags
	req := &tfprotov5.PlanResourceChangeRequest{
		TypeName:         r.t.Name,
		PriorState:       r.Encode(c.Prior, &diags),
		ProposedNewState: r.Encode(c.Planned, &diags),
		Config:           r.Encode(c.Config, &diags),
		PriorPrivate:     c.Private,
	}
	var call lifecycle.Call
	resp, err := r.serverFor(&call).PlanResourceChange(ctx, req)
	if err != nil {
		return c, tfvalue.Errorf("%s", err)
	}
	if diags = append(diags, resp.Diagnostics...); diags.Failed() {
		return c, diags
	}
	c.Planned = c.Prior
	if resp.PlannedState != req.PriorState {
		c.Planned = r.Decode(resp.PlannedState, &diags)
	}
	c.Private, c.Replace = resp.PlannedPrivate, resp.RequiresReplace
	for _, key := range call.Replaced {
		c.Replace = append(c.Replace, pathOf(c.Config.Type(), key))
	}
	return c, diags
}

// Apply creates, updates or deletes.
func (r *Resource) Apply(ctx context.Context, call *lifecycle.Call, c tfvalue.Change) (tfvalue.Object, tfvalue.Diags) {
	var diags tfvalue.Diags
	req := &tfprotov5.ApplyResourceChangeRequest{
		TypeName:       r.t.Name,
		PriorState:     r.Encode(c.Prior, &diags),
		PlannedState:   r.Encode(c.Planned, &diags),
		Config:         r.Encode(c.Config, &diags),
		PlannedPrivate: c.Private,
	}
	if diags.Failed() {
		return c.Unchanged(), diags
	}
	resp, err := r.serverFor(call).ApplyResourceChange(ctx, req)
	if err != nil {
		return c.Unchanged(), tfvalue.Errorf("%s", err)
	}
	diags = resp.Diagnostics
	applied := tfvalue.Object{Value: r.Decode(resp.NewState, &diags), Private: resp.Private}
	if diags.Failed() && !c.Creates() && !c.Deletes() && applied.Exists() {
		applied = r.withoutUnwrittenSets(ctx, c.Prior, applied)
	}
	return applied, diags
}

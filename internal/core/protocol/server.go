// Package protocol serves the provider to Terraform. It hands each resource's operations to
// the core, and adds what SDKv2 lacks: identity, moved, query and generated configuration.
package protocol

import (
	"context"

	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/tfvalue"
)

// Server decorates the SDK's protocol server with what SDKv2 cannot express.
type Server struct {
	*schema.GRPCProviderServer
	provider  *schema.Provider
	resources map[string]resourceType
	rendered  map[string]*lifecycle.Rendered
}

type resourceType struct {
	lifecycle.Type
	tfvalue.Codec
	resource *schema.Resource
	core     *core.Resource
}

// NewServer adds the types to a provider, and returns it as Terraform talks to it.
// It panics on a type that is described incompletely, which any test of the provider then shows.
func NewServer(p *schema.Provider, types []lifecycle.Type) *Server {
	s := &Server{GRPCProviderServer: schema.NewGRPCProviderServer(p), provider: p, resources: map[string]resourceType{}, rendered: map[string]*lifecycle.Rendered{}}
	for _, t := range types {
		if t.DataSource != nil {
			p.DataSourcesMap[t.Name], s.rendered[t.Name] = t.DataSource(), t.Rendered
			describe(p.DataSourcesMap[t.Name].Schema)
		}
	}
	for _, t := range types {
		if t.Resource != nil {
			s.register(t)
		}
	}
	return s
}

func (s *Server) register(t lifecycle.Type) {
	r := t.Resource()
	if err := t.Check(r); err != nil {
		panic(err)
	}
	operations := core.New(t, r, s.provider.Meta)
	describe(r.Schema)
	s.resources[t.Name] = resourceType{Type: t, Codec: operations.Codec(), resource: r, core: operations}
	s.provider.ResourcesMap[t.Name] = r
	// A system may declare a richer list data source of its own.
	if plural := t.Name + "s"; s.provider.DataSourcesMap[plural] == nil {
		s.provider.DataSourcesMap[plural] = listDataSource(t)
	}
}

// Provider is the SDK's provider, with all its types.
func (s *Server) Provider() *schema.Provider { return s.provider }

// ImportResourceState imports by ID or by identity.
func (s *Server) ImportResourceState(ctx context.Context, req *tfprotov5.ImportResourceStateRequest) (*tfprotov5.ImportResourceStateResponse, error) {
	t, id := s.resources[req.TypeName], req.ID
	if req.Identity != nil && id == "" {
		var err error
		if id, err = t.importID(req.Identity); err != nil {
			return nil, err
		}
	}
	imported, diags := t.core.Import(ctx, id)
	if diags.Failed() {
		return &tfprotov5.ImportResourceStateResponse{Diagnostics: diags.Printable()}, nil
	}
	object := &tfprotov5.ImportedResource{TypeName: t.Name, State: t.Encode(imported.Value, &diags), Private: imported.Private, Identity: t.identityOf(imported.Value)}
	return &tfprotov5.ImportResourceStateResponse{ImportedResources: []*tfprotov5.ImportedResource{object}, Diagnostics: diags.Printable()}, nil
}

// ReadResource refreshes through the core.
func (s *Server) ReadResource(ctx context.Context, req *tfprotov5.ReadResourceRequest) (*tfprotov5.ReadResourceResponse, error) {
	t := s.resources[req.TypeName]
	var diags tfvalue.Diags
	current := tfvalue.Object{Value: t.Decode(req.CurrentState, &diags), Private: req.Private}
	if diags.Failed() {
		return nil, diags.Err()
	}
	read, diags := t.core.Read(ctx, current)
	state := t.Encode(read.Value, &diags)
	return &tfprotov5.ReadResourceResponse{NewState: state, Private: read.Private, NewIdentity: t.identityOf(read.Value), Diagnostics: diags.Printable()}, nil
}

// PlanResourceChange plans through the core.
func (s *Server) PlanResourceChange(ctx context.Context, req *tfprotov5.PlanResourceChangeRequest) (*tfprotov5.PlanResourceChangeResponse, error) {
	t := s.resources[req.TypeName]
	change, err := t.change(req.PriorState, req.ProposedNewState, req.Config, req.PriorPrivate)
	if err != nil {
		return nil, err
	}
	plan, diags := t.core.Plan(ctx, change)
	state := t.Encode(plan.Planned, &diags)
	return &tfprotov5.PlanResourceChangeResponse{
		PlannedState:                state,
		PlannedPrivate:              plan.Private,
		PlannedIdentity:             t.identityOf(plan.Planned),
		RequiresReplace:             plan.Replace,
		Diagnostics:                 diags.Printable(),
		UnsafeToUseLegacyTypeSystem: true,
	}, nil
}

// ApplyResourceChange applies through the core.
func (s *Server) ApplyResourceChange(ctx context.Context, req *tfprotov5.ApplyResourceChangeRequest) (*tfprotov5.ApplyResourceChangeResponse, error) {
	t := s.resources[req.TypeName]
	change, err := t.change(req.PriorState, req.PlannedState, req.Config, req.PlannedPrivate)
	if err != nil {
		return nil, err
	}
	applied, diags := t.core.Apply(ctx, change)
	state := t.Encode(applied.Value, &diags)
	return &tfprotov5.ApplyResourceChangeResponse{
		NewState:                    state,
		Private:                     applied.Private,
		NewIdentity:                 t.identityOf(applied.Value),
		Diagnostics:                 diags.Printable(),
		UnsafeToUseLegacyTypeSystem: true,
	}, nil
}

func (t resourceType) change(prior, planned, config *tfprotov5.DynamicValue, private []byte) (tfvalue.Change, error) {
	var diags tfvalue.Diags
	c := tfvalue.Change{Prior: t.Decode(prior, &diags), Planned: t.Decode(planned, &diags), Config: t.Decode(config, &diags), Private: private}
	if diags.Failed() {
		return c, diags.Err()
	}
	c.Planned, c.Config = tidied(c.Planned, c.Prior, t.resource), tidied(c.Config, c.Prior, t.resource)
	return c, nil
}

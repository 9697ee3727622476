package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/adopt"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/deadline"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/nodepools"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/steps"
)

// Server decorates the SDK's protocol server with what SDKv2 cannot express.
type Server struct {
	*schema.GRPCProviderServer
	provider  *schema.Provider
	resources map[string]resourceType
}

type resourceType struct {
	lifecycle.Type
	steps.Codec
	resource *schema.Resource
	runner   steps.Runner
}

// NewServer returns the provider as Terraform talks to it.
func NewServer(version string) *Server {
	all := systems()
	p := newProvider(all, version)
	s := &Server{GRPCProviderServer: schema.NewGRPCProviderServer(p), provider: p, resources: map[string]resourceType{}}
	for _, system := range all {
		for _, t := range system.types {
			s.register(t)
		}
	}
	return s
}

func (s *Server) register(t lifecycle.Type) {
	if t.DataSource != nil {
		r := t.DataSource()
		describe(r.Schema)
		s.provider.DataSourcesMap[t.Name] = r
	}
	if t.Resource == nil {
		return
	}
	r := t.Resource()
	codec := steps.NewCodec(r)
	s.resources[t.Name] = resourceType{Type: t, Codec: codec, resource: r, runner: s.runner(t, r, codec)}
	describe(r.Schema)
	if r.Timeouts != nil {
		r.ValidateRawResourceConfigFuncs = append(r.ValidateRawResourceConfigFuncs, attr.Check(deadline.Check))
	}
	s.provider.ResourcesMap[t.Name] = r
	// A system may declare a richer list data source of its own.
	if plural := t.Name + "s"; s.provider.DataSourcesMap[plural] == nil {
		s.provider.DataSourcesMap[plural] = listDataSource(t)
	}
}

// runner wraps the resource's CRUD in what its type asks for, innermost first.
func (s *Server) runner(t lifecycle.Type, r *schema.Resource, codec steps.Codec) steps.Runner {
	var runner steps.Runner = steps.SDK{Codec: codec, Server: s.GRPCProviderServer, TypeName: t.Name}
	if t.LargeBlock != nil {
		runner = steps.PlanAside{Runner: runner, LargeBlock: *t.LargeBlock}
	}
	runner = steps.TrueSets{Runner: runner}
	runner = steps.HideMarks{Runner: runner, Paths: t.Marks}
	for _, block := range t.Resettable {
		runner = steps.Resettable{Runner: runner, Block: block, Schema: r.Schema[block]}
	}
	for _, nested := range t.Volatile {
		runner = steps.Volatile{Runner: runner, Nested: nested}
	}
	if t.Pool != nil {
		runner = nodepools.WrapPrefix(runner, *t.Pool, r)
	}
	if t.Size != nil {
		runner = nodepools.WrapScaling(runner, *t.Size, r)
	}
	runner = adopt.Wrap(runner, t, r, s.provider.Meta)
	if t.Pool != nil {
		runner = nodepools.WrapRotation(runner, t, r)
	}
	return steps.DoubtMissing{Runner: runner}
}

// ImportResourceState imports by ID or by identity.
func (s *Server) ImportResourceState(ctx context.Context, req *tfprotov5.ImportResourceStateRequest) (*tfprotov5.ImportResourceStateResponse, error) {
	t, id := s.resources[req.TypeName], req.ID
	if req.Identity != nil && id == "" {
		var err error
		if id, err = t.importID(req.Identity); err != nil {
			return nil, err
		}
	}
	imported, diags := t.runner.Import(ctx, id)
	if diags.Failed() {
		return &tfprotov5.ImportResourceStateResponse{Diagnostics: diags}, nil
	}
	object := &tfprotov5.ImportedResource{TypeName: t.Name, State: t.Encode(imported.Value, &diags), Private: imported.Private, Identity: t.identityOf(imported.Value)}
	return &tfprotov5.ImportResourceStateResponse{ImportedResources: []*tfprotov5.ImportedResource{object}, Diagnostics: diags}, nil
}

// ReadResource refreshes through the type's runner.
func (s *Server) ReadResource(ctx context.Context, req *tfprotov5.ReadResourceRequest) (*tfprotov5.ReadResourceResponse, error) {
	t := s.resources[req.TypeName]
	var diags steps.Diags
	current := steps.Object{Value: t.Decode(req.CurrentState, &diags), Private: req.Private}
	if diags.Failed() {
		return nil, diags.Err()
	}
	read, diags := t.runner.Read(ctx, current)
	state := t.Encode(read.Value, &diags)
	return &tfprotov5.ReadResourceResponse{NewState: state, Private: read.Private, NewIdentity: t.identityOf(read.Value), Diagnostics: diags}, nil
}

// PlanResourceChange plans through the type's runner.
func (s *Server) PlanResourceChange(ctx context.Context, req *tfprotov5.PlanResourceChangeRequest) (*tfprotov5.PlanResourceChangeResponse, error) {
	t := s.resources[req.TypeName]
	change, err := t.change(req.PriorState, req.ProposedNewState, req.Config, req.PriorPrivate)
	if err != nil {
		return nil, err
	}
	plan, diags := t.runner.Plan(ctx, change)
	state := t.Encode(plan.Planned, &diags)
	return &tfprotov5.PlanResourceChangeResponse{
		PlannedState:                state,
		PlannedPrivate:              plan.Private,
		PlannedIdentity:             t.identityOf(plan.Planned),
		RequiresReplace:             plan.Replace,
		Diagnostics:                 diags,
		UnsafeToUseLegacyTypeSystem: true,
	}, nil
}

// ApplyResourceChange applies through the type's runner.
func (s *Server) ApplyResourceChange(ctx context.Context, req *tfprotov5.ApplyResourceChangeRequest) (*tfprotov5.ApplyResourceChangeResponse, error) {
	t := s.resources[req.TypeName]
	change, err := t.change(req.PriorState, req.PlannedState, req.Config, req.PlannedPrivate)
	if err != nil {
		return nil, err
	}
	applied, diags := t.runner.Apply(ctx, change)
	state := t.Encode(applied.Value, &diags)
	return &tfprotov5.ApplyResourceChangeResponse{
		NewState:                    state,
		Private:                     applied.Private,
		NewIdentity:                 t.identityOf(applied.Value),
		Diagnostics:                 diags,
		UnsafeToUseLegacyTypeSystem: true,
	}, nil
}

func (t resourceType) change(prior, planned, config *tfprotov5.DynamicValue, private []byte) (steps.Change, error) {
	var diags steps.Diags
	c := steps.Change{Prior: t.Decode(prior, &diags), Planned: t.Decode(planned, &diags), Config: t.Decode(config, &diags), Private: private}
	return c, diags.Err()
}

package protocol

import (
	"context"

	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// GetMetadata announces moves, lists and plans of a destroy.
func (s *Server) GetMetadata(ctx context.Context, req *tfprotov5.GetMetadataRequest) (*tfprotov5.GetMetadataResponse, error) {
	resp, err := s.GRPCProviderServer.GetMetadata(ctx, req)
	if err != nil {
		return nil, err
	}
	resp.ServerCapabilities.MoveResourceState, resp.ServerCapabilities.PlanDestroy = true, true
	for name := range s.resources {
		resp.ListResources = append(resp.ListResources, tfprotov5.ListResourceMetadata{TypeName: name})
	}
	return resp, nil
}

// GetProviderSchema announces moves, lists and plans of a destroy.
func (s *Server) GetProviderSchema(ctx context.Context, req *tfprotov5.GetProviderSchemaRequest) (*tfprotov5.GetProviderSchemaResponse, error) {
	resp, err := s.GRPCProviderServer.GetProviderSchema(ctx, req)
	if err != nil {
		return nil, err
	}
	resp.ServerCapabilities.MoveResourceState, resp.ServerCapabilities.PlanDestroy = true, true
	for name := range s.resources {
		resp.ListResourceSchemas[name] = &tfprotov5.Schema{Block: &tfprotov5.SchemaBlock{
			Description: "Lists every object that `" + name + "` could import.",
			Attributes:  []*tfprotov5.SchemaAttribute{{Name: clusterKey, Type: tftypes.String, Optional: true, Description: clusterDescription}},
		}}
	}
	return resp, nil
}

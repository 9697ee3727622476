package protocol

import (
	"context"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/go-cty/cty/msgpack"
	"github.com/hashicorp/terraform-plugin-go/tfprotov5"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/listing"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/tfvalue"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/report/oneline"
)

// ValidateListResourceConfig has nothing to add to the schema.
func (*Server) ValidateListResourceConfig(context.Context, *tfprotov5.ValidateListResourceConfigRequest) (*tfprotov5.ValidateListResourceConfigResponse, error) {
	return &tfprotov5.ValidateListResourceConfigResponse{}, nil
}

// ListResource serves `terraform query`.
func (s *Server) ListResource(ctx context.Context, req *tfprotov5.ListResourceRequest) (*tfprotov5.ListResourceServerStream, error) {
	config, err := msgpack.Unmarshal(req.Config.MsgPack, cty.Object(map[string]cty.Type{clusterKey: cty.String}))
	if err != nil {
		return nil, err
	}
	t := s.resources[req.TypeName]
	objects, listErr := t.List(ctx, s.provider.Meta(), listing.Scope{Cluster: attr.NewConfig(config).Attr(clusterKey).String()})

	return &tfprotov5.ListResourceServerStream{Results: func(yield func(tfprotov5.ListResourceResult) bool) {
		if listErr != nil {
			yield(tfprotov5.ListResourceResult{Diagnostics: tfvalue.Errorf("listing %s: %s", t.Name, listErr).Printable()})
			return
		}
		for i, object := range listing.Label(objects) {
			if req.Limit > 0 && int64(i) >= req.Limit {
				return
			}
			result := tfprotov5.ListResourceResult{DisplayName: oneline.Clean(object.ID), Identity: t.identity(object.ID, "")}
			if req.IncludeResource {
				read, diags := t.core.Fetch(ctx, object.ID)
				if !read.Exists() && !diags.Failed() {
					continue // It went since the list.
				}
				result.Resource = t.Encode(read.Value, &diags)
				result.Diagnostics = diags.Printable()
			}
			if !yield(result) {
				return
			}
		}
	}}, nil
}

package protocol

import (
	"context"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/tfvalue"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/timeouts"
)

// tidied is a configuration or a proposal as all other code sees it, so that stray white space is never a change.
func tidied(written, stored cty.Value, r *schema.Resource) cty.Value {
	return timeouts.Tidied(attr.Trimmed(written, stored, r.Schema))
}

// tidiedConfig leaves a configuration that cannot be decoded for the SDK to report.
func tidiedConfig(config *tfprotov5.DynamicValue, codec tfvalue.Codec, r *schema.Resource) *tfprotov5.DynamicValue {
	var diags tfvalue.Diags
	written := codec.Decode(config, &diags)
	if diags.Failed() {
		return config
	}
	return codec.Encode(tidied(written, codec.Null(), r), &diags)
}

func (s *Server) tidiedDataSource(name string, config *tfprotov5.DynamicValue) *tfprotov5.DynamicValue {
	r := s.provider.DataSourcesMap[name]
	return tidiedConfig(config, tfvalue.NewCodec(r), r)
}

// ValidateResourceTypeConfig checks what a plan will use.
func (s *Server) ValidateResourceTypeConfig(ctx context.Context, req *tfprotov5.ValidateResourceTypeConfigRequest) (*tfprotov5.ValidateResourceTypeConfigResponse, error) {
	t := s.resources[req.TypeName]
	req.Config = tidiedConfig(req.Config, t.Codec, t.resource)
	return s.GRPCProviderServer.ValidateResourceTypeConfig(ctx, req)
}

package protocol

import (
	"context"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/go-cty/cty/msgpack"
	"github.com/hashicorp/terraform-plugin-go/tfprotov5"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/tfvalue"
)

// ValidateDataSourceConfig checks a rendered data source as a whole, which
// the SDK does only for resources. Its Read comes too late: one unknown value puts that off until apply.
func (s *Server) ValidateDataSourceConfig(ctx context.Context, req *tfprotov5.ValidateDataSourceConfigRequest) (*tfprotov5.ValidateDataSourceConfigResponse, error) {
	rendered := s.rendered[req.TypeName]
	if rendered == nil { // What is rendered stays as it was written.
		req.Config = s.tidiedDataSource(req.TypeName, req.Config)
	}
	resp, err := s.GRPCProviderServer.ValidateDataSourceConfig(ctx, req)
	if err != nil || rendered == nil {
		return resp, err
	}
	config, err := msgpack.Unmarshal(req.Config.MsgPack, s.dataSourceType(req.TypeName))
	if err != nil {
		return nil, err
	}
	resp.Diagnostics = append(resp.Diagnostics, tfvalue.FromSDK(rendered.Check(attr.NewConfig(config)))...)
	return resp, nil
}

// ReadDataSource renders without the SDK's flat map, which it scans
// whole for each nested block, so that its cost grows with the square of their number.
func (s *Server) ReadDataSource(ctx context.Context, req *tfprotov5.ReadDataSourceRequest) (*tfprotov5.ReadDataSourceResponse, error) {
	rendered := s.rendered[req.TypeName]
	if rendered == nil {
		req.Config = s.tidiedDataSource(req.TypeName, req.Config)
		resp, err := s.GRPCProviderServer.ReadDataSource(ctx, req)
		if err != nil {
			return nil, err
		}
		resp.Diagnostics = tfvalue.Diags(resp.Diagnostics).Printable()
		return resp, nil
	}
	valueType := s.dataSourceType(req.TypeName)
	config, err := msgpack.Unmarshal(req.Config.MsgPack, valueType)
	if err != nil {
		return nil, err
	}
	state, diags := rendered.Render(config)
	packed, err := msgpack.Marshal(state, valueType)
	return &tfprotov5.ReadDataSourceResponse{State: &tfprotov5.DynamicValue{MsgPack: packed}, Diagnostics: tfvalue.FromSDK(diags)}, err
}

func (s *Server) dataSourceType(name string) cty.Type {
	return s.provider.DataSourcesMap[name].CoreConfigSchema().ImpliedType()
}

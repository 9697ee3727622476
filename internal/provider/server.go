package provider

import (
	"sync"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/go-cty/cty/msgpack"
	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/lifecycle"
)

// server decorates the SDK's protocol server with what SDKv2 cannot express.
type server struct {
	*schema.GRPCProviderServer
	resources map[string]resourceType
}

type resourceType struct {
	lifecycle.Type
	resource  *schema.Resource
	valueType func() cty.Type
}

// NewServer returns the provider as Terraform talks to it.
func NewServer(version string) tfprotov5.ProviderServer {
	p := New(version)
	s := &server{GRPCProviderServer: schema.NewGRPCProviderServer(p), resources: map[string]resourceType{}}
	for _, t := range Types() {
		if r := p.ResourcesMap[t.Name]; r != nil {
			s.resources[t.Name] = resourceType{
				Type:      t,
				resource:  r,
				valueType: sync.OnceValue(func() cty.Type { return r.CoreConfigSchema().ImpliedType() }),
			}
		}
	}
	return s
}

func (t resourceType) decode(value *tfprotov5.DynamicValue) (cty.Value, error) {
	return msgpack.Unmarshal(value.MsgPack, t.valueType())
}

func (t resourceType) encode(value cty.Value) (*tfprotov5.DynamicValue, error) {
	packed, err := msgpack.Marshal(value, t.valueType())
	return &tfprotov5.DynamicValue{MsgPack: packed}, err
}

// withAttr returns the object with one attribute replaced.
func withAttr(object cty.Value, name string, value cty.Value) cty.Value {
	attributes := object.AsValueMap()
	attributes[name] = value
	return cty.ObjectVal(attributes)
}

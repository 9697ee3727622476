package steps

import (
	"context"
	"strconv"
	"strings"
	"sync"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/go-cty/cty/msgpack"
	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/lifecycle"
)

// Codec moves one resource type's values across the protocol.
type Codec struct{ valueType func() cty.Type }

// NewCodec works out the type on first use, since most runs need few types.
func NewCodec(r *schema.Resource) Codec {
	return Codec{sync.OnceValue(func() cty.Type { return r.CoreConfigSchema().ImpliedType() })}
}

// Null is no object.
func (c Codec) Null() cty.Value { return cty.NullVal(c.valueType()) }

// Decode reads a value; none at all is null. A failure is added to diags.
func (c Codec) Decode(packed *tfprotov5.DynamicValue, diags *Diags) cty.Value {
	if packed == nil {
		return c.Null()
	}
	value, err := msgpack.Unmarshal(packed.MsgPack, c.valueType())
	if err != nil {
		*diags = append(*diags, Errorf("decoding a value: %s", err)...)
		return c.Null()
	}
	return value
}

// Encode writes a value. A failure is added to diags.
func (c Codec) Encode(value cty.Value, diags *Diags) *tfprotov5.DynamicValue {
	packed, err := msgpack.Marshal(value, c.valueType())
	if err != nil {
		*diags = append(*diags, Errorf("encoding a value: %s", err)...)
	}
	return &tfprotov5.DynamicValue{MsgPack: packed}
}

// SDK is the innermost [Runner]: the resource's own CRUD.
type SDK struct {
	Codec
	Server   *schema.GRPCProviderServer
	TypeName string
}

// Import implements [Runner].
func (s SDK) Import(ctx context.Context, id string) (Object, Diags) {
	resp, err := s.Server.ImportResourceState(ctx, &tfprotov5.ImportResourceStateRequest{TypeName: s.TypeName, ID: id})
	if err != nil {
		return Object{Value: s.Null()}, Errorf("%s", err)
	}
	diags := Diags(resp.Diagnostics)
	if len(resp.ImportedResources) == 0 {
		return Object{Value: s.Null()}, diags
	}
	value := s.Decode(resp.ImportedResources[0].State, &diags)
	return Object{Value: value, Private: resp.ImportedResources[0].Private}, diags
}

// Read implements [Runner].
func (s SDK) Read(ctx context.Context, current Object) (Object, Diags) {
	var diags Diags
	resp, err := s.Server.ReadResource(ctx, &tfprotov5.ReadResourceRequest{
		TypeName:     s.TypeName,
		CurrentState: s.Encode(current.Value, &diags),
		Private:      current.Private,
	})
	if err != nil {
		return current, Errorf("%s", err)
	}
	if diags = append(diags, resp.Diagnostics...); diags.Failed() {
		return current, diags
	}
	value := s.Decode(resp.NewState, &diags)
	return Object{Value: value, Private: resp.Private}, diags
}

// Plan implements [Runner].
func (s SDK) Plan(ctx context.Context, c Change) (Change, Diags) {
	var diags Diags
	req := &tfprotov5.PlanResourceChangeRequest{
		TypeName:         s.TypeName,
		PriorState:       s.Encode(c.Prior, &diags),
		ProposedNewState: s.Encode(c.Planned, &diags),
		Config:           s.Encode(c.Config, &diags),
		PriorPrivate:     c.Private,
	}
	var call lifecycle.Call
	resp, err := s.Server.PlanResourceChange(call.In(ctx), req)
	if err != nil {
		return c, Errorf("%s", err)
	}
	if diags = append(diags, resp.Diagnostics...); diags.Failed() {
		return c, diags
	}
	if c.Planned = c.Prior; resp.PlannedState != req.PriorState {
		c.Planned = s.Decode(resp.PlannedState, &diags)
	}
	c.Private, c.Replace = resp.PlannedPrivate, resp.RequiresReplace
	for _, key := range call.Replaced {
		c.Replace = append(c.Replace, pathOf(s.valueType(), key))
	}
	return c, diags
}

// pathOf follows one of the SDK's dotted keys as far as a path can: to a value, a set or a map.
func pathOf(t cty.Type, key string) *tftypes.AttributePath {
	path := tftypes.NewAttributePath()
	for part := range strings.SplitSeq(key, ".") {
		switch index, err := strconv.Atoi(part); {
		case t.IsObjectType():
			path, t = path.WithAttributeName(part), t.AttributeType(part)
		case t.IsListType() && err == nil:
			path, t = path.WithElementKeyInt(index), t.ElementType()
		default:
			return path
		}
	}
	return path
}

// Apply implements [Runner].
func (s SDK) Apply(ctx context.Context, c Change) (Object, Diags) {
	var diags Diags
	req := &tfprotov5.ApplyResourceChangeRequest{
		TypeName:       s.TypeName,
		PriorState:     s.Encode(c.Prior, &diags),
		PlannedState:   s.Encode(c.Planned, &diags),
		Config:         s.Encode(c.Config, &diags),
		PlannedPrivate: c.Private,
	}
	if diags.Failed() {
		return c.Unchanged(), diags
	}
	resp, err := s.Server.ApplyResourceChange(ctx, req)
	if err != nil {
		return c.Unchanged(), Errorf("%s", err)
	}
	diags = resp.Diagnostics
	value := s.Decode(resp.NewState, &diags)
	return Object{Value: value, Private: resp.Private}, diags
}

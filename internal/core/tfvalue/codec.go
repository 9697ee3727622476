package tfvalue

import (
	"sync"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/go-cty/cty/msgpack"
	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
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

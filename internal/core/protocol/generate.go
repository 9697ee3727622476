package protocol

import (
	"context"
	"fmt"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/tfvalue"
)

// GenerateResourceConfig serves -generate-config-out. The SDK's own version
// writes id, which makes the file invalid, and zeros that only mean unset.
func (s *Server) GenerateResourceConfig(_ context.Context, req *tfprotov5.GenerateResourceConfigRequest) (*tfprotov5.GenerateResourceConfigResponse, error) {
	t := s.resources[req.TypeName]
	var diags tfvalue.Diags
	config := t.Encode(t.configuration(t.Decode(req.State, &diags)), &diags)
	return &tfprotov5.GenerateResourceConfigResponse{Config: config, Diagnostics: diags}, nil
}

// configuration is the least that a user must write for this state to plan nothing.
func (t resourceType) configuration(state cty.Value) cty.Value {
	realZero := func(path string) bool {
		if t.Size == nil {
			return t.RealZero != nil && t.RealZero(path)
		}
		if t.Size.Autoscaled != "" && attr.At(state, t.Size.Autoscaled).Bool() {
			return path == t.Size.Min
		}
		return path == t.Size.Count
	}
	config, _ := arguments(state, t.resource.Schema, "", realZero)
	return config
}

// arguments nulls what need not be written in one block, and reports whether anything is left.
func arguments(block cty.Value, attributes map[string]*schema.Schema, prefix string, realZero func(string) bool) (cty.Value, bool) {
	if block.IsNull() {
		return block, false
	}
	values, left := block.AsValueMap(), false
	for key, value := range values {
		s, keep := attributes[key], false
		switch {
		case s == nil || value.IsNull() || (!s.Optional && !s.Required):
		case attr.IsBlock(s):
			values[key] = blocks(value, s, prefix+key+".", realZero)
			left = left || values[key].LengthInt() > 0
			continue
		case s.Required:
			keep = true
		case s.Default != nil:
			keep = primitiveText(value) != fmt.Sprint(s.Default)
		default:
			keep = !attr.IsZero(value) || realZero(prefix+key)
		}
		left = left || keep
		if !keep {
			values[key] = cty.NullVal(value.Type())
		}
	}
	return cty.ObjectVal(values), left
}

func blocks(list cty.Value, s *schema.Schema, prefix string, realZero func(string) bool) cty.Value {
	nested, _ := s.Elem.(*schema.Resource)
	// Leaving out an empty block plans nothing only where the schema allows for it.
	optional := s.Optional && (s.Computed || s.DiffSuppressFunc != nil) && list.LengthInt() == 1
	var kept []cty.Value
	for _, block := range list.AsValueSlice() {
		if config, left := arguments(block, nested.Schema, prefix, realZero); left || !optional {
			kept = append(kept, config)
		}
	}
	switch isSet := list.Type().IsSetType(); {
	case isSet && len(kept) == 0:
		return cty.SetValEmpty(list.Type().ElementType())
	case isSet:
		return cty.SetVal(kept)
	case len(kept) == 0:
		return cty.ListValEmpty(list.Type().ElementType())
	}
	return cty.ListVal(kept)
}

// primitiveText spells a value as fmt spells a schema's Default.
func primitiveText(value cty.Value) string {
	switch value.Type() {
	case cty.Bool:
		return fmt.Sprint(value.True())
	case cty.Number:
		return value.AsBigFloat().Text('f', -1)
	default:
		return value.AsString()
	}
}

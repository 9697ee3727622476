package attr

import (
	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
)

// IsArgument reports whether a user can set the attribute.
func IsArgument(s *schema.Schema) bool { return s.Optional || s.Required }

// Arguments is a block with null for all that a user cannot set, at any depth.
func Arguments(block cty.Value, attributes map[string]*schema.Schema) cty.Value {
	return withComputed(block, attributes, cty.NullVal)
}

// ComputedAsUnknown is a block in which all that a user cannot set is unknown, at any depth.
func ComputedAsUnknown(block cty.Value, attributes map[string]*schema.Schema) cty.Value {
	return withComputed(block, attributes, cty.UnknownVal)
}

func withComputed(block cty.Value, attributes map[string]*schema.Schema, blank func(cty.Type) cty.Value) cty.Value {
	if !block.IsKnown() || block.IsNull() {
		return block
	}
	values := block.AsValueMap()
	for key, s := range attributes {
		if nested, hasBlocks := s.Elem.(*schema.Resource); !IsArgument(s) {
			values[key] = blank(values[key].Type())
		} else if hasBlocks {
			values[key] = EachBlock(values[key], func(block cty.Value) cty.Value { return withComputed(block, nested.Schema, blank) })
		}
	}
	return cty.ObjectVal(values)
}

// EachBlock returns a list or set of blocks with each one edited.
func EachBlock(blocks cty.Value, edit func(cty.Value) cty.Value) cty.Value {
	if !blocks.IsKnown() || IsZero(blocks) {
		return blocks
	}
	edited := blocks.AsValueSlice()
	for i, block := range edited {
		edited[i] = edit(block)
	}
	if blocks.Type().IsSetType() {
		return cty.SetVal(edited)
	}
	return cty.ListVal(edited)
}

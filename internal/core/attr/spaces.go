package attr

import (
	"strings"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
)

// Trimmed takes the white space off the ends of a block's identifiers, as file() and heredocs leave it.
// One that the stored block, which may be null, has with white space keeps that spelling, since the server has it too.
func Trimmed(block, stored cty.Value, attributes map[string]*schema.Schema) cty.Value {
	type argument struct{ key, text string }
	var spellings map[argument]string
	trimmed, _ := editIdentifiers(block, attributes, func(key, text string) string {
		clean := strings.TrimSpace(text)
		if clean == text || clean == "" || strings.Contains(clean, "\n") {
			return text
		}
		if spellings == nil {
			spellings = map[argument]string{}
			editIdentifiers(stored, attributes, func(key, text string) string {
				spellings[argument{key, strings.TrimSpace(text)}] = text
				return text
			})
		}
		if spelling, found := spellings[argument{key, clean}]; found {
			return spelling
		}
		return clean
	})
	return trimmed
}

// editIdentifiers edits each string argument at any depth, but for free text: descriptions, secrets and the values of maps.
func editIdentifiers(block cty.Value, attributes map[string]*schema.Schema, edit func(key, text string) string) (_ cty.Value, changed bool) {
	if !block.IsKnown() || block.IsNull() {
		return block, false
	}
	var values map[string]cty.Value
	for key, s := range attributes {
		if !IsArgument(s) || s.Sensitive || s.Type == schema.TypeMap || key == "description" {
			continue
		}
		if value, changed := editArgument(block.GetAttr(key), key, s, edit); changed {
			if values == nil {
				values = block.AsValueMap()
			}
			values[key] = value
		}
	}
	if values == nil {
		return block, false
	}
	return cty.ObjectVal(values), true
}

func editArgument(value cty.Value, key string, s *schema.Schema, edit func(key, text string) string) (_ cty.Value, changed bool) {
	switch t := value.Type(); {
	case !value.IsKnown() || value.IsNull():
		return value, false
	case t == cty.String:
		text := edit(key, value.AsString())
		if text == value.AsString() {
			return value, false
		}
		return cty.StringVal(text), true
	case t.IsObjectType():
		nested, _ := s.Elem.(*schema.Resource)
		return editIdentifiers(value, nested.Schema, edit)
	case !t.IsListType() && !t.IsSetType():
		return value, false
	}
	items := value.AsValueSlice()
	for i, item := range items {
		if edited, differs := editArgument(item, key, s, edit); differs {
			items[i], changed = edited, true
		}
	}
	switch {
	case !changed:
		return value, false
	case value.Type().IsSetType():
		return cty.SetVal(items), true
	}
	return cty.ListVal(items), true
}

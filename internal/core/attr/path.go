package attr

import (
	"strings"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
)

// At steps along a dotted path such as spec.worker_node_count, through the first block of each list.
func At(object cty.Value, path string) Config {
	c, names := NewConfig(object), strings.Split(path, ".")
	for _, name := range names[:len(names)-1] {
		if c.Attr(name).Value().Type().IsObjectType() {
			c = c.Attr(name)
		} else {
			c = c.Block(name)
		}
	}
	return c.Attr(names[len(names)-1])
}

// SchemaAt is the declaration of the attribute at an [At] path.
func SchemaAt(attributes map[string]*schema.Schema, path string) *schema.Schema {
	name, rest, _ := strings.Cut(path, ".")
	if block, ok := attributes[name].Elem.(*schema.Resource); ok && rest != "" {
		return SchemaAt(block.Schema, rest)
	}
	return attributes[name]
}

// With returns the object with the value at an [At] path replaced. A block on the way is made if it is missing.
func With(object cty.Value, path string, value cty.Value) cty.Value {
	name, rest, nested := strings.Cut(path, ".")
	attributes := object.AsValueMap()
	if nested {
		block := NewConfig(object).Block(name).Value()
		if !block.IsKnown() || block.IsNull() {
			block = Blank(attributes[name].Type().ElementType())
		}
		value = cty.ListVal([]cty.Value{With(block, rest, value)})
	}
	attributes[name] = value
	return cty.ObjectVal(attributes)
}

// Blank is an object of the type with every attribute null.
func Blank(t cty.Type) cty.Value {
	attributes := map[string]cty.Value{}
	for name, attribute := range t.AttributeTypes() {
		attributes[name] = cty.NullVal(attribute)
	}
	return cty.ObjectVal(attributes)
}

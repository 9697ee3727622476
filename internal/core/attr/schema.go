package attr

import (
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
)

// ReadOnly turns a resource's attributes into a data source's: all computed,
// except the named top-level ones, which are kept as arguments.
func ReadOnly(attributes map[string]*schema.Schema, arguments ...string) map[string]*schema.Schema {
	out := make(map[string]*schema.Schema, len(attributes))
	for key, s := range attributes {
		computed := &schema.Schema{Type: s.Type, Description: s.Description, Sensitive: s.Sensitive, Computed: true, Elem: s.Elem}
		switch elem := s.Elem.(type) {
		case *schema.Resource:
			computed.Elem = &schema.Resource{Schema: ReadOnly(elem.Schema)}
		case *schema.Schema:
			computed.Elem = &schema.Schema{Type: elem.Type}
		}
		out[key] = computed
	}
	for _, key := range arguments {
		argument := *attributes[key]
		argument.ForceNew, argument.DiffSuppressFunc = false, nil
		out[key] = &argument
	}
	return out
}

// StringElem is the element of a list, set or map of strings.
func StringElem() *schema.Schema { return &schema.Schema{Type: schema.TypeString} }

// IsBlock reports whether an argument is written as a block, not with "=".
func IsBlock(s *schema.Schema) bool {
	_, nested := s.Elem.(*schema.Resource)
	return nested && s.ConfigMode != schema.SchemaConfigModeAttr && (s.Optional || s.Required)
}

// Computed declares a read-only attribute.
func Computed(t schema.ValueType, description string) *schema.Schema {
	return &schema.Schema{Type: t, Description: description, Computed: true}
}

// OptionalBlock declares a block that may be given once.
func OptionalBlock(description string, attributes map[string]*schema.Schema) *schema.Schema {
	return &schema.Schema{Type: schema.TypeList, Description: description, Optional: true, MaxItems: 1, Elem: &schema.Resource{Schema: attributes}}
}

package protocol

import (
	"fmt"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
)

// describe adds each attribute's Default and ForceNew to its description.
// Neither Terraform nor tfplugindocs shows them, and written by hand they drift.
func describe(attributes map[string]*schema.Schema) {
	for _, s := range attributes {
		nested, isBlock := s.Elem.(*schema.Resource)
		if isBlock {
			describe(nested.Schema)
		}
		if s.Default != nil {
			s.Description += fmt.Sprintf(" Default `%#v`.", s.Default)
		}
		switch {
		case s.ForceNew && isBlock && s.Type == schema.TypeList:
			s.Description += " Adding or removing this block **forces replacement**."
		case s.ForceNew:
			s.Description += " A change **forces replacement**."
		}
	}
}

// Package compat holds what each release promised, and checks the provider against it.
package compat

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// Schema is what a configuration can rely on: sections such as
// "resource fleetpool_ec2_fleet", each with its fields by dotted path.
type Schema map[string]Section

// Section is the provider block, or one resource, data source, list or identity.
type Section map[string]Field

// Field is an attribute or a block.
type Field struct {
	Type      string
	Mode      Mode
	Sensitive bool
	// Min and Max count blocks. A Min of 1 is [Required], and a Max of 0 is no limit.
	Min, Max int64
}

// Mode says whether a configuration sets a field.
type Mode string

// The modes.
const (
	Required Mode = "required"
	Optional Mode = "optional"
	ReadOnly Mode = "read-only"
)

// NewSchema flattens what a provider tells Terraform.
func NewSchema(schemas *tfprotov5.GetProviderSchemaResponse, identities *tfprotov5.GetResourceIdentitySchemasResponse) Schema {
	s := Schema{"provider": Section{}.addBlock("", schemas.Provider.Block)}
	for kind, types := range map[string]map[string]*tfprotov5.Schema{
		"resource": schemas.ResourceSchemas, "data": schemas.DataSourceSchemas, "list": schemas.ListResourceSchemas,
	} {
		for name, t := range types {
			s[kind+" "+name] = Section{}.addBlock("", t.Block)
		}
	}
	for name, identity := range identities.IdentitySchemas {
		section := Section{}
		for _, a := range identity.IdentityAttributes {
			section.addValue(a.Name, a.Type, Field{Mode: mode(a.RequiredForImport, a.OptionalForImport)})
		}
		s["identity "+name] = section
	}
	return s
}

func mode(required, optional bool) Mode {
	switch {
	case required:
		return Required
	case optional:
		return Optional
	}
	return ReadOnly
}

func (s Section) addBlock(prefix string, block *tfprotov5.SchemaBlock) Section {
	for _, a := range block.Attributes {
		s.addValue(prefix+a.Name, a.Type, Field{Mode: mode(a.Required, a.Optional), Sensitive: a.Sensitive})
	}
	for _, b := range block.BlockTypes {
		field := Field{Type: "block(" + strings.ToLower(b.Nesting.String()) + ")", Mode: mode(b.MinItems > 0, true), Max: b.MaxItems}
		if b.MinItems > 1 {
			field.Min = b.MinItems
		}
		s[prefix+b.TypeName] = field
		s.addBlock(prefix+b.TypeName+".", b.Block)
	}
	return s
}

// addValue gives an object's keys fields of their own, so that a new one is no change of type.
func (s Section) addValue(path string, t tftypes.Type, field Field) {
	var keys map[string]tftypes.Type
	field.Type, keys = typeName(t)
	s[path] = field
	for key, keyType := range keys {
		// An object that a configuration writes must have every key.
		s.addValue(path+"."+key, keyType, Field{Mode: mode(field.Mode != ReadOnly, false)})
	}
}

// typeName spells a type as HCL does, and returns the keys of the object in it, if there is one.
func typeName(t tftypes.Type) (string, map[string]tftypes.Type) {
	collection := func(kind string, element tftypes.Type) (string, map[string]tftypes.Type) {
		name, keys := typeName(element)
		return kind + "(" + name + ")", keys
	}
	switch t := t.(type) {
	case tftypes.List:
		return collection("list", t.ElementType)
	case tftypes.Set:
		return collection("set", t.ElementType)
	case tftypes.Map:
		return collection("map", t.ElementType)
	case tftypes.Object:
		return "object", t.AttributeTypes
	}
	return strings.ToLower(strings.TrimPrefix(t.String(), "tftypes.")), nil
}

// Breaks lists the changes in next that would stop a configuration written for s.
func (s Schema) Breaks(next Schema) []string {
	var breaks []string
	for name, section := range s {
		now, kept := next[name]
		if !kept {
			breaks = append(breaks, name+" was removed")
			continue
		}
		for path, change := range section.breaks(now) {
			breaks = append(breaks, fmt.Sprintf("%s: %s %s", name, path, change))
		}
	}
	slices.Sort(breaks)
	return breaks
}

func (s Section) breaks(next Section) map[string]string {
	changes := map[string]string{}
	for path, was := range s {
		changes[path] = was.change(next[path])
	}
	for path, now := range next {
		_, existed := s[path]
		// No old configuration has a new block, so that may require what it likes.
		if !existed && now.Mode == Required && s.hasParentOf(path) {
			changes[path] = "is new and required"
		}
	}
	maps.DeleteFunc(changes, func(_, change string) bool { return change == "" })
	return changes
}

func (s Section) hasParentOf(path string) bool {
	dot := strings.LastIndex(path, ".")
	return dot < 0 || s[path[:dot]] != Field{}
}

// change words how now breaks f, or is empty.
func (f Field) change(now Field) string {
	switch {
	case now == Field{}:
		return "was removed"
	case now.Type != f.Type:
		return fmt.Sprintf("went from %s to %s", f.Type, now.Type)
	case now.Mode != f.Mode && now.Mode != Optional:
		return "became " + string(now.Mode)
	case now.Sensitive && !f.Sensitive:
		return "became sensitive, which fails an output of it"
	case now.Min > f.Min:
		return fmt.Sprintf("now needs %d blocks", now.Min)
	case now.Max > 0 && (f.Max == 0 || now.Max < f.Max):
		return fmt.Sprintf("is now limited to %d", now.Max)
	}
	return ""
}

package seed

import (
	"encoding/json"
	"math"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

const schemaWrapper = "openAPIV3Schema"

// schemaKeys are those that Cluster API allows, with its extensions, which start with "x-".
var schemaKeys = []string{
	"type", "description", "properties", "additionalProperties", "required", "items", "enum", "default", "example", "format", "pattern", "nullable",
	"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "minLength", "maxLength", "minItems", "maxItems", "uniqueItems",
	"minProperties", "maxProperties", "allOf", "anyOf", "oneOf", "not",
}

// readSchema gives a variable's schema as JSON. It may be wrapped as in a ClusterClass.
func readSchema(v value) string {
	if v.is(yaml.MappingNode) && slices.ContainsFunc(v.node.Content, func(n *yaml.Node) bool { return n.Value == schemaWrapper }) {
		v = v.object(schemaWrapper).get(schemaWrapper).required()
	}
	text, _ := json.Marshal(schemaOf(v)) // Each part has been checked.
	return string(text)
}

func schemaOf(v value) map[string]any {
	o, schema := v.mapping(), map[string]any{}
	for _, key := range o.keys() {
		if !slices.Contains(schemaKeys, key) && !strings.HasPrefix(key, "x-") {
			o.key(key).failf("unknown key %q; the keys here are %s", key, strings.Join(schemaKeys, ", "))
		} else if field := o.get(key); field.isSet() {
			schema[key] = schemaField(key, field)
		}
	}
	return schema
}

func schemaField(key string, v value) any {
	switch key {
	case "type":
		return v.choice("object", "array", "string", "integer", "number", "boolean")
	case "description", "format":
		return v.text(anyText)
	case "pattern":
		v.text(anyText) // It is kept with its spaces.
		if _, err := regexp.Compile(v.node.Value); err != nil {
			v.failf("%s", err)
		}
		return v.node.Value
	case "required":
		return v.texts(anyText)
	case "nullable", "uniqueItems", "exclusiveMinimum", "exclusiveMaximum", "x-kubernetes-preserve-unknown-fields", "x-kubernetes-int-or-string":
		return v.flag()
	case "minimum", "maximum":
		return v.number(0, -math.MaxFloat64, math.MaxFloat64)
	case "minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties":
		return v.count(0, 0, math.MaxInt32)
	case "enum":
		v.list()
		return v.data()
	case "additionalProperties":
		if v.is(yaml.ScalarNode) {
			return v.flag()
		}
		return schemaOf(v)
	case "items", "not":
		return schemaOf(v)
	case "allOf", "anyOf", "oneOf":
		var all []map[string]any
		for _, item := range v.list() {
			all = append(all, schemaOf(item))
		}
		return all
	case "properties":
		o, all := v.mapping(), map[string]any{}
		for _, name := range o.keys() {
			all[name] = schemaOf(o.get(name))
		}
		return all
	}
	return v.data()
}

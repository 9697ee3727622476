package export

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/go-cty/cty"
	ctyjson "github.com/hashicorp/go-cty/cty/json"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	hclcty "github.com/zclconf/go-cty/cty"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/provider"
)

// secret is a sensitive argument that became a variable.
type secret struct{ variable, argument string }

// resourceBlock writes one resource. Sensitive values are left out, as variables.
func resourceBlock(kind provider.Kind, label string, config cty.Value) ([]byte, []secret) {
	file := hclwrite.NewEmptyFile()
	w := blockWriter{
		address: kind.Name + "." + label,
		prefix:  strings.TrimPrefix(kind.Name, "fleetpool_") + "_" + label,
	}
	w.body(file.Body().AppendNewBlock("resource", []string{kind.Name, label}).Body(), kind.Schema, config, nil)
	return hclwrite.Format(file.Bytes()), w.secrets
}

type blockWriter struct {
	address, prefix string
	secrets         []secret
}

// body writes the required arguments, then the optional ones, then the blocks.
func (w *blockWriter) body(body *hclwrite.Body, attributes map[string]*schema.Schema, config cty.Value, path []string) {
	rank := func(key string) int {
		switch s := attributes[key]; {
		case attr.IsBlock(s):
			return 2
		case s.Required:
			return 0
		}
		return 1
	}
	keys := slices.SortedFunc(maps.Keys(attributes), func(a, b string) int { return cmp.Or(rank(a)-rank(b), cmp.Compare(a, b)) })

	written := false
	for _, key := range keys {
		s, value := attributes[key], config.GetAttr(key)
		switch nested, _ := s.Elem.(*schema.Resource); {
		case value.IsNull():
			continue
		case attr.IsBlock(s):
			for i, block := range value.AsValueSlice() {
				if written {
					body.AppendNewline()
				}
				step := key
				if s.MaxItems != 1 {
					step = fmt.Sprintf("%s_%d", key, i)
				}
				w.body(body.AppendNewBlock(key, nil).Body(), nested.Schema, block, append(slices.Clone(path), step))
				written = true
			}
			continue
		case s.Sensitive:
			steps := append(slices.Clone(path), key)
			w.secrets = append(w.secrets, secret{variable: w.prefix + "_" + strings.Join(steps, "_"), argument: strings.Join(steps, ".") + " of " + w.address})
			body.SetAttributeRaw(key, hclwrite.TokensForIdentifier("var."+w.secrets[len(w.secrets)-1].variable))
		default:
			body.SetAttributeRaw(key, argument(s, value))
		}
		written = true
	}
}

// argument writes a JSON object as jsonencode(...), where the schema compares by meaning.
func argument(s *schema.Schema, value cty.Value) hclwrite.Tokens {
	if value.Type() == cty.String && s.DiffSuppressFunc != nil {
		var decoded ctyjson.SimpleJSONValue
		if decoded.UnmarshalJSON([]byte(value.AsString())) == nil && decoded.Type().IsObjectType() {
			return hclwrite.TokensForFunctionCall("jsonencode", literal(decoded.Value))
		}
	}
	return literal(value)
}

// literal stands in for hclwrite.TokensForValue, which takes another cty and
// leaves the key "for" bare, where it would start an expression.
func literal(value cty.Value) hclwrite.Tokens {
	switch t := value.Type(); {
	case value.IsNull():
		return hclwrite.TokensForIdentifier("null")
	case t == cty.String:
		return quoted(value.AsString())
	case t == cty.Bool:
		return hclwrite.TokensForValue(hclcty.BoolVal(value.True()))
	case t == cty.Number:
		return hclwrite.TokensForValue(hclcty.NumberVal(value.AsBigFloat()))
	case t.IsMapType() || t.IsObjectType():
		values := value.AsValueMap()
		var entries []hclwrite.ObjectAttrTokens
		for _, key := range slices.Sorted(maps.Keys(values)) {
			name := quoted(key)
			if key != "for" && plainKey.MatchString(key) {
				name = hclwrite.TokensForIdentifier(key)
			}
			entries = append(entries, hclwrite.ObjectAttrTokens{Name: name, Value: literal(values[key])})
		}
		return hclwrite.TokensForObject(entries)
	}
	var items []hclwrite.Tokens
	for _, item := range value.AsValueSlice() {
		items = append(items, literal(item))
	}
	return hclwrite.TokensForTuple(items)
}

var plainKey = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_-]*$`)

func quoted(text string) hclwrite.Tokens { return hclwrite.TokensForValue(hclcty.StringVal(text)) }

package attr

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
)

// Config is a value as the user wrote it, with its path. Unlike a [Block] it
// tells unset from zero and from unknown. Stepping into what is unset or
// unknown gives the same again.
type Config struct {
	value cty.Value
	path  cty.Path
}

// NewConfig wraps a raw configuration, plan or state.
func NewConfig(value cty.Value) Config { return Config{value: value} }

// Check adapts a rule over a whole configuration to ValidateRawResourceConfigFuncs.
// Terraform runs it again at apply, once unknown values are known.
func Check(rule func(Config) diag.Diagnostics) schema.ValidateRawResourceConfigFunc {
	return func(_ context.Context, req schema.ValidateResourceConfigFuncRequest, resp *schema.ValidateResourceConfigFuncResponse) {
		resp.Diagnostics = rule(NewConfig(req.RawConfig))
	}
}

// Value returns the underlying value.
func (c Config) Value() cty.Value { return c.value }

// Known reports whether this value is known; what it holds may still be unknown.
func (c Config) Known() bool { return c.value.IsKnown() }

// IsSet reports whether there is a known value other than null.
func (c Config) IsSet() bool { return c.value.IsKnown() && !c.value.IsNull() }

// IsUnset reports whether the value is known to be null.
func (c Config) IsUnset() bool { return c.value.IsKnown() && c.value.IsNull() }

// IsZero reports whether a value is null or what the SDK stores for null: 0, "", false or empty.
func IsZero(v cty.Value) bool {
	switch {
	case v.IsNull():
		return true
	case !v.IsKnown():
		return false
	case v.Type().IsCollectionType():
		return v.LengthInt() == 0
	}
	return v.RawEquals(cty.StringVal("")) || v.RawEquals(cty.Zero) || v.RawEquals(cty.False)
}

// Attr steps into an attribute or a block type.
func (c Config) Attr(name string) Config {
	next := Config{value: c.value, path: c.path.GetAttr(name)}
	if c.IsSet() {
		next.value = cty.NullVal(cty.DynamicPseudoType)
		if t := c.value.Type(); t.IsObjectType() && t.HasAttribute(name) {
			next.value = c.value.GetAttr(name)
		}
	}
	return next
}

// Items returns the elements of a list or set, or the blocks of a block type.
func (c Config) Items() []Config {
	if !c.IsSet() {
		return nil
	}
	var items []Config
	for it := c.value.ElementIterator(); it.Next(); {
		key, value := it.Element()
		items = append(items, Config{value: value, path: c.path.Index(key)})
	}
	return items
}

// Block steps into the first block of a type. With none, the result is unset.
func (c Config) Block(name string) Config {
	blocks := c.Attr(name)
	if items := blocks.Items(); len(items) > 0 {
		return items[0]
	}
	if blocks.Known() {
		blocks.value = cty.NullVal(cty.DynamicPseudoType)
	}
	return blocks
}

// String returns a string, or "" if it is unset or unknown.
func (c Config) String() string {
	if !c.IsSet() {
		return ""
	}
	return c.value.AsString()
}

// Bool returns a bool, or false if it is unset or unknown.
func (c Config) Bool() bool { return c.IsSet() && c.value.True() }

// Float returns a number, or 0 if it is unset or unknown.
func (c Config) Float() float64 {
	if !c.IsSet() {
		return 0
	}
	f, _ := c.value.AsBigFloat().Float64()
	return f
}

// StringMap returns the known entries of a map of strings, or nil if it is unset or unknown.
func (c Config) StringMap() map[string]string {
	if !c.IsSet() {
		return nil
	}
	m := map[string]string{}
	for key, value := range c.value.AsValueMap() {
		if entry := NewConfig(value); entry.IsSet() {
			m[key] = entry.String()
		}
	}
	return m
}

// OrEnv returns the string, or else the variable, without space around it.
func (c Config) OrEnv(variable string) string {
	if text := strings.TrimSpace(string(client.DecodeText([]byte(c.String())))); text != "" {
		return text
	}
	return strings.TrimSpace(os.Getenv(variable))
}

// BoolOrEnv returns the bool, or else the variable. A configured false wins.
func (c Config) BoolOrEnv(variable string) (bool, error) {
	text := strings.TrimSpace(os.Getenv(variable))
	if c.IsSet() || text == "" {
		return c.Bool(), nil
	}
	value, err := strconv.ParseBool(strings.ToLower(text))
	if err != nil {
		return false, fmt.Errorf("%s must be true or false, not %q", variable, text)
	}
	return value, nil
}

// Name is the path as a user would write it.
func (c Config) Name() string { return PathName(c.path) }

// Errorf is an error at this value. Its text starts with the value's name.
func (c Config) Errorf(format string, args ...any) diag.Diagnostics {
	return diagnose(diag.Error, c.path, format, args...)
}

// Warnf is a warning at this value. Its text starts with the value's name.
func (c Config) Warnf(format string, args ...any) diag.Diagnostics {
	return diagnose(diag.Warning, c.path, format, args...)
}

// PathName spells a path such as spec[0].worker_node_count.
func PathName(path cty.Path) string {
	var name strings.Builder
	for _, step := range path {
		switch step := step.(type) {
		case cty.GetAttrStep:
			name.WriteString("." + step.Name)
		case cty.IndexStep:
			if !step.Key.IsKnown() || step.Key.IsNull() {
				continue
			}
			if step.Key.Type() == cty.Number {
				name.WriteString("[" + step.Key.AsBigFloat().String() + "]")
			} else if step.Key.Type() == cty.String {
				name.WriteString("[" + strconv.Quote(step.Key.AsString()) + "]")
			}
		}
	}
	return strings.TrimPrefix(name.String(), ".")
}

// diagnose puts the name in the text too, because Terraform 0.12 and 0.13 do
// not always show the line.
func diagnose(severity diag.Severity, path cty.Path, format string, args ...any) diag.Diagnostics {
	return diag.Diagnostics{{
		Severity:      severity,
		Summary:       strings.TrimSpace(PathName(path) + " " + fmt.Sprintf(format, args...)),
		AttributePath: path,
	}}
}

// Package attr is the SDK's edge: typed access to attribute values and raw
// configuration, and the validators that several resources use.
package attr

import (
	"errors"
	"fmt"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
)

// Block holds attribute values in the SDK's form, as read from or written to a
// resource. Every getter gives the zero value for what is absent, so an empty
// or missing block never panics.
type Block map[string]any

// Getter is a [schema.ResourceData] or a [schema.ResourceDiff].
type Getter interface {
	Get(key string) any
	GetChange(key string) (before, after any)
	GetRawPlan() cty.Value
}

// Values returns the named top-level attributes as they are now.
func Values(d Getter, keys ...string) Block {
	b := Block{}
	for _, key := range keys {
		b[key] = d.Get(key)
		if entries, isMap := b[key].(map[string]any); isMap {
			b[key] = withPlannedPercentKeys(entries, d.GetRawPlan(), key)
		}
	}
	return b
}

// Prior returns the named top-level attributes as state had them.
func Prior(d Getter, keys ...string) Block {
	b := Block{}
	for _, key := range keys {
		b[key], _ = d.GetChange(key)
	}
	return b
}

// Store writes every value to d.
func (b Block) Store(d *schema.ResourceData) error {
	var errs []error
	for key, value := range b {
		if err := d.Set(key, value); err != nil {
			errs = append(errs, fmt.Errorf("storing %s: %w", key, err))
		}
	}
	return errors.Join(errs...)
}

// String returns a TypeString value.
func (b Block) String(key string) string { return as[string](b[key]) }

// Int returns a TypeInt value.
func (b Block) Int(key string) int { return as[int](b[key]) }

// Float returns a TypeFloat value.
func (b Block) Float(key string) float64 { return as[float64](b[key]) }

// Bool returns a TypeBool value.
func (b Block) Bool(key string) bool { return as[bool](b[key]) }

// Strings returns a list or set of strings.
func (b Block) Strings(key string) []string {
	var all []string
	for _, item := range b.items(key) {
		all = append(all, as[string](item))
	}
	return all
}

// StringMap returns a map of strings, or nil if it is empty.
func (b Block) StringMap(key string) map[string]string {
	raw := as[map[string]any](b[key])
	if len(raw) == 0 {
		return nil
	}
	m := make(map[string]string, len(raw))
	for k, v := range raw {
		m[k] = as[string](v)
	}
	return m
}

// Blocks returns the nested blocks of a list or set.
func (b Block) Blocks(key string) []Block {
	var all []Block
	for _, item := range b.items(key) {
		all = append(all, as[map[string]any](item))
	}
	return all
}

// Block returns the first nested block, or an empty one.
func (b Block) Block(key string) Block {
	if items := b.items(key); len(items) > 0 {
		return as[map[string]any](items[0])
	}
	return nil
}

// Has reports whether a nested block is present, even with nothing in it.
func (b Block) Has(key string) bool { return len(b.items(key)) > 0 }

// List is the form in which nested blocks are stored.
func List(blocks ...Block) []any {
	list := make([]any, len(blocks))
	for i, b := range blocks {
		list[i] = map[string]any(b)
	}
	return list
}

// StringList is the form in which a list or set of strings is stored inside a block.
func StringList(items []string) []any {
	list := make([]any, len(items))
	for i, item := range items {
		list[i] = item
	}
	return list
}

// Map is the form in which a map of strings is stored.
func Map(m map[string]string) map[string]any {
	raw := make(map[string]any, len(m))
	for k, v := range m {
		raw[k] = v
	}
	return raw
}

func (b Block) items(key string) []any {
	if set, ok := b[key].(*schema.Set); ok {
		return set.List()
	}
	return as[[]any](b[key])
}

func as[T any](value any) T {
	typed, _ := value.(T)
	return typed
}

package core

import (
	"fmt"
	"maps"
	"slices"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
)

// rebase moves a planned change onto the server's present copy. The two values that it
// returns differ in just what the plan changes, and have the live values for the rest.
// Conflicts are the arguments that the plan and someone else have changed in different ways.
func (r *Resource) rebase(prior, planned, live cty.Value) (from, to cty.Value, conflicts []string) {
	var m merger
	if r.t.LargeBlock != nil {
		m.indivisible = r.t.LargeBlock.Block
	}
	from, to = m.block(versions{prior, planned, live}, r.attributes, "")
	slices.Sort(m.conflicts)
	return from, to, m.conflicts
}

// versions are one value in state, in the plan and on the server.
type versions struct{ prior, planned, live cty.Value }

func (v versions) each(part func(cty.Value) cty.Value) versions {
	return versions{part(v.prior), part(v.planned), part(v.live)}
}

type merger struct {
	indivisible string
	conflicts   []string
}

func (m *merger) block(v versions, attributes map[string]*schema.Schema, prefix string) (from, to cty.Value) {
	before, after := v.prior.AsValueMap(), v.planned.AsValueMap()
	for key, s := range attributes {
		before[key], after[key] = m.attribute(v.each(func(block cty.Value) cty.Value { return block.GetAttr(key) }), s, prefix+key)
	}
	return cty.ObjectVal(before), cty.ObjectVal(after)
}

func (m *merger) attribute(v versions, s *schema.Schema, path string) (from, to cty.Value) {
	nested, hasBlocks := s.Elem.(*schema.Resource)
	divisible := path != m.indivisible
	switch {
	case attr.Same(v.prior, v.live):
		return v.prior, v.planned
	case !v.planned.IsKnown():
		return v.live, v.planned
	case attr.Same(v.prior, v.planned):
		return v.live, v.live
	case divisible && s.Type == schema.TypeMap:
		return m.entries(v, s, path)
	case divisible && hasBlocks && s.Type == schema.TypeList && length(v.prior) == length(v.planned) && length(v.prior) == length(v.live):
		return m.blocks(v, nested.Schema, path)
	case hasBlocks && attr.IsArgument(s) && attr.SameArgument(v.prior, v.planned, s):
		return v.live, v.live
	case !attr.SameArgument(v.prior, v.live, s) && !attr.SameArgument(v.planned, v.live, s):
		m.conflicts = append(m.conflicts, path)
	}
	return v.prior, v.planned
}

// blocks merges lists of one length by position, unless the plan has put another block in that place.
func (m *merger) blocks(v versions, attributes map[string]*schema.Schema, path string) (from, to cty.Value) {
	before, after, live := v.prior.AsValueSlice(), v.planned.AsValueSlice(), v.live.AsValueSlice()
	for i := range before {
		one, at := versions{before[i], after[i], live[i]}, path
		if len(before) > 1 {
			at = fmt.Sprintf("%s[%d]", path, i)
		}
		switch {
		case len(before) == 1, attr.SameArguments(one.prior, one.planned, attributes), attr.SameArguments(one.prior, one.live, attributes):
			before[i], after[i] = m.block(one, attributes, at+".")
		case !attr.SameArguments(one.planned, one.live, attributes):
			m.conflicts = append(m.conflicts, at)
		}
	}
	return cty.ListVal(before), cty.ListVal(after)
}

// entries merges maps key by key. An empty value differs from no entry.
func (m *merger) entries(v versions, s *schema.Schema, path string) (from, to cty.Value) {
	before, after, live := entriesOf(v.prior), entriesOf(v.planned), entriesOf(v.live)
	same := func(a, b map[string]cty.Value, key string) bool {
		x, inA := a[key]
		y, inB := b[key]
		return inA == inB && (!inA || x.RawEquals(y))
	}
	keys := maps.Clone(before)
	maps.Copy(keys, live)
	for key := range keys {
		switch value, onServer := live[key]; {
		case same(before, live, key):
		case !same(before, after, key):
			if !same(after, live, key) && attr.IsArgument(s) {
				m.conflicts = append(m.conflicts, fmt.Sprintf("%s[%q]", path, key))
			}
		case onServer:
			before[key], after[key] = value, value
		default:
			delete(before, key)
			delete(after, key)
		}
	}
	return mapOf(before, v.prior.Type()), mapOf(after, v.prior.Type())
}

func length(collection cty.Value) int {
	if collection.IsNull() {
		return 0
	}
	return collection.LengthInt()
}

func entriesOf(m cty.Value) map[string]cty.Value {
	if length(m) == 0 {
		return map[string]cty.Value{}
	}
	return m.AsValueMap()
}

func mapOf(entries map[string]cty.Value, t cty.Type) cty.Value {
	if len(entries) == 0 {
		return cty.MapValEmpty(t.ElementType())
	}
	return cty.MapVal(entries)
}

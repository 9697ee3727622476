package attr

import (
	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
)

// Same reports whether two values are known and equal. Null is the same as
// zero or empty, at any depth, because the SDK stores either for the other.
func Same(a, b cty.Value) bool {
	switch t := a.Type(); {
	case !a.IsKnown() || !b.IsKnown():
		return false
	case IsZero(a) || IsZero(b):
		return IsZero(a) && IsZero(b)
	case t.IsObjectType():
		for name := range t.AttributeTypes() {
			if !Same(a.GetAttr(name), b.GetAttr(name)) {
				return false
			}
		}
		return true
	case t.IsListType() || t.IsSetType():
		return sameItems(a, b, Same)
	}
	return a.RawEquals(b)
}

// SameArguments is [Same] for two blocks, less the attributes that a user cannot set.
func SameArguments(a, b cty.Value, attributes map[string]*schema.Schema) bool {
	for key, s := range attributes {
		if !SameArgument(a.GetAttr(key), b.GetAttr(key), s) {
			return false
		}
	}
	return true
}

// SameArgument is [SameArguments] for one attribute or block type.
func SameArgument(a, b cty.Value, s *schema.Schema) bool {
	nested, hasBlocks := s.Elem.(*schema.Resource)
	switch {
	case !IsArgument(s):
		return true
	case !hasBlocks || !a.IsKnown() || !b.IsKnown() || IsZero(a) || IsZero(b):
		return Same(a, b)
	}
	return sameItems(a, b, func(a, b cty.Value) bool { return SameArguments(a, b, nested.Schema) })
}

func sameItems(a, b cty.Value, same func(a, b cty.Value) bool) bool {
	if a.LengthInt() != b.LengthInt() {
		return false
	}
	items := b.AsValueSlice()
	for i, item := range a.AsValueSlice() {
		// A null in place of a zero changes where a block comes in a set.
		found := same(item, items[i])
		for j := 0; !found && a.Type().IsSetType() && j < len(items); j++ {
			found = same(item, items[j])
		}
		if !found {
			return false
		}
	}
	return true
}

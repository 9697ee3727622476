package attr

import (
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
)

// The SDK keeps a map's size among its entries, under "%" or "#". So it can store neither
// key, and when it reads a plan it skips every key that starts with "%".

// IsStorableKey reports whether state can hold a map entry with that key.
func IsStorableKey(key string) bool { return key != "%" && key != "#" }

// withPlannedPercentKeys takes the entries that the SDK skips in a top-level map from the plan itself.
func withPlannedPercentKeys(entries map[string]any, plan cty.Value, name string) map[string]any {
	planned := NewConfig(plan).Attr(name)
	if !planned.Known() || plan.IsNull() {
		return entries
	}
	entries = maps.Clone(entries)
	maps.DeleteFunc(entries, func(key string, _ any) bool { return strings.HasPrefix(key, "%") })
	for key, value := range planned.StringMap() {
		if strings.HasPrefix(key, "%") {
			entries[key] = value
		}
	}
	return entries
}

// CheckMapKeys refuses the keys that would never reach the server, so that every plan would show them again.
func CheckMapKeys(config Config) (diags diag.Diagnostics) {
	switch t := config.value.Type(); {
	case !config.IsSet():
	case t.IsMapType():
		for _, key := range slices.Sorted(maps.Keys(config.value.AsValueMap())) {
			if nested := len(config.path) > 1; !IsStorableKey(key) || (nested && strings.HasPrefix(key, "%")) {
				diags = append(diags, config.Errorf("cannot have the key %q, which Terraform's plugin SDK takes for the size of the map; choose another", key)...)
			}
		}
	case t.IsObjectType():
		for name := range t.AttributeTypes() {
			diags = append(diags, CheckMapKeys(config.Attr(name))...)
		}
	case t.IsCollectionType() && t.ElementType().IsObjectType():
		for _, block := range config.Items() {
			diags = append(diags, CheckMapKeys(block)...)
		}
	}
	return diags
}

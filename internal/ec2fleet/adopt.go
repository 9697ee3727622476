package ec2fleet

import (
	"fmt"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
)

// adaptVendorState turns the two numbers that are strings here. The vendor
// stores 0 for unset, and sends a priority of 0 as none.
func adaptVendorState(state attr.Block) {
	// Decoded JSON may hold a number as a float or as its text.
	text := func(b attr.Block, key string) string {
		if b[key] == nil {
			return "0"
		}
		return fmt.Sprint(b[key])
	}
	for _, config := range state.Blocks(templatesKey) {
		for _, override := range config.Blocks(overrideKey) {
			if override == nil {
				continue
			}
			override[priorityKey] = unless(text(override, priorityKey), "0")
			if count := override.Block(requirementsKey).Block(acceleratorCountKey); count != nil {
				count[maxKey] = text(count, maxKey)
				if count[maxKey] == "0" && text(count, minKey) != "0" {
					count[maxKey] = ""
				}
			}
		}
	}
}

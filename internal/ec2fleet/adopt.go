package ec2fleet

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/aws"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/listing"
)

// listFleets finds the fleets of the provider's region. No fleet belongs to a cluster.
func listFleets(ctx context.Context, meta any, scope listing.Scope) ([]listing.Object, error) {
	if !scope.Covers() {
		return nil, nil
	}
	c, err := lifecycle.Connect[*aws.Client](meta, aws.System)
	if err != nil {
		return nil, err
	}
	fleets, err := c.AllFleets(ctx, c.Region)
	var found []listing.Object
	for _, fleet := range fleets {
		found = append(found, listing.Object{ID: fleet.ID, Name: cmp.Or(fleet.Tags[aws.NameTag], fleet.Tags["Name"], fleet.ID)})
	}
	slices.SortFunc(found, func(a, b listing.Object) int { return cmp.Compare(a.ID, b.ID) })
	return found, err
}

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

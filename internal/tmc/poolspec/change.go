package poolspec

import (
	"slices"

	"github.com/hashicorp/go-cty/cty"

	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/tmc/blockdiff"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/tmc/objectmeta"
)

// Unshown names the attributes that differ between from and to, and for which got does not have
// the new value. It compares in the order of to, since the server may sort a list.
func Unshown(from, to, got *api.Pool) []string {
	settable := func(p *api.Pool) attr.Block {
		return attr.Block{objectmeta.Key: objectmeta.Settable(p.Meta, to.Meta), specKey: attr.List(Flatten(AsWritten(p.Spec, to.Spec)))}
	}
	return blockdiff.Unshown(settable(from), settable(to), settable(got))
}

// Changes reports whether two specs differ in more than the order of a list.
func Changes(from, to api.PoolSpec) bool {
	return len(blockdiff.Changed(Flatten(AsWritten(from, to)), Flatten(to))) > 0
}

// NeedsNewNodes reports whether an update adds nodes, or changes their machines.
func NeedsNewNodes(from, to api.PoolSpec) bool {
	grows := to.WorkerNodeCount > from.WorkerNodeCount
	from.WorkerNodeCount, from.NodeLabels, from.CloudLabels = to.WorkerNodeCount, to.NodeLabels, to.CloudLabels
	return grows || Changes(from, to)
}

// ReplacesNodes gives the values of a planned spec block that a running machine cannot take.
// The block may be an inline pool's, which names its instance type otherwise.
func ReplacesNodes(prior, planned attr.Config) (changed []attr.Config) {
	note := func(before, after attr.Config, keys ...string) {
		for _, key := range keys {
			if !attr.Same(before.Attr(key).Value(), after.Attr(key).Value()) {
				changed = append(changed, after.Attr(key))
			}
		}
	}
	before, after := prior.Block(serviceVsphereKey), planned.Block(serviceVsphereKey)
	note(before, after, classKey, storageClassKey)
	if !sameVolumes(before.Attr(volumesKey), after.Attr(volumesKey)) {
		changed = append(changed, after.Attr(volumesKey))
	}
	note(prior.Block(vsphereKey).Block(vmConfigKey), planned.Block(vsphereKey).Block(vmConfigKey), cpuKey, memoryKey, diskSizeKey)
	note(prior.Block(awsKey), planned.Block(awsKey), classKey, "instance_type", versionKey)
	return changed
}

// sameVolumes ignores their order, as an update does.
func sameVolumes(before, after attr.Config) bool {
	return after.Known() && len(before.Items()) == len(after.Items()) && !slices.ContainsFunc(after.Items(), func(volume attr.Config) bool {
		return !slices.ContainsFunc(before.Items(), func(old attr.Config) bool { return attr.Same(old.Value(), volume.Value()) })
	})
}

// Inherit is the [lifecycle.Pool.Inherit] of a standalone pool. A subnet overrides
// a zone, so a pool that moves must not keep what the server chose for its old place.
func Inherit(prior, config, planned cty.Value) cty.Value {
	const aws = specKey + "." + awsKey + "."
	place := []string{aws + zoneKey, aws + subnetKey, aws + placementKey}
	if len(lifecycle.ChangeOf(place...)(prior, planned)) == 0 || !attr.At(planned, specKey).Known() || !attr.NewConfig(planned).Block(specKey).Block(awsKey).IsSet() {
		return planned
	}
	for _, path := range place {
		switch configured := attr.At(config, path).Value(); {
		case !attr.IsZero(configured):
		case configured.Type().IsListType():
			planned = attr.With(planned, path, cty.ListValEmpty(configured.Type().ElementType()))
		default:
			planned = attr.With(planned, path, cty.UnknownVal(cty.String))
		}
	}
	return planned
}

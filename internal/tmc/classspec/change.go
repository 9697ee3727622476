package classspec

import (
	"maps"

	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/tmc/blockdiff"
)

// Unshown names the attributes that differ between from and to, and for which got does not have the new value.
func Unshown(from, to, got *api.ClassPool) []string {
	own := *got
	own.Spec.Machines = MachinesAsWritten(got.Spec.Machines, to.Spec.Machines)
	settable := func(pool *api.ClassPool) attr.Block {
		b := FlattenPool(pool)
		b[annotationsKey] = attr.Map(pool.Meta.Annotations)
		if to.Spec.Autoscales() {
			delete(b.Block(specKey), ReplicasKey)
		}
		return b
	}
	return blockdiff.Unshown(settable(from), settable(to), settable(&own))
}

// CausesWork reports whether an update must make the pool busy. New bounds need not: the count may be inside them.
func CausesWork(from, to api.ClassPoolSpec) bool {
	return rebuildsPool(from, to) || (!to.Autoscales() && from.Replicas != to.Replicas) ||
		!maps.Equal(from.Metadata.Labels, to.Metadata.Labels) || !maps.Equal(from.Metadata.Annotations, to.Metadata.Annotations)
}

// NeedsNewNodes reports whether an update adds nodes, or changes their machines.
func NeedsNewNodes(from, to api.ClassPoolSpec) bool {
	least := to.Replicas
	if to.Autoscales() {
		least = to.AutoScaling.MinCount
	}
	return least > from.Replicas || rebuildsPool(from, to)
}

func rebuildsPool(from, to api.ClassPoolSpec) bool {
	return from.WorkerClass != to.WorkerClass || from.FailureDomain != to.FailureDomain || Rebuilds(from.Machines, to.Machines)
}

// Rebuilds reports whether machines get another image or other variables.
func Rebuilds(from, to api.Machines) bool {
	return from.OSImage != to.OSImage || !from.Overrides.Equal(to.Overrides)
}

// ReplacesNodes gives the values of a planned [PoolSchema] or [MachinesSchema] block that a running machine cannot take.
// After an import of a cluster, variables that the plan drops are only forgotten.
func ReplacesNodes(prior, planned attr.Config, imported bool) (changed []attr.Config) {
	for _, key := range []string{WorkerClassKey, failureDomainKey, OSImageKey} {
		if !attr.Same(prior.Attr(key).Value(), planned.Attr(key).Value()) {
			changed = append(changed, planned.Attr(key))
		}
	}
	if VariablesChange(prior.Attr(OverridesKey), planned.Attr(OverridesKey), imported) {
		changed = append(changed, planned.Attr(OverridesKey))
	}
	return changed
}

// VariablesChange is [ReplacesNodes] for one JSON object of variables.
func VariablesChange(prior, planned attr.Config, imported bool) bool {
	from, to := ExpandVariables(prior.String()), ExpandVariables(planned.String())
	if imported {
		from = from.Limited(to)
	}
	return !planned.Known() || !from.Equal(to)
}

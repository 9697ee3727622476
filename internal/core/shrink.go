package core

import (
	"fmt"

	"github.com/hashicorp/go-cty/cty"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/tfvalue"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/nodepools"
)

// sizeIn is the size at which a configuration starts an object, or nil if it gives none.
func (r *Resource) sizeIn(config cty.Value) *int64 {
	if r.t.Size == nil || !attr.At(config, r.size().StartPath(config)).IsSet() {
		return nil
	}
	return new(r.size().Start(config))
}

// shrinkWarning is for a replacement that starts with fewer nodes than run now.
func (r *Resource) shrinkWarning(subject string, live int64, config cty.Value) tfvalue.Diags {
	start := r.sizeIn(config)
	if start == nil || *start >= live {
		return nil
	}
	return tfvalue.Warning(shrinkSummary(subject, *start, live),
		fmt.Sprintf("A replacement takes its size from %s. %s", r.size().StartPath(config), r.shrinkRemedy()))
}

// hiddenShrinkWarning is for a configuration that seems to have the live size, although it had less at
// the last apply. That is how ignore_changes looks to a provider, and a replacement does not heed it.
func (r *Resource) hiddenShrinkWarning(subject string, live int64, config cty.Value, written *int64) tfvalue.Diags {
	start := r.sizeIn(config)
	if start == nil || *start != live || written == nil || *written >= live || attr.At(config, nodepools.ExternallyScaledKey).Bool() {
		return nil
	}
	path := r.size().StartPath(config)
	return tfvalue.Warning(fmt.Sprintf("if ignore_changes covers %s, %s", path, shrinkSummary(subject, *written, live)),
		fmt.Sprintf("A replacement takes %s as it is written, which was %d at the last apply. The plan shows the value that it gets now. %s", path, *written, r.shrinkRemedy()))
}

func shrinkSummary(subject string, start, live int64) string {
	return fmt.Sprintf("the replacement of %s starts at size %d, but its live size is %d", subject, start, live)
}

func (r *Resource) shrinkRemedy() string {
	const raise = "To keep the capacity, raise it for this apply"
	if r.t.Pool == nil {
		return raise + ". If you only want new instances, rolling_update renews those of a maintain fleet at its live size."
	}
	return raise + ", or set " + nodepools.StandInNameKey + " on a pool with a fixed name: a rotation starts at the live size."
}

// startedAs links a new object to the one that it replaces under create_before_destroy, for which Terraform gives no link.
type startedAs struct {
	prefix string
	size   int64
}

func (r *Resource) rememberStart(state cty.Value, size *int64) {
	prefix := attr.At(state, nodepools.PrefixKey).String()
	if !state.IsNull() && size != nil && (prefix != "" || r.t.Pool == nil) {
		r.started.Store(startedAs{prefix, *size}, r.subject(state))
	}
}

// lateShrinkWarning is for the delete under create_before_destroy, which gets none of the plan's warnings to repeat.
func (r *Resource) lateShrinkWarning(deleted cty.Value, written *int64) tfvalue.Diags {
	if written == nil {
		return nil
	}
	successor, created := r.started.Load(startedAs{attr.At(deleted, nodepools.PrefixKey).String(), *written})
	live := r.liveSize(deleted, storedReadyNodes(deleted))
	if !created || *written >= live {
		return nil
	}
	return tfvalue.Warning(shrinkSummary(r.subject(deleted), *written, live),
		fmt.Sprintf("This apply has created %s at that size. If it is the replacement, raise its size to get the capacity back.", successor))
}

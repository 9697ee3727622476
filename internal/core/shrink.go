package core

import (
	"fmt"
	"math"

	"github.com/hashicorp/go-cty/cty"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/tfvalue"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/nodepools"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/nodes"
)

// sizeIn is the size at which a configuration starts an object, or nil if it gives none.
func (r *Resource) sizeIn(config cty.Value) *int64 {
	if r.t.Size == nil || !attr.At(config, r.size().StartPath(config)).IsSet() {
		return nil
	}
	return new(r.size().Start(config))
}

// capacity is a number of nodes or capacity units.
type capacity struct {
	Size int64 `json:"size"`
	// Assumed says that the API does not show it, so this is the autoscaler's maximum.
	Assumed bool `json:"assumed,omitempty"`
}

func (c capacity) atMost(size int64) capacity {
	c.Size = min(c.Size, size)
	return c
}

func (r *Resource) liveCapacity(state cty.Value) capacity {
	if size := r.size(); size.HidesLive(state) && !hasNodesBlock(state) {
		return capacity{Size: size.Most(state), Assumed: true}
	}
	return capacity{Size: r.liveSize(state, storedReadyNodes(state))}
}

// scaledSize is the size in a configuration that leaves it to an autoscaler or to someone else.
type scaledSize struct {
	Start int64 `json:"start"`
	Most  int64 `json:"most"`
}

// scaledSizeIn is nil if the configuration fixes the size, or if that is unknown.
func (r *Resource) scaledSizeIn(config cty.Value) *scaledSize {
	if r.t.Size == nil {
		return nil
	}
	size := r.size()
	switch start := attr.At(config, size.StartPath(config)); {
	case !start.Known():
		return nil
	case size.Autoscales(config):
		return &scaledSize{Start: r.startOf(config), Most: size.Most(config)}
	case attr.At(config, nodepools.ExternallyScaledKey).Bool():
		return &scaledSize{Start: size.Start(config), Most: math.MaxInt32}
	}
	return nil
}

// capacityToKeep is what an update to that configuration would leave running. The plan shows any drop to there.
func (r *Resource) capacityToKeep(c tfvalue.Change) capacity {
	if r.t.Size == nil {
		return capacity{}
	}
	if scaled := r.scaledSizeIn(c.Config); scaled != nil {
		return r.liveCapacity(c.Prior).atMost(scaled.Most)
	}
	return r.liveCapacity(c.Prior).atMost(r.size().Start(c.Config))
}

// harmOfStarting is for a successor that takes its size from that configuration.
func (r *Resource) harmOfStarting(config cty.Value, keep capacity) *message {
	if r.t.Size == nil || !attr.At(config, r.size().StartPath(config)).Known() {
		return nil
	}
	return r.harmOfShrinking(r.startOf(config), keep)
}

// startOf is the size of a new object. Some autoscaled pools take a count to start with, beside their minimum.
func (r *Resource) startOf(config cty.Value) int64 {
	return max(r.size().Start(config), nodepools.Size{Count: r.t.Size.Count}.Start(config))
}

func (r *Resource) harmOfShrinking(start int64, keep capacity) *message {
	if start >= keep.Size {
		return nil
	}
	live := "its live size is"
	remedy := fmt.Sprintf("A replacement starts at the configured size or minimum, whatever ignore_changes says. Raise that to %d for this apply", keep.Size)
	switch {
	case keep.Assumed:
		live = "its live size may be"
		remedy += ", or first apply a " + nodes.BlockKey + " block, which shows the live size."
	case r.t.Pool == nil:
		remedy += ". If you only want new instances, rolling_update renews those of a maintain fleet at its live size."
	default:
		remedy += ", or set " + nodepools.StandInNameKey + " on a pool with a fixed name: a rotation starts at the live size."
	}
	return &message{fmt.Sprintf("its successor would start at size %d, but %s %d", start, live, keep.Size), remedy}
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

// lateShrinkWarning is for the delete of a tainted object under create_before_destroy. No call sees both it and its successor, so none could refuse.
func (r *Resource) lateShrinkWarning(deleted cty.Value, written *int64) tfvalue.Diags {
	if written == nil {
		return nil
	}
	successor, created := r.started.Load(startedAs{attr.At(deleted, nodepools.PrefixKey).String(), *written})
	live := r.liveSize(deleted, storedReadyNodes(deleted))
	if !created || *written >= live {
		return nil
	}
	return tfvalue.Warning(fmt.Sprintf("the replacement of %s starts at size %d, but its live size is %d", r.subject(deleted), *written, live),
		fmt.Sprintf("This apply has created %s at that size. If it is the replacement, raise its size to get the capacity back.", successor))
}

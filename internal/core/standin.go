package core

import (
	"context"
	"slices"

	"github.com/hashicorp/go-cty/cty"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/listing"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/tfvalue"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/nodepools"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/nodes"
)

// rotationSettings are the arguments that say how a rotation runs.
var rotationSettings = []string{nodepools.StandInNameKey, nodepools.SoakKey, nodepools.ExternallyScaledKey, lifecycle.WaitForReadyKey, nodes.BlockKey, groupKey, checksKey, lifecycle.OnFailureKey}

func standInName(value cty.Value) string { return attr.At(value, nodepools.StandInNameKey).String() }

func isPending(state cty.Value) bool { return attr.At(state, nodepools.PendingKey).Bool() }

// standInMark derives from the pool's ID, because nothing random would outlive a kill.
func (r *Resource) standInMark(pool cty.Value) string { return listing.StandInMark(r.t.ImportID(pool)) }

// standInSearch is what a list of a pool's cluster says.
type standInSearch struct {
	names []string
	err   error
}

// searchForStandIns goes by the mark, since a killed job may have used a name that state never got.
func (r *Resource) searchForStandIns(ctx context.Context, pool cty.Value) (found standInSearch) {
	if r.t.Pool != nil {
		ctx, cancel := client.BoundRead(ctx)
		defer cancel()
		found.names, found.err = r.t.Pool.StandIns(ctx, r.meta(), r.t.ImportID(pool), r.standInMark(pool))
	}
	return found
}

// findStandIn reads a pool's stand-in, which is null if it has none. Where one is
// likely, or the list failed, it also tries the configured name.
func (r *Resource) findStandIn(ctx context.Context, pool cty.Value, search standInSearch, likely bool) (object, tfvalue.Diags) {
	names := search.names
	if name := standInName(pool); name != "" && (likely || search.err != nil) && !slices.Contains(names, name) {
		names = append(slices.Clone(names), name)
	}
	for _, name := range names {
		found, diags := r.read(ctx, r.named(pool, name))
		if diags.Failed() || (found.Exists() && found.marks.standInFor == r.standInMark(pool)) {
			return found, diags
		}
	}
	return object{Object: tfvalue.Object{Value: r.sdk.Null()}}, nil
}

// named is a state from which a read finds the pool of that name in the same cluster.
func (r *Resource) named(pool cty.Value, name string) tfvalue.Object {
	pool = with(pool, values{nodepools.NameKey: cty.StringVal(name), lifecycle.ReadyKey: cty.False})
	return tfvalue.Object{Value: with(pool, values{"id": cty.StringVal(r.t.ImportID(pool))})}
}

// missingPool keeps in state a pool that a rotation has deleted, so that a destroy finds the stand-in.
// It takes the stand-in's values: those were live when the rotation began, and state may be older.
func (r *Resource) missingPool(state tfvalue.Object, standIn object) object {
	value := copied(standIn.Value, state.Value, "id", nodepools.NameKey)
	if size := r.size(); size.Autoscales(value) && size.Autoscales(state.Value) {
		value = attr.With(value, size.Min, attr.At(state.Value, size.Min).Value()) // The stand-in's minimum was raised to the live size.
	}
	return object{Object: tfvalue.Object{Value: value, Private: state.Private}, fingerprint: noObject}
}

// Package listing finds the objects that could be imported, names them and says how they are doing.
package listing

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/nodes"
)

const parentsInFlight = 10

// Func finds every object of one type, over all pages. It returns what it
// found even with an error, so that one failing cluster does not hide the rest.
type Func func(ctx context.Context, meta any, scope Scope) ([]Object, error)

// Scope narrows a [Func].
type Scope struct {
	// Cluster, if set, keeps the cluster of that name or ID and what belongs to it.
	Cluster string
	// Judge fills in each object's Status, which may take further calls.
	Judge bool
	// Instances also reads what each fleet runs. Nodes also says which Nodes each object should have. Both need Judge.
	Instances, Nodes bool
	// Leaving also finds the objects that are being deleted, which could not be imported.
	Leaving bool
}

// Covers reports whether an object is in scope, given the names and IDs of its cluster.
func (s Scope) Covers(cluster ...string) bool {
	return s.Cluster == "" || slices.Contains(cluster, s.Cluster)
}

// Object is one object that could be imported.
type Object struct {
	// ID is its import ID.
	ID string
	// Name is what a user calls it, and Cluster the name of a pool's cluster.
	Name, Cluster string
	// Owner is the resource whose import would hold this pool inline, if any.
	Owner Ref
	// Status is set under [Scope.Judge].
	Status Status
	// Nodes is sure to be set only under [Scope.Nodes]. A group's Cluster tells its cluster from every other of the system.
	Nodes []nodes.Group
}

// Ref points at an object by resource type and import ID.
type Ref struct{ Type, ID string }

// Each lists the children of several parents side by side.
func Each[P any](parents []P, list func(P) ([]Object, error)) ([]Object, error) {
	found, errs := make([][]Object, len(parents)), make([]error, len(parents))
	var group errgroup.Group
	var endless atomic.Bool
	group.SetLimit(parentsInFlight)
	for i, parent := range parents {
		group.Go(func() error {
			if endless.Load() { // Stop here: each further parent would also page up to the limit.
				return nil
			}
			if found[i], errs[i] = list(parent); errors.Is(errs[i], client.ErrEndlessList) {
				endless.Store(true)
			}
			return nil
		})
	}
	_ = group.Wait() // The goroutines put their errors in errs.
	return slices.Concat(found...), errors.Join(errs...)
}

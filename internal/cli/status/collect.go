package status

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/listing"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/health"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/provider"
)

// worstFirst puts ahead what needs a person, so it is not the order of [health.Worst].
var worstFirst = []health.State{health.Down, health.Degraded, health.Deleting, health.Working, health.Ready}

// row is one object.
type row struct {
	typeName, id, name string
	listing.Status
	// nodes is nil unless its Nodes were found.
	nodes *nodeCounts
}

func (r row) unwell() bool { return r.Health.State == health.Down || r.Health.State == health.Degraded }

func (r row) rolling() bool { return strings.Contains(r.Health.Reason, listing.UnfinishedRoll) }

// rank is low for what goes first. Among equals, that is unfinished work.
func (r row) rank() int {
	rank := 2 * slices.Index(worstFirst, r.Health.State)
	if r.Rollout != "" {
		rank--
	}
	return rank
}

// sizes are nil where the API shows none.
func (r row) sizes() (wanted, running *float64) {
	switch size := r.Health.Size; {
	case size != nil:
		return &size.Wanted, &size.Running
	case r.Wanted != nil:
		return new(float64(*r.Wanted)), nil
	}
	return nil, nil
}

// failure is something that could not be read.
type failure struct{ system, text string }

// collect lists all kinds side by side. It returns the rows worst first, and the failures system by system.
func collect(ctx context.Context, estate *provider.Estate, kinds []provider.Kind, scope listing.Scope, clusters []*cluster) (rows []row, notes []string, failures []failure) {
	scope.Judge, scope.Leaving, scope.Instances, scope.Nodes = true, true, true, len(clusters) > 0
	found, errs := make([][]listing.Object, len(kinds)), make([]error, len(kinds))
	var lists sync.WaitGroup
	for i, kind := range kinds {
		lists.Go(func() { found[i], errs[i] = estate.List(ctx, kind.Name, scope) })
	}
	lists.Wait()

	var objects []listed
	for i, kind := range kinds {
		for n := range found[i] {
			objects = append(objects, listed{Object: &found[i][n], system: kind.System})
		}
	}
	notes, unreached := judgeByNodes(ctx, clusters, objects)

	for i, kind := range kinds {
		for _, object := range listing.WithRotations(found[i]) { // These are in the order of objects.
			rows = append(rows, row{typeName: kind.Name, id: object.ID, name: object.Name, Status: object.Status, nodes: objects[len(rows)].counts})
		}
		for _, err := range apart(errs[i]) {
			// The types of one system fail alike, so only the fullest wording is kept.
			f := failure{kind.System, err.Error()}
			if !slices.ContainsFunc(failures, func(earlier failure) bool { return earlier.covers(f) }) {
				failures = append(slices.DeleteFunc(failures, f.covers), f)
			}
		}
	}
	slices.SortFunc(rows, func(a, b row) int {
		return cmp.Or(cmp.Compare(a.rank(), b.rank()), cmp.Compare(a.typeName, b.typeName), cmp.Compare(a.id, b.id))
	})
	return rows, notes, append(failures, unreached...)
}

// apart undoes [errors.Join]. An error that adds words of its own to several stays whole.
func apart(err error) (all []error) {
	if err == nil {
		return nil
	}
	joined, ok := err.(interface{ Unwrap() []error }) // Only the outermost error is meant.
	if !ok || err.Error() != errors.Join(joined.Unwrap()...).Error() {
		return []error{err}
	}
	for _, one := range joined.Unwrap() {
		all = append(all, apart(one)...)
	}
	return all
}

// covers reports whether f says all that other does, but for the server's request ID.
func (f failure) covers(other failure) bool {
	gist := func(f failure) string { text, _, _ := strings.Cut(f.text, " (HTTP "); return text }
	return f.system == other.system && strings.HasSuffix(gist(f), gist(other))
}

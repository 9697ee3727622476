package export

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/listing"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/provider"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/report/oneline"
)

// Reads of one cluster share a list, so it is the clusters that must overlap.
const (
	clustersInFlight = 10
	readsInFlight    = 6
	progressEvery    = 500
)

// object is one exported resource.
type object struct {
	listing.Labelled
	kind    provider.Kind
	hcl     []byte
	secrets []secret
}

func (o object) address() string { return o.kind.Name + "." + o.Label }

// collection is what an export has found so far.
type collection struct {
	estate *provider.Estate
	stderr io.Writer

	mu       sync.Mutex
	objects  []object
	failures int
	read     int
}

// collect lists and reads every kind. A failure is printed and counted, and the rest goes on.
func collect(ctx context.Context, estate *provider.Estate, kinds []provider.Kind, scope listing.Scope, stderr io.Writer) *collection {
	c := &collection{estate: estate, stderr: stderr}
	listed := make([][]object, len(kinds))
	var lists sync.WaitGroup
	for i, kind := range kinds {
		lists.Go(func() { listed[i] = c.list(ctx, kind, scope) })
	}
	lists.Wait()
	all := slices.Concat(listed...)

	// A pool appears once: inline if its cluster is exported, else on its own.
	// Its cluster may yet fail to read, so the clusters go first.
	inline := func(o object) bool { return o.Owner != listing.Ref{} }
	c.readAll(ctx, all, func(o object) bool { return !inline(o) })
	exported := map[listing.Ref]bool{}
	for _, o := range all {
		exported[listing.Ref{Type: o.kind.Name, ID: o.ID}] = o.hcl != nil
	}
	c.readAll(ctx, all, func(o object) bool { return inline(o) && !exported[o.Owner] })

	c.objects = slices.DeleteFunc(all, func(o object) bool { return o.hcl == nil })
	return c
}

func (c *collection) list(ctx context.Context, kind provider.Kind, scope listing.Scope) []object {
	found, err := c.estate.List(ctx, kind.Name, scope)
	if err != nil {
		c.fail(fmt.Errorf("listing %s: %w", kind.Name, err))
	}
	var objects []object
	for _, labelled := range listing.Label(found) {
		objects = append(objects, object{Labelled: labelled, kind: kind})
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	fmt.Fprintf(c.stderr, "Found %d of %s\n", len(objects), kind.Name)
	return objects
}

func (c *collection) readAll(ctx context.Context, all []object, wanted func(object) bool) {
	siblings := map[[2]string][]*object{}
	for i, o := range all {
		if key := [2]string{o.kind.Name, o.Cluster}; wanted(o) {
			siblings[key] = append(siblings[key], &all[i])
		}
	}
	var clusters errgroup.Group
	clusters.SetLimit(clustersInFlight)
	for _, objects := range siblings {
		clusters.Go(func() error {
			var reads errgroup.Group
			reads.SetLimit(readsInFlight)
			for _, o := range objects {
				reads.Go(func() error { return c.readOne(ctx, o) })
			}
			return reads.Wait()
		})
	}
	_ = clusters.Wait() // Only an interrupt is returned, and the caller checks for that.
}

func (c *collection) readOne(ctx context.Context, o *object) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	switch config, err := c.estate.Configuration(ctx, o.kind.Name, o.ID); {
	case err == nil:
		o.hcl, o.secrets = resourceBlock(o.kind, o.Label, config)
	case !errors.Is(err, client.ErrNotFound): // One that went since the list is no failure.
		c.fail(err)
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	if c.read++; c.read%progressEvery == 0 {
		fmt.Fprintf(c.stderr, "Read %d objects\n", c.read)
	}
	return nil
}

func (c *collection) fail(err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.failures++
	fmt.Fprintf(c.stderr, "Error: %s\n", oneline.Clean(err.Error()))
}

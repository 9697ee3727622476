package aws

import (
	"context"
	"slices"
	"sync"
	"time"
)

const (
	// briefLull is the pause in arrivals that closes a batch of polls, which
	// come on one tick. Refreshes trickle in as Terraform gets to them, and get longLull.
	briefLull = 20 * time.Millisecond
	longLull  = 300 * time.Millisecond
	// batchSize is Terraform's default parallelism, so a full batch has no one left to wait for.
	batchSize = 10
)

// batches merges reads by ID that arrive together. It serves the fleets that no
// list shows: instant ones, and those being deleted.
type batches struct {
	mu   sync.Mutex
	open map[string]*batch // by region
}

type batch struct {
	ids []string
	// grew gets a value for each new ID, and is closed once the batch is full.
	grew, done chan struct{}
	found      map[string]*Fleet
}

// read returns nil if the caller must ask alone. The first caller of a batch runs describe.
func (all *batches) read(ctx context.Context, ref Ref, lull time.Duration, describe func(ids []string) map[string]*Fleet) *Fleet {
	b, first := all.join(ref)
	if first {
		for growing := true; growing; {
			select {
			case _, growing = <-b.grew:
			case <-time.After(lull):
				growing = false
			}
		}
		if ids := all.seal(ref.Region, b); len(ids) > 1 {
			b.found = describe(ids)
		}
		close(b.done)
	}
	select {
	case <-b.done:
		return b.found[ref.ID]
	case <-ctx.Done():
		return nil
	}
}

func (all *batches) join(ref Ref) (b *batch, first bool) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.open == nil {
		all.open = map[string]*batch{}
	}
	if b = all.open[ref.Region]; b == nil {
		b, first = &batch{grew: make(chan struct{}, batchSize), done: make(chan struct{})}, true
		all.open[ref.Region] = b
	}
	if !slices.Contains(b.ids, ref.ID) {
		b.ids = append(b.ids, ref.ID)
		b.grew <- struct{}{}
	}
	if len(b.ids) == batchSize {
		delete(all.open, ref.Region)
		close(b.grew)
	}
	return b, first
}

func (all *batches) seal(region string, b *batch) []string {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.open[region] == b {
		delete(all.open, region)
	}
	return b.ids
}

package ocm

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/report/progress"
)

// siblingGrace is how long Terraform gets to start another pool's operation. With -parallelism=1 it never does.
const siblingGrace = 10 * time.Second

// Siblings follows the work of this process that adds nodes to one cluster,
// for the writes that OCM refuses until those nodes are there.
type Siblings struct {
	mu sync.Mutex
	siblingWork
}

type siblingWork struct {
	begun, underWay, gains int
	// changed is closed when a count changes.
	changed chan struct{}
}

// Siblings returns the work in a cluster.
func (c *Client) Siblings(cluster string) *Siblings {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.siblings[cluster] == nil {
		c.siblings[cluster] = newSiblings()
	}
	return c.siblings[cluster]
}

func newSiblings() *Siblings {
	return &Siblings{siblingWork: siblingWork{changed: make(chan struct{})}}
}

// Begin announces work that leads to more nodes. Its end says whether the cluster has gained them.
func (s *Siblings) Begin() (end func(gained bool)) {
	s.change(func() {
		s.begun++
		s.underWay++
	})
	return func(gained bool) {
		s.change(func() {
			if s.underWay--; gained {
				s.gains++
			}
		})
	}
}

// Any reports whether such work has begun. In a destroy it never does.
func (s *Siblings) Any() bool { return s.now().begun > 0 }

// Retry repeats a write that fails with [ErrNeeded] each time a sibling has got its nodes.
// OCM would accept it right after the sibling's write, but the sibling's nodes may not be running by then.
func (s *Siblings) Retry(ctx context.Context, write func() error) error {
	reporter := progress.Start(ctx, "")
	defer reporter.Stop()
	for {
		gains := s.now().gains
		err := write()
		if !errors.Is(err, ErrNeeded) {
			return err
		}
		reporter.Report("waiting for another pool to get its nodes, since the cluster needs this one's")
		if s.awaitGain(ctx, gains) {
			continue
		}
		if ctx.Err() != nil {
			return fmt.Errorf("%w; last error: %w", client.Stopped(ctx), err)
		}
		return err
	}
}

func (s *Siblings) awaitGain(ctx context.Context, gains int) bool {
	for work := s.now(); work.gains == gains; work = s.now() {
		var idle <-chan time.Time
		if work.underWay == 0 {
			idle = time.After(graceWithin(ctx))
		}
		select {
		case <-work.changed:
		case <-idle:
			return false
		case <-ctx.Done():
			return false
		}
	}
	return true
}

// graceWithin is [siblingGrace], shortened so that the caller still has time to act on a refusal.
func graceWithin(ctx context.Context) time.Duration {
	if end, ok := ctx.Deadline(); ok {
		return min(siblingGrace, time.Until(end)/2)
	}
	return siblingGrace
}

func (s *Siblings) now() siblingWork {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.siblingWork
}

func (s *Siblings) change(edit func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	edit()
	close(s.changed)
	s.changed = make(chan struct{})
}

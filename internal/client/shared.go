package client

import (
	"context"
	"errors"
	"sync"
	"time"
)

// Shared is one costly read, such as a long list, whose answer all who ask at about the same time get.
// That goes for a failure too, so that a server that does not answer is waited for once.
type Shared[T any] struct {
	read func(context.Context) (T, error)

	mu     sync.Mutex
	latest *answer[T]
}

type answer[T any] struct {
	began time.Time
	done  chan struct{}
	value T
	err   error
}

// NewShared returns a shared read. It runs to its end even if the caller that started it leaves, so it must limit itself.
func NewShared[T any](read func(context.Context) (T, error)) *Shared[T] {
	return &Shared[T]{read: read}
}

// Get gives an answer no older than fresh allows. Do not edit it.
func (s *Shared[T]) Get(ctx context.Context, fresh Freshness) (none T, _ error) {
	since := fresh.since
	if since.IsZero() {
		since = time.Now()
	}
	for {
		a := s.runningOrSince(ctx, since)
		select {
		case <-a.done:
		case <-ctx.Done():
			return none, Stopped(ctx)
		}
		// Accept an earlier read's timeout too: asking again would only double the wait.
		if !a.began.Before(since) || errors.Is(a.err, context.DeadlineExceeded) {
			return a.value, a.err
		}
	}
}

// runningOrSince never starts a read beside one that still runs.
func (s *Shared[T]) runningOrSince(ctx context.Context, since time.Time) *answer[T] {
	s.mu.Lock()
	defer s.mu.Unlock()
	if a := s.latest; a != nil {
		select {
		case <-a.done:
			if !a.began.Before(since) {
				return a
			}
		default:
			return a
		}
	}
	a := &answer[T]{began: time.Now(), done: make(chan struct{})}
	s.latest = a
	go func() {
		defer close(a.done)
		a.value, a.err = s.read(context.WithoutCancel(ctx))
	}()
	return a
}

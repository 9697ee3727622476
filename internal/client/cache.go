package client

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/terraform-plugin-log/tflog"
)

const (
	// refreshAge is safe because Terraform configures the provider anew for
	// each plan and each apply, so no list is older than the command.
	refreshAge = 30 * time.Second
	// listPause is how long a parent whose list failed is read directly.
	listPause = 30 * time.Second
	// guessedListCalls is the price put on a list before the first one is seen.
	guessedListCalls = 3
	// findRetries is small: a lasting fault also fails the direct read that follows, which retries.
	findRetries = 3
)

// Freshness says how old an answer may be. The zero value demands a direct read.
type Freshness struct {
	since time.Time     // the list must have begun at or after this
	span  time.Duration // siblings that asked this recently would share it
	// missIsFine takes a list's word that a child is absent.
	missIsFine bool
	// NoWatch asks for a list even where a watch is running, since nothing tells how far behind that is.
	NoWatch bool
}

// JustCreated is for the polls after a create. In the first second a list often
// lacks the new object and the waiter would only poll again, so a direct read
// to confirm the miss is spared.
func (f Freshness) JustCreated(at time.Time) Freshness {
	f.missIsFine = time.Since(at) < time.Second
	return f
}

// Within accepts an answer from a list that began at most age ago.
func Within(age time.Duration) Freshness {
	return Freshness{since: time.Now().Add(-age), span: age}
}

// Recent is the freshness of a refresh.
func Recent() Freshness { return Within(refreshAge) }

type directKey struct{}

// Direct returns a context in which no cache answers a read, as for the look before a write.
func Direct(ctx context.Context) context.Context { return context.WithValue(ctx, directKey{}, true) }

// IsDirect reports whether ctx comes from [Direct].
func IsDirect(ctx context.Context) bool { return ctx.Value(directKey{}) != nil }

// Listing is every child of one parent, by name.
type Listing[T any] struct {
	Items map[string]T
	// Calls is how many requests the list took.
	Calls int
}

// ListCache answers reads of siblings from one list of their parent, once more
// of them ask than the list takes calls. Its values are shared: do not edit them.
type ListCache[P comparable, T any] struct {
	list func(context.Context, P) (Listing[T], error)
	get  func(context.Context, P, string) (T, error)

	mu       sync.Mutex
	families map[P]*family[T]
}

type family[T any] struct {
	asked    map[string]time.Time
	written  map[string]time.Time
	cost     int
	latest   *snapshot[T]
	failedAt time.Time
}

type snapshot[T any] struct {
	began time.Time
	done  chan struct{}
	items map[string]T
	err   error

	indexed sync.Once
	byKey   map[string][]string
}

// NewListCache returns a cache over a list, which should not retry, and a direct read.
func NewListCache[P comparable, T any](
	list func(context.Context, P) (Listing[T], error),
	get func(context.Context, P, string) (T, error),
) *ListCache[P, T] {
	return &ListCache[P, T]{list: list, get: get, families: map[P]*family[T]{}}
}

// Get reads one child. Only a direct read can say that it does not exist.
func (c *ListCache[P, T]) Get(ctx context.Context, parent P, name string, fresh Freshness) (T, error) {
	items := c.listed(ctx, parent, name, fresh)
	if item, ok := items[name]; ok {
		return item, nil
	} else if items != nil && fresh.missIsFine {
		return item, ErrNotFound
	}
	return c.get(ctx, parent, name)
}

// Probe is the look before a create. Unlike Get it takes a list's word for
// [ErrNotFound], because the server checks the name again, and confirms a hit.
func (c *ListCache[P, T]) Probe(ctx context.Context, parent P, name string) (T, error) {
	items := c.listed(ctx, parent, name, Within(time.Second))
	if item, ok := items[name]; !ok && items != nil {
		return item, ErrNotFound
	}
	return c.get(ctx, parent, name)
}

// Find names the children with that key, from a list that a refresh may share.
// Each list is indexed once, so every caller must pass the same keyOf.
func (c *ListCache[P, T]) Find(ctx context.Context, parent P, keyOf func(T) string, key string) ([]string, error) {
	var s *snapshot[T]
	for attempt := 0; ; attempt++ {
		var mine bool
		if s, mine = c.recentSnapshot(parent, s); mine {
			c.fill(ctx, parent, s)
		}
		select {
		case <-s.done:
		case <-ctx.Done():
			return nil, Stopped(ctx)
		}
		if s.err == nil {
			break
		}
		var refusal *APIError
		if attempt == findRetries || (errors.As(s.err, &refusal) && !Transient(refusal)) || Sleep(ctx, Backoff(attempt)) != nil {
			return nil, s.err
		}
	}
	s.indexed.Do(func() {
		s.byKey = map[string][]string{}
		for _, name := range slices.Sorted(maps.Keys(s.items)) {
			key := keyOf(s.items[name])
			s.byKey[key] = append(s.byKey[key], name)
		}
	})
	return s.byKey[key], nil
}

// recentSnapshot is the latest list unless that is old or is the one that failed, and says whether the caller must fetch it.
func (c *ListCache[P, T]) recentSnapshot(parent P, failed *snapshot[T]) (s *snapshot[T], mine bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	f := c.family(parent)
	if mine = f.latest == nil || f.latest == failed || time.Since(f.latest.began) > refreshAge; mine {
		f.latest = &snapshot[T]{began: time.Now(), done: make(chan struct{})}
	}
	return f.latest, mine
}

// Wrote is called when a write has returned, well or badly. No list that began
// before then answers for that child.
func (c *ListCache[P, T]) Wrote(parent P, name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.family(parent).written[name] = time.Now()
}

// listed returns a list that may answer for name, or nil if a direct read must.
func (c *ListCache[P, T]) listed(ctx context.Context, parent P, name string, fresh Freshness) map[string]T {
	if IsDirect(ctx) {
		return nil
	}
	s, mine := c.snapshot(parent, name, fresh)
	if s == nil {
		return nil
	}
	if mine {
		c.fill(ctx, parent, s)
	}
	select {
	case <-s.done:
		return s.items
	case <-ctx.Done():
		return nil
	}
}

// snapshot picks the list to use, and says whether the caller must fetch it.
func (c *ListCache[P, T]) snapshot(parent P, name string, fresh Freshness) (s *snapshot[T], mine bool) {
	if fresh.since.IsZero() {
		return nil, false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	f, now := c.family(parent), time.Now()
	f.asked[name] = now

	if s := f.latest; s != nil && !s.began.Before(fresh.since) {
		if s.began.After(f.written[name]) {
			return s, false
		}
		return nil, false // Only this child is out of date, so only it is read.
	}
	if now.Sub(f.failedAt) < listPause || !f.crowded(now, fresh.span) {
		return nil, false
	}
	f.latest = &snapshot[T]{began: now, done: make(chan struct{})}
	return f.latest, true
}

// crowded reports whether more siblings asked within span than a list takes calls.
func (f *family[T]) crowded(now time.Time, span time.Duration) bool {
	askers := 0
	for name, at := range f.asked {
		switch age := now.Sub(at); {
		case age <= span:
			askers++
		case age > refreshAge:
			delete(f.asked, name)
		}
		if askers > f.cost {
			return true
		}
	}
	return false
}

func (c *ListCache[P, T]) fill(ctx context.Context, parent P, s *snapshot[T]) {
	defer close(s.done)
	listing, err := c.list(ctx, parent)

	c.mu.Lock()
	defer c.mu.Unlock()
	f := c.family(parent)
	if err != nil {
		tflog.Debug(ctx, "list failed; reading directly", map[string]any{"error": err.Error()})
		s.err, f.failedAt = err, time.Now()
		return
	}
	s.items, f.cost = listing.Items, max(listing.Calls, 1)
	if s.items == nil {
		s.items = map[string]T{}
	}
}

func (c *ListCache[P, T]) family(parent P) *family[T] {
	f := c.families[parent]
	if f == nil {
		f = &family[T]{asked: map[string]time.Time{}, written: map[string]time.Time{}, cost: guessedListCalls}
		c.families[parent] = f
	}
	return f
}

package client

import (
	"context"
	"errors"
	"maps"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// store is a server with 100 items, all at version 1.
type store struct {
	mu          sync.Mutex
	items       map[string]int
	lists, gets int
	pages       int
	listErr     error
	unlisted    string
}

func newStore() (*store, *ListCache[string, int]) {
	s := &store{items: map[string]int{}, pages: 1}
	for i := range 100 {
		s.items[strconv.Itoa(i)] = 1
	}
	list := func(context.Context, string) (Listing[int], error) {
		s.mu.Lock()
		s.lists++
		items := maps.Clone(s.items)
		s.mu.Unlock()
		delete(items, s.unlisted)
		time.Sleep(50 * time.Millisecond)
		return Listing[int]{Items: items, Calls: s.pages}, s.listErr
	}
	get := func(_ context.Context, _, name string) (int, error) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.gets++
		if s.items[name] == 0 {
			return 0, ErrNotFound
		}
		return s.items[name], nil
	}
	return s, NewListCache(list, get)
}

func (s *store) set(name string, version int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.items[name] = version
}

func refresh(t *testing.T, cache *ListCache[string, int], n int) {
	var group sync.WaitGroup
	for i := range n {
		group.Go(func() {
			version, err := cache.Get(t.Context(), "p", strconv.Itoa(i), Recent())
			assert.NoError(t, err)
			assert.Equal(t, 1, version)
		})
	}
	group.Wait()
}

func TestListCacheCalls(t *testing.T) {
	for name, c := range map[string]struct {
		readers, lists, gets int
		prepare              func(*store)
	}{
		"few readers":    {3, 0, 3, func(*store) {}},
		"many readers":   {100, 1, 3, func(*store) {}},
		"failing list":   {100, 1, 100, func(s *store) { s.listErr = errors.New("no") }},
		"a missing item": {100, 1, 4, func(s *store) { s.unlisted = "99" }},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s, cache := newStore()
				c.prepare(s)
				refresh(t, cache, 3)
				for i := 3; i < c.readers; i++ {
					_, err := cache.Get(t.Context(), "p", strconv.Itoa(i), Recent())
					require.NoError(t, err)
				}
				assert.Equal(t, []int{c.lists, c.gets}, []int{s.lists, s.gets})
			})
		})
	}
}

func TestReadAfterAWriteIsNeverFromAnOlderList(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, cache := newStore()
		go refresh(t, cache, 10)
		time.Sleep(time.Millisecond) // The list is in flight.
		s.set("50", 2)
		cache.Wrote("p", "50")
		for range 2 {
			version, err := cache.Get(t.Context(), "p", "50", Recent())
			require.NoError(t, err)
			assert.Equal(t, 2, version)
			time.Sleep(time.Second)
		}
	})
}

func TestWaitersShareAListOnlyWhileItPays(t *testing.T) {
	for pages, most := range map[int]struct{ lists, gets int }{1: {11, 3}, 20: {1, 110}} {
		synctest.Test(t, func(t *testing.T) {
			s, cache := newStore()
			s.pages = pages
			// Start just after a tick, so that all ten are waiting at the next one.
			require.NoError(t, Wait(t.Context(), "tick", Progress{}, func(context.Context, Freshness) (Progress, error) { return Progress{Done: true}, nil }))
			var group sync.WaitGroup
			for i := range 10 {
				name := strconv.Itoa(i)
				time.Sleep(7 * time.Millisecond)
				time.AfterFunc(4*time.Second, func() { s.set(name, 2) })
				group.Go(func() {
					started := time.Now()
					assert.NoError(t, Wait(t.Context(), name, Progress{}, func(ctx context.Context, fresh Freshness) (Progress, error) {
						version, err := cache.Get(ctx, "p", name, fresh)
						return Progress{Done: version == 2}, err
					}))
					assert.LessOrEqual(t, time.Since(started), 4500*time.Millisecond)
				})
			}
			group.Wait()
			assert.LessOrEqual(t, s.lists, most.lists)
			assert.LessOrEqual(t, s.gets, most.gets)
		})
	}
}

func TestAllPages(t *testing.T) {
	server := func(total bool, size func(offset int) int) func(context.Context, int) (Page[int], error) {
		return func(_ context.Context, offset int) (Page[int], error) {
			page := Page[int]{Items: map[string]int{}}
			for i := offset; i < min(offset+size(offset), 130); i++ {
				page.Items[strconv.Itoa(i)] = i
			}
			if total {
				page.Total = 130
			}
			return page, nil
		}
	}
	ten := func(int) int { return 10 }
	for calls, fetch := range map[int]func(context.Context, int) (Page[int], error){13: server(true, ten), 14: server(false, ten)} {
		all, err := AllPages(t.Context(), fetch)
		require.NoError(t, err)
		assert.Len(t, all.Items, 130)
		assert.Equal(t, calls, all.Calls)
	}

	all, err := AllPages(t.Context(), server(true, func(offset int) int { return 10 - offset%7 }))
	require.NoError(t, err)
	assert.Len(t, all.Items, 130, "short pages lose nothing")

	_, err = AllPages(t.Context(), func(ctx context.Context, _ int) (Page[int], error) { return server(false, ten)(ctx, 0) })
	require.ErrorContains(t, err, "does not advance")
}

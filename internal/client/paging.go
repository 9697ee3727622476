package client

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"golang.org/x/sync/errgroup"
)

const (
	maxListItems  = 200_000
	pagesInFlight = 8
	// maxEmptyPages allows for a server that filters each page after cutting it.
	maxEmptyPages = 200
	// maxPages ends a list whose pages are too short to reach maxListItems soon.
	maxPages = 4000
)

// ErrEndlessList comes with no items, so that nobody goes on to read each one.
var ErrEndlessList = errors.New("the list does not end")

// checkLength refuses a list that has grown too long.
func checkLength(items, pages int) error {
	switch {
	case items > maxListItems:
		return fmt.Errorf("%w: it has more than the limit of %d items", ErrEndlessList, maxListItems)
	case pages > maxPages:
		return fmt.Errorf("%w: it has more than the limit of %d pages", ErrEndlessList, maxPages)
	}
	return nil
}

// Page is one page of a list.
type Page[T any] struct {
	// Items are keyed by something unique in the list.
	Items map[string]T
	// Total is the length of the whole list, or 0 if the server does not say.
	Total int
}

// AllPages follows a list that is paged by offset. The first page shows the
// size that the server grants; with a total, the rest are fetched side by side.
func AllPages[T any](ctx context.Context, fetch func(ctx context.Context, offset int) (Page[T], error)) (Listing[T], error) {
	all := Listing[T]{Items: map[string]T{}}
	offsets, size := []int{0}, 0
	for {
		pages := make([]Page[T], len(offsets))
		group, groupCtx := errgroup.WithContext(ctx)
		for i, offset := range offsets {
			group.Go(func() (err error) {
				pages[i], err = fetch(groupCtx, offset)
				return err
			})
		}
		all.Calls += len(offsets)
		if err := group.Wait(); err != nil {
			return all, err
		}

		next, total := offsets[0], 0
		for i, page := range pages {
			if offsets[i] != next {
				break // An earlier page was short, so go on from its end.
			}
			if len(page.Items) == 0 {
				return all, nil
			}
			known := len(all.Items)
			maps.Copy(all.Items, page.Items)
			if len(all.Items) == known {
				return Listing[T]{}, fmt.Errorf("%w, and does not advance: a page repeats what earlier pages held", ErrEndlessList)
			}
			next, total, size = next+len(page.Items), page.Total, max(size, len(page.Items))
		}
		if err := checkLength(max(total, next), all.Calls); err != nil {
			return Listing[T]{}, err
		}
		if total > 0 && next >= total {
			return all, nil
		}
		offsets = []int{next}
		for offset := next + size; offset < total && len(offsets) < pagesInFlight; offset += size {
			offsets = append(offsets, offset)
		}
	}
}

// AllTokenPages follows a list that is paged by a token, which is nil for the
// first page and nil or empty after the last. It also returns how many calls it made.
func AllTokenPages[T any](fetch func(token *string) (items []T, next *string, err error)) (all []T, calls int, err error) {
	var token *string
	seen, empty := map[string]bool{}, 0
	for {
		items, next, err := fetch(token)
		calls++
		if err != nil {
			return all, calls, err
		}
		all, token, empty = append(all, items...), next, empty+1
		if len(items) > 0 {
			empty = 0
		}
		if err := checkLength(len(all), calls); err != nil {
			return nil, calls, err
		}
		switch {
		case next == nil || *next == "":
			return all, calls, nil
		case seen[*next] || empty > maxEmptyPages:
			return nil, calls, fmt.Errorf("%w, and does not advance: its pages repeat a token or stay empty", ErrEndlessList)
		}
		seen[*next] = true
	}
}

package workload

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"time"
)

const (
	// shortestTick is how often time passes in a cluster that is only watched.
	shortestTick  = 40 * time.Millisecond
	bookmarkEvery = 5 * time.Second
	usualTimeout  = 30 * 60
)

// watches are those that are open.
type watches struct {
	open map[*watch]bool
	// ticking is set while [API.tick] runs.
	ticking bool
}

func (all *watches) wake() {
	for w := range all.open {
		w.wake()
	}
}

type watch struct {
	kind      *kind
	request   *http.Request
	selects   func(*entry) bool
	bookmarks bool
	// version is the last that was sent, or 0 if it begins with the present objects.
	version                    int
	openedAt, markedAt, endsAt time.Time
	woken                      chan struct{}
	ended                      bool
}

func (w *watch) wake() {
	select {
	case w.woken <- struct{}{}:
	default:
	}
}

type event struct {
	Type   string `json:"type"`
	Object any    `json:"object"`
}

func isWatch(r *http.Request) bool {
	return r.FormValue("watch") == "true" || r.FormValue("watch") == "1"
}

func newWatch(k *kind, r *http.Request) (*watch, error) {
	selects, selectorErr := selector(k, r)
	version, versionErr := number(r, "resourceVersion")
	seconds, timeoutErr := number(r, "timeoutSeconds")
	now := time.Now()
	return &watch{
		kind: k, request: r, selects: selects, bookmarks: r.FormValue("allowWatchBookmarks") == "true", version: version,
		openedAt: now, markedAt: now, endsAt: now.Add(time.Duration(cmp.Or(seconds, usualTimeout)) * time.Second), woken: make(chan struct{}, 1),
	}, errors.Join(selectorErr, versionErr, timeoutErr)
}

// stream sends the events of a watch that has been accepted.
func (a *API) stream(k *kind) http.HandlerFunc {
	return func(out http.ResponseWriter, r *http.Request) {
		if !isWatch(r) {
			return
		}
		w, _ := newWatch(k, r) // It was checked.
		a.openWatch(w)
		defer a.closeWatch(w)
		encoder, sender := json.NewEncoder(out), http.NewResponseController(out)
		for {
			events, last := a.eventsFor(w)
			for _, e := range events {
				if encoder.Encode(e) != nil {
					return
				}
			}
			if sender.Flush() != nil || last {
				return
			}
			select {
			case <-w.woken:
			case <-r.Context().Done():
				return
			}
		}
	}
}

func (a *API) openWatch(w *watch) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if w.version == 0 {
		a.refresh()
	}
	if !a.watches.ticking {
		a.watches = watches{open: map[*watch]bool{}, ticking: true}
		go a.tick()
	}
	a.watches.open[w] = true
}

func (a *API) closeWatch(w *watch) {
	a.mu.Lock()
	defer a.mu.Unlock()
	delete(a.watches.open, w)
}

// tick lets time pass while a watch is open. In a large cluster it slows down, to take a tenth of a core at most.
func (a *API) tick() {
	for took, watched := time.Duration(0), true; watched; {
		time.Sleep(min(max(shortestTick, 9*took), time.Second))
		took, watched = a.tickOnce()
	}
}

func (a *API) tickOnce() (took time.Duration, watched bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if len(a.watches.open) == 0 {
		a.watches.ticking = false
		return 0, false
	}
	began := time.Now()
	a.refresh()
	for w := range a.watches.open {
		w.ended = w.ended || a.server.Interrupts(a.name, w.request, w.openedAt)
		if w.ended || w.version < a.store.version || began.After(w.endsAt) || w.owesBookmark(began) {
			w.wake()
		}
	}
	return time.Since(began), true
}

func (w *watch) owesBookmark(now time.Time) bool {
	return w.bookmarks && (now.Sub(w.markedAt) >= bookmarkEvery || now.After(w.endsAt))
}

func (a *API) eventsFor(w *watch) (events []event, last bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	t, now := a.store.tables[w.kind], time.Now()
	switch {
	case w.ended:
		return nil, true
	case w.version == 0:
		for _, key := range slices.Sorted(maps.Keys(t.entries)) {
			events = w.appendEvent(events, change{after: t.entries[key]})
		}
		w.version = a.store.version
	case w.version < t.oldest:
		return []event{{"ERROR", failure(http.StatusGone, fmt.Sprintf("too old resource version: %d (%d)", w.version, t.oldest))}}, true
	}
	reached := max(w.version, a.store.version)
	for _, c := range t.since(w.version) {
		if now.Sub(c.at) < time.Duration(a.switches.WatchLag) {
			reached = c.version - 1
			break
		}
		events = w.appendEvent(events, c)
	}
	w.version = reached
	if w.owesBookmark(now) {
		w.markedAt = now
		events = append(events, event{"BOOKMARK", w.kind.typed(document{Metadata: Metadata{Version: strconv.Itoa(w.version)}})})
	}
	return events, now.After(w.endsAt)
}

// appendEvent shows an object that enters or leaves the selection as added or deleted.
func (w *watch) appendEvent(events []event, c change) []event {
	was, is := w.selects(c.before), w.selects(c.after)
	switch {
	case was && is:
		return append(events, event{"MODIFIED", w.kind.typed(c.after.document)})
	case is:
		return append(events, event{"ADDED", w.kind.typed(c.after.document)})
	case was:
		gone := w.kind.typed(c.before.document)
		gone.Metadata.Version = strconv.Itoa(c.version)
		return append(events, event{"DELETED", gone})
	}
	return events
}

// ExpireWatches ends every watch, and forgets past changes, so that one that resumes gets a 410.
func (a *API) ExpireWatches() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.store.version++
	for _, t := range a.store.tables {
		t.oldest, t.changes = a.store.version, nil
	}
	for w := range a.watches.open {
		w.ended = true
		w.wake()
	}
}

package tmc

import (
	"context"
	"sync"

	"golang.org/x/sync/semaphore"
)

// perKey remembers one value for each key. Its zero value is ready to use.
type perKey[K comparable, V any] struct {
	mu      sync.Mutex
	entries map[K]*entry[V]
}

type entry[V any] struct {
	turn  *semaphore.Weighted
	value V
	known bool
}

// get returns the key's value. Callers take turns to load it until one succeeds.
func (p *perKey[K, V]) get(ctx context.Context, key K, load func() (V, error)) (value V, err error) {
	p.mu.Lock()
	e := p.entries[key]
	if e == nil {
		e = p.reset(key)
	}
	p.mu.Unlock()

	if err := acquire(ctx, e.turn); err != nil {
		return value, err
	}
	defer e.turn.Release(1)
	if !e.known {
		e.value, err = load()
		e.known = err == nil
	}
	return e.value, err
}

func (p *perKey[K, V]) set(key K, value V) {
	p.mu.Lock()
	defer p.mu.Unlock()
	e := p.reset(key)
	e.value, e.known = value, true
}

func (p *perKey[K, V]) reset(key K) *entry[V] {
	if p.entries == nil {
		p.entries = map[K]*entry[V]{}
	}
	p.entries[key] = &entry[V]{turn: semaphore.NewWeighted(1)}
	return p.entries[key]
}

func acquire(ctx context.Context, turn *semaphore.Weighted) error {
	if turn.Acquire(ctx, 1) != nil {
		return context.Cause(ctx)
	}
	return nil
}

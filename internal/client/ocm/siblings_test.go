package ocm

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestRefusedWriteIsRepeatedOnlyOnceASiblingHasItsNodes(t *testing.T) {
	type work struct {
		from, to time.Duration
		gained   bool
	}
	for name, c := range map[string]struct {
		siblings []work
		passes   bool
		took     time.Duration
	}{
		"no sibling":               {nil, false, siblingGrace},
		"a slow one":               {[]work{{time.Second, 20 * time.Minute, true}}, true, 20 * time.Minute},
		"one that fails":           {[]work{{time.Second, time.Minute, false}}, false, time.Minute + siblingGrace},
		"a delete, then a create":  {[]work{{time.Second, time.Minute, false}, {65 * time.Second, 2 * time.Minute, true}}, true, 2 * time.Minute},
		"one that starts too late": {[]work{{time.Minute, 2 * time.Minute, true}}, false, siblingGrace},
		"one that outlasts us":     {[]work{{time.Second, 2 * time.Hour, true}}, false, time.Hour},
	} {
		synctest.Test(t, func(t *testing.T) {
			s, started, writes := newSiblings(), time.Now(), 0
			for _, w := range c.siblings {
				time.AfterFunc(w.from, func() {
					end := s.Begin()
					time.AfterFunc(w.to-w.from, func() { end(w.gained) })
				})
			}
			ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
			defer cancel()
			err := s.Retry(ctx, func() error {
				if writes++; writes == 1 {
					return ErrNeeded
				}
				return nil
			})
			assert.Equal(t, c.passes, err == nil, name)
			assert.Equal(t, c.took, time.Since(started), name)
		})
	}
}

func TestWhichPoolsAClusterKeeps(t *testing.T) {
	ref := PoolRef{Kind: Hosted, Name: "p"}
	pool, tainted := &Pool{PoolRef: ref, Size: Replicas(1)}, []Taint{{Key: "k"}}
	for name, c := range map[string]struct {
		pools []*Pool
		kept  bool
	}{
		"the only one":             {[]*Pool{{PoolRef: ref, Taints: tainted}}, true},
		"the other is going":       {[]*Pool{pool, {Size: Replicas(5), Marked: true}}, true},
		"the other is tainted":     {[]*Pool{pool, {Size: Replicas(5), Taints: tainted}}, true},
		"the other may go to one":  {[]*Pool{pool, {Size: Size{true, 1, 9}}}, true},
		"the others have two":      {[]*Pool{pool, {Size: Replicas(1)}, {Size: Replicas(1)}}, false},
		"it counts for nothing":    {[]*Pool{{PoolRef: ref, Size: Replicas(3), Taints: tainted}, {Size: Replicas(1)}}, false},
		"it is not listed, either": {nil, false},
	} {
		assert.Equal(t, c.kept, indispensable(ref, c.pools), name)
	}
}

package client

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// replies answers each read with the next phase, and then with the last. "" is not found.
func replies(phases ...string) Watch[string] {
	return Watch[string]{Get: func(context.Context, Freshness) (string, error) {
		phase := phases[0]
		if len(phases) > 1 {
			phases = phases[1:]
		}
		if phase == "" {
			return "", ErrNotFound
		}
		return phase, nil
	}}
}

func isReady(_ context.Context, phase string) (Progress, error) {
	return Progress{Done: phase == "ready", Status: phase}, nil
}

func TestOnlyANewObjectMayBeUnseen(t *testing.T) {
	for name, c := range map[string]struct {
		phases  []string
		created bool
		want    error
	}{
		"it shows late":     {[]string{"", "", "busy", "ready"}, true, nil},
		"it never shows":    {[]string{""}, true, ErrDeletedMeanwhile},
		"it shows and goes": {[]string{"busy", "", "ready"}, true, ErrDeletedMeanwhile},
		"it is not new":     {[]string{"", "ready"}, false, ErrDeletedMeanwhile},
	} {
		synctest.Test(t, func(t *testing.T) {
			w := replies(c.phases...)
			if c.created {
				w.MayBeUnseen = UnseenFor(5 * time.Second)
			}
			assert.ErrorIs(t, w.Until(t.Context(), Progress{}, isReady), c.want, name)
		})
	}
}

func TestWaitUntilGoneNamesTheLastStatus(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		require.NoError(t, replies("leaving", "leaving", "").UntilGone(ctx, isReady))
		require.ErrorContains(t, replies("stuck").UntilGone(ctx, isReady), "last status: stuck")
	})
}

func TestFindSharesOneListAndOutlastsAPassingFailure(t *testing.T) {
	for status, want := range map[int][]string{503: {"b", "c"}, 403: nil} {
		synctest.Test(t, func(t *testing.T) {
			lists, gets := 0, 0
			cache := NewListCache(func(context.Context, string) (Listing[string], error) {
				if lists++; lists == 1 {
					return Listing[string]{}, &APIError{Status: status}
				}
				return Listing[string]{Items: map[string]string{"a": "", "b": "mark", "c": "mark"}, Calls: 1}, nil
			}, func(context.Context, string, string) (string, error) { gets++; return "", nil })
			for range 3 {
				names, err := cache.Find(t.Context(), "parent", func(mark string) string { return mark }, "mark")
				assert.Equal(t, want, names)
				assert.Equal(t, want == nil, err != nil)
			}
			if want == nil {
				assert.Equal(t, 1, lists, "a refused list is not asked for again")
				return
			}
			_, _ = cache.Get(t.Context(), "parent", "a", Recent())
			assert.Equal(t, []int{2, 0}, []int{lists, gets})
			_, _ = cache.Get(Direct(t.Context()), "parent", "a", Recent())
			assert.Equal(t, []int{2, 1}, []int{lists, gets})
		})
	}
}

package soak

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/acctest"
)

func TestMain(m *testing.M) { acctest.Main(m) }

func TestSoak(t *testing.T) {
	t.Parallel()
	first, count := setting(t, "FLEETPOOL_SOAK_SEED", "1"), setting(t, "FLEETPOOL_SOAK_COUNT", "4")
	counts := &tally{counts: map[string]int{"failures": 0}}
	t.Cleanup(func() { t.Log(counts) })
	for seed := first; seed < first+count; seed++ {
		t.Run(fmt.Sprint("seed_", seed), func(t *testing.T) {
			t.Parallel()
			play(t, newScript(seed), counts)
		})
	}
}

func setting(t *testing.T, name, usual string) uint64 {
	n, err := strconv.ParseUint(cmp.Or(os.Getenv(name), usual), 10, 32)
	require.True(t, err == nil && n > 0, "%s must be a whole number from 1 up, not %q", name, os.Getenv(name))
	return n
}

// tally counts what happened in all sequences.
type tally struct {
	mu     sync.Mutex
	counts map[string]int
}

func (t *tally) add(what string, n int) (total int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.counts[what] += n
	return t.counts[what]
}

func (t *tally) String() (text string) {
	for _, what := range slices.Sorted(maps.Keys(t.counts)) {
		text += fmt.Sprintf("\n%6d %s", t.counts[what], what)
	}
	return text
}

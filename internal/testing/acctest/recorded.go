package acctest

import (
	"encoding/json"
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
)

// RecordedWrites returns the writes that a vendor's provider sent, in order,
// from a reference file of steps and their requests.
func RecordedWrites(tb testing.TB, name string) sim.Requests {
	tb.Helper()
	var file struct {
		Steps []struct{ Requests sim.Requests }
	}
	require.NoError(tb, json.Unmarshal(Shared(tb, name), &file))
	var all sim.Requests
	for _, step := range file.Steps {
		all = append(all, step.Requests.Where(func(r sim.Request) bool { return r.Method != http.MethodGet })...)
	}
	require.NotEmpty(tb, all)
	return all
}

// Pruned decodes a JSON body without nulls, empty lists, empty objects and the
// named keys, so that two bodies can be compared for what they say.
func Pruned(tb testing.TB, body []byte, drop ...string) any {
	tb.Helper()
	if len(body) == 0 {
		return nil
	}
	var value any
	require.NoError(tb, json.Unmarshal(body, &value))
	return prune(value, drop)
}

func prune(value any, drop []string) any {
	switch typed := value.(type) {
	case map[string]any:
		for key, child := range typed {
			if typed[key] = prune(child, drop); typed[key] == nil || slices.Contains(drop, key) {
				delete(typed, key)
			}
		}
		if len(typed) == 0 {
			return nil
		}
	case []any:
		for i := range typed {
			typed[i] = prune(typed[i], drop)
		}
		if len(typed) == 0 {
			return nil
		}
	}
	return value
}

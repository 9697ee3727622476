package acctest

import (
	"flag"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// Property checks a property from a fixed seed, unless -rapid.seed gives another.
func Property(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		require.NoError(t, flag.Set("rapid.seed", "1"))
		require.NoError(t, flag.Set("rapid.nofailfile", "true"))
	}
	rapid.Check(t, property)
}

package upgrade

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCheck(t *testing.T) {
	const from = "v1.26.5+vmware.2-fips.1-tkg.1"
	for _, to := range []string{"1.26.5", "v1.26.10+vmware.1", "v1.27.0---vmware.1-tkg.1", "", "latest"} {
		require.NoError(t, Check(from, to), to)
	}
	require.ErrorIs(t, Check(from, "v1.26.4"), ErrLower)
	require.NoError(t, CheckMinor(from, "v1.26.4"))
	require.ErrorIs(t, CheckMinor(from, "v1.9.9"), ErrLower)
	assert.ErrorContains(t, CheckMinor(from, "v1.28.0"), "upgrade to 1.27 first")
}

package provider

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTMCIsInTheEnvironmentWithAnEndpointAndALogin(t *testing.T) {
	for set, want := range map[string]bool{
		"": false, "TMC_ENDPOINT": false, "VMW_CLOUD_API_TOKEN": false,
		"TMC_ENDPOINT VMW_CLOUD_API_TOKEN": true, "TMC_ENDPOINT TMC_SM_USERNAME TMC_SM_PASSWORD": true,
	} {
		for _, name := range []string{"TMC_ENDPOINT", "VMW_CLOUD_API_TOKEN", "TMC_SM_USERNAME", "TMC_SM_PASSWORD"} {
			t.Setenv(name, " ")
		}
		for name := range strings.FieldsSeq(set) {
			t.Setenv(name, "x")
		}
		assert.Equal(t, want, tmcSystem().inEnvironment(), set)
	}
}

func TestTMCPoolGuardCanBeShortened(t *testing.T) {
	for text, want := range map[string]time.Duration{"": 30 * time.Second, "0": 0, "2S\n": 2 * time.Second} {
		t.Setenv("FLEETPOOL_TMC_POOL_GUARD", text)
		got, err := tmcPoolGuard()
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
	t.Setenv("FLEETPOOL_TMC_POOL_GUARD", "30")
	_, err := tmcPoolGuard()
	assert.ErrorContains(t, err, "FLEETPOOL_TMC_POOL_GUARD must be a duration")
}

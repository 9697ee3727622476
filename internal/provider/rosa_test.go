package provider

import (
	"strings"
	"testing"

	"github.com/hashicorp/go-cty/cty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
)

// rosaBlock sets the variables among the settings, and returns the rest as the block.
func rosaBlock(t *testing.T, settings map[string]string) attr.Config {
	arguments := map[string]cty.Value{}
	for key, value := range settings {
		if strings.HasPrefix(key, "RHCS_") {
			t.Setenv(key, value)
		} else {
			arguments[key] = cty.StringVal(value)
		}
	}
	return attr.NewConfig(cty.ObjectVal(arguments))
}

func TestROSAArgumentsWinOverVariablesEvenWhenEmpty(t *testing.T) {
	assert.False(t, rosaSystem().inEnvironment())
	config, err := rosaConfig(rosaBlock(t, map[string]string{
		"RHCS_URL": "API.example.test/\n", "RHCS_TOKEN_URL": "https://sso.example.test/token",
		"RHCS_TOKEN": "from-the-environment", "token": "",
		"RHCS_CLIENT_ID": "other", "client_id": "robot", "RHCS_CLIENT_SECRET": "secret\r\n",
	}))
	require.NoError(t, err)
	assert.Equal(t,
		[]string{"https://api.example.test", "https://sso.example.test/token", "robot", "secret"},
		[]string{config.URL.String(), config.Login.TokenURL.String(), config.Login.ClientID, config.Login.ClientSecret})
	assert.True(t, config.Login.Tokens.Empty())
	assert.True(t, rosaSystem().inEnvironment())
}

func TestROSADefaultsNeedOnlyAToken(t *testing.T) {
	config, err := rosaConfig(rosaBlock(t, map[string]string{"RHCS_REFRESH_TOKEN": "opaque\n", "RHCS_CLIENT_SECRET": "has-no-id"}))
	require.NoError(t, err)
	assert.Equal(t,
		[]string{"https://api.openshift.com", "sso.redhat.com", "cloud-services", ""},
		[]string{config.URL.String(), config.Login.TokenURL.Host, config.Login.ClientID, config.Login.ClientSecret})
	assert.False(t, config.TLS.InsecureSkipVerify)
}

func TestBadROSASettingsAreNamed(t *testing.T) {
	for message, settings := range map[string]map[string]string{
		"no credentials: set RHCS_TOKEN":                 {"client_id": "robot"},
		"needs client_id":                                {"client_secret": "hunter2"},
		"token (or RHCS_TOKEN) must be the token alone":  {"RHCS_TOKEN": "Bearer hunter2"},
		"url (or RHCS_URL) must be":                      {"RHCS_URL": "https://me:hunter2@example.test"},
		"token_url (or RHCS_TOKEN_URL) must be":          {"token_url": "ftp://example.test"},
		"trusted_cas (or RHCS_TRUSTED_CAS) holds no cer": {"RHCS_TRUSTED_CAS": "ca.pem"},
	} {
		t.Run(message, func(t *testing.T) {
			_, err := rosaConfig(rosaBlock(t, settings))
			require.ErrorContains(t, err, message)
			assert.NotContains(t, err.Error(), "hunter2")
		})
	}
}

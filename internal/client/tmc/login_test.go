package tmc

import (
	"crypto/tls"
	"net/http"
	"net/url"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	simtmc "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

func passwordClient(t *testing.T, password string) (*Client, SelfManaged, acctest.Sim, *simtmc.API) {
	t.Helper()
	server := acctest.StartSim(t, sim.Options{})
	api := simtmc.New(server.Server)
	roots, err := client.CertPool(server.Identity.CertPEM)
	require.NoError(t, err)
	address := &url.URL{Scheme: "https", Host: server.Host}
	login := SelfManaged{Issuer: address, Username: simtmc.Username, Password: password}
	return New(Config{Endpoint: address, TLS: &tls.Config{RootCAs: roots}, Login: login}, client.Options{}), login, server, api
}

func TestPasswordLoginLastsTwoMinutes(t *testing.T) {
	t.Parallel()
	c, login, _, _ := passwordClient(t, simtmc.Password)
	credentials, err := login.run(t.Context(), c.transport)
	require.NoError(t, err)
	assert.Equal(t, 2*time.Minute, credentials.Lifetime)
}

func TestPasswordLoginOutlastsTheDirectory(t *testing.T) {
	t.Parallel()
	c, _, server, api := passwordClient(t, simtmc.Password)
	api.FailLogins("error", "error", "server_error", "temporarily_unavailable")
	_, err := c.ListGroups(t.Context())
	require.NoError(t, err)
	assert.Len(t, server.Requests().Logins(), 6)

	// A renewal, with a code that is unknown and an authorization code that is turned down.
	api.ExpireTokens()
	api.FailLogins("login_required")
	server.Fault(sim.Fault{System: simtmc.System, Kind: sim.Error, Path: "/oauth2/token", Status: http.StatusBadRequest})
	_, err = c.ListGroups(t.Context())
	require.NoError(t, err)
	assert.Len(t, server.Requests().Logins(), 11)
}

func TestWrongPasswordIsTriedOnce(t *testing.T) {
	t.Parallel()
	c, _, server, _ := passwordClient(t, "wrong")
	for range 2 {
		_, err := c.ListGroups(t.Context())
		require.ErrorContains(t, err, "access_denied")
	}
	assert.Len(t, server.Requests(), 1)
}

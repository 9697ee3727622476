package ocm

import (
	"encoding/base64"
	"net/http"
	"net/url"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	simocm "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/ocm"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

func jwt(claims string) string {
	return "e30." + base64.RawURLEncoding.EncodeToString([]byte(claims)) + ".c2ln"
}

func newClient(t *testing.T, address string, login Login, tokens ...string) *Client {
	base, err := url.Parse(address)
	require.NoError(t, err)
	for _, text := range tokens {
		require.NoError(t, login.Tokens.Add(text))
	}
	login.TokenURL = base.JoinPath(simocm.TokenPath)
	return New(Config{URL: base, Login: login}, client.Options{})
}

func TestTokensAreSortedByWhatTheySay(t *testing.T) {
	access, offline, bare, other := jwt(`{"typ":"Bearer"}`), jwt(`{"typ":"OFFLINE"}`), jwt(`{}`), jwt(`{"exp":0}`)
	overruled := jwt(`{"token_use":"access","typ":"Refresh"}`)
	for name, c := range map[string]struct {
		given           []string
		access, refresh string
	}{
		"in either order":    {[]string{offline, access}, access, offline},
		"token_use over typ": {[]string{overruled}, overruled, ""},
		"no claim":           {[]string{"", bare, other}, bare, other},
		"opaque":             {[]string{"a.b.c"}, "", "a.b.c"},
	} {
		var tokens Tokens
		for _, text := range c.given {
			require.NoError(t, tokens.Add(text), name)
		}
		assert.Equal(t, []string{c.access, c.refresh}, []string{tokens.access.text, tokens.refresh.text}, name)
	}
	for text, message := range map[string]string{jwt(`{"typ":"ID"}`): `type "id"`, "Bearer " + access: "the token alone"} {
		err := new(Tokens).Add(text)
		require.ErrorContains(t, err, message)
		assert.NotContains(t, err.Error(), "e30.")
	}
}

func TestEachLoginAsksForTokensOnlyWhenItMust(t *testing.T) {
	server := acctest.StartSim(t, sim.Options{})
	api := simocm.New(server.Server)
	api.Seed()
	public, robot := Login{ClientID: "cloud-services"}, Login{ClientID: simocm.ClientID, ClientSecret: simocm.ClientSecret}
	for name, c := range map[string]struct {
		login    Login
		lifetime time.Duration
		tokens   func(access, refresh string) []string
		logins   int
		renews   bool
	}{
		"offline token":       {public, time.Hour, func(_, _ string) []string { return []string{simocm.OfflineToken()} }, 1, true},
		"refresh token":       {public, time.Hour, func(_, r string) []string { return []string{r} }, 1, true},
		"both":                {public, time.Hour, func(a, r string) []string { return []string{a, r} }, 0, true},
		"both, access ending": {public, 50 * time.Second, func(a, r string) []string { return []string{a, r} }, 1, true},
		"access token":        {public, time.Hour, func(a, _ string) []string { return []string{a} }, 0, false},
		"access token ending": {public, 50 * time.Second, func(a, _ string) []string { return []string{a} }, 0, false},
		"service account":     {robot, time.Hour, func(_, _ string) []string { return nil }, 1, true},
	} {
		server.ForgetRequests()
		ocm := newClient(t, server.PlainURL, c.login, c.tokens(api.IssueTokens(c.lifetime))...)
		for range 2 {
			_, err := ocm.ListClusters(t.Context())
			require.NoError(t, err, name)
		}
		assert.Len(t, server.Requests().Logins(), c.logins, name)

		api.ExpireTokens()
		if _, err := ocm.ListClusters(t.Context()); c.renews {
			assert.NoError(t, err, name)
		} else {
			assert.ErrorContains(t, err, "Bearer token is expired", name)
		}
	}
}

func TestRefusedLoginSaysWhyOnceAndKeepsItsSecret(t *testing.T) {
	server := acctest.StartSim(t, sim.Options{})
	simocm.New(server.Server)
	public := Login{ClientID: "cloud-services"}
	for message, c := range map[string]struct {
		ocm    *Client
		logins int
	}{
		"Invalid client credentials":                   {newClient(t, server.PlainURL, Login{ClientID: simocm.ClientID, ClientSecret: "hunter2"}), 1},
		"Invalid refresh token":                        {newClient(t, server.PlainURL, public, "hunter2"), 1},
		"access token expired at 2001-09-09T01:46:40Z": {newClient(t, server.PlainURL, public, jwt(`{"typ":"Bearer","exp":1e9}`)), 0},
		"refresh token expired at":                     {newClient(t, server.PlainURL, public, jwt(`{"typ":"Refresh","exp":1e9}`)), 0},
	} {
		server.ForgetRequests()
		for range 2 {
			_, err := c.ocm.ListClusters(t.Context())
			assert.ErrorContains(t, err, message)
		}
		assert.Len(t, server.Requests(), c.logins, message)
	}

	server.Fault(sim.Fault{System: simocm.System, Kind: sim.Error, Path: simocm.TokenPath, Status: http.StatusNotFound, Count: sim.Always, Message: "no realm for hunter2"})
	_, err := newClient(t, server.PlainURL, public, "hunter2").ListClusters(t.Context())
	require.ErrorContains(t, err, "no realm for [redacted]")
	assert.NotErrorIs(t, err, client.ErrNotFound)
}

package tmc

import (
	"crypto/tls"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	simtmc "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

// withoutLists connects as a user who may list nothing.
func withoutLists(t *testing.T, server acctest.Sim) *Client {
	t.Helper()
	ca, err := os.ReadFile(server.CAFile)
	require.NoError(t, err)
	roots, err := client.CertPool(ca)
	require.NoError(t, err)
	trust := &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}
	issuer := &url.URL{Scheme: "https", Host: server.Host}
	proxy := httputil.NewSingleHostReverseProxy(issuer)
	proxy.Transport = &http.Transport{TLSClientConfig: trust}
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Has("pagination.size") {
			sim.WriteJSON(w, http.StatusForbidden, map[string]any{"code": 7, "message": "permission denied"})
			return
		}
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(front.Close)
	endpoint, err := url.Parse(front.URL)
	require.NoError(t, err)
	return New(Config{Endpoint: endpoint, Login: SelfManaged{Issuer: issuer, Username: simtmc.Username, Password: simtmc.Password}, TLS: trust}, client.Options{})
}

func TestUserWhoMayListNothing(t *testing.T) {
	_, server, api := connect(t)
	_, err := withoutLists(t, server).CreatePool(t.Context(), small("web", 2))
	require.NoError(t, err)
	assert.Contains(t, api.Pools(simtmc.Demo), "web")

	_, err = withoutLists(t, server).CreateGroup(t.Context(), &Group{FullName: GroupName{Name: "shop"}})
	require.NoError(t, err)
	assert.NotNil(t, api.Group("shop"))

	_, err = withoutLists(t, server).GetPool(t.Context(), demo.Pool("gone"), client.Freshness{})
	require.ErrorIs(t, err, client.ErrNotFound, "its cluster shows that the address is right")

	elsewhere := demo
	elsewhere.Name = "absent"
	_, err = withoutLists(t, server).GetPool(t.Context(), elsewhere.Pool("web"), client.Freshness{})
	require.ErrorContains(t, err, "no read succeeded")
	assert.NotErrorIs(t, err, client.ErrNotFound)
}

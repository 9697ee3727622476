package kube

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
)

func TestNamesStayOneSegment(t *testing.T) {
	ref := Ref{APIVersion: "apps/v1", Resource: "deployments", Namespace: "..", Name: "a/b?c"}
	assert.Equal(t, "/apis/apps/v1/namespaces/%2E%2E/deployments/a%2Fb%3Fc", ref.path())
}

// guarded connects to a server that takes only the token in valid, and returns a read.
func guarded(t *testing.T, config Config, valid *atomic.Value) func() error {
	t.Helper()
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != fmt.Sprint("Bearer ", valid.Load()) {
			w.WriteHeader(http.StatusUnauthorized)
		}
		_, _ = io.WriteString(w, `{"kind": "Status"}`)
	}))
	t.Cleanup(server.Close)
	config.Host, config.Insecure = server.URL, new(true)
	c, err := New(config, client.Options{})
	require.NoError(t, err)
	return func() error {
		_, err := Get[discard](t.Context(), c, Ref{APIVersion: "v1", Resource: "nodes", Name: "a"})
		return err
	}
}

func TestOnlyATokenThatStopsWorkingSuggestsAPlugin(t *testing.T) {
	var valid atomic.Value
	read := guarded(t, Config{Token: "first"}, &valid)
	err := read()
	require.ErrorContains(t, err, "HTTP 401")
	assert.NotContains(t, err.Error(), "exec")

	valid.Store("first")
	require.NoError(t, read())
	valid.Store("second")
	assert.ErrorContains(t, read(), "probably expired. Log in through an exec plugin")
}

func TestAFailedRunOfAPluginIsRetried(t *testing.T) {
	// Each token has expired already, so each request runs the plugin. Its second run fails.
	const plugin = `echo run >> "$0"; [ $(wc -l < "$0") -ne 2 ] || exit 1
echo '{"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": {"token": "good", "expirationTimestamp": "2020-01-01T00:00:00Z"}}'`
	var valid atomic.Value
	valid.Store("good")
	log := filepath.Join(t.TempDir(), "runs")
	read := guarded(t, Config{Exec: &Exec{APIVersion: "client.authentication.k8s.io/v1", Command: "sh", Args: []string{"-c", plugin, log}}}, &valid)
	require.NoError(t, read())
	require.NoError(t, read())
	runs, err := os.ReadFile(log)
	require.NoError(t, err)
	assert.Equal(t, 3, strings.Count(string(runs), "run"))
}

package main

import (
	"context"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

func TestCommandServesFaultsAndLogsRequests(t *testing.T) {
	envFile, logFile := filepath.Join(t.TempDir(), "env"), filepath.Join(t.TempDir(), "log")
	ctx, stop := context.WithCancel(t.Context())
	done := make(chan error)
	go func() {
		done <- run(ctx, []string{"--env-file", envFile, "--request-log", logFile}, io.Discard, io.Discard)
	}()
	var env []byte
	acctest.Await(t, "the env file", func() bool {
		env, _ = os.ReadFile(envFile)
		return env != nil
	})
	assert.Regexp(t, `^(export [A-Z0-9_]+='[^'\n]*'\n)+$`, string(env))
	base := regexp.MustCompile(`FLEETPOOL_SIM_URL='(.*)'`).FindStringSubmatch(string(env))[1]

	send := func(method, path, body string) int {
		req, err := http.NewRequestWithContext(ctx, method, base+path, strings.NewReader(body))
		require.NoError(t, err)
		resp, err := http.DefaultClient.Do(req)
		require.NoError(t, err)
		require.NoError(t, resp.Body.Close())
		return resp.StatusCode
	}
	for _, c := range []struct {
		method, path, body string
		status             int
	}{
		{"POST", "/_sim/faults", `{"system":"tmc","kind":"throttle","count":-1}`, 204},
		{"POST", "/v1alpha1/clusters/demo/nodepools?a=b", `{"x": 1}`, 429},
		{"DELETE", "/_sim/faults", "", 204},
		{"GET", "/v1alpha1/clusters/demo", "", 401},
		{"POST", "/csp/gateway/am/api/auth/api-tokens/authorize?refresh_token=hunter2", "refresh_token=hunter2", 400},
		{"POST", "/_sim/faults", `{"system":"tmc","kind":"flood"}`, 400},
		{"POST", "/_sim/faults", `{"system":"tmc","Kind":"throttle"}`, 400},
		{"POST", "/_sim/faults", `{"system":"tmc","kind":"deleted_elsewhere","name":"nope"}`, 400},
		{"POST", "/_sim/faults", `{"system":"tmc","kind":"deleted_elsewhere","name":"demo"}`, 204},
		{"PATCH", "/_sim/switches/tmc", `{"stale_ready":"2s"}`, 204},
		{"PATCH", "/_sim/switches/tmc", `{"stale_ready":"2"}`, 400},
	} {
		assert.Equal(t, c.status, send(c.method, c.path, c.body), c)
	}
	stop()
	require.NoError(t, <-done)

	log, err := os.ReadFile(logFile)
	require.NoError(t, err)
	lines := strings.Split(strings.TrimSpace(string(log)), "\n")
	require.Len(t, lines, 3)
	assert.JSONEq(t, `{"system":"tmc","method":"POST","path":"/v1alpha1/clusters/demo/nodepools","query":{"a":"b"},"body":{"x":1},"status":429}`, lines[0])
	assert.NotContains(t, string(log), "hunter2")
}

func TestBadCommandLines(t *testing.T) {
	envFile := filepath.Join(t.TempDir(), "env")
	misspelt, unfounded := filepath.Join(t.TempDir(), "seed.yaml"), filepath.Join(t.TempDir(), "seed.json")
	require.NoError(t, os.WriteFile(misspelt, []byte("rosa:\n  cluster: []\n"), 0o600))
	require.NoError(t, os.WriteFile(unfounded, []byte(`{"pf9": {"clusters": [{"name": "edge", "masters": ["m1"]}]}}`), 0o600))
	for message, args := range map[string][]string{
		"takes one file": {"--env-file", envFile, "--seed", misspelt, "--seed", unfounded},
		"no such file":   {"--env-file", envFile, "--seed", misspelt + ".missing"},
		`seed.yaml:2:3: rosa: unknown key "cluster"`:             {"--env-file", envFile, "--seed", misspelt},
		`seed.json:1:23: pf9.clusters[0]: there is no node "m1"`: {"--env-file", envFile, "--seed", unfounded},
		"usage":              {},
		"must be a loopback": {"--env-file", envFile, "--listen", "0.0.0.0:0"},
		"-settle":            {"--env-file", envFile, "--settle", "2"},
	} {
		require.ErrorContains(t, run(t.Context(), args, io.Discard, io.Discard), message)
	}
	assert.NoFileExists(t, envFile)
}

func TestRequestLogIsPrivate(t *testing.T) {
	fresh, left := filepath.Join(t.TempDir(), "fresh"), filepath.Join(t.TempDir(), "left")
	require.NoError(t, os.WriteFile(left, nil, 0o644))
	ctx, stop := context.WithCancel(t.Context())
	stop()
	for _, path := range []string{fresh, left} {
		require.NoError(t, run(ctx, []string{"--env-file", path + ".env", "--request-log", path}, io.Discard, io.Discard))
		info, err := os.Stat(path)
		require.NoError(t, err)
		assert.Equal(t, os.FileMode(0o600), info.Mode())
	}
}

func TestVersionNeedsNoOtherFlag(t *testing.T) {
	var out strings.Builder
	require.NoError(t, run(t.Context(), []string{"--version"}, &out, io.Discard))
	assert.Equal(t, "fleetpool-sim dev\n", out.String())
}

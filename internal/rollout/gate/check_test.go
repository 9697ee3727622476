package gate_test

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"math"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/probe"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/gate"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

const token = "s3cret/t0ken"

var upToFive = gate.Bounds{Min: 0, Max: 5}

func endpointAt(t *testing.T, url string, config *tls.Config) *probe.Endpoint {
	t.Helper()
	address, err := probe.ParseURL(url)
	require.NoError(t, err)
	return probe.New(address, token, config, "test")
}

func serving(t *testing.T, handler http.HandlerFunc) *probe.Endpoint {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return endpointAt(t, server.URL, nil)
}

// startPrometheus gives the address of a server that has scraped two targets: itself, and one that is down.
func startPrometheus(t *testing.T) string {
	t.Helper()
	program, dir := acctest.Tool(t, "prometheus-2.34.0", "prometheus"), t.TempDir()
	down := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(down.Close)
	free, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	host := free.Addr().String()
	require.NoError(t, free.Close())

	config := filepath.Join(dir, "prometheus.yml")
	require.NoError(t, os.WriteFile(config, fmt.Appendf(nil, `global: {scrape_interval: 1s}
scrape_configs:
- {job_name: self, static_configs: [{targets: [%q]}]}
- {job_name: down, static_configs: [{targets: [%q]}]}`, host, down.Listener.Addr()), 0o600))
	server := exec.CommandContext(t.Context(), program, "--config.file="+config, "--storage.tsdb.path="+dir, "--web.listen-address="+host)
	require.NoError(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() }) // The test's context has killed it.

	scraped := gate.AskQuery(endpointAt(t, "http://"+host, nil), `count(up) + sum(up)`, gate.Bounds{Min: 3, Max: 3})
	acctest.Await(t, "the first scrapes", func() bool { return scraped(t.Context()).Verdict == gate.Good })
	return "http://" + host
}

func TestQueriesOfARealPrometheus(t *testing.T) {
	url := startPrometheus(t)
	atLeastOne := gate.Bounds{Min: 1, Max: math.Inf(1)}
	for _, c := range []struct {
		query   string
		bounds  gate.Bounds
		verdict gate.Verdict
		reason  string
	}{
		{`vector(5)`, upToFive, gate.Good, ""},
		{`2 + 3.5`, upToFive, gate.Bad, "its value is 5.5, above the max of 5"},
		{`up`, upToFive, gate.Good, ""},
		{`sum by (job) (up)`, atLeastOne, gate.Bad, `its value is 0, below the min of 1, for {job="down"}`},
		{`up{job="down"}[1m]`, atLeastOne, gate.Bad, "below the min of 1"},
		{`up{job=~"self|a&b=c+d"}`, atLeastOne, gate.Good, ""},
		{`misspelt_total`, upToFive, gate.CannotTell, "no series"},
		{`up > 1`, upToFive, gate.CannotTell, "no series"},
		{`vector(0) / 0`, upToFive, gate.CannotTell, "its value is NaN"},
		{`up / up`, upToFive, gate.CannotTell, "its value is NaN"},
		{`9 * up / up`, upToFive, gate.Bad, "its value is 9"},
		{`vector(1) / 0`, upToFive, gate.Bad, "its value is +Inf"},
		{`sum(up`, upToFive, gate.Refused, "parse error"},
		{`up * on () up`, upToFive, gate.Refused, "code execution"},
		{`"text"`, upToFive, gate.CannotTell, "not numbers"},
	} {
		answer := gate.AskQuery(endpointAt(t, url, nil), c.query, c.bounds)(t.Context())
		assert.Equal(t, c.verdict, answer.Verdict, "%s: %s", c.query, answer.Reason)
		assert.Contains(t, answer.Reason, c.reason, c.query)
	}
	for _, typed := range []string{url + "/", url + "/api/v1/query", " " + url + "\r\n"} {
		assert.Equal(t, gate.Answer{Verdict: gate.Good}, gate.AskQuery(endpointAt(t, typed, nil), "up", upToFive)(t.Context()), typed)
	}
	assert.Equal(t, gate.Good, gate.AskURL(endpointAt(t, url+"/-/ready", nil))(t.Context()).Verdict)
}

func TestOddRepliesNeverPassAndNeverShowTheToken(t *testing.T) {
	var followed atomic.Bool
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { followed.Store(true) }))
	defer elsewhere.Close()
	replying := func(status int, body string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			assert.Equal(t, "Bearer "+token, r.Header.Get("Authorization"))
			w.Header().Set("Location", elsewhere.URL)
			w.WriteHeader(status)
			fmt.Fprint(w, body)
		}
	}
	vector := func(series string) string {
		return `{"status":"success","data":{"resultType":"vector","result":[` + series + `]}}`
	}
	for name, c := range map[string]struct {
		handler    http.HandlerFunc
		url, query gate.Verdict
		reason     string
	}{
		"a redirect":           {replying(http.StatusTemporaryRedirect, ""), gate.Bad, gate.Refused, "not followed"},
		"a refused token":      {replying(http.StatusUnauthorized, "no such token: "+token), gate.Bad, gate.Refused, "[redacted] (HTTP 401)"},
		"an overloaded server": {replying(http.StatusServiceUnavailable, `{"errorType":"timeout","error":"`+token+`"}`), gate.Bad, gate.CannotTell, "HTTP 503"},
		"a login page":         {replying(http.StatusOK, "<html>"+token), gate.Good, gate.CannotTell, "not JSON"},
		"other JSON":           {replying(http.StatusOK, "{}"), gate.Good, gate.CannotTell, "not the result"},
		"a histogram":          {replying(http.StatusOK, vector(`{"value":[1,"1"]},{"histogram":[1,{}]}`)), gate.Good, gate.CannotTell, "no number"},
		"a token in a label":   {replying(http.StatusOK, vector(`{"metric":{"key":"`+token+`"},"value":[1,"9"]}`)), gate.Good, gate.Bad, `{key="[redacted]"}`},
		"no reply":             {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, gate.CannotTell, gate.CannotTell, "EOF"},
		"no end": {func(w http.ResponseWriter, _ *http.Request) {
			for range client.MaxReplyBytes>>20 + 1 {
				_, _ = w.Write(bytes.Repeat([]byte(" "), 1<<20)) // The client leaves at its limit.
			}
		}, gate.CannotTell, gate.CannotTell, "larger than the limit"},
	} {
		t.Run(name, func(t *testing.T) {
			endpoint := serving(t, c.handler)
			ofURL, ofQuery := gate.AskURL(endpoint)(t.Context()), gate.AskQuery(endpoint, "up", upToFive)(t.Context())
			assert.Equal(t, []gate.Verdict{c.url, c.query}, []gate.Verdict{ofURL.Verdict, ofQuery.Verdict})
			assert.Contains(t, ofQuery.Reason, c.reason)
			assert.NotContains(t, ofURL.Reason+ofQuery.Reason, token)
		})
	}
	assert.False(t, followed.Load())
}

func TestCertificateIsVerified(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer server.Close()
	trusting := &tls.Config{RootCAs: x509.NewCertPool(), MinVersion: tls.VersionTLS12}
	trusting.RootCAs.AddCert(server.Certificate())
	assert.Equal(t, gate.Good, gate.AskURL(endpointAt(t, server.URL, trusting))(t.Context()).Verdict)

	answer := gate.AskURL(endpointAt(t, server.URL+"?key=hidden", nil))(t.Context())
	assert.Equal(t, gate.CannotTell, answer.Verdict)
	assert.Contains(t, answer.Reason, "certificate")
	assert.NotContains(t, answer.Reason, "hidden")
}

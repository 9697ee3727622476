package provider

import (
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	ctyjson "github.com/hashicorp/go-cty/cty/json"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/claudie"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/kube"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	simkube "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/kube"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

// kubeFixture is a simulated cluster and a folder that stands in for both the home and the service account.
type kubeFixture struct {
	acctest.Sim
	api        *simkube.API
	dir, token string
}

func startKube(t *testing.T, opts sim.Options) kubeFixture {
	t.Helper()
	f := kubeFixture{Sim: acctest.StartSim(t, opts), dir: t.TempDir()}
	var err error
	f.api, err = simkube.Mount(f.Server)
	require.NoError(t, err)
	token, err := os.ReadFile(f.api.TokenFile)
	require.NoError(t, err)
	f.token = string(token)
	t.Setenv("HOME", f.dir)
	for name, text := range map[string]string{
		"token":  f.token + "\n",
		"ca.crt": string(f.Identity.CertPEM),
		"clusters": `{"clusters": [{"name": "good", "cluster": {"server": "URL", "certificate-authority": "ca.crt"}}, {"name": "untrusted", "cluster": {"server": "URL"}},
			{"name": "lax", "cluster": {"server": "URL", "insecure-skip-tls-verify": true}}]}`,
		"users": `{"current-context": "bad", "users": [{"name": "good", "user": {"token": "TOKEN"}}, {"name": "bad", "user": {"token": "stale"}}],
			"contexts": [{"name": "good", "context": {"cluster": "good", "user": "good"}}, {"name": "bad", "context": {"cluster": "good", "user": "bad"}}]}`,
		"plugin": `echo run >>"$HOME/runs"; printf '{"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": {"token": "%s"}}' "$(cat "$FILE")"`,
	} {
		require.NoError(t, os.WriteFile(filepath.Join(f.dir, name), []byte(f.fill(text)), 0o600))
	}
	return f
}

func (f kubeFixture) fill(text string) string {
	_, port, _ := net.SplitHostPort(f.Host)
	return strings.NewReplacer("URL", f.URL, "HOST", f.Host, "PORT", port, "TOKEN", f.token, "DIR", f.dir, "ROTATED", f.api.TokenFile,
		`"CERT"`, fmt.Sprintf("%q", f.Identity.CertPEM), `"KEY"`, fmt.Sprintf("%q", f.Identity.KeyPEM), "PEM", string(f.Identity.CertPEM)).Replace(text)
}

// connect takes the block's arguments as the inside of a JSON object.
func (f kubeFixture) connect(t *testing.T, arguments string, env ...string) (*claudie.Client, error) {
	t.Helper()
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		t.Setenv(name, f.fill(value))
	}
	block, err := ctyjson.Unmarshal([]byte("{"+f.fill(arguments)+"}"), kubernetesSchema().Elem.(*schema.Resource).CoreConfigSchema().ImpliedType())
	require.NoError(t, err)
	config, err := kubernetesConfig(attr.NewConfig(block), f.dir)
	if err != nil {
		return nil, err
	}
	cluster, err := kube.New(config, client.Options{})
	return claudie.New(cluster), err
}

func (f kubeFixture) reach(t *testing.T, arguments string, env ...string) error {
	t.Helper()
	c, err := f.connect(t, arguments, env...)
	if err == nil {
		_, err = c.ListInputManifests(t.Context())
	}
	return err
}

const (
	kubeDirect  = `"host": "URL", "cluster_ca_certificate": "CERT", `
	kubeFiles   = `"config_paths": ["~/clusters", "DIR/users"], `
	kubeContent = `"config_content": "  current-context: c\r\n  contexts: [{name: c, context: {cluster: c, user: u}}]\r\n` +
		`  clusters: [{name: c, cluster: {server: 'URL', certificate-authority: 'DIR/ca.crt'}}]\r\n  users: [{name: u, user: {token: 'TOKEN'}}]\r\n"`
	kubePlugin = `"exec": [{"api_version": "client.authentication.k8s.io/v1", "command": "sh", "args": ["DIR/plugin"], "env": {"FILE": "ROTATED"}}]`
)

func TestKubernetesConnections(t *testing.T) {
	f := startKube(t, sim.Options{})
	const files = "KUBE_CONFIG_PATHS=~/clusters:~/users"
	inPod := []string{"KUBERNETES_SERVICE_HOST=127.0.0.1", "KUBERNETES_SERVICE_PORT=PORT"}
	for name, c := range map[string]struct {
		block string
		env   []string
		fails string
	}{
		"host and token":            {block: kubeDirect + `"token": "TOKEN"`},
		"as people type them":       {block: `"host": " HOST/\n", "cluster_ca_certificate": "CERT", "token": "TOKEN\r\n"`},
		"variables alone":           {env: []string{"KUBE_HOST=URL", "KUBE_TOKEN=TOKEN", "KUBE_CLUSTER_CA_CERT_DATA=PEM"}},
		"insecure":                  {env: []string{"KUBE_HOST=URL", "KUBE_TOKEN=TOKEN", "KUBE_INSECURE=True"}},
		"merged files":              {block: kubeFiles + `"config_context": "good"`},
		"merged files by variable":  {env: []string{files, "KUBE_CTX=good"}},
		"another user":              {env: []string{files, "KUBE_CTX_AUTH_INFO=good"}},
		"a token over the file's":   {block: kubeFiles + `"token": "TOKEN"`},
		"a plugin over any token":   {block: kubeFiles + kubePlugin, env: []string{"KUBE_TOKEN=stale"}},
		"the block over a variable": {block: kubeFiles + `"config_context": "good"`, env: []string{"KUBE_CONFIG_PATH=/nowhere", "KUBE_CTX=bad"}},
		"a kubeconfig as text":      {block: kubeContent, env: []string{"KUBE_CONFIG_PATH=/nowhere"}},
		"text in a pod":             {block: kubeContent, env: []string{"KUBERNETES_SERVICE_HOST=127.0.0.1", "KUBERNETES_SERVICE_PORT=1"}},
		"in a pod":                  {env: inPod},

		"the current context":  {env: []string{files}, fails: "HTTP 401"},
		"another cluster":      {env: []string{files, "KUBE_CTX=good", "KUBE_CTX_CLUSTER=untrusted"}, fails: "certificate"},
		"false over the file":  {block: kubeFiles + `"config_context": "good", "config_context_cluster": "lax", "insecure": false`, fails: "certificate"},
		"another server name":  {block: kubeDirect + `"token": "TOKEN"`, env: []string{"KUBE_TLS_SERVER_NAME=other.test"}, fails: "not other.test"},
		"a token over a pod's": {block: `"token": "stale"`, env: inPod, fails: "HTTP 401"},
		"nothing":              {env: []string{"KUBECONFIG=DIR/users"}, fails: "no cluster is named"},
		"both kinds of path":   {block: kubeFiles + `"config_path": "a"`, fails: "config_path and config_paths are both set"},
		"text and a path":      {block: kubeFiles + kubeContent, fails: "config_content cannot be combined"},
		"too much text":        {block: `"config_content": "` + strings.Repeat("#", client.MaxFileBytes+1) + `"`, fails: "limit of 4 MiB"},
		"too large a file":     {block: `"config_path": "/dev/zero"`, fails: "limit of 4 MiB"},
		"a missing file":       {block: `"config_paths": ["~/clusters", "~/nope"]`, fails: "no such file"},
		"no current context":   {block: `"config_path": "~/clusters"`, fails: "no current-context"},
		"an unknown context":   {block: kubeFiles + `"config_context": "nope"`, fails: `context "nope" does not exist`},
		"text for a path":      {block: `"config_path": "clusters: []\ntoken: TOKEN"`, fails: "not its text"},
		"base64 for PEM":       {block: `"host": "URL", "cluster_ca_certificate": "LS0tLS1CRUdJTg=="`, fails: "use base64decode()"},
		"half a key pair":      {block: kubeDirect + `"client_certificate": "CERT"`, fails: "need each other"},
		"a token in the clear": {block: `"host": "http://HOST", "token": "TOKEN"`, fails: "no credentials are sent"},
		"a bad proxy":          {block: kubeDirect + `"proxy_url": "me:TOKEN@127.0.0.1"`, fails: "must be a URL"},
		"a failing plugin":     {block: kubeDirect + `"exec": [{"api_version": "client.authentication.k8s.io/v1", "command": "false"}]`, fails: "exit code 1"},
	} {
		t.Run(name, func(t *testing.T) {
			err := f.reach(t, c.block, c.env...)
			if c.fails == "" {
				require.NoError(t, err)
				return
			}
			require.ErrorContains(t, err, c.fails)
			assert.NotContains(t, err.Error(), f.token)
		})
	}
}

func TestKubernetesBasicLoginAndClientCertificate(t *testing.T) {
	f := startKube(t, sim.Options{RequireClientCert: true})
	require.ErrorContains(t, f.reach(t, kubeDirect+`"token": "TOKEN"`), "certificate required")
	const pair = kubeDirect + `"client_certificate": "CERT", "client_key": "KEY", `
	require.NoError(t, f.reach(t, pair+`"token": "TOKEN"`))

	f.ForgetRequests()
	f.Fault(sim.Fault{Kind: sim.Error, System: simkube.System, Status: http.StatusForbidden, Message: "wrong password hunter2"})
	require.ErrorContains(t, f.reach(t, pair+`"username": "me"`, "KUBE_PASSWORD=hunter2"), "wrong password [redacted]")
	assert.Equal(t, "Basic "+base64.StdEncoding.EncodeToString([]byte("me:hunter2")), f.Requests()[0].Header.Get("Authorization"))
}

func TestKubernetesPluginRunsOnceAndAgainAfterExpiry(t *testing.T) {
	f := startKube(t, sim.Options{})
	c, err := f.connect(t, kubeDirect+kubePlugin)
	require.NoError(t, err)
	for i, want := range []int{1, 1, 2} {
		if i == 2 {
			f.Fault(sim.Fault{Kind: sim.TokenExpiry, System: simkube.System})
		}
		_, err = c.ListInputManifests(t.Context())
		require.NoError(t, err)
		runs, err := os.ReadFile(filepath.Join(f.dir, "runs"))
		require.NoError(t, err)
		assert.Equal(t, want, strings.Count(string(runs), "run"))
	}

	// This plugin runs until the test's folder is removed.
	c, err = f.connect(t, kubeDirect+`"exec": [{"api_version": "client.authentication.k8s.io/v1", "command": "sh", "args": ["-c", "while [ -d DIR ]; do sleep 0.1; done"]}]`)
	require.NoError(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	_, err = c.ListInputManifests(ctx)
	assert.ErrorIs(t, err, context.DeadlineExceeded)
}

func TestKubernetesProxyURL(t *testing.T) {
	f := startKube(t, sim.Options{})
	tunnels := make(chan string, 10)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		tunnels <- r.Method + " " + r.Host
		server, err := new(net.Dialer).DialContext(r.Context(), "tcp", f.Host)
		if !assert.NoError(t, err) {
			return
		}
		defer server.Close()
		caller, _, err := http.NewResponseController(w).Hijack()
		if !assert.NoError(t, err) {
			return
		}
		defer caller.Close()
		_, _ = io.WriteString(caller, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(server, caller) }()
		_, _ = io.Copy(caller, server)
	}))
	defer proxy.Close()
	require.NoError(t, f.reach(t, kubeDirect+`"token": "TOKEN"`, "KUBE_PROXY_URL="+proxy.URL))
	require.Len(t, tunnels, 1)
	assert.Equal(t, "CONNECT "+f.Host, <-tunnels)
}

func TestKubernetesInEnvironment(t *testing.T) {
	f := startKube(t, sim.Options{})
	assert.False(t, kubernetesInEnvironment(f.dir))
	t.Setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
	t.Setenv("KUBERNETES_SERVICE_PORT", f.fill("PORT"))
	assert.True(t, kubernetesInEnvironment(f.dir))
	assert.False(t, kubernetesInEnvironment(t.TempDir()), "a pod with no token")
	t.Setenv("KUBE_CONFIG_PATH", f.api.KubeconfigFile)
	assert.True(t, kubernetesInEnvironment(t.TempDir()))
}

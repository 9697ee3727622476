package provider

import (
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	simtmc "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

type env = map[string]string

// readPools reads one pool through several data sources, which needs no apply.
const readPools = `data "fleetpool_tmc_cluster_node_pool" "this" {
  count                   = 3
  management_cluster_name = "supervisor-1"
  provisioner_name        = "team-a"
  cluster_name            = "demo"
  name                    = "workers"
}
`

func tmcWorkspace(t *testing.T, cli acctest.CLI, opts sim.Options) (*acctest.Workspace, acctest.Sim) {
	t.Helper()
	server := acctest.StartSim(t, opts)
	api := simtmc.New(server.Server)
	api.Seed()
	api.AddPool(simtmc.Pool{FullName: simtmc.Demo.Pool("workers")})
	return acctest.NewWorkspace(t, cli, server.Env()).Config(readPools), server
}

func withBlock(body string) string {
	return readPools + "provider \"fleetpool\" {\ntmc {\n" + body + "\n}\n}\n"
}

func TestTMCSettings(t *testing.T) {
	t.Parallel()
	saasOnly := env{"OIDC_ISSUER": "", "TMC_SM_USERNAME": "", "TMC_SM_PASSWORD": "", "VMW_CLOUD_API_TOKEN": simtmc.APIToken + "\n"}
	// HOST stands for the simulator's address.
	for name, c := range map[string]struct {
		env     env
		block   string
		logins  int
		failure string
	}{
		"self-managed variables alone": {logins: 2},
		"variables as people save them": {logins: 2, env: env{
			"TMC_ENDPOINT": "HTTPS://HOST/\r\n", "OIDC_ISSUER": "http://HOST/provider/pinniped/", "TMC_SM_PASSWORD": simtmc.Password + "\n",
		}},
		"SaaS variables":           {logins: 1, env: saasOnly},
		"token in the block wins":  {logins: 1, block: `vmw_cloud_api_token = "` + simtmc.APIToken + `"`},
		"self_managed block wins":  {logins: 2, env: env{"VMW_CLOUD_API_TOKEN": "x"}, block: "self_managed {}"},
		"unverified by variable":   {logins: 2, env: env{"CA_FILE": "", "INSECURE_ALLOW_UNVERIFIED_SSL": "True"}},
		"verified by the block":    {env: env{"CA_FILE": "", "INSECURE_ALLOW_UNVERIFIED_SSL": "true"}, block: "insecure_allow_unverified_ssl = false", failure: "unknown authority"},
		"wrong password":           {logins: 1, env: env{"TMC_SM_PASSWORD": "hunter2"}, failure: "access_denied: the credentials were not accepted (check the username and password)"},
		"wrong token":              {logins: 1, block: `vmw_cloud_api_token = "hunter2"`, failure: "with vmw_cloud_api_token: invalid_grant: unknown refresh token [redacted]"},
		"both logins in the block": {block: "vmw_cloud_api_token = \"x\"\nself_managed {}", failure: "two different logins"},
		"both in the environment":  {env: env{"VMW_CLOUD_API_TOKEN": "x"}, failure: "the environment has both"},
		"part of a login":          {env: env{"TMC_SM_PASSWORD": ""}, failure: "also needs password (or TMC_SM_PASSWORD)"},
		"no endpoint":              {env: env{"TMC_ENDPOINT": ""}, failure: "endpoint (or TMC_ENDPOINT) is not set"},
		"unreadable CA file":       {block: `ca_file = "absent.pem"`, failure: "ca_file (or CA_FILE) must be the path of a readable file"},
		"CA file that is not PEM":  {block: `ca_file = "main.tf"`, failure: "ca_file (or CA_FILE) holds no certificate"},
		"certificate with no key":  {block: `client_auth_cert_file = "main.tf"`, failure: "needs client_auth_key or client_auth_key_file"},
		"key text given as a path": {env: env{"CLIENT_AUTH_KEY_FILE": "-----BEGIN hunter2"}, failure: "PEM text goes in client_auth_key"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w, server := tmcWorkspace(t, acctest.Latest, sim.Options{})
			for name, value := range c.env {
				w.Env[name] = strings.ReplaceAll(value, "HOST", server.Host)
			}
			if c.block != "" {
				w.Config(withBlock(c.block))
			}
			if c.failure == "" {
				w.PlansNothing()
				assert.Len(t, server.Requests().Calls(), 3)
			} else {
				assert.NotContains(t, w.PlanFails(c.failure).Text, "hunter2")
				assert.Empty(t, server.Requests().Calls())
			}
			assert.Len(t, server.Requests().Logins(), c.logins)
		})
	}
}

func TestTMCBlockAloneWithMutualTLS(t *testing.T) {
	acctest.Each(t, acctest.Ends, func(t *testing.T, cli acctest.CLI) {
		w, server := tmcWorkspace(t, cli, sim.Options{RequireClientCert: true})
		w.PlanFails("certificate required")

		maps.DeleteFunc(w.Env, func(name, _ string) bool { return name != "HOME" })
		w.WriteFile("cert.pem", strings.ReplaceAll(string(server.Identity.CertPEM), "\n", "\r\n"))
		w.WriteFile("key.pem", string(server.Identity.KeyPEM))
		common := fmt.Sprintf("endpoint = %q\nproject_id = \"p-1\"\nself_managed {\noidc_issuer = %q\nusername = %q\npassword = %q\n}\n",
			server.URL+"/", server.Host, simtmc.Username, simtmc.Password)
		for _, tls := range []string{
			"ca_file = \"cert.pem\"\nclient_auth_cert_file = \"cert.pem\"\nclient_auth_key_file = \"key.pem\"",
			"ca_file = \"absent\"\nca_cert = file(\"cert.pem\")\nclient_auth_cert = file(\"cert.pem\")\nclient_auth_key = file(\"key.pem\")",
		} {
			server.ForgetRequests()
			w.Config(withBlock(common + tls)).Must("plan")
			require.NotEmpty(t, server.Requests().Calls())
			header := server.Requests().Calls()[0].Header
			assert.Equal(t, "p-1", header.Get("X-Project-Id"))
			assert.Contains(t, header.Get("User-Agent"), "terraform-provider-fleetpool/")
		}
	})
}

func TestTMCLoginAndCallsGoThroughTheProxy(t *testing.T) {
	t.Parallel()
	w, server := tmcWorkspace(t, acctest.Latest, sim.Options{})
	var tunnels atomic.Int32
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "CONNECT "+sim.ProxiedHost+":443", r.Method+" "+r.Host)
		tunnels.Add(1)
		upstream, err := new(net.Dialer).DialContext(r.Context(), "tcp", server.Host)
		if !assert.NoError(t, err) {
			return
		}
		defer upstream.Close()
		downstream, _, err := http.NewResponseController(w).Hijack()
		if !assert.NoError(t, err) {
			return
		}
		defer downstream.Close()
		_, _ = io.WriteString(downstream, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(downstream, upstream) }()
		_, _ = io.Copy(upstream, downstream)
	}))
	defer proxy.Close()

	maps.Copy(w.Env, env{"HTTPS_PROXY": proxy.URL, "TMC_ENDPOINT": sim.ProxiedHost, "OIDC_ISSUER": sim.ProxiedHost})
	w.PlansNothing()
	assert.Len(t, server.Requests(), 5)
	assert.Positive(t, tunnels.Load())
}

func TestRequestRateIsCapped(t *testing.T) {
	t.Parallel()
	w, server := tmcWorkspace(t, acctest.Latest, sim.Options{})
	started := time.Now()
	w.Config(readPools + `provider "fleetpool" { max_requests_per_second = 2 }`).PlansNothing()
	require.Len(t, server.Requests(), 5)
	// A lower bound, which a slow machine cannot break.
	assert.GreaterOrEqual(t, server.Requests()[4].At.Sub(started), 2*time.Second)
}

func TestUnusedSystemsNeedNoCredentials(t *testing.T) {
	acctest.Each(t, acctest.Ends, func(t *testing.T, cli acctest.CLI) {
		w := acctest.NewWorkspace(t, cli, env{"CA_FILE": filepath.Join(t.TempDir(), "absent")})
		w.Config("provider \"fleetpool\" {}\n"+poolConfig("small", 1)).Plans("fleetpool_tmc_cluster_node_pool.this", acctest.Create)
	})
}

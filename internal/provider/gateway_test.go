package provider

import (
	"context"
	"crypto/tls"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/listing"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	simocm "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/ocm"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

// gateway stands in front of the simulator, and returns the variables that lead through it.
// It passes on each request that intercept does not answer.
func gateway(t *testing.T, server acctest.Sim, intercept func(http.ResponseWriter, *http.Request) (answered bool)) env {
	t.Helper()
	target, err := url.Parse(server.PlainURL)
	require.NoError(t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !intercept(w, r) {
			proxy.ServeHTTP(w, r)
		}
	})
	identity, err := tls.X509KeyPair(server.Identity.CertPEM, server.Identity.KeyPEM)
	require.NoError(t, err)
	plain, secure := httptest.NewServer(handler), httptest.NewUnstartedServer(handler)
	secure.TLS = &tls.Config{Certificates: []tls.Certificate{identity}}
	secure.StartTLS()
	// Keystone's catalog must lead through the gateway too.
	proxy.ModifyResponse = func(resp *http.Response) error {
		body, err := io.ReadAll(resp.Body)
		resp.Body = io.NopCloser(strings.NewReader(strings.ReplaceAll(string(body), server.PlainURL, plain.URL)))
		resp.Header.Del("Content-Length")
		return err
	}
	t.Cleanup(plain.Close)
	t.Cleanup(secure.Close)

	variables := env{}
	for name, value := range server.Env() {
		variables[name] = strings.NewReplacer(server.PlainURL, plain.URL, server.Host, secure.Listener.Addr().String()).Replace(value)
	}
	variables["KUBE_HOST"] = secure.URL
	return variables
}

const oneOfEachSystem = `
resource "fleetpool_rosa_machine_pool" "this" {
  cluster      = "classic"
  name         = "workers"
  machine_type = "m6i.2xlarge"
  replicas     = 3
}
resource "fleetpool_pf9_cluster" "this" {
  name                      = "workers"
  master_nodes              = ["NODE"]
  allow_workloads_on_master = true
}
resource "fleetpool_claudie_input_manifest" "this" {
  settle_time = "1ms"
  metadata {
    name      = "workers"
    namespace = "claudie"
  }
  spec {
    node_pools {
      static {
        name = "control"
        nodes {
          endpoint = "192.0.2.1"
          secret_ref {
            name      = "key"
            namespace = "claudie"
          }
        }
      }
    }
    kubernetes {
      clusters {
        name    = "prod"
        version = "1.34.1"
        network = "192.168.2.0/24"
        pools {
          control = ["control"]
          compute = []
        }
      }
    }
  }
}
`

func TestWrongBasePathLosesNothing(t *testing.T) {
	acctest.Each(t, acctest.Ends, func(t *testing.T, cli acctest.CLI) {
		server, world := acctest.StartWorld(t, sim.Options{})
		// This body is a not-found in the error format of TMC, Platform9 and Kubernetes alike.
		wrong := gateway(t, server, func(w http.ResponseWriter, r *http.Request) bool {
			missing := strings.HasPrefix(r.URL.Path, "/wrong/") || strings.HasPrefix(r.URL.Path, "/qbert/")
			if missing {
				sim.WriteJSON(w, http.StatusNotFound, map[string]any{"kind": "Status", "code": 5, "message": "Not Found"})
			}
			return missing
		})
		wrong["TMC_ENDPOINT"] += "/wrong"
		wrong["KUBE_HOST"] += "/wrong"
		wrong["RHCS_URL"] += simocm.Prefix

		w := acctest.NewWorkspace(t, cli, server.Env())
		w.Config(poolConfig("small", 1) + strings.Replace(oneOfEachSystem, "NODE", world.PF9.AddNodes(1)[0], 1)).Apply()
		right := maps.Clone(w.Env)
		maps.Copy(w.Env, wrong)
		server.ForgetRequests()
		for _, command := range [][]string{{"refresh"}, {"destroy", "-auto-approve", "-refresh=false"}} {
			w.Start(command...).Fails(wrong["TMC_ENDPOINT"]+"/v1alpha1/", wrong["RHCS_URL"]+simocm.Prefix, wrong["DU_FQDN"]+"/qbert/", wrong["KUBE_HOST"]+"/version")
			require.Len(t, w.State(), 4)
		}

		w.Env = right
		for _, system := range []string{"tmc", "rosa", "pf9", "kubernetes"} {
			// The fault is refused unless the object is still there.
			server.Fault(sim.Fault{Kind: sim.DeletedElsewhere, System: system, Name: "workers"})
		}
		w.Must("refresh")
		assert.Empty(t, w.State())
	})
}

func TestDrippingReplyEndsWithItsContext(t *testing.T) {
	login := regexp.MustCompile(`/oauth2/|/auth/tokens|/aws/sts|` + simocm.TokenPath)
	for name, inLogin := range map[string]bool{"login": true, "read": false} {
		t.Run(name, func(t *testing.T) {
			server, _ := acctest.StartWorld(t, sim.Options{})
			dripping := make(chan struct{}, 100)
			variables := gateway(t, server, func(w http.ResponseWriter, r *http.Request) bool {
				if login.MatchString(r.URL.Path) != inLogin && !strings.HasPrefix(r.URL.Path, "/apis/") {
					return false
				}
				dripping <- struct{}{}
				for t.Context().Err() == nil && r.Context().Err() == nil && http.NewResponseController(w).Flush() == nil {
					_, _ = io.WriteString(w, " ")
					time.Sleep(10 * time.Millisecond)
				}
				return true
			})
			setEnv(t, variables)
			for _, kind := range []string{"tmc_cluster_group", "rosa_machine_pool", "ec2_fleet", "pf9_cluster", "claudie_input_manifest"} {
				for len(dripping) > 0 {
					<-dripping
				}
				ctx, cancel := context.WithCancelCause(t.Context())
				ended := make(chan error, 1)
				go func() {
					_, err := NewEstate("test").List(ctx, "fleetpool_"+kind, listing.Scope{})
					ended <- err
				}()
				select {
				case <-dripping:
				case err := <-ended:
					require.FailNow(t, "it ended before the reply began", "%s: %v", kind, err)
				}
				cancel(context.DeadlineExceeded)
				select {
				case err := <-ended:
					assert.ErrorIs(t, err, context.DeadlineExceeded, kind)
				case <-time.After(30 * time.Second): // Less than the limit of one attempt.
					require.FailNow(t, "it outlasted its context", kind)
				}
			}
		})
	}
}

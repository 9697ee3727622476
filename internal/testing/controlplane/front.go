package controlplane

import (
	"bytes"
	"context"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

// front passes requests on to the API server with the caller's own credentials, and logs them.
// It changes them only to keep the tests that share a control plane apart.
type front struct {
	*httptest.Server
	plane   *Plane
	target  *url.URL
	cluster string

	mu       sync.Mutex
	requests sim.Requests
	onReply  func(sim.Request)
}

func startFront(tb testing.TB, p *Plane, cluster string) *front {
	tb.Helper()
	target, err := url.Parse(p.URL)
	require.NoError(tb, err)
	f := &front{plane: p, target: target, cluster: cluster}
	f.Server = httptest.NewUnstartedServer(f)
	f.Config.ErrorLog, f.EnableHTTP2 = log.New(io.Discard, "", 0), true // Killed clients are expected.
	f.StartTLS()
	tb.Cleanup(f.Close)
	tb.Cleanup(f.CloseClientConnections) // Or Close would wait for open watches.
	return f
}

func (f *front) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	entry := sim.Request{System: sim.Workload, Method: r.Method, Path: r.URL.Path, Query: map[string]string{}, Body: body, At: time.Now()}
	for key, values := range r.URL.Query() {
		entry.Query[key] = values[0]
	}
	f.confine(r, body)
	proxy := httputil.ReverseProxy{
		Transport: f.plane.Transport(),
		ErrorLog:  f.Config.ErrorLog,
		Rewrite:   func(r *httputil.ProxyRequest) { r.SetURL(f.target) },
		ModifyResponse: func(reply *http.Response) error {
			entry.Status = reply.StatusCode
			f.record(entry)
			return nil
		},
	}
	if r.Method != http.MethodGet {
		// An eviction that is cut off half way can leave its budget charged for 2 minutes, which a test would wait out.
		ctx, cancel := context.WithCancel(context.WithoutCancel(r.Context()))
		defer cancel()
		r = r.WithContext(ctx)
	}
	proxy.ServeHTTP(w, r)
}

// confine hides the objects of other tests from lists and watches, and moves the Leases of the namespace default to the cluster's own.
func (f *front) confine(r *http.Request, body []byte) {
	query := r.URL.Query()
	narrow := func(selector, term string) {
		query.Set(selector, strings.TrimPrefix(query.Get(selector)+","+term, ","))
	}
	switch path.Base(r.URL.Path) {
	case "nodes", "machines", "machinesets":
		narrow("labelSelector", ClusterLabel+"="+f.cluster)
	case "pods", "services", "persistentvolumeclaims", "deployments", "replicasets", "statefulsets", "daemonsets", "poddisruptionbudgets":
		narrow("fieldSelector", "metadata.namespace="+f.cluster)
	}
	r.URL.RawQuery = query.Encode()
	if name, isLease := strings.CutPrefix(r.URL.Path, collection(leaseAPI, "default", "Lease")); isLease {
		r.URL.Path = collection(leaseAPI, f.cluster, "Lease") + name
		body = bytes.Replace(body, []byte(`"namespace":"default"`), fmt.Appendf(nil, `"namespace":%q`, f.cluster), 1)
	}
	r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
}

func (f *front) record(entry sim.Request) {
	f.mu.Lock()
	f.requests = append(f.requests, entry)
	onReply := f.onReply
	f.mu.Unlock()
	if onReply != nil {
		onReply(entry)
	}
}

// Kubeconfig writes a kubeconfig for a login that has these roles, and returns its path.
func (c *Cluster) Kubeconfig(roles Roles) string { return c.kubeconfig(c.plane.tokens[roles]) }

// AdminKubeconfig is [Cluster.Kubeconfig] for the administrator.
func (c *Cluster) AdminKubeconfig() string { return c.kubeconfig(c.plane.Token) }

func (c *Cluster) kubeconfig(token string) string {
	file := filepath.Join(c.tb.TempDir(), "kubeconfig")
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: c.front.Certificate().Raw})
	require.NoError(c.tb, os.WriteFile(file, acctest.Kubeconfig(c.front.URL, authority, token), 0o600))
	return file
}

// Block is a workload_cluster block for the provider's configuration.
func (c *Cluster) Block(name string, roles Roles) string {
	return fmt.Sprintf("workload_cluster {\n  name        = %q\n  config_path = %q\n}\n", name, c.Kubeconfig(roles))
}

// Requests returns what was asked through a kubeconfig since the last [Cluster.ForgetRequests].
func (c *Cluster) Requests() sim.Requests {
	c.front.mu.Lock()
	defer c.front.mu.Unlock()
	return slices.Clone(c.front.requests)
}

// ForgetRequests empties what [Cluster.Requests] returns.
func (c *Cluster) ForgetRequests() {
	c.front.mu.Lock()
	defer c.front.mu.Unlock()
	c.front.requests = nil
}

// OnReply has a function called after the server has answered a request, and before the client has the answer.
func (c *Cluster) OnReply(call func(sim.Request)) {
	c.front.mu.Lock()
	defer c.front.mu.Unlock()
	c.front.onReply = call
}

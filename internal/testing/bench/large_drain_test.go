package bench

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim/workload"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

// paddedCluster is the simulator's cluster, whose every list goes on with the pages of a [largeCluster].
type paddedCluster struct {
	filler *largeCluster
	proxy  *httputil.ReverseProxy

	mu    sync.Mutex
	lists map[string]int
}

func isWholeList(r *http.Request) bool {
	return r.URL.Query().Has("limit") && !r.URL.Query().Has("fieldSelector")
}

func startPaddedCluster(b *testing.B, server acctest.Sim, api *workload.API, nodes int) *paddedCluster {
	target, err := url.Parse(api.URL)
	require.NoError(b, err)
	authority, err := os.ReadFile(server.CAFile)
	require.NoError(b, err)
	trusted := x509.NewCertPool()
	require.True(b, trusted.AppendCertsFromPEM(authority))

	api.Switch(func(switches *workload.Switches) { switches.PageSize = 100000 })
	c := &paddedCluster{filler: startLargeCluster(b, nodes), lists: map[string]int{}}
	c.proxy = &httputil.ReverseProxy{
		Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: trusted, MinVersion: tls.VersionTLS13}}, ErrorLog: log.New(io.Discard, "", 0),
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(target)
			if isWholeList(r.In) {
				r.Out.URL.RawQuery = "limit=100000"
			}
		},
		ModifyResponse: goOnWithFiller,
	}
	front := httptest.NewTLSServer(c)
	b.Cleanup(front.Close)
	b.Cleanup(front.CloseClientConnections)
	own := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw})
	require.NoError(b, os.WriteFile(c.filler.kubeconfig, acctest.Kubeconfig(front.URL, own, api.Token()), 0o600))
	return c
}

func goOnWithFiller(reply *http.Response) error {
	if !isWholeList(reply.Request) {
		return nil
	}
	var list struct {
		Metadata map[string]string `json:"metadata"`
		Items    json.RawMessage   `json:"items"`
	}
	if err := json.NewDecoder(reply.Body).Decode(&list); err != nil {
		return err
	}
	list.Metadata["continue"] = "0"
	text, err := json.Marshal(list)
	reply.Body = io.NopCloser(bytes.NewReader(text))
	reply.Header.Del("Content-Length")
	return err
}

func (c *paddedCluster) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Query().Has("continue") {
		c.filler.ServeHTTP(w, r)
		return
	}
	if isWholeList(r) {
		c.mu.Lock()
		c.lists[r.URL.Path]++
		c.mu.Unlock()
	}
	c.proxy.ServeHTTP(w, r)
}

// mostLists is how often the kind that was listed most has been, since the last call.
func (c *paddedCluster) mostLists() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	defer clear(c.lists)
	return slices.Max(slices.Collect(maps.Values(c.lists)))
}

func BenchmarkDrainInALargeCluster(b *testing.B) {
	const leaving, apps = 50, 10
	server, world := acctest.StartWorld(b, sim.Options{Settle: 400 * time.Millisecond})
	c := startPaddedCluster(b, server, world.Workload, 5000)
	providerBlock := fmt.Sprintf("provider \"fleetpool\" {\nworkload_cluster {\nname = \"bench\"\nconfig_path = %q\n}\n}\n", c.filler.kubeconfig)
	old, room := joiningPools("old", 1, leaving, "nodes {\ncluster = \"bench\"\ndrain { batch_size = 5 }\n}"), joiningPools("new", 1, leaving, "")

	w := ours(b, server.Env(), providerBlock+old)
	w.Apply()
	for i := range apps {
		require.NoError(b, world.Workload.Run(workload.App{Name: fmt.Sprint("shop-", i), Replicas: leaving * podsPerNode / apps, On: []string{"old-0", "new-0"}}))
	}
	w.Config(providerBlock + old + room).Apply()
	w.Config(providerBlock+room).Must("plan", "-out=plan")
	c.mostLists()
	spent := w.measure("apply", "plan")

	for name, report := range world.Workload.Reports() {
		require.Equal(b, []int{leaving * podsPerNode / apps, 0}, []int{report.Evicted, report.Lost}, name)
	}
	figure("Drain 50 Nodes with 1,500 pods, among 5,000 more with 150,000: seconds", spent.seconds)
	atMost("  cluster-wide lists of any one kind", float64(c.mostLists()), 1)
	atMost("  provider's peak memory, MiB", spent.peakMiB, 500)
}

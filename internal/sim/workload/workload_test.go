package workload_test

import (
	"crypto/tls"
	"crypto/x509"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim/workload"
)

// rack is a system that only runs machines.
type rack struct {
	sim.System
	mu    sync.Mutex
	names []string
}

func (*rack) Name() string        { return "rack" }
func (*rack) Routes() []sim.Route { return nil }

func (r *rack) Machines() (all []sim.Machine) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, name := range r.names {
		all = append(all, sim.Machine{ID: name, System: "rack", Cluster: "c", NodeName: name, Zone: "zone-" + name})
	}
	return all
}

func (r *rack) run(names ...string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.names = names
}

type cluster struct {
	*workload.API
	t      *testing.T
	server *sim.Server
	rack   *rack
	client *http.Client
}

func start(t *testing.T, machines ...string) cluster {
	server, err := sim.Start(sim.Options{CAFile: filepath.Join(t.TempDir(), "ca")})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, server.Close()) })
	c := cluster{t: t, server: server, rack: &rack{names: machines}}
	server.Mount(c.rack)
	c.API, err = workload.Mount(server)
	require.NoError(t, err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(server.Identity.CertPEM)
	c.client = &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}}}
	return c
}

// send takes a path under /api/v1 unless it begins with a slash.
func (c cluster) send(method, path, body string) *http.Response {
	c.t.Helper()
	if !strings.HasPrefix(path, "/") {
		path = "/api/v1/" + path
	}
	req, err := http.NewRequestWithContext(c.t.Context(), method, c.URL+path, strings.NewReader(body))
	require.NoError(c.t, err)
	req.Header.Set("Authorization", "Bearer "+c.Token())
	req.Header.Set("Content-Type", map[string]string{"PATCH": "application/merge-patch+json", "POST": "application/json"}[method])
	resp, err := c.client.Do(req)
	require.NoError(c.t, err)
	return resp
}

func (c cluster) expect(status int, method, path, body string) string {
	c.t.Helper()
	resp := c.send(method, path, body)
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	require.NoError(c.t, err)
	require.Equal(c.t, status, resp.StatusCode, "%s %s: %s", method, path, text)
	return string(text)
}

func (c cluster) evict(status int, pod, query, options string) string {
	c.t.Helper()
	return c.expect(status, "POST", "namespaces/default/pods/"+pod+"/eviction"+query,
		`{"apiVersion":"policy/v1","kind":"Eviction","metadata":{"name":"`+pod+`"},"deleteOptions":{`+options+`}}`)
}

func TestEvictionKeepsTheBudget(t *testing.T) {
	c := start(t, "a", "b")
	require.NoError(t, c.Run(
		workload.App{Name: "db", Kind: workload.StatefulSet, Replicas: 2, MinAvailable: 1, On: []string{"a"}},
		workload.App{Name: "twice", Kind: workload.Unmanaged, SecondBudget: true},
	))
	c.expect(200, "PATCH", "nodes/a", `{"spec":{"unschedulable":true}}`)

	c.evict(201, "db-0", "?dryRun=All", "")
	c.evict(409, "db-0", "", `"preconditions":{"uid":"other"}`)
	c.evict(400, "db-0", "", `"grace":1`)
	c.evict(404, "db-9", "", "")
	assert.NotContains(t, c.evict(500, "twice-0", "", ""), "reason")
	assert.Zero(t, c.Reports()["db"].Evicted)

	c.evict(201, "db-0", "", "")
	assert.Contains(t, c.evict(429, "db-1", "", ""), "The disruption budget db needs 1 healthy pods and has 1 currently")
	assert.Contains(t, c.expect(200, "GET", "pods?fieldSelector=spec.nodeName=", ""),
		"0/2 nodes are available: 1 node(s) didn't match Pod's node affinity/selector, 1 node(s) were unschedulable.")
	c.expect(200, "PATCH", "nodes/a", `{"spec":{"unschedulable":null}}`)
	assert.Equal(t, workload.Report{Ready: 2, FewestReady: 1, Evicted: 1, Nodes: []string{"a", "a"}}, c.Reports()["db"])

	require.NoError(t, c.server.Inject(sim.Fault{Kind: sim.EvictionBlocked, System: workload.System, Name: "a"}))
	assert.Contains(t, c.evict(429, "db-1", "", ""), "needs 2 healthy pods and has 2")
	c.server.ClearFaults()
	c.evict(201, "db-1", "", "")
}

func TestPodsEndWithTheirMachine(t *testing.T) {
	c := start(t, "a")
	require.NoError(t, c.SetSwitches([]byte(`{"apps":[{"name":"web","replicas":3,"min_available":2},{"name":"logs","kind":"DaemonSet"}]}`)))
	c.rack.run("b", "c")
	c.Observe()
	assert.Equal(t, workload.Report{Ready: 3, Lost: 3, Nodes: []string{"b", "b", "c"}}, c.Reports()["web"])
	assert.Equal(t, []string{"b", "c"}, c.Reports()["logs"].Nodes)

	require.ErrorContains(t, c.SetSwitches([]byte(`{"apps":[{"name":"web","kind":"CronJob"}]}`)), `app "web": kind must be one of`)
	require.NoError(t, c.SetSwitches([]byte(`{"page_size":2}`)))
	assert.Len(t, c.Reports(), 2)
}

func TestAPodNeverEndsOnADeadNode(t *testing.T) {
	c := start(t, "a")
	require.NoError(t, c.Run(workload.App{Name: "db", Kind: workload.StatefulSet, Stop: sim.Duration(time.Nanosecond)}))
	require.NoError(t, c.server.Inject(sim.Fault{Kind: sim.NodeNotReady, System: workload.System, Message: sim.KubeletSilent}))
	c.evict(201, "db-0", "", "")
	assert.Contains(t, c.expect(200, "GET", "pods", ""), "deletionTimestamp")
	assert.Contains(t, c.expect(200, "GET", "nodes", ""), `"status":"Unknown"`)
}

func TestNodePatchesAndFaults(t *testing.T) {
	c := start(t, "a")
	require.NoError(t, c.server.Inject(sim.Fault{Kind: sim.NodeNeverJoins, System: workload.System}))
	c.rack.run("a", "b", "c")
	assert.Empty(t, c.Nodes("b"))
	assert.Len(t, c.Nodes(""), 2)
	c.expect(404, "PATCH", "nodes/b", `{}`)
	c.server.ClearFaults()
	assert.Len(t, c.Nodes(""), 3)

	const patch = `{"metadata":{"labels":{"k":"v","kubernetes.io/os":null}},"spec":{"unschedulable":true}}`
	c.expect(422, "PATCH", "nodes/a", `{"metadata":{"uid":"other"}}`)
	c.expect(400, "PATCH", "nodes/a", `{"spec":{"cordoned":true}}`)
	c.expect(200, "PATCH", "nodes/a?dryRun=All", patch)
	assert.False(t, c.Nodes("a")[0].Spec.Unschedulable)
	c.expect(200, "PATCH", "nodes/a", patch)
	assert.True(t, c.Nodes("a")[0].Spec.Unschedulable)
	assert.Equal(t, map[string]string{"k": "v", "kubernetes.io/hostname": "a", "kubernetes.io/arch": "amd64", "topology.kubernetes.io/zone": "zone-a"}, c.Nodes("a")[0].Metadata.Labels)
	c.expect(400, "GET", "nodes?fieldSelector=spec.providerID=x", "")
}

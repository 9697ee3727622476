// Package checks simulates what a health_check asks: an app's URL, and a Prometheus server with two metrics.
package checks

import (
	"crypto/rand"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim/workload"
)

// System is the API's name in faults and in the request log.
const System = sim.Checks

// URLVariable names [API.URL] in the env file.
const URLVariable = "FLEETPOOL_SIM_CHECKS_URL"

const (
	base = "/checks"
	// badErrors is the metric errors under a fault.
	badErrors = 100
)

// selector is all of PromQL that it knows: a metric, which may be narrowed to one app.
var selector = regexp.MustCompile(`^\s*([a-z_]+)(?:\{app="([a-z0-9-]+)"\})?\s*$`)

// Switches are what differs between servers.
type Switches struct {
	// Token, if set, is the bearer token that every request must have.
	Token string `json:"token"`
}

// API is the simulated endpoints.
type API struct {
	// URL is that of the Prometheus server. URL/healthy is one for a GET, and URL/healthy/APP fails while the app has no Ready pod.
	URL string

	server *sim.Server
	apps   func() map[string]workload.Report

	mu       sync.Mutex
	switches Switches
}

// Mount serves the checks of the apps that reports gives.
func Mount(server *sim.Server, reports func() map[string]workload.Report) *API {
	a := &API{URL: server.PlainURL + base, server: server, apps: reports}
	server.Mount(a)
	return a
}

// Name implements [sim.System].
func (*API) Name() string { return System }

// Env implements [sim.System].
func (a *API) Env() map[string]string { return map[string]string{URLVariable: a.URL} }

// Routes implements [sim.System].
func (a *API) Routes() []sim.Route {
	return []sim.Route{
		{Pattern: "GET " + base + "/healthy", Handler: a.guarded(a.healthy)},
		{Pattern: "GET " + base + "/healthy/{app}", Handler: a.guarded(a.healthy)},
		{Pattern: "GET " + base + "/api/v1/query", Handler: a.guarded(a.query)},
		{Pattern: "POST " + base + "/api/v1/query", Handler: a.guarded(a.query)},
	}
}

func (a *API) guarded(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		a.mu.Lock()
		token := a.switches.Token
		a.mu.Unlock()
		if token != "" && r.Header.Get("Authorization") != "Bearer "+token {
			http.Error(w, "Unauthorized", http.StatusUnauthorized)
			return
		}
		next(w, r)
	}
}

// strikes takes a machine to be in service while it carries a pod or, in a cluster with no apps, while it runs.
func (a *API) strikes(kind sim.Kind, apps map[string]workload.Report) bool {
	carries := map[string]bool{}
	for _, app := range apps {
		for _, node := range app.Nodes {
			carries[node] = true
		}
	}
	machines := a.server.Machines()
	return a.server.StrikesAnswer(kind, func(name string) bool {
		return slices.ContainsFunc(machines, func(m sim.Machine) bool { return m.AnswersTo(name) && (len(apps) == 0 || carries[m.NodeName]) })
	})
}

func (a *API) healthy(w http.ResponseWriter, r *http.Request) {
	apps, name := a.apps(), r.PathValue("app")
	switch app, runs := apps[name]; {
	case name != "" && !runs:
		http.Error(w, "no such app", http.StatusNotFound)
	case name != "" && app.Ready == 0:
		http.Error(w, "no pod is Ready", http.StatusServiceUnavailable)
	case a.strikes(sim.Unhealthy, apps):
		http.Error(w, "unhealthy", http.StatusServiceUnavailable)
	default:
		sim.WriteJSON(w, http.StatusOK, "ok")
	}
}

type sample struct {
	Metric map[string]string `json:"metric"`
	Value  [2]any            `json:"value"`
}

func sampleOf(labels map[string]string, value int) sample {
	return sample{Metric: labels, Value: [2]any{float64(time.Now().UnixMilli()) / 1000, strconv.Itoa(value)}}
}

func (a *API) query(w http.ResponseWriter, r *http.Request) {
	query := r.FormValue("query")
	parts, apps := selector.FindStringSubmatch(query), a.apps()
	if parts == nil {
		a.WriteError(w, r, http.StatusBadRequest, fmt.Sprintf(`parse error: the simulator knows errors, ready_pods and ready_pods{app="NAME"}, not %q`, query))
		return
	}
	result := []sample{}
	switch metric, only := parts[1], parts[2]; {
	case a.strikes(sim.NoData, apps):
	case metric == "errors" && a.strikes(sim.Unhealthy, apps):
		result = append(result, sampleOf(map[string]string{}, badErrors))
	case metric == "errors":
		result = append(result, sampleOf(map[string]string{}, 0))
	case metric == "ready_pods":
		for _, name := range slices.Sorted(maps.Keys(apps)) {
			if only == "" || only == name {
				result = append(result, sampleOf(map[string]string{"app": name}, apps[name].Ready))
			}
		}
	}
	sim.WriteJSON(w, http.StatusOK, map[string]any{"status": "success", "data": map[string]any{"resultType": "vector", "result": result}})
}

// WriteError implements [sim.System].
func (*API) WriteError(w http.ResponseWriter, _ *http.Request, status int, message string) {
	kind := "unavailable"
	if status == http.StatusBadRequest {
		kind = "bad_data"
	}
	sim.WriteJSON(w, status, map[string]string{"status": "error", "errorType": kind, "error": message})
}

// SetSwitches implements [sim.System].
func (a *API) SetSwitches(object []byte) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	return sim.DecodeStrict(object, &a.switches)
}

// ExpireTokens implements [sim.System]. No token passes until another is set.
func (a *API) ExpireTokens() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.switches.Token = rand.Text()
}

// Remove implements [sim.System].
func (*API) Remove(string) bool { return false }

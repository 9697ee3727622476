// Package ocm simulates Red Hat's OpenShift Cluster Manager, as far as ROSA machine pools need it.
package ocm

import (
	"fmt"
	"io"
	"net/http"
	"strconv"
	"sync"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
)

// System is the API's name in faults and in the request log.
const System = "rosa"

// Prefix is the path that every API route starts with.
const Prefix = "/api/clusters_mgmt/v1"

// API is the simulated OCM.
type API struct {
	server *sim.Server

	mu sync.Mutex
	*catalogue
	switches Switches
	tokens   map[string]issued
	clusters map[string]*cluster
	gates    []Gate
	serial   int
}

// New mounts an empty OCM on the server.
func New(server *sim.Server) *API {
	a := &API{server: server, switches: defaultSwitches(server.Settle), tokens: map[string]issued{}, clusters: map[string]*cluster{}}
	a.catalogue = builtinCatalogue()
	server.Mount(a)
	return a
}

// Name implements [sim.System].
func (*API) Name() string { return System }

// Routes implements [sim.System].
func (a *API) Routes() []sim.Route {
	const policies = "/clusters/{cluster}/node_pools/{pool}/upgrade_policies"
	routes := []sim.Route{
		{Pattern: "POST " + TokenPath, Handler: a.login, Login: true},
		a.route("GET", "/clusters", a.listClusters),
		a.route("GET", "/clusters/{cluster}", a.inCluster(a.getCluster)),
		a.route("GET", "/clusters/{cluster}/status", a.inCluster(a.getClusterStatus)),
		a.route("GET", "/clusters/{cluster}/gate_agreements", a.inCluster(a.listAgreements)),
		a.route("POST", "/clusters/{cluster}/gate_agreements", a.inCluster(a.agree)),
		a.route("GET", policies, a.inPool(true, a.listPolicies)),
		a.route("POST", policies, a.inPool(true, a.createPolicy)),
		a.route("GET", policies+"/{policy}", a.inPolicy(a.getPolicy)),
		a.route("PATCH", policies+"/{policy}", a.inPolicy(a.patchPolicy)),
		a.route("DELETE", policies+"/{policy}", a.inPolicy(a.deletePolicy)),
		a.route("GET", "/machine_types", a.listMachineTypes),
		a.route("GET", "/machine_types/{id}", a.getMachineType),
		a.route("GET", "/versions", a.listVersions),
		a.route("GET", "/versions/{id}", a.getVersion),
		a.route("", "/", func(r *http.Request) reply {
			return fail(http.StatusNotFound, "The requested resource '%s' doesn't exist", r.URL.Path)
		}),
	}
	for hosted, pools := range map[bool]string{false: "/clusters/{cluster}/machine_pools", true: "/clusters/{cluster}/node_pools"} {
		routes = append(routes,
			a.route("GET", pools, a.inKind(hosted, a.listPools)),
			a.route("POST", pools, a.inKind(hosted, a.createPool)),
			a.route("GET", pools+"/{pool}", a.inPool(hosted, a.getPool)),
			a.route("PATCH", pools+"/{pool}", a.inPool(hosted, a.patchPool)),
			a.route("DELETE", pools+"/{pool}", a.inPool(hosted, a.deletePool)),
		)
	}
	return routes
}

// Env implements [sim.System]. It uses plain HTTP, since RHCS_TRUSTED_CAS takes
// PEM text, not a path, and blanks what could outrank its token.
func (a *API) Env() map[string]string {
	return map[string]string{
		"RHCS_URL":           a.server.PlainURL,
		"RHCS_TOKEN_URL":     a.server.PlainURL + TokenPath,
		"RHCS_TOKEN":         OfflineToken(),
		"RHCS_REFRESH_TOKEN": "",
		"RHCS_CLIENT_ID":     "",
		"RHCS_CLIENT_SECRET": "",
		"RHCS_TRUSTED_CAS":   "",
	}
}

// Remove implements [sim.System] for pools and clusters.
func (a *API) Remove(name string) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	found := a.clusters[name] != nil
	delete(a.clusters, name)
	for _, c := range a.clusters {
		found = found || c.pools[name] != nil
		delete(c.pools, name)
	}
	return found
}

// reply is a handler's answer.
type reply struct {
	status int
	body   any
}

type apiError struct {
	Kind        string `json:"kind"`
	ID          string `json:"id"`
	Href        string `json:"href"`
	Code        string `json:"code"`
	Reason      string `json:"reason"`
	OperationID string `json:"operation_id"`
	Details     []Gate `json:"details,omitempty"`
}

func ok(body any) reply { return reply{http.StatusOK, body} }

func fail(status int, format string, args ...any) reply {
	return reply{status, apiError{Reason: fmt.Sprintf(format, args...)}}
}

func refuse(err error) reply { return fail(http.StatusBadRequest, "%s", err) }

// WriteError implements [sim.System].
func (a *API) WriteError(w http.ResponseWriter, _ *http.Request, status int, message string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.write(w, fail(status, "%s", message))
}

func (a *API) write(w http.ResponseWriter, r reply) {
	if e, failed := r.body.(apiError); failed {
		id := strconv.Itoa(r.status)
		e.Kind, e.ID, e.Href, e.Code, e.OperationID = "Error", id, Prefix+"/errors/"+id, "CLUSTERS-MGMT-"+id, a.newID()
		r.body = e
		if r.status == http.StatusNotFound && a.switches.BareNotFound {
			r.body = struct{}{}
		}
	}
	if r.body == nil {
		w.WriteHeader(r.status)
		return
	}
	sim.WriteJSON(w, r.status, r.body)
}

type handler = func(*http.Request) reply

// route wraps a handler that needs a login. Handlers run one at a time.
func (a *API) route(method, path string, handle handler) sim.Route {
	return sim.Route{Pattern: method + " " + Prefix + path, Handler: func(w http.ResponseWriter, r *http.Request) {
		a.mu.Lock()
		defer a.mu.Unlock()
		if reason := a.rejects(r); reason != "" {
			w.Header().Set("WWW-Authenticate", `Bearer realm="clusters_mgmt/v1"`)
			a.write(w, fail(http.StatusUnauthorized, "%s", reason))
			return
		}
		for name, value := range a.switches.Headers {
			w.Header().Set(name, value)
		}
		a.write(w, handle(r))
	}}
}

func decode(r *http.Request, into any) error {
	if kind := r.Header.Get("Content-Type"); kind != "application/json" {
		return fmt.Errorf("the content type must be 'application/json', not '%s'", kind)
	}
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return err
	}
	return sim.DecodeStrict(body, into)
}

func (a *API) newID() string {
	a.serial++
	return fmt.Sprintf("00000000-0000-4000-8000-%012d", a.serial)
}

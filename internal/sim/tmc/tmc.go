// Package tmc simulates Tanzu Mission Control.
package tmc

import (
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
)

// System is the API's name in faults and in the request log.
const System = "tmc"

// API is the simulated TMC.
type API struct {
	server *sim.Server

	mu       sync.Mutex
	switches Switches
	auth     auth
	clusters map[ClusterName]*cluster
	groups   map[string]*group
	classes  []Class
	serial   int
}

// New mounts an empty TMC on the server.
func New(server *sim.Server) *API {
	a := &API{server: server, switches: defaultSwitches(server.Settle), auth: newAuth(), clusters: map[ClusterName]*cluster{}}
	a.groups, a.classes = map[string]*group{}, builtinClasses()
	server.Mount(a)
	return a
}

// Name implements [sim.System].
func (*API) Name() string { return System }

// Routes implements [sim.System].
func (a *API) Routes() []sim.Route {
	const provisioner = "/v1alpha1/managementclusters/{management}/provisioners/{provisioner}"
	const classClusters = provisioner + "/tanzukubernetesclusters"
	return append(a.loginRoutes(),
		sim.Route{Pattern: "GET /installer", Handler: a.serveInstaller},
		a.route("POST /v1alpha1/clustergroups", a.createGroup),
		a.route("GET /v1alpha1/clustergroups", a.listGroups),
		a.route("GET /v1alpha1/clustergroups/{group}", a.getGroup),
		a.route("PUT /v1alpha1/clustergroups/{group}", a.updateGroup),
		a.route("DELETE /v1alpha1/clustergroups/{group}", a.deleteGroup),
		a.route("GET /v1alpha1/managementclusters", a.listManagementClusters),
		a.route("GET /v1alpha1/managementclusters/{management}/provisioners", a.listProvisioners),
		a.route("GET "+provisioner+"/clusterclasses", a.listClasses),
		a.route("POST "+classClusters, a.createClassCluster),
		a.route("GET "+classClusters+"/{cluster}", a.getClassCluster),
		a.route("PUT "+classClusters+"/{cluster}", a.updateClassCluster),
		a.route("DELETE "+classClusters+"/{cluster}", a.deleteClassCluster),
		a.route("POST "+classClusters+"/{cluster}/nodepools", a.createClassPool),
		a.route("GET "+classClusters+"/{cluster}/nodepools", a.listClassPools),
		a.route("GET "+classClusters+"/{cluster}/nodepools/{pool}", a.getClassPool),
		a.route("PUT "+classClusters+"/{cluster}/nodepools/{pool}", a.updateClassPool),
		a.route("DELETE "+classClusters+"/{cluster}/nodepools/{pool}", a.deleteClassPool),
		a.route("POST /v1alpha1/clusters", a.createCluster),
		a.route("GET /v1alpha1/clusters", a.listClusters),
		a.route("PUT /v1alpha1/clusters/{cluster}", a.updateCluster),
		a.route("DELETE /v1alpha1/clusters/{cluster}", a.deleteCluster),
		a.route("GET /v1alpha1/clusters:manifest/{cluster}", a.getManifest),
		a.route("GET /v1alpha1/clusters/{cluster}/kubeconfig", a.getKubeconfig),
		a.route("GET /v1alpha1/clusters/{cluster}", a.getCluster),
		a.route("POST /v1alpha1/clusters/{cluster}/nodepools", a.createPool),
		a.route("GET /v1alpha1/clusters/{cluster}/nodepools", a.listPools),
		a.route("GET /v1alpha1/clusters/{cluster}/nodepools/{pool}", a.getPool),
		a.route("PUT /v1alpha1/clusters/{cluster}/nodepools/{pool}", a.updatePool),
		a.route("DELETE /v1alpha1/clusters/{cluster}/nodepools/{pool}", a.deletePool),
		a.route("/v1alpha1/", func(*http.Request) (any, *failure) { return nil, fail(unimplemented, "Method Not Allowed") }),
	)
}

// Env implements [sim.System]. It blanks what could point a user's shell at a real TMC.
func (a *API) Env() map[string]string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return map[string]string{
		"FLEETPOOL_TMC_POOL_GUARD": time.Duration(a.switches.NewClusterRace).String(),
		"TMC_ENDPOINT":             a.server.Host,
		"OIDC_ISSUER":              a.server.Host,
		"TMC_SM_USERNAME":          Username,
		"TMC_SM_PASSWORD":          Password,
		"CA_FILE":                  a.server.CAFile,
		"CA_CERT":                  "",
		"VMW_CLOUD_API_TOKEN":      "",
		"VMW_CLOUD_ENDPOINT":       a.server.Host,
	}
}

// Remove implements [sim.System] for pools, clusters and groups.
func (a *API) Remove(name string) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	found := a.groups[name] != nil
	delete(a.groups, name)
	for key, c := range a.clusters {
		found = found || key.Name == name || c.pools[name] != nil || c.classPools[name] != nil
		delete(c.classPools, name)
		delete(c.pools, name)
		if key.Name == name {
			delete(a.clusters, key)
		}
	}
	return found
}

// route wraps a handler that needs a login. Handlers run one at a time.
func (a *API) route(pattern string, handle func(*http.Request) (any, *failure)) sim.Route {
	return sim.Route{Pattern: pattern, Handler: func(w http.ResponseWriter, r *http.Request) {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.serial++
		w.Header().Set("X-Request-Id", fmt.Sprintf("sim-%d", a.serial))
		if !a.auth.accepts(r) {
			fail(unauthenticated, "could not extract auth context").write(w)
		} else if body, f := handle(r); f != nil {
			f.write(w)
		} else {
			sim.WriteJSON(w, http.StatusOK, body)
		}
	}}
}

func decode(r *http.Request, into any) *failure {
	body, err := io.ReadAll(r.Body)
	if err == nil {
		err = sim.DecodeStrict(body, into)
	}
	if err != nil {
		return fail(invalidArgument, "%s", err)
	}
	return nil
}

func (a *API) newUID(prefix string) string {
	a.serial++
	return fmt.Sprintf("%s:%026d", prefix, a.serial)
}

// Package pf9 simulates Platform9: Keystone, qbert, add-ons and hosts.
package pf9

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
)

// System is the API's name in faults and in the request log.
const System = "pf9"

// Fields is a JSON object. A cluster is kept as one, as the real server's rows are loosely typed.
type Fields = map[string]any

// API is the simulated Platform9.
type API struct {
	server *sim.Server

	mu       sync.Mutex
	switches Switches
	projects []Project
	versions []string
	tokens   map[string]token
	clusters []*cluster
	nodes    []*Node
	serial   int
}

// New mounts an account with one project and no nodes on the server.
func New(server *sim.Server) *API {
	a := &API{server: server, switches: defaultSwitches(server.Settle), projects: []Project{Service}, tokens: map[string]token{}}
	a.versions = Versions
	server.Mount(a)
	return a
}

// Seed adds six free nodes, node-1 to node-6, and returns their UUIDs.
func (a *API) Seed() []string { return a.AddNodes(6) }

// Name implements [sim.System].
func (*API) Name() string { return System }

// Routes implements [sim.System].
func (a *API) Routes() []sim.Route {
	const (
		base    = " /qbert/v4/{project}"
		one     = base + "/clusters/{cluster}"
		sunpike = base + "/sunpike/apis/sunpike.platform9.com/v1alpha2/namespaces/default/clusteraddons"
	)
	return []sim.Route{
		{Pattern: "POST /keystone/v3/auth/tokens", Handler: a.login, Login: true},
		a.route("GET /keystone/v3/auth/projects", func(*call) reply { return ok(Fields{"projects": a.projects}) }),
		a.route("GET /keystone/v3/auth/catalog", func(c *call) reply { return ok(Fields{"catalog": a.catalog(c.Request)}) }),
		a.route("GET /resmgr/v1/hosts", a.listHosts),
		a.route("GET /resmgr/v1/hosts/{node}", a.getHost),
		a.route("GET"+base+"/nodes", a.listNodes),
		a.route("GET"+base+"/nodes/{node}", a.getNode),
		a.route("GET"+base+"/nodePools", listNodePools),
		a.route("GET"+base+"/cloudProviders", listCloudProviders),
		a.route("GET"+base+"/kubeconfig/{cluster}", a.getKubeconfig),
		a.route("GET"+base+"/clusters/supportedRoleVersions", a.listVersions),
		a.route("GET"+base+"/clusters", a.listClusters),
		a.route("POST"+base+"/clusters", a.createCluster),
		a.route("GET"+one, func(c *call) reply { return ok(a.read(c.cluster)) }),
		a.route("PUT"+one, a.updateCluster),
		a.route("DELETE"+one, a.deleteCluster),
		a.route("GET"+one+"/nodes", a.listNodes),
		a.route("GET"+one+"/addonversions", a.getAddonVersions),
		a.route("POST"+one+"/attach", a.attach),
		a.route("POST"+one+"/detach", a.detach),
		a.route("POST"+one+"/upgrade", a.upgrade),
		a.route("GET"+sunpike, a.listAddons),
		a.route("POST"+sunpike, a.createAddon),
		a.route("PATCH"+sunpike+"/{addon}", a.patchAddon),
		a.route("DELETE"+sunpike+"/{addon}", a.deleteAddon),
	}
}

// Env implements [sim.System]. It uses plain HTTP, since the pf9 block takes no certificate authority.
func (a *API) Env() map[string]string {
	return map[string]string{
		"DU_FQDN": a.server.PlainURL, "DU_USERNAME": Username, "DU_PASSWORD": Password, "DU_TENANT": Service.Name, "DU_REGION": Region,
	}
}

// Remove implements [sim.System] for clusters and add-ons.
func (a *API) Remove(name string) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	found := false
	for _, c := range slices.Clone(a.clusters) {
		found = found || c.name() == name || c.addons[name] != nil
		delete(c.addons, name)
		if c.name() == name {
			a.drop(c)
		}
	}
	return found
}

// call is a request with a valid token, and the cluster that its path names, if any.
type call struct {
	*http.Request
	project string
	cluster *cluster
}

// reply is a body, or the message of a failure.
type reply struct {
	status  int
	body    any
	message string
}

func ok(body any) reply { return reply{status: http.StatusOK, body: body} }

func fail(status int, format string, args ...any) reply {
	return reply{status: status, message: fmt.Sprintf(format, args...)}
}

func refuse(format string, args ...any) reply { return fail(http.StatusBadRequest, format, args...) }

// route wraps a handler that needs a login. Handlers run one at a time.
func (a *API) route(pattern string, handle func(*call) reply) sim.Route {
	return sim.Route{Pattern: pattern, Handler: func(w http.ResponseWriter, r *http.Request) {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.advance()
		a.write(w, r, a.answer(r, handle))
	}}
}

func (a *API) answer(r *http.Request, handle func(*call) reply) reply {
	t, known := a.tokens[r.Header.Get("X-Auth-Token")]
	if !known || time.Now().After(t.expires) {
		return fail(http.StatusUnauthorized, "the token is missing or has expired")
	}
	if project := r.PathValue("project"); project != "" && project != t.project {
		return fail(http.StatusForbidden, "the token is not for project %s", project)
	}
	c := &call{Request: r, project: t.project}
	if id := r.PathValue("cluster"); id != "" {
		if c.cluster = a.visible(t.project, id); c.cluster == nil {
			return fail(a.switches.MissingStatus, "cluster %s does not exist", id)
		}
	}
	return handle(c)
}

func (a *API) write(w http.ResponseWriter, r *http.Request, out reply) {
	text, isText := out.body.(string)
	switch {
	case isText:
		w.Header().Set("Content-Type", "application/octet-stream")
		_, _ = io.WriteString(w, text) // The writer is a buffer.
	case out.message == "":
		sim.WriteJSON(w, out.status, out.body)
	case strings.Contains(r.URL.Path, "/sunpike/"):
		sim.WriteJSON(w, out.status, Fields{"kind": "Status", "apiVersion": "v1", "status": "Failure", "message": out.message, "code": out.status})
	case a.switches.FlatErrors:
		sim.WriteJSON(w, out.status, Fields{"message": out.message})
	default:
		sim.WriteJSON(w, out.status, Fields{"error": Fields{"message": out.message, "code": out.status}})
	}
}

// WriteError implements [sim.System].
func (a *API) WriteError(w http.ResponseWriter, r *http.Request, status int, message string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.write(w, r, fail(status, "%s", message))
}

func decode(r *http.Request, into any) error {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return err
	}
	return sim.DecodeStrict(body, into)
}

func (a *API) holds(kind sim.Kind, name string) bool {
	return a.server.Holds(kind, System, name, time.Now())
}

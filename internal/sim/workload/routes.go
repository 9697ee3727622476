package workload

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
)

type handler = func(*http.Request) reply

// Routes implements [sim.System].
func (a *API) Routes() (routes []sim.Route) {
	const machineAPI = "/apis/" + MachineAPI
	type fixed = map[string]any
	handlers := map[string]handler{
		"/version":                            answer(fixed{"major": "1", "minor": "34", "gitVersion": kubernetesVersion}),
		"/api/v1/nodes":                       a.listNodes,
		"/api/v1/pods":                        a.listPods,
		"/api/v1/namespaces/{namespace}/pods": a.listPods,
		// kubectl asks for these three first.
		"/api":  answer(fixed{"kind": "APIVersions", "versions": []string{"v1"}}),
		"/apis": answer(fixed{"kind": "APIGroupList", "apiVersion": "v1", "groups": []string{}}),
		"/api/v1": answer(fixed{"kind": "APIResourceList", "groupVersion": "v1", "resources": []fixed{
			{"name": "nodes", "singularName": "node", "kind": "Node", "namespaced": false, "verbs": []string{"list", "patch"}},
			{"name": "pods", "singularName": "pod", "kind": "Pod", "namespaced": true, "verbs": []string{"list"}},
		}}),
	}
	for _, path := range []string{machineAPI, machineAPI + "/namespaces/{namespace}"} {
		handlers[path+"/machines"] = a.listMachineObjects("machines", "MachineList", func(all Objects) []MachineObject { return all.Machines })
		handlers[path+"/machinesets"] = a.listMachineObjects("machinesets", "MachineSetList", func(all Objects) []MachineObject { return all.MachineSets })
	}
	add := func(method, path string, handle handler) {
		routes = append(routes, a.route(method+" "+path, handle), a.route(method+" /clusters/{system}/{cluster}"+path, handle))
	}
	for path, handle := range handlers {
		add(http.MethodGet, path, handle)
	}
	add(http.MethodPatch, "/api/v1/nodes/{node}", a.patchNode)
	add(http.MethodPost, "/api/v1/namespaces/{namespace}/pods/{pod}/eviction", a.evict)
	return append(routes, a.route("/", func(*http.Request) reply {
		return refuse(http.StatusNotFound, "the server could not find the requested resource")
	}))
}

// route wraps a handler that needs a login. Handlers run one at a time.
func (a *API) route(pattern string, handle handler) sim.Route {
	return sim.Route{Pattern: pattern, Handler: func(w http.ResponseWriter, r *http.Request) {
		a.mu.Lock()
		defer a.mu.Unlock()
		if r.Header.Get("Authorization") == "Bearer "+a.token || a.server.AcceptsLogin(r.PathValue("system"), r.PathValue("cluster"), r) {
			handle(r).write(w)
		} else {
			refuse(http.StatusUnauthorized, "Unauthorized").write(w)
		}
	}}
}

type reply struct {
	status int
	body   any
}

func (r reply) write(w http.ResponseWriter) { sim.WriteJSON(w, r.status, r.body) }

func answer(body any) handler { return func(*http.Request) reply { return reply{http.StatusOK, body} } }

func refuse(code int, format string, args ...any) reply {
	return reply{code, failure(code, fmt.Sprintf(format, args...))}
}

func failure(code int, message string) status {
	reason := strings.ReplaceAll(http.StatusText(code), " ", "")
	if code == http.StatusInternalServerError {
		reason = "InternalError"
	}
	return status{Kind: "Status", APIVersion: "v1", Status: "Failure", Message: message, Reason: reason, Code: code}
}

func scope(namespace string) string {
	if namespace == "" {
		return "at the cluster scope"
	}
	return fmt.Sprintf("in the namespace %q", namespace)
}

// inCluster keeps the machines of the cluster in the path, or all if there is none.
func inCluster(r *http.Request) func(*member) bool {
	system, cluster := r.PathValue("system"), r.PathValue("cluster")
	return func(m *member) bool { return system == "" || (m.System == system && m.Cluster == cluster) }
}

func (a *API) listNodes(r *http.Request) reply {
	if slices.Contains(a.switches.Forbidden, "nodes") {
		return refuse(http.StatusForbidden, `nodes is forbidden: User "admin" cannot list resource "nodes" in API group "" at the cluster scope`)
	}
	return paged(r, list[Node]{Kind: "NodeList", APIVersion: "v1"}, a.objects(inCluster(r)).Nodes, a.switches.PageSize)
}

func (a *API) listMachineObjects(resource, kind string, pick func(Objects) []MachineObject) handler {
	return func(r *http.Request) reply {
		namespace := r.PathValue("namespace")
		if slices.Contains(a.switches.Forbidden, resource) {
			return refuse(http.StatusForbidden, `%s.machine.openshift.io is forbidden: User "admin" cannot list resource %[1]q in API group "machine.openshift.io" %s`, resource, scope(namespace))
		}
		var items []MachineObject
		if namespace == "" || namespace == MachineNamespace {
			items = pick(a.objects(inCluster(r)))
		}
		return paged(r, list[MachineObject]{Kind: kind, APIVersion: MachineAPI}, items, a.switches.PageSize)
	}
}

// paged fills a page with the sorted items that the query selects. It continues
// after a key, so an object that comes or goes between pages displaces no other.
func paged[T object](r *http.Request, page list[T], items []T, size int) reply {
	selects, err := selector[T](r)
	if err != nil {
		return refuse(http.StatusBadRequest, "%s", err)
	}
	after, err := base64.RawURLEncoding.DecodeString(r.FormValue("continue"))
	if err != nil || (len(after) > 0 && !strings.Contains(string(after), " ")) {
		return refuse(http.StatusBadRequest, "continue key is not valid")
	}
	limit, err := strconv.Atoi(r.FormValue("limit"))
	if err != nil && r.FormValue("limit") != "" {
		return refuse(http.StatusBadRequest, "limit is not a number")
	}

	page.Items = []T{}
	for _, item := range items {
		if item.meta().key() <= string(after) || !selects(item) {
			continue
		}
		if limit > 0 && len(page.Items) == min(limit, size) {
			page.Metadata.Continue = base64.RawURLEncoding.EncodeToString([]byte(page.Items[len(page.Items)-1].meta().key()))
			break
		}
		page.Items = append(page.Items, item)
	}
	return reply{http.StatusOK, page}
}

func selector[T object](r *http.Request) (func(T) bool, error) {
	byLabel, err := labels.Parse(r.FormValue("labelSelector"))
	if err != nil {
		return nil, err
	}
	byField, err := fields.ParseSelector(r.FormValue("fieldSelector"))
	if err != nil {
		return nil, err
	}
	var blank T
	for _, term := range byField.Requirements() {
		if _, known := blank.fields()[term.Field]; !known {
			return nil, fmt.Errorf("field label not supported: %s", term.Field)
		}
	}
	return func(item T) bool {
		return byLabel.Matches(labels.Set(item.meta().Labels)) && byField.Matches(fields.Set(item.fields()))
	}, nil
}

package workload

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
)

type handler = func(*http.Request) reply

// Routes implements [sim.System].
func (a *API) Routes() (routes []sim.Route) {
	add := func(method, path string, handle handler, stream http.HandlerFunc) {
		for _, prefix := range []string{"", "/clusters/{system}/{cluster}"} {
			routes = append(routes, sim.Route{Pattern: method + " " + prefix + path, Handler: a.loggedIn(handle), Stream: stream})
		}
	}
	for path, body := range discovery() {
		add(http.MethodGet, path, func(*http.Request) reply { return reply{http.StatusOK, body} }, nil)
	}
	for _, k := range served {
		add(http.MethodGet, k.path(), a.listOrWatch(k), a.stream(k))
		if !k.clusterWide {
			add(http.MethodGet, k.root()+"/"+k.resource, a.listOrWatch(k), a.stream(k))
		}
		add(http.MethodGet, k.path()+"/{name}", a.needs("get", k, k.resource, a.get(k)), nil)
	}
	for k, patch := range map[*kind]handler{nodes: a.patchNode, pods: a.patchPod, leases: a.patchLease} {
		add(http.MethodPatch, k.path()+"/{name}", a.needs("patch", k, k.resource, patching(patch)), nil)
	}
	add(http.MethodPost, pods.path()+"/{name}/eviction", a.needs("create", pods, evictions, a.evict), nil)
	add(http.MethodPost, leases.path(), a.needs("create", leases, leases.resource, a.createLease), nil)
	add(http.MethodPut, leases.path()+"/{name}", a.needs("update", leases, leases.resource, a.replaceLease), nil)
	add(http.MethodDelete, leases.path()+"/{name}", a.needs("delete", leases, leases.resource, a.deleteLease), nil)
	add(http.MethodPost, "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", a.reviewAccess, nil)
	return append(routes, sim.Route{Pattern: "/", Handler: a.loggedIn(func(*http.Request) reply {
		return refuse(http.StatusNotFound, "the server could not find the requested resource")
	})})
}

// discovery is what kubectl asks for first, by path.
func discovery() map[string]tree {
	all := map[string]tree{
		"/version": {"major": "1", "minor": "34", "gitVersion": kubernetesVersion},
		"/api":     {"kind": "APIVersions", "versions": []string{"v1"}},
	}
	var groups []tree
	resources := map[string][]tree{}
	for _, k := range served {
		if k.group() != "" && resources[k.root()] == nil {
			version := tree{"groupVersion": k.apiVersion, "version": strings.TrimPrefix(k.apiVersion, k.group()+"/")}
			groups = append(groups, tree{"name": k.group(), "versions": []tree{version}, "preferredVersion": version})
		}
		resources[k.root()] = append(resources[k.root()], tree{
			"name": k.resource, "singularName": strings.ToLower(k.name), "kind": k.name, "namespaced": !k.clusterWide, "verbs": []string{"get", "list", "watch"},
		})
		all[k.root()] = tree{"kind": "APIResourceList", "groupVersion": k.apiVersion, "resources": resources[k.root()]}
	}
	all["/apis"] = tree{"kind": "APIGroupList", "apiVersion": "v1", "groups": groups}
	return all
}

// listOrWatch only accepts a watch. [API.stream] sends its events.
func (a *API) listOrWatch(k *kind) handler {
	list := a.needs("list", k, k.resource, func(r *http.Request) reply { return a.list(k, r) })
	watch := a.needs("watch", k, k.resource, func(r *http.Request) reply {
		if _, err := newWatch(k, r); err != nil {
			return refuse(http.StatusBadRequest, "%s", err)
		}
		return reply{status: http.StatusOK}
	})
	return func(r *http.Request) reply {
		if isWatch(r) {
			return watch(r)
		}
		return list(r)
	}
}

// loggedIn wraps a handler that needs a login. Handlers run one at a time.
func (a *API) loggedIn(handle handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		a.mu.Lock()
		defer a.mu.Unlock()
		if r.Header.Get("Authorization") == "Bearer "+a.token || a.server.AcceptsLogin(r.PathValue("system"), r.PathValue("cluster"), r) {
			handle(r).write(w)
		} else {
			refuse(http.StatusUnauthorized, "Unauthorized").write(w)
		}
	}
}

type reply struct {
	status int
	body   any
}

func (r reply) write(w http.ResponseWriter) {
	if r.body == nil {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(r.status)
		return
	}
	sim.WriteJSON(w, r.status, r.body)
}

func success(code int) reply {
	return reply{code, status{Kind: "Status", APIVersion: "v1", Status: "Success", Code: code}}
}

func refuse(code int, format string, args ...any) reply {
	return reply{code, failure(code, fmt.Sprintf(format, args...))}
}

// reasons are those that are not the status code's name.
var reasons = map[int]string{http.StatusInternalServerError: "InternalError", http.StatusUnprocessableEntity: "Invalid", http.StatusGone: "Expired"}

func failure(code int, message string) status {
	reason, special := reasons[code]
	if !special {
		reason = strings.ReplaceAll(http.StatusText(code), " ", "")
	}
	return status{Kind: "Status", APIVersion: "v1", Status: "Failure", Message: message, Reason: reason, Code: code}
}

package kube

import (
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

func (a *API) find(r *http.Request) *record {
	return a.manifests[r.PathValue("namespace")+"/"+r.PathValue("name")]
}

func notFound(r *http.Request) reply {
	return refuse(http.StatusNotFound, "inputmanifests.claudie.io %q not found", r.PathValue("name"))
}

func (a *API) getManifest(r *http.Request) reply {
	if found := a.find(r); found != nil {
		return reply{http.StatusOK, found.Manifest}
	}
	return notFound(r)
}

func (a *API) sorted() (all []*record) {
	for _, key := range slices.Sorted(maps.Keys(a.manifests)) {
		all = append(all, a.manifests[key])
	}
	return all
}

func (a *API) listManifests(r *http.Request) reply {
	var items []Manifest
	for _, m := range a.sorted() {
		if namespace := r.PathValue("namespace"); namespace == "" || namespace == m.Metadata.Namespace {
			items = append(items, m.Manifest)
		}
	}
	return paged(r, items, a.switches.PageSize)
}

func (a *API) listEvents(r *http.Request) reply {
	if a.switches.EventsForbidden {
		return refuse(http.StatusForbidden, `events is forbidden: User "admin" cannot list resource "events"`)
	}
	var items []*event
	for _, e := range a.events {
		about := e.InvolvedObject
		fields := map[string]string{"type": e.Type, "involvedObject.kind": about.Kind, "involvedObject.name": about.Name, "involvedObject.uid": about.UID}
		if e.Metadata.Namespace == r.PathValue("namespace") && selects(r.FormValue("fieldSelector"), fields) {
			items = append(items, e)
		}
	}
	return paged(r, items, a.switches.PageSize)
}

// listSecrets serves the kubeconfigs of built clusters.
func (a *API) listSecrets(r *http.Request) reply {
	var items []secret
	for _, m := range a.sorted() {
		for _, name := range m.built {
			project := m.Metadata.Namespace + "-" + m.Metadata.Name
			labels := map[string]string{"claudie.io/output": "kubeconfig", "claudie.io/cluster": name, "claudie.io/project": project}
			if r.PathValue("namespace") == Namespace && selects(r.FormValue("labelSelector"), labels) {
				items = append(items, secret{
					Metadata: Metadata{Name: name + "-" + m.Metadata.UID + "-kubeconfig", Namespace: Namespace, Labels: labels},
					Data:     map[string][]byte{"kubeconfig": a.clusterKubeconfig(m, name)},
				})
			}
		}
	}
	return paged(r, items, a.switches.PageSize)
}

// selects knows only terms of the form key=value.
func selects(selector string, values map[string]string) bool {
	for term := range strings.SplitSeq(selector, ",") {
		if key, value, _ := strings.Cut(term, "="); values[key] != value {
			return false
		}
	}
	return true
}

func paged[T any](r *http.Request, items []T, size int) reply {
	start := 0
	if token := r.FormValue("continue"); token != "" {
		n, err := strconv.ParseUint(token, 10, 31)
		if err != nil {
			return refuse(http.StatusBadRequest, "continue key is not valid")
		}
		start = min(int(n), len(items))
	}
	end := len(items)
	if limit, _ := strconv.Atoi(r.FormValue("limit")); limit > 0 {
		end = min(end, start+min(limit, size))
	}
	page := list[T]{Items: append([]T{}, items[start:end]...)}
	if end < len(items) {
		page.Metadata.Continue = strconv.Itoa(end)
	}
	return reply{http.StatusOK, page}
}

func (a *API) getNamespace(r *http.Request) reply {
	name := r.PathValue("namespace")
	if !a.namespaces[name] {
		return refuse(http.StatusNotFound, "namespaces %q not found", name)
	}
	return reply{http.StatusOK, map[string]any{"apiVersion": "v1", "kind": "Namespace", "metadata": Metadata{Name: name}}}
}

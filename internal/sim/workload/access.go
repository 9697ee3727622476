package workload

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
)

const evictions = "pods/eviction"

var verbs = []string{"get", "list", "watch", "create", "update", "patch", "delete"}

func checkForbidden(entries []string) error {
	var resources []string
	for _, k := range served {
		resources = append(resources, k.resource)
	}
	for _, entry := range entries {
		resource, verb, hasVerb := strings.Cut(entry, "/")
		if entry != evictions && (!slices.Contains(resources, resource) || (hasVerb && !slices.Contains(verbs, verb))) {
			return fmt.Errorf("forbidden may hold only %s, and %v alone or with a verb as in nodes/patch, not %q", evictions, resources, entry)
		}
	}
	return nil
}

func (a *API) forbids(verb, resource string) bool {
	return slices.Contains(a.switches.Forbidden, resource) || slices.Contains(a.switches.Forbidden, resource+"/"+verb)
}

// needs wraps a handler that needs a permission on a kind's resource, or on its subresource.
func (a *API) needs(verb string, k *kind, resource string, handle handler) handler {
	return func(r *http.Request) reply {
		if !a.forbids(verb, resource) {
			return handle(r)
		}
		object, scope := k.String(), "at the cluster scope"
		if name := r.PathValue("name"); name != "" {
			object += fmt.Sprintf(" %q", name)
		}
		if namespace := r.PathValue("namespace"); namespace != "" {
			scope = fmt.Sprintf("in the namespace %q", namespace)
		}
		return refuse(http.StatusForbidden, `%s is forbidden: User "admin" cannot %s resource %q in API group %q %s`, object, verb, resource, k.group(), scope)
	}
}

type accessReview struct {
	APIVersion string   `json:"apiVersion"`
	Kind       string   `json:"kind"`
	Metadata   struct{} `json:"metadata"`
	Spec       struct {
		Asked struct {
			Namespace   string `json:"namespace,omitzero"`
			Verb        string `json:"verb"`
			Group       string `json:"group,omitzero"`
			Version     string `json:"version,omitzero"`
			Resource    string `json:"resource"`
			Subresource string `json:"subresource,omitzero"`
			Name        string `json:"name,omitzero"`
		} `json:"resourceAttributes"`
	} `json:"spec"`
	Status struct {
		Allowed bool `json:"allowed"`
	} `json:"status"`
}

// reviewAccess allows only what is served, as a narrow role would, so a question about the wrong group gets a no.
func (a *API) reviewAccess(r *http.Request) reply {
	var review accessReview
	if _, err := decodeWrite(r, &review); err != nil {
		return refuse(http.StatusBadRequest, "%s", err)
	}
	asked := review.Spec.Asked
	resource := strings.TrimSuffix(asked.Resource+"/"+asked.Subresource, "/")
	known := slices.ContainsFunc(served, func(k *kind) bool { return k.resource == asked.Resource && k.group() == asked.Group })
	review.APIVersion, review.Kind = "authorization.k8s.io/v1", "SelfSubjectAccessReview"
	review.Status.Allowed = known && slices.Contains(verbs, asked.Verb) && !a.forbids(asked.Verb, resource)
	return reply{http.StatusCreated, review}
}

package kube

import (
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
)

func (a *API) patchManifest(r *http.Request) reply {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return refuse(http.StatusBadRequest, "%s", err)
	}
	switch r.Header.Get("Content-Type") {
	case "application/apply-patch+yaml":
		if body, err = yaml.YAMLToJSON(body); err != nil {
			return refuse(http.StatusBadRequest, "error decoding YAML: %s", err)
		}
		return a.apply(r, body)
	case "application/merge-patch+json":
		return a.mergePatch(r, body)
	}
	return refuse(http.StatusUnsupportedMediaType, "the body of the request was in an unknown format")
}

// decode reads a whole object, and lists where it does not fit the CRD.
func (a *API) decode(body []byte) (m Manifest, found misfits, err error) {
	var tree any
	if err := json.Unmarshal(body, &tree); err != nil {
		return m, found, err
	}
	found.old, found.hasTemplatesRef = a.switches.Release == Old, a.switches.TemplatesRef
	found.walk(tree, reflect.TypeOf(m), "")
	err = json.Unmarshal(body, &m)
	return m, found, err
}

func (a *API) apply(r *http.Request, body []byte) reply {
	const misfit = "failed to create typed patch object (%s/%s; claudie.io/v1beta1, Kind=InputManifest): %s"
	namespace, name, current := r.PathValue("namespace"), r.PathValue("name"), a.find(r)
	m, found, err := a.decode(body)
	switch {
	case r.FormValue("fieldManager") == "":
		return refuse(http.StatusUnprocessableEntity, "fieldManager: Required value: is required for apply patch")
	case err != nil:
		return refuse(http.StatusInternalServerError, misfit, namespace, name, err)
	case len(found.unknown) > 0:
		return refuse(http.StatusInternalServerError, misfit, namespace, name, found.unknown[0]+": field not declared in schema")
	case m.APIVersion != "claudie.io/v1beta1" || m.Kind != "InputManifest" || m.Metadata.Name != name || (m.Metadata.Namespace != "" && m.Metadata.Namespace != namespace):
		return refuse(http.StatusBadRequest, "the object does not match the URL")
	case !a.namespaces[namespace]:
		return refuse(http.StatusNotFound, "namespaces %q not found", namespace)
	case current != nil && current.operatorOwnsPools && m.Spec.NodePools.Dynamic != nil && r.FormValue("force") != "true":
		return refuse(http.StatusConflict, `Apply failed with 1 conflict: conflict with "claudie-operator": .spec.nodePools.dynamic`)
	}
	if current != nil && current.operatorOwnsPools && m.Spec.NodePools.Dynamic == nil {
		m.Spec.NodePools.Dynamic = current.Spec.NodePools.Dynamic
	}
	return a.store(r, m, found.missing)
}

func (a *API) mergePatch(r *http.Request, body []byte) reply {
	current := a.find(r)
	if current == nil {
		return notFound(r)
	}
	var patch any
	if err := json.Unmarshal(body, &patch); err != nil {
		return refuse(http.StatusBadRequest, "%s", err)
	}
	merged, err := json.Marshal(merge(sim.Clone[any](current.Manifest), patch))
	if err != nil {
		return refuse(http.StatusBadRequest, "%s", err)
	}
	m, found, err := a.decode(merged)
	switch {
	case err != nil:
		return refuse(http.StatusUnprocessableEntity, "%s", err)
	case len(found.unknown) > 0:
		return refuse(http.StatusUnprocessableEntity, "strict decoding error: unknown field %q", strings.TrimPrefix(found.unknown[0], "."))
	}
	return a.store(r, m, found.missing)
}

// merge follows RFC 7386.
func merge(target, patch any) any {
	changes, ok := patch.(map[string]any)
	if !ok {
		return patch
	}
	object, ok := target.(map[string]any)
	if !ok {
		object = map[string]any{}
	}
	for key, value := range changes {
		object[key] = merge(object[key], value)
		if value == nil {
			delete(object, key)
		}
	}
	return object
}

// store checks and keeps the object that a patch has led to.
func (a *API) store(r *http.Request, m Manifest, missing []string) reply {
	current, status := a.find(r), http.StatusOK
	created := current == nil
	if created {
		current, status = &record{}, http.StatusCreated
	}
	switch was, now := current.Metadata, m.Metadata; {
	case now.UID != "" && now.UID != was.UID, !created && now.ResourceVersion != "" && now.ResourceVersion != was.ResourceVersion:
		return refuse(http.StatusConflict, "Operation cannot be fulfilled on inputmanifests.claudie.io %q: the object has been modified", now.Name)
	case len(missing) > 0:
		return refuse(http.StatusUnprocessableEntity, "InputManifest.claudie.io %q is invalid: %s: Required value", now.Name, missing[0][1:])
	}
	if refusal, refused := a.admit(current.Spec, m.Spec); refused {
		return refusal
	}

	if created {
		current.Manifest = Manifest{APIVersion: m.APIVersion, Kind: m.Kind, Metadata: Metadata{Name: m.Metadata.Name, Namespace: r.PathValue("namespace"), UID: "uid-" + a.next()}}
		a.manifests[current.Metadata.Namespace+"/"+current.Metadata.Name] = current
	}
	if created || !reflect.DeepEqual(rewritten(current.Spec), rewritten(m.Spec)) {
		current.work, current.retry = &work{since: time.Now()}, nil
		current.work.failure, current.work.fails = a.server.TakeFailure(System, current.Metadata.Name)
		if err := checkUpgrades(current.builtSpec, m.Spec); err != nil {
			current.work.failure, current.work.fails = err.Error(), true
		}
	}
	if current.work != nil {
		current.work.warned = false // A write starts a new Event.
	}
	current.Spec, current.Metadata.ResourceVersion = m.Spec, a.next()
	current.Metadata.Labels, current.Metadata.Annotations = m.Metadata.Labels, m.Metadata.Annotations
	current.Metadata.setOwner(owner{Manager: r.FormValue("fieldManager"), FieldsV1: map[string]map[string]map[string]struct{}{
		"f:spec": {}, "f:metadata": {"f:labels": fieldSet(m.Metadata.Labels), "f:annotations": fieldSet(m.Metadata.Annotations)},
	}})
	return reply{status, current.Manifest}
}

// setOwner keeps one owner for the object and one for its status.
func (m *Metadata) setOwner(o owner) {
	others := slices.DeleteFunc(slices.Clone(m.ManagedFields), func(other owner) bool { return other.Subresource == o.Subresource })
	m.ManagedFields = slices.Concat(others, []owner{o})
}

func fieldSet(values map[string]string) map[string]struct{} {
	set := map[string]struct{}{}
	for key := range maps.Keys(values) {
		set["f:"+key] = struct{}{}
	}
	return set
}

func (a *API) deleteManifest(r *http.Request) reply {
	var options struct{ Preconditions struct{ UID string } }
	if err := json.NewDecoder(r.Body).Decode(&options); err != nil && !errors.Is(err, io.EOF) {
		return refuse(http.StatusBadRequest, "%s", err)
	}
	m := a.find(r)
	switch uid := options.Preconditions.UID; {
	case m == nil:
		return notFound(r)
	case uid != "" && uid != m.Metadata.UID:
		return refuse(http.StatusConflict, "Precondition failed: UID in precondition: %s, UID in object meta: %s", uid, m.Metadata.UID)
	case len(m.Metadata.Finalizers) == 0:
		delete(a.manifests, m.Metadata.Namespace+"/"+m.Metadata.Name)
		return reply{http.StatusOK, failure{Kind: "Status", APIVersion: "v1", Status: "Success", Code: http.StatusOK}}
	case m.deletedAt.IsZero():
		m.deletedAt = time.Now()
		m.Metadata.DeletionTimestamp, m.Metadata.ResourceVersion = m.deletedAt.UTC().Format(time.RFC3339), a.next()
	}
	return reply{http.StatusOK, m.Manifest}
}

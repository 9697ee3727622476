package workload

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
)

const mergePatch = "application/merge-patch+json"

type preconditions struct {
	UID     string `json:"uid"`
	Version string `json:"resourceVersion"`
}

// metadataPatch is as much of a merge patch as a drain needs.
type metadataPatch struct {
	preconditions
	Labels      edits `json:"labels"`
	Annotations edits `json:"annotations"`
}

type nodePatch struct {
	Metadata metadataPatch `json:"metadata"`
	Spec     struct {
		Unschedulable optional[bool]        `json:"unschedulable"`
		Taints        optional[[]sim.Taint] `json:"taints"`
	} `json:"spec"`
}

// optional tells null, which removes a field, from no entry.
type optional[T any] struct {
	given bool
	value T
}

func (o *optional[T]) UnmarshalJSON(text []byte) error {
	o.given = true
	return json.Unmarshal(text, &o.value)
}

func readWrite(r *http.Request) (body []byte, dryRun bool, err error) {
	value := r.URL.Query().Get("dryRun")
	if value != "" && value != "All" {
		return nil, false, fmt.Errorf(`dryRun: Unsupported value: %q: supported values: "All"`, value)
	}
	body, err = io.ReadAll(r.Body)
	return body, value != "", err
}

func decodeWrite(r *http.Request, into any) (dryRun bool, err error) {
	body, dryRun, err := readWrite(r)
	if err != nil {
		return false, err
	}
	return dryRun, sim.DecodeStrict(body, into)
}

// patching refuses other formats. For the fields that can be patched here, a strategic patch is a merge patch.
func patching(handle handler) handler {
	return func(r *http.Request) reply {
		if format := r.Header.Get("Content-Type"); format != mergePatch && format != "application/strategic-merge-patch+json" {
			return refuse(http.StatusUnsupportedMediaType, "the body of the request was in an unknown format: %q", format)
		}
		return handle(r)
	}
}

// check refuses a patch that is for another copy of the object, or has a key or value that Kubernetes would not store.
func (p metadataPatch) check(k *kind, stored Metadata) (refusal reply, refused bool) {
	if cmp.Or(p.Version, stored.Version) != stored.Version {
		return k.modified(stored.Name), true
	}
	if cmp.Or(p.UID, stored.UID) != stored.UID {
		return k.invalid(stored.Name, "metadata.uid: Invalid value: %q: field is immutable", p.UID), true
	}
	for key, value := range p.Labels {
		if value != nil && len(validation.IsQualifiedName(key))+len(validation.IsValidLabelValue(*value)) > 0 {
			return k.invalid(stored.Name, "metadata.labels: Invalid value: %q", key+"="+*value), true
		}
	}
	for key, value := range p.Annotations {
		if value != nil && !isAnnotationKey(key) {
			return k.invalid(stored.Name, "metadata.annotations: Invalid value: %q", key), true
		}
	}
	return reply{}, false
}

func isAnnotationKey(key string) bool {
	return len(validation.IsQualifiedName(strings.ToLower(key))) == 0
}

func (a *API) patchNode(r *http.Request) reply {
	name := r.PathValue("name")
	var patch nodePatch
	dryRun, err := decodeWrite(r, &patch)
	if err != nil {
		return refuse(http.StatusBadRequest, "%s", err)
	}

	a.refresh()
	var found *member
	for _, m := range a.members {
		// Machines of different clusters may have the same name.
		if m.hasNode() && m.NodeName == name && m.home().shownBy(r) && (found == nil || m.nodeUID == patch.Metadata.UID) {
			found = m
		}
	}
	if found == nil {
		return nodes.notFound(name)
	}
	key := Metadata{Name: name, UID: found.nodeUID}.key()
	stored := a.store.get(nodes, key).Metadata
	if refusal, refused := patch.Metadata.check(nodes, stored); refused {
		return refusal
	}
	if problem := checkTaints(patch.Spec.Taints.value); problem != "" {
		return nodes.invalid(name, "metadata.taints: %s", problem)
	}
	if a.switches.RefuseCordons && patch.Spec.Unschedulable.value && !found.cordoned {
		return refuse(http.StatusUnprocessableEntity,
			"nodes %q is forbidden: ValidatingAdmissionPolicy 'no-cordons' with binding 'no-cordons' denied request: Nodes may not be cordoned", name)
	}
	if dryRun {
		copied := *found
		patch.applyTo(&copied)
		shown := a.node(&copied).document()
		shown.Metadata.Version = stored.Version
		return reply{http.StatusOK, nodes.typed(shown)}
	}
	patch.applyTo(found)
	a.reconcile(time.Now())
	a.publish()
	return reply{http.StatusOK, nodes.typed(a.store.get(nodes, key).document)}
}

func (p nodePatch) applyTo(m *member) {
	m.labelEdits, m.annotationEdits = m.labelEdits.with(p.Metadata.Labels), m.annotationEdits.with(p.Metadata.Annotations)
	if p.Spec.Unschedulable.given {
		m.cordoned = p.Spec.Unschedulable.value
	}
	if p.Spec.Taints.given {
		m.taints = where(p.Spec.Taints.value, func(t sim.Taint) bool { return !slices.Contains(conditionTaints, t.Key) })
	}
}

func checkTaints(taints []sim.Taint) (problem string) {
	for i, t := range taints {
		switch {
		case len(validation.IsQualifiedName(t.Key))+len(validation.IsValidLabelValue(t.Value)) > 0:
			return fmt.Sprintf("Invalid value: %q", t.Key+"="+t.Value)
		case !slices.Contains([]string{noSchedule, preferNoSchedule, noExecute}, t.Effect):
			return fmt.Sprintf("Unsupported value: %q", t.Effect)
		case slices.ContainsFunc(taints[:i], func(other sim.Taint) bool { return other.Key == t.Key && other.Effect == t.Effect }):
			return fmt.Sprintf("Duplicate value: %q: taints must be unique by key and effect pair", t.Key)
		}
	}
	return ""
}

func (a *API) patchPod(r *http.Request) reply {
	var patch struct {
		Metadata metadataPatch `json:"metadata"`
	}
	dryRun, err := decodeWrite(r, &patch)
	if err != nil {
		return refuse(http.StatusBadRequest, "%s", err)
	}
	a.refresh()
	p, found := a.findPod(r)
	if found == nil {
		return pods.notFound(r.PathValue("name"))
	}
	stored := a.store.get(pods, p.keyOf(found)).Metadata
	if refusal, refused := patch.Metadata.check(pods, stored); refused {
		return refusal
	}
	if dryRun {
		copied := *found
		found = &copied
	}
	found.labelEdits, found.annotationEdits = found.labelEdits.with(patch.Metadata.Labels), found.annotationEdits.with(patch.Metadata.Annotations)
	found.released = p.Kind == Deployment && !holdsAll(p.labelsOf(found), p.ownerSelector())
	found.patches++
	a.publish()
	shown := p.showPod(found)
	shown.Metadata.Version = a.store.get(pods, p.keyOf(found)).Metadata.Version
	a.reconcile(time.Now())
	a.publish()
	return reply{http.StatusOK, pods.typed(shown)}
}

// edits are what patches have set, or with nil removed, among an object's labels or annotations.
type edits map[string]*string

func (e edits) with(more edits) edits {
	all := edits{}
	maps.Copy(all, e)
	maps.Copy(all, more)
	return all
}

func (e edits) applyTo(entries map[string]string) map[string]string {
	for key, value := range e {
		delete(entries, key)
		if value != nil {
			entries[key] = *value
		}
	}
	return entries
}

// Cordon cordons the Nodes that [API.Nodes] gives for the name, and labels them, as another user would.
func (a *API) Cordon(name string, labels map[string]string) {
	more := edits{}
	for key, value := range labels {
		more[key] = &value
	}
	a.editNodes(name, func(m *member) { m.cordoned, m.labelEdits = true, m.labelEdits.with(more) })
}

// Uncordon lifts their cordons, as another user would.
func (a *API) Uncordon(name string) {
	a.editNodes(name, func(m *member) { m.cordoned = false })
}

// Taint adds a taint to them, as another user would.
func (a *API) Taint(name string, taint sim.Taint) {
	a.editNodes(name, func(m *member) { m.taints = withTaints(m.taints, taint) })
}

func (a *API) editNodes(name string, edit func(*member)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.observe()
	for _, m := range a.members {
		if m.AnswersTo(name) {
			edit(m)
		}
	}
	a.reconcile(time.Now())
}

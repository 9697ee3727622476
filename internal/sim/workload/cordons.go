package workload

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
)

// nodePatch is as much of a merge patch as a cordon needs.
type nodePatch struct {
	Metadata struct {
		UID         string             `json:"uid"`
		Labels      map[string]*string `json:"labels"`
		Annotations map[string]*string `json:"annotations"`
	} `json:"metadata"`
	// Spec is a map so that null, which uncordons, differs from no entry.
	Spec map[string]*bool `json:"spec"`
}

func decodeWrite(r *http.Request, into any) (dryRun bool, err error) {
	value := r.URL.Query().Get("dryRun")
	if value != "" && value != "All" {
		return false, fmt.Errorf(`dryRun: Unsupported value: %q: supported values: "All"`, value)
	}
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return false, err
	}
	return value != "", sim.DecodeStrict(body, into)
}

func (a *API) patchNode(r *http.Request) reply {
	name := r.PathValue("node")
	if slices.Contains(a.switches.Forbidden, "nodes/patch") {
		return refuse(http.StatusForbidden, `nodes %q is forbidden: User "admin" cannot patch resource "nodes" in API group "" at the cluster scope`, name)
	}
	if kind := r.Header.Get("Content-Type"); kind != "application/merge-patch+json" && kind != "application/strategic-merge-patch+json" {
		return refuse(http.StatusUnsupportedMediaType, "the body of the request was in an unknown format: %q", kind)
	}
	var patch nodePatch
	dryRun, err := decodeWrite(r, &patch)
	if err != nil {
		return refuse(http.StatusBadRequest, "%s", err)
	}
	cordon, setsCordon := patch.Spec["unschedulable"]
	if delete(patch.Spec, "unschedulable"); len(patch.Spec) > 0 {
		return refuse(http.StatusBadRequest, "unknown fields of spec: %q", slices.Sorted(maps.Keys(patch.Spec)))
	}

	a.observe()
	var found *member
	for _, m := range a.members {
		// Machines of different clusters may have the same name.
		if m.hasNode() && m.NodeName == name && inCluster(r)(m) && (found == nil || m.nodeUID == patch.Metadata.UID) {
			found = m
		}
	}
	switch {
	case found == nil:
		return refuse(http.StatusNotFound, "nodes %q not found", name)
	case cmp.Or(patch.Metadata.UID, found.nodeUID) != found.nodeUID:
		out := failure(http.StatusUnprocessableEntity, fmt.Sprintf("Node %q is invalid: metadata.uid: Invalid value: %q: field is immutable", name, patch.Metadata.UID))
		out.Reason = "Invalid"
		return reply{out.Code, out}
	case dryRun:
		copied := *found
		found = &copied
	}
	found.labelEdits, found.annotationEdits = withEdits(found.labelEdits, patch.Metadata.Labels), withEdits(found.annotationEdits, patch.Metadata.Annotations)
	if setsCordon {
		found.cordoned = cordon != nil && *cordon
	}
	a.reconcile(time.Now())
	return reply{http.StatusOK, found.node()}
}

// edits are what patches have set, or with nil removed, among a Node's labels or annotations.
type edits map[string]*string

func withEdits(before, more edits) edits {
	all := edits{}
	maps.Copy(all, before)
	maps.Copy(all, more)
	return all
}

func (e edits) applyTo(entries map[string]string) {
	for key, value := range e {
		if delete(entries, key); value != nil {
			entries[key] = *value
		}
	}
}

// Cordon cordons the Nodes that [API.Nodes] gives for the name, and labels them, as another user would.
func (a *API) Cordon(name string, labels map[string]string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.observe()
	more := edits{}
	for key, value := range labels {
		more[key] = &value
	}
	for _, m := range a.members {
		if m.AnswersTo(name) {
			m.cordoned, m.labelEdits = true, withEdits(m.labelEdits, more)
		}
	}
}

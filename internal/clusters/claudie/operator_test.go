package claudie

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

const (
	mergePatch = "application/merge-patch+json"
	applyPatch = "application/apply-patch+yaml"
	finalizer  = "v1beta1.claudie.io/finalizer"
)

// realCluster is a real API server with one of Claudie's CRDs.
type realCluster struct {
	*acctest.Kubernetes
	isNew bool
}

func manifestPath(namespace, name string) string {
	return "/apis/claudie.io/v1beta1/namespaces/" + namespace + "/inputmanifests/" + name
}

func (c realCluster) installCRD(t *testing.T, crd []byte) {
	t.Helper()
	c.Must(t, http.MethodPatch, "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/inputmanifests.claudie.io?fieldManager=test", applyPatch, string(crd))
	acctest.Await(t, "the CRD", func() bool { return c.read(t.Context(), "/apis/claudie.io/v1beta1/inputmanifests") != nil })
}

// read gives nil for anything but an object.
func (c realCluster) read(ctx context.Context, path string) (d document) {
	if status, reply, err := c.Do(ctx, http.MethodGet, path, "", ""); err == nil && status == http.StatusOK {
		must(json.Unmarshal(reply, &d))
	}
	return d
}

// namespace creates one in which the operator is played for the manifest called this.
func (c realCluster) namespace(t *testing.T, name string) (path string) {
	t.Helper()
	c.Must(t, http.MethodPost, "/api/v1/namespaces", "application/json", fmt.Sprintf(`{"metadata": {"name": %q}}`, name))
	path = manifestPath(name, "this")
	ended := make(chan struct{})
	t.Cleanup(func() { <-ended })
	go func() {
		defer close(ended)
		for built := ""; t.Context().Err() == nil; time.Sleep(50 * time.Millisecond) {
			if m := c.read(t.Context(), path); m != nil {
				built = c.operate(t.Context(), path, m, built)
			}
		}
	}()
	return path
}

// operate takes one step. A write that loses a race is made again on the next.
func (c realCluster) operate(ctx context.Context, path string, m document, built string) string {
	const manager = "?fieldManager=claudie-operator"
	spec := jsonText(m["spec"]) + jsonText(m.get("metadata.uid"))
	switch {
	case m.get("metadata.deletionTimestamp") != nil:
		_, _, _ = c.Do(ctx, http.MethodPatch, path+manager, mergePatch, `{"metadata": {"finalizers": null}}`)
	case m.get("metadata.finalizers") == nil:
		_, _, _ = c.Do(ctx, http.MethodPut, path+manager, "application/json", c.rewrite(m).json())
	case spec != built:
		_, _, _ = c.Do(ctx, http.MethodPatch, path+"/status"+manager, mergePatch, c.status(m, stateInProgress))
		if code, _, _ := c.Do(ctx, http.MethodPatch, path+"/status"+manager, mergePatch, c.status(m, stateDone)); code == http.StatusOK {
			return spec
		}
	}
	return built
}

// rewrite does to a spec what the operator does when it adds its finalizer.
func (c realCluster) rewrite(m document) document {
	edits := []string{"metadata.finalizers=[" + finalizer + "]"}
	for i := range nested(m.get("spec.nodePools.dynamic")) {
		pool := fmt.Sprintf("spec.nodePools.dynamic.%d.", i)
		for field, zero := range map[string]any{"count": 0.0, "autoscaler.min": 0.0, "spot": false, "taints.0.value": ""} {
			if m.get(pool+field) == zero {
				edits = append(edits, pool+field+"=")
			}
		}
		added := map[string]string{"autoscaler": "{}"}
		if c.isNew {
			added["providerSpec.externalNetworkName"] = "''"
		}
		for field, value := range added {
			if m.get(pool+field) == nil {
				edits = append(edits, pool+field+"="+value)
			}
		}
		if m.get(pool+"taints.0.timeAdded") != nil {
			edits = append(edits, pool+"taints.0.timeAdded='2024-10-18T09:30:00Z'")
		}
	}
	if m.get("spec.loadBalancers") == nil && !c.isNew {
		edits = append(edits, "spec.loadBalancers={}")
	}
	return m.with(edits...)
}

func (c realCluster) status(m document, state string) string {
	clusters := map[string]any{}
	reported, _ := m.get("status.clusters").(map[string]any)
	for name := range reported {
		clusters[name] = nil
	}
	top := state
	for _, cluster := range nested(m.get("spec.kubernetes.clusters")) {
		entry := map[string]any{"state": state, "phase": "NONE"}
		if c.isNew {
			entry["phase"], entry["previous"] = "None", []any{map[string]any{"timestamp": time.Now().UTC().Format(time.RFC3339Nano)}}
		}
		clusters[fmt.Sprint(cluster["name"])] = entry
	}
	if c.isNew {
		top = strings.Replace(state, stateDone, stateWatching, 1)
	}
	return jsonText(map[string]any{"status": map[string]any{"state": top, "clusters": clusters}})
}

func (c realCluster) awaitBuilt(t *testing.T, path string) (m document) {
	t.Helper()
	acctest.Await(t, "the operator", func() bool {
		m = c.read(t.Context(), path)
		return m.get("status.clusters.dev.state") == stateDone
	})
	require.NotNil(t, m.get("metadata.finalizers"))
	return m
}

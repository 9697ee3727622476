package kube

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

const agentManifest = `# An agent.
---
apiVersion: v1
kind: Namespace
metadata: {name: agent}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: mice.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Mouse, plural: mice}
  versions:
  - {name: v1, served: true, storage: true, subresources: {status: {}}, schema: {openAPIV3Schema: {type: object}}}
--- # Its kind is served only a moment later.
apiVersion: example.com/v1
kind: Mouse
metadata: {name: jerry, namespace: agent}
---
apiVersion: v1
kind: List
items:
- {apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {level: one}}
- {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: "agent:reader", namespace: ignored}}
---
`

func TestApplyManifestOnARealServer(t *testing.T) {
	t.Parallel()
	server := acctest.StartKubernetes(t)
	fromText, err := New(Config{Kubeconfig: server.Kubeconfig}, client.Options{})
	require.NoError(t, err)
	fromFile, err := New(Config{Paths: []string{server.KubeconfigPath}}, client.Options{})
	require.NoError(t, err)

	require.NoError(t, fromText.ApplyManifest(t.Context(), []byte(agentManifest)))
	server.Must(t, http.MethodGet, "/apis/example.com/v1/namespaces/agent/mice/jerry", "", "")
	server.Must(t, http.MethodGet, "/apis/rbac.authorization.k8s.io/v1/clusterroles/agent:reader", "", "")

	edited := strings.NewReplacer("level: one", "level: two", "\n", "\r\n").Replace(agentManifest)
	require.NoError(t, fromFile.ApplyManifest(t.Context(), []byte(edited)))
	settings := Ref{APIVersion: "v1", Resource: "configmaps", Namespace: "default", Name: "settings"}
	got, err := Get[struct{ Data map[string]string }](t.Context(), fromFile, settings)
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"level": "two"}, got.Data)

	err = fromFile.ApplyManifest(t.Context(), []byte("{apiVersion: v1, kind: ConfigMap, metadata: {name: odd}, bogus: 1}"))
	require.ErrorContains(t, err, "applying ConfigMap odd: failed to create typed patch object")
	assert.False(t, client.Uncertain(err))

	for range 2 {
		require.NoError(t, fromFile.Delete(t.Context(), settings, ""))
	}
	_, err = Get[discard](t.Context(), fromFile, settings)
	assert.ErrorIs(t, err, client.ErrNotFound)
}

func TestParseManifestNamesTheBadDocument(t *testing.T) {
	const good = "{apiVersion: v1, kind: Namespace, metadata: {name: a}}\n---\n"
	for document, want := range map[string]string{
		"kind: Secret":      "an object needs apiVersion, kind and metadata.name",
		"<html>oops</html>": "it is not a Kubernetes object",
		"a: [":              "yaml:",
	} {
		_, err := ParseManifest([]byte(good + document))
		assert.ErrorContains(t, err, "document 2 of the manifest: "+want)
	}
}

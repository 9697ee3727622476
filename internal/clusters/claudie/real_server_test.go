package claudie

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/claudie"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/kube"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/marks"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

func TestOnARealAPIServer(t *testing.T) {
	t.Parallel()
	for release, clis := range map[string][2]acctest.CLI{
		"v0.9.0": {acctest.Terraform012, acctest.Latest}, "v0.15.0": {acctest.Latest, acctest.Terraform012},
	} {
		t.Run(release, func(t *testing.T) {
			t.Parallel()
			crd := acctest.Shared(t, "specs/claudie-inputmanifest-"+release+".crd.yaml")
			c := realCluster{Kubernetes: acctest.StartKubernetes(t), isNew: release != "v0.9.0"}
			cluster, err := kube.New(kube.Config{Kubeconfig: c.Kubeconfig}, client.Options{})
			require.NoError(t, err)
			claudie := api.New(cluster)
			_, err = claudie.GetInputManifest(t.Context(), "default", "this", client.Freshness{})
			require.ErrorIs(t, err, api.ErrNoClaudie)
			c.installCRD(t, crd)

			t.Run("life cycle", func(t *testing.T) { t.Parallel(); c.lifeCycle(t, clis[0]) })
			t.Run("made with kubectl", func(t *testing.T) { t.Parallel(); c.takeOver(t, clis[1]) })
			t.Run("client", func(t *testing.T) { t.Parallel(); c.clientCalls(t, claudie) })
		})
	}
}

func (c realCluster) workspace(t *testing.T, cli acctest.CLI) *acctest.Workspace {
	t.Helper()
	return acctest.NewWorkspace(t, cli, map[string]string{"KUBE_CONFIG_PATH": c.KubeconfigPath})
}

func (c realCluster) everyField(t *testing.T, namespace string) document {
	t.Helper()
	d := parse(t, full).with("metadata.namespace=" + namespace)
	if c.isNew {
		return d.with(laterFields...)
	}
	return d
}

func (c realCluster) lifeCycle(t *testing.T, cli acctest.CLI) {
	path, w, d := c.namespace(t, "life"), c.workspace(t, cli), c.everyField(t, "life")
	stored := func() document { return c.read(t.Context(), path) }

	w.Config(d.resource()).Apply()
	created := stored()
	assert.Equal(t, c.rewrite(d)["spec"], created["spec"])
	assert.Equal(t, d.get("metadata.labels"), created.get("metadata.labels"))
	assert.Equal(t, d.get("metadata.annotations"), created.with("metadata.annotations."+marks.ManifestLastWrite+"=").get("metadata.annotations"))
	state := w.State()[address]
	assert.Equal(t, []any{"life/this", true, "test", stateDone}, []any{state.Get("id"), state.Get("ready"), state.Get("status.0.clusters.1.name"), state.Get("status.0.clusters.1.state")})
	c.Must(t, http.MethodPatch, path+"?fieldManager=argo", mergePatch, `{"metadata": {"labels": {"tool": "argo"}, "annotations": {"tool": "argo"}}}`)
	w.PlansNothing()

	drifted := stored().with("spec.nodePools.dynamic.2.count=9", "metadata.labels.team=b", "spec.nodePools.static.0.taints=")
	c.Must(t, http.MethodPut, path+"?fieldManager=kubectl-edit", "application/json", drifted.json())
	assert.Contains(t, w.Apply().Text, "0 added, 1 changed, 0 destroyed")
	assert.Equal(t, d["spec"], stored()["spec"], "what is configured is written, zeros included, and nothing else")

	w.Config(d.with("spec.nodePools.dynamic.0.serverType=big").resource())
	w.PlanFails(`server_type changes from "small" to "big"`, "Rename the pool")

	// The last dynamic pool, load balancer, role, provider, taint and label all go.
	d = d.with("spec.nodePools.dynamic=", "spec.loadBalancers=", "spec.providers=", "spec.kubernetes.clusters.1=", "metadata.labels=",
		"spec.kubernetes.clusters.0.pools={control: [rack], compute: []}", "spec.nodePools.static.0.taints=", "spec.nodePools.static.0.labels={}")
	w.Config(d.resource()).Apply()
	assert.Equal(t, acctest.Pruned(t, []byte(jsonText(d["spec"]))), acctest.Pruned(t, []byte(jsonText(stored()["spec"]))))
	assert.Equal(t, map[string]any{"tool": "argo"}, stored().get("metadata.labels"))
	assert.Equal(t, []any{created.get("metadata.uid"), finalizer}, []any{stored().get("metadata.uid"), stored().get("metadata.finalizers.0")})
	w.PlansNothing()

	w.Destroy()
	assert.Nil(t, stored())
}

func (c realCluster) takeOver(t *testing.T, cli acctest.CLI) {
	path, w, d := c.namespace(t, "kubectl"), c.workspace(t, cli), c.everyField(t, "kubectl").with("metadata.annotations={note: a}", "settleTime=60s")
	object := d.with("apiVersion=claudie.io/v1beta1", "kind=InputManifest", "settleTime=")
	put(map[string]any(object), []string{"metadata", "annotations", "kubectl.kubernetes.io/last-applied-configuration"}, "{}")
	c.Must(t, http.MethodPost, manifestPath("kubectl", "")+"?fieldManager=kubectl-client-side-apply", "application/json", object.json())
	c.Must(t, http.MethodPatch, path+"?fieldManager=argo", mergePatch, `{"metadata": {"labels": {"tool": "argo"}}}`)
	before := c.awaitBuilt(t, path)

	w.Config(d.resource()).ApplyFails("already exists", "terraform import 'ADDRESS' kubectl/this")
	assert.Empty(t, w.State())
	w.Must("import", address, "kubectl/this")
	w.PlansNothing()
	assert.Equal(t, before, c.read(t.Context(), path), "nothing was written")

	// kubectl still has a share in all of these.
	d = d.with("spec.kubernetes.clusters.1=", "spec.kubernetes.clusters.0.installationProxy=", "metadata.labels.team=", "spec.nodePools.static=",
		"spec.kubernetes.clusters.0.pools.compute=[batch]", "settleTime=")
	w.Config(d.resource()).Apply()
	after := c.read(t.Context(), path)
	assert.Equal(t, d.with("spec.nodePools.static=[]")["spec"], after["spec"])
	assert.Equal(t, map[string]any{"tool": "argo", "blank": ""}, after.get("metadata.labels"))
	w.PlansNothing()
}

func (c realCluster) clientCalls(t *testing.T, claudie *api.Client) {
	path, ctx := c.namespace(t, "calls"), t.Context()
	manifest := func(edits ...string) api.InputManifest {
		return expandManifest(parse(t, small).with("metadata.namespace=calls").with(edits...).config())
	}
	create := func(m api.InputManifest) error {
		_, err := claudie.CreateInputManifest(ctx, m, func(*api.InputManifest) bool { return false })
		return err
	}
	const unknown = "spec.providers.0.templatesRef={name: a}"
	const lacks = "the installed Claudie lacks the field spec.providers[0].templatesRef"
	require.ErrorContains(t, create(manifest(unknown)), lacks)
	require.ErrorContains(t, create(manifest("metadata.namespace=nowhere")), `namespaces "nowhere" not found`)

	// Of several creates that all find the name free, one wins and the rest write nothing.
	results := make(chan error)
	for i := range 4 {
		go func() { results <- create(manifest(fmt.Sprintf("spec.nodePools.dynamic.0.count=%d", i+1))) }()
	}
	assert.ElementsMatch(t, []error{nil, client.ErrExists, client.ErrExists, client.ErrExists}, []error{<-results, <-results, <-results, <-results})
	c.awaitBuilt(t, path)
	live, err := claudie.GetInputManifest(ctx, "calls", "this", client.Freshness{})
	require.NoError(t, err)
	_, err = claudie.UpdateInputManifest(ctx, live, api.Change{Spec: manifest(unknown).Spec})
	require.ErrorContains(t, err, lacks)

	// The operator owns the pools, and only [] clears them.
	_, err = claudie.UpdateInputManifest(ctx, live, api.Change{Spec: manifest("spec.nodePools=").Spec})
	require.NoError(t, err)
	assert.Empty(t, c.read(ctx, path).get("spec.nodePools.dynamic"))
	_, err = claudie.UpdateInputManifest(ctx, live, api.Change{Spec: manifest().Spec})
	require.ErrorIs(t, err, api.ErrOutdated)
	assert.WithinDuration(t, time.Now(), live.Metadata.StatusChangedAt(), time.Hour)

	for name, event := range map[string][2]string{"ours": {"Warning", live.Metadata.UID}, "normal": {"Normal", live.Metadata.UID}, "earlier": {"Warning", "other"}} {
		c.Must(t, http.MethodPost, "/api/v1/namespaces/calls/events", "application/json", fmt.Sprintf(
			`{"metadata": {"name": %q}, "type": %q, "message": %[1]q, "involvedObject": {"kind": "InputManifest", "namespace": "calls", "name": "this", "uid": %[3]q}}`, name, event[0], event[1]))
	}
	events, err := claudie.Warnings(ctx, live)
	require.NoError(t, err)
	require.Len(t, events, 1)
	assert.Equal(t, "ours", events[0].Message)
	assert.Empty(t, warnings(events).since(events))
	c.Must(t, http.MethodPatch, "/api/v1/namespaces/calls/events/ours", mergePatch, `{"count": 2, "lastTimestamp": "2026-01-01T00:05:00Z"}`)
	repeated, err := readWarnings(ctx, claudie, live)
	require.NoError(t, err)
	require.Len(t, repeated.since(events), 1)
	assert.Equal(t, at(5), repeated[0].LastSeen())

	for _, cluster := range []string{"dev", "test"} {
		c.Must(t, http.MethodPost, "/api/v1/namespaces/default/secrets", "application/json", fmt.Sprintf(
			`{"metadata": {"name": %q, "labels": {"claudie.io/output": "kubeconfig", "claudie.io/project": "calls-this", "claudie.io/cluster": %[1]q}}, "stringData": {"kubeconfig": %[1]q}}`, cluster))
	}
	secrets, err := claudie.KubeconfigSecrets(ctx, "default", "calls", "this", "dev")
	require.NoError(t, err)
	require.Len(t, secrets, 1)
	assert.Equal(t, "dev", string(secrets[0].Data["kubeconfig"]))
	_, err = claudie.KubeconfigSecrets(ctx, "default", "calls", "this", "dev,x")
	require.ErrorContains(t, err, "no Secret can be labelled with these names")

	predecessor := *live
	predecessor.Metadata.UID = "earlier"
	require.NoError(t, claudie.DeleteInputManifest(ctx, &predecessor))
	assert.Equal(t, live.Metadata.UID, c.read(ctx, path).get("metadata.uid"))
	assert.Nil(t, c.read(ctx, path).get("metadata.deletionTimestamp"), "a namesake is left alone")

	require.NoError(t, claudie.DeleteInputManifest(ctx, live))
	require.NoError(t, waitGone(ctx, claudie, live))
	_, err = claudie.UpdateInputManifest(ctx, live, api.Change{Spec: manifest().Spec})
	require.ErrorIs(t, err, client.ErrNotFound)
	assert.Nil(t, c.read(ctx, path), "an update must not build a deleted manifest again")
}

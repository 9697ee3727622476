package workload_test

import (
	"encoding/json"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim/workload"
)

// decode refuses a field that Kubernetes' own type lacks.
func decode[T any](t *testing.T, text string) (object T) {
	t.Helper()
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	require.NoError(t, decoder.Decode(&object), text)
	return object
}

func read[T any](c cluster, path string) T {
	c.t.Helper()
	return decode[T](c.t, c.expect(200, "GET", path, ""))
}

func (c cluster) pods(app string) []corev1.Pod {
	c.t.Helper()
	return read[corev1.PodList](c, "pods?labelSelector=app="+app).Items
}

type event struct {
	Type   string
	Object json.RawMessage
}

// watch returns a function that gives the next event, or one without a type at the end.
func (c cluster) watch(query string) func() event {
	resp := c.send("GET", query+"&watch=true", "")
	c.t.Cleanup(func() { _ = resp.Body.Close() })
	require.Equal(c.t, 200, resp.StatusCode)
	decoder := json.NewDecoder(resp.Body)
	return func() (e event) {
		if err := decoder.Decode(&e); err != nil {
			require.ErrorIs(c.t, err, io.EOF)
		}
		return e
	}
}

func TestEveryKindDecodesIntoKubernetesTypes(t *testing.T) {
	c := start(t, "a", "b")
	require.NoError(t, c.Run(
		workload.App{
			Name: "web", Replicas: 4, MaxUnavailable: "25%", LoadBalancer: true, EmptyDir: true, On: []string{"a"},
			Requests: map[string]string{"cpu": "500m"}, Tolerates: []string{"gpu"}, MinReadySeconds: 3,
		},
		workload.App{Name: "db", Kind: workload.StatefulSet, Replicas: 2, VolumeZone: "zone-a", OnePerNode: true},
		workload.App{Name: "logs", Kind: workload.DaemonSet, Selector: map[string]string{"kubernetes.io/os": "linux"}},
	))
	pod := c.pods("web")[0]
	set := read[appsv1.ReplicaSetList](c, "/apis/apps/v1/replicasets").Items[0]
	deployment := read[appsv1.DeploymentList](c, "/apis/apps/v1/deployments").Items[0]
	assert.Equal(t, set.UID, pod.OwnerReferences[0].UID)
	assert.Equal(t, deployment.UID, set.OwnerReferences[0].UID)
	assert.Equal(t, set.Spec.Selector.MatchLabels, pod.Labels)
	assert.EqualValues(t, 4, deployment.Status.ReadyReplicas)
	assert.NotNil(t, pod.Status.StartTime)

	budget := read[policyv1.PodDisruptionBudgetList](c, "/apis/policy/v1/poddisruptionbudgets").Items[0]
	assert.Equal(t, policyv1.PodDisruptionBudgetStatus{ObservedGeneration: budget.Generation, DisruptionsAllowed: 1, CurrentHealthy: 4, DesiredHealthy: 3, ExpectedPods: 4}, budget.Status)
	assert.NotZero(t, read[corev1.ServiceList](c, "services?fieldSelector=metadata.name=web").Items[0].Spec.Ports[0].NodePort)
	assert.Len(t, read[appsv1.StatefulSetList](c, "/apis/apps/v1/statefulsets").Items, 1)
	assert.Equal(t, "linux", read[appsv1.DaemonSetList](c, "/apis/apps/v1/daemonsets").Items[0].Spec.Template.Spec.NodeSelector["kubernetes.io/os"])

	node := read[corev1.Node](c, "nodes/a")
	assert.Contains(t, node.Labels, pod.Spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms[0].MatchExpressions[0].Key)
	assert.Equal(t, "3900m 14Gi", node.Status.Allocatable.Cpu().String()+" "+node.Status.Allocatable.Memory().String())
	claim := read[corev1.PersistentVolumeClaim](c, "namespaces/default/persistentvolumeclaims/"+c.pods("db")[0].Spec.Volumes[0].PersistentVolumeClaim.ClaimName)
	csi := read[corev1.PersistentVolume](c, "persistentvolumes/"+claim.Spec.VolumeName).Spec.CSI
	assert.EqualValues(t, "kubernetes.io/csi/"+csi.Driver+"^"+csi.VolumeHandle, node.Status.VolumesAttached[0].Name)
	assert.Contains(t, c.pods("db")[1].Status.Conditions[0].Message, "1 node(s) didn't match pod anti-affinity rules, 1 node(s) had volume node affinity conflict")
}

func TestLaterPagesShowTheClusterAsItWas(t *testing.T) {
	c := start(t, "a", "b", "c")
	first := read[corev1.NodeList](c, "nodes?limit=2")
	c.rack.run("a", "d")
	assert.Len(t, read[corev1.NodeList](c, "nodes").Items, 2)
	second := read[corev1.NodeList](c, "nodes?limit=2&continue="+first.Continue)
	require.Len(t, second.Items, 1)
	assert.Equal(t, "c", second.Items[0].Name)
	assert.Equal(t, first.ResourceVersion, second.ResourceVersion)
	c.ExpireWatches()
	c.expect(410, "GET", "nodes?limit=2&continue="+first.Continue, "")
}

func TestWatch(t *testing.T) {
	c := start(t, "a")
	from := "resourceVersion=" + read[corev1.PodList](c, "pods").ResourceVersion
	next := c.watch("pods?" + from)
	require.NoError(t, c.Run(workload.App{Name: "db", Kind: workload.StatefulSet, Start: sim.Duration(200 * time.Millisecond)}))
	e := next()
	assert.Equal(t, "ADDED", e.Type)
	for decode[corev1.Pod](t, string(e.Object)).Status.Conditions[1].Status != "True" {
		e = next()
	}
	c.evict(201, "db-0", "", "")
	assert.Equal(t, "DELETED", next().Type)
	assert.Equal(t, "ADDED", next().Type)

	short := c.watch("services?allowWatchBookmarks=true&timeoutSeconds=1&" + from)
	assert.Equal(t, "BOOKMARK", short().Type)
	assert.Empty(t, short().Type)

	nodes := c.watch("nodes?fieldSelector=metadata.name=a")
	assert.Equal(t, "Node", decode[corev1.Node](t, string(nodes().Object)).Kind)
	require.NoError(t, c.server.Inject(sim.Fault{Kind: sim.Error, System: workload.System, Path: "nodes"}))
	assert.Empty(t, nodes().Type)
	c.expect(500, "GET", "nodes?watch=true", "")

	c.ExpireWatches()
	assert.Contains(t, string(c.watch("pods?"+from)().Object), `"reason":"Expired","code":410`)
}

func TestTaints(t *testing.T) {
	c := start(t, "a", "b")
	const leaving = `{"key":"leaving","effect":"PreferNoSchedule"}`
	stale := `{"metadata":{"resourceVersion":"` + read[corev1.Node](c, "nodes/a").ResourceVersion + `"},"spec":{"taints":[` + leaving + `]}}`
	c.expect(200, "PATCH", "nodes/a", stale)
	c.expect(409, "PATCH", "nodes/a", stale)
	c.expect(422, "PATCH", "nodes/a", `{"spec":{"taints":[`+leaving+`,`+leaving+`]}}`)
	c.expect(422, "PATCH", "nodes/a", `{"metadata":{"labels":{"k":"two words"}}}`)
	require.NoError(t, c.Run(workload.App{Name: "web", Replicas: 2}))
	assert.Equal(t, []string{"b", "b"}, c.Reports()["web"].Nodes)

	cordoned := decode[corev1.Node](t, c.expect(200, "PATCH", "nodes/b", `{"spec":{"unschedulable":true,"taints":null}}`))
	assert.Equal(t, []corev1.Taint{{Key: corev1.TaintNodeUnschedulable, Effect: "NoSchedule"}}, cordoned.Spec.Taints)
	require.NoError(t, c.Run(workload.App{Name: "web", Replicas: 2}, workload.App{Name: "all", Replicas: 2, Tolerates: []string{workload.EveryTaint}}))
	assert.Equal(t, []string{"a", "a"}, c.Reports()["web"].Nodes)
	assert.Equal(t, []string{"a", "b"}, c.Reports()["all"].Nodes)

	c.Switch(func(s *workload.Switches) { s.RefuseCordons = true })
	assert.Contains(t, c.expect(422, "PATCH", "nodes/a?dryRun=All", `{"spec":{"unschedulable":true}}`), "ValidatingAdmissionPolicy")
}

func TestAReplicaSetReleasesAndAdoptsAPod(t *testing.T) {
	c := start(t, "a")
	require.NoError(t, c.Run(workload.App{Name: "web", MinAvailable: 1}))
	old := c.pods("web")[0]
	path, release := "namespaces/default/pods/"+old.Name, `{"metadata":{"labels":{"pod-template-hash":null}}}`
	c.evict(429, old.Name, "", "")
	c.expect(200, "PATCH", path+"?dryRun=All", release)
	assert.Len(t, c.pods("web"), 1)

	c.expect(200, "PATCH", path, release)
	assert.Empty(t, read[corev1.Pod](c, path).OwnerReferences)
	assert.Equal(t, 2, c.Reports()["web"].Ready)
	c.evict(201, old.Name, "?dryRun=All", "")

	c.expect(200, "PATCH", path, `{"metadata":{"labels":{"pod-template-hash":"`+old.Labels["pod-template-hash"]+`"}}}`)
	left := c.pods("web")
	require.Len(t, left, 1)
	assert.Equal(t, old.UID, left[0].UID)
	assert.Equal(t, old.OwnerReferences, left[0].OwnerReferences)
}

func TestLeases(t *testing.T) {
	c := start(t)
	const all = "/apis/coordination.k8s.io/v1/namespaces/default/leases"
	const one, plain = all + "/lock", `{"metadata":{"name":"lock"},"spec":{"holderIdentity":"a","renewTime":"2026-01-01T00:00:00.000000Z"}}`
	c.expect(201, "POST", all+"?dryRun=All", plain)
	c.expect(404, "GET", one, "")
	c.expect(404, "PATCH", one, "{}")
	c.expect(422, "POST", all, `{"metadata":{"name":"a_b"}}`)
	made := decode[coordinationv1.Lease](t, c.expect(201, "POST", all, plain))
	assert.Contains(t, c.expect(409, "POST", all, plain), "AlreadyExists")
	c.expect(422, "PUT", one, plain)
	c.expect(400, "PATCH", one, `{"spec":{"renewTime":"2026-01-01T00:00:00Z"}}`)

	patch := `{"metadata":{"resourceVersion":"` + made.ResourceVersion + `","annotations":{"k":"v"}},"spec":{"holderIdentity":null}}`
	assert.Equal(t, made.ResourceVersion, read[coordinationv1.Lease](c, one).ResourceVersion)
	c.expect(200, "PATCH", one, patch)
	c.expect(409, "PATCH", one, patch)
	stored, _ := c.Lease("lock")
	assert.Equal(t, map[string]string{"k": "v"}, stored.Metadata.Annotations)
	assert.Equal(t, workload.LeaseSpec{Renewed: "2026-01-01T00:00:00.000000Z"}, stored.Spec)

	c.expect(409, "DELETE", one, `{"preconditions":{"resourceVersion":"`+made.ResourceVersion+`"}}`)
	c.expect(200, "DELETE", one, "")
	c.expect(409, "PUT", one, `{"metadata":{"name":"lock","uid":"`+string(made.UID)+`"}}`)
	c.expect(201, "PUT", one, plain)
}

func TestAccessReviewsAgreeWithRefusals(t *testing.T) {
	c := start(t, "a")
	require.ErrorContains(t, c.SetSwitches([]byte(`{"forbidden":["pods/read"]}`)), `not "pods/read"`)
	require.NoError(t, c.SetSwitches([]byte(`{"forbidden":["pods/eviction","nodes/watch","leases"]}`)))
	for asked, allowed := range map[string]bool{
		`"verb":"create","resource":"pods","subresource":"eviction"`:        false,
		`"verb":"patch","resource":"pods"`:                                  true,
		`"verb":"watch","resource":"nodes"`:                                 false,
		`"verb":"list","resource":"nodes"`:                                  true,
		`"verb":"create","resource":"leases","group":"coordination.k8s.io"`: false,
	} {
		answer := c.expect(201, "POST", "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", `{"spec":{"resourceAttributes":{`+asked+`}}}`)
		assert.Equal(t, allowed, strings.Contains(answer, `"allowed":true`), asked)
	}
	c.evict(403, "any", "", "")
	c.expect(403, "GET", "nodes?watch=true", "")
	c.expect(200, "GET", "nodes", "")
	c.expect(403, "POST", "/apis/coordination.k8s.io/v1/namespaces/default/leases", "{}")
}

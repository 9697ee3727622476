package placement

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/workload"
)

// Package internal/testing/scheduling checks the answers against the real scheduler. These tests are for the reasons, and for what it cannot be asked.

const (
	oneCPU   = `containers: [{resources: {requests: {cpu: 1}}}]`
	fourCPUs = `containers: [{resources: {requests: {cpu: 4}}}]`
	apart    = `affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: %s, labelSelector: {matchLabels: {app: web}}}]}}`
	together = `affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: db}}}]}}`
	spread   = `topologySpreadConstraints: [{topologyKey: topology.kubernetes.io/zone, maxSkew: 1, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}}]`
	claiming = `volumes: [{persistentVolumeClaim: {claimName: data}}]`
)

func decoded[T any](text string) (value T) {
	if err := yaml.UnmarshalStrict([]byte(text), &value); err != nil {
		panic(err)
	}
	return value
}

func size(cpus string) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpus), corev1.ResourcePods: resource.MustParse("3")}
}

func node(name, zone, spec string) *corev1.Node {
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{corev1.LabelHostname: name, corev1.LabelTopologyZone: zone}},
		Spec:       decoded[corev1.NodeSpec](spec),
		Status:     corev1.NodeStatus{Allocatable: size("4"), Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}},
	}
}

func pod(app string, number int, on, spec string) *corev1.Pod {
	name := fmt.Sprint(app, "-", number)
	p := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name, UID: types.UID(name), Labels: map[string]string{"app": app}}, Spec: decoded[corev1.PodSpec](spec)}
	p.Spec.NodeName = on
	return p
}

func daemonSet(spec string) *appsv1.DaemonSet {
	return &appsv1.DaemonSet{ObjectMeta: metav1.ObjectMeta{Namespace: "ops", Name: "agent"}, Spec: appsv1.DaemonSetSpec{Template: corev1.PodTemplateSpec{Spec: decoded[corev1.PodSpec](spec)}}}
}

// viewOf has the Node "old" in zone a, with a volume there.
func viewOf(objects ...runtime.Object) *workload.View {
	return workload.NewView(append(objects, node("old", "a", ""),
		new(decoded[corev1.PersistentVolumeClaim](`{metadata: {namespace: shop, name: data}, spec: {volumeName: disk}}`)),
		new(decoded[corev1.PersistentVolume](`{metadata: {name: disk}, spec: {nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [a]}]}]}}}}`)),
	)...)
}

type objects = []runtime.Object

func TestTheReasonNamesTheFilterAndTheNumbers(t *testing.T) {
	other := node("other", "b", "")
	leaving := pod("db", 0, "other", fourCPUs)
	leaving.DeletionTimestamp = &metav1.Time{}
	sick := node("other", "b", "")
	sick.Status.Conditions = nil
	justReady := node("other", "b", "")
	justReady.Spec.Taints = []corev1.Taint{{Key: corev1.TaintNodeNotReady, Effect: corev1.TaintEffectNoSchedule}}
	for _, c := range []struct {
		spec   string
		others objects
		want   Verdict
	}{
		{oneCPU, objects{other}, Verdict{Yes, ""}},
		{oneCPU, objects{justReady}, Verdict{Yes, ""}},
		{oneCPU, nil, Verdict{No, "no other Node takes pods"}},
		{oneCPU, objects{sick}, Verdict{No, "it does not tolerate the taint node.kubernetes.io/not-ready:NoSchedule of Node other"}},
		{`nodeSelector: {pool: web}`, objects{other}, Verdict{No, "it selects pool=web, which no other Node has"}},
		{claiming, objects{other}, Verdict{No, "its volume is in a"}},
		{fourCPUs, objects{other, node("full", "b", ""), pod("db", 0, "other", oneCPU), pod("db", 1, "full", fourCPUs)}, Verdict{No, "it needs 4 cpu, and at best Node other has 3 free"}},
		{"", objects{other, pod("db", 0, "other", ""), pod("db", 1, "other", ""), pod("db", 2, "other", "")}, Verdict{No, "Node other is at its limit of 3 pods"}},
		{`containers: [{ports: [{hostPort: 80}]}]`, objects{other, pod("db", 0, "other", `containers: [{ports: [{hostPort: 80}]}]`)}, Verdict{No, "its host port 80 is taken by shop/db-0 on Node other"}},
		{together, objects{other, pod("db", 0, "old", "")}, Verdict{No, "its pod affinity needs a pod with app=db in the same Node"}},
		{fmt.Sprintf(apart, corev1.LabelTopologyZone), objects{other, pod("web", 1, "other", "")}, Verdict{No, "its pod anti-affinity allows no pod with app=web in the same zone"}},
		{"", objects{other, pod("db", 0, "other", fmt.Sprintf(apart, corev1.LabelHostname))}, Verdict{No, "the pod anti-affinity of shop/db-0 allows no pod with app=web in the same Node"}},
		{spread, objects{other, pod("web", 1, "other", "")}, Verdict{No, "its topology spread by zone allows a skew of 1, and it would be 2"}},

		{oneCPU, objects{other, leaving}, Verdict{Unknown, "it has room only if other pods go or are preempted"}},
		{oneCPU + "\npriority: 10", objects{other, pod("db", 0, "other", fourCPUs)}, Verdict{Unknown, "it has room only if other pods go or are preempted"}},
		{oneCPU + "\npriority: 10\npreemptionPolicy: Never", objects{other, pod("db", 0, "other", fourCPUs)}, Verdict{No, "it needs 1 cpu, and at best Node other has 0 free"}},
		{`schedulerName: volcano`, nil, Verdict{Unknown, "it has its own scheduler, volcano"}},
		{`resourceClaims: [{name: gpu}]`, nil, Verdict{Unknown, "it claims devices"}},
		{`tolerations: [{operator: Exists}]`, nil, Verdict{Unknown, "it tolerates a cordon, and may return to a Node that leaves"}},
	} {
		view := viewOf(append(c.others, pod("web", 0, "old", c.spec))...)
		assert.Equal(t, c.want, New(view, Change{Cordoned: []string{"old"}}).Fits(view.Pod("web-0")), c.spec)
	}
}

func TestACordonThatWillBeLiftedDoesNotCount(t *testing.T) {
	view := viewOf(pod("web", 0, "old", ""), node("other", "b", `{unschedulable: true, taints: [{key: node.kubernetes.io/unschedulable, effect: NoSchedule}]}`))
	assert.Equal(t, No, New(view, Change{Cordoned: []string{"old"}}).Fits(view.Pod("web-0")).Answer)
	assert.Equal(t, Yes, New(view, Change{Cordoned: []string{"old"}, Uncordoned: []string{"other"}}).Fits(view.Pod("web-0")).Answer)
}

func TestWhatIsNotKnownOfAFutureNodeNeverRefuses(t *testing.T) {
	in := func(zone string) Shape {
		return Shape{Labels: map[string]string{corev1.LabelTopologyZone: zone}, Allocatable: size("4")}
	}
	const gpu = `containers: [{resources: {requests: {example.com/gpu: 1}}}]`
	for name, c := range map[string]struct {
		spec   string
		shapes []Shape
		others objects
		want   Answer
	}{
		"its zone":               {claiming, []Shape{in("a")}, nil, Yes},
		"another zone":           {claiming, []Shape{in("b"), in("c")}, nil, No},
		"one of two zones":       {claiming, []Shape{in("a"), in("b")}, nil, Unknown},
		"an unknown zone":        {claiming, []Shape{{UnknownLabels: []string{corev1.LabelTopologyZone}}}, nil, Unknown},
		"labels from a script":   {`nodeSelector: {pool: web}`, []Shape{{MoreLabels: true}}, nil, Unknown},
		"a known label":          {`nodeSelector: {pool: web}`, []Shape{{MoreLabels: true, Labels: map[string]string{"pool": "db"}}}, nil, No},
		"the old host name":      {`nodeSelector: {kubernetes.io/hostname: old}`, []Shape{{Labels: map[string]string{corev1.LabelHostname: "old"}}}, nil, No},
		"an unknown size":        {fourCPUs, []Shape{{}}, nil, Unknown},
		"all of a raw size":      {fourCPUs, []Shape{{Allocatable: size("4"), AtMost: true}}, nil, Unknown},
		"more than a raw size":   {fourCPUs, []Shape{{Allocatable: size("2"), AtMost: true}}, nil, No},
		"no GPU":                 {gpu, []Shape{in("a")}, nil, No},
		"perhaps a GPU":          {gpu, []Shape{{Allocatable: size("4"), MoreResources: true}}, nil, Unknown},
		"a DaemonSet's share":    {fourCPUs, []Shape{in("a")}, objects{daemonSet(oneCPU)}, No},
		"a DaemonSet for others": {fourCPUs, []Shape{in("a")}, objects{daemonSet(oneCPU + "\nnodeSelector: {pool: db}")}, Yes},
	} {
		view := viewOf(append(c.others, pod("web", 0, "old", c.spec))...)
		verdict := New(view, Change{Cordoned: []string{"old"}, Future: []Future{{Count: 1, Shapes: c.shapes}}}).Fits(view.Pod("web-0"))
		assert.Equal(t, c.want, verdict.Answer, "%s: %s", name, verdict.Reason)
	}
}

func TestPodsThatMoveTogetherAreRefusedOnlyIfNoOrderWorks(t *testing.T) {
	refusals := func(future []Future, all ...runtime.Object) []Refusal {
		view := viewOf(all...)
		refused, _ := New(view, Change{Cordoned: []string{"old"}, Future: future}).Judge(slices.Collect(view.PodsOn("old")))
		return refused
	}
	other := node("other", "b", "")
	assert.Empty(t, refusals(nil, other, pod("web", 0, "old", together), pod("db", 0, "old", "")), "its companion can go first")

	twoLarge := objects{pod("web", 0, "old", fourCPUs), pod("db", 0, "old", oneCPU)}
	found := refusals(nil, append(twoLarge, other)...)
	require.Len(t, found, 1)
	assert.Equal(t, "web-0", found[0].Pod.Name)
	assert.Equal(t, "it is one of 2 pods that need 5 cpu, and the Nodes that they may use have 4 free", found[0].Reason)
	assert.Len(t, refusals(nil, append(twoLarge, other, node("tainted", "b", `taints: [{key: gpu, effect: NoSchedule}]`))...), 1, "a Node that they may not use")

	either := []Shape{{Allocatable: size("1")}, {Allocatable: size("4")}}
	assert.Len(t, refusals([]Future{{Count: 1, Shapes: either}}, twoLarge...), 1, "one Node has only one of its shapes")
	assert.Empty(t, refusals([]Future{{Count: 2, Shapes: either}}, twoLarge...))
	assert.Empty(t, refusals([]Future{{Count: 1, Shapes: []Shape{{}}}}, twoLarge...))
}

func TestADaemonSetBelongsOnANodeThatIsStillStarting(t *testing.T) {
	runs := func(spec, nodeSpec string) bool {
		return RunsOn(workload.NewView(daemonSet(spec)).DaemonSets()[0], workload.NodeOf(node("new", "a", nodeSpec)))
	}
	assert.True(t, runs("", `{unschedulable: true, taints: [{key: node.kubernetes.io/not-ready, effect: NoSchedule}]}`))
	assert.False(t, runs("", `taints: [{key: gpu, effect: NoSchedule}]`))
	assert.True(t, runs(`tolerations: [{key: gpu, operator: Exists}]`, `taints: [{key: gpu, effect: NoSchedule}]`))
	assert.False(t, runs(`nodeSelector: {topology.kubernetes.io/zone: b}`, ""))
}

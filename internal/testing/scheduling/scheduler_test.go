// Package scheduling compares package placement with the real kube-scheduler, on seeded random clusters.
package scheduling

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/workload"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/placement"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

const probesPerCluster = 8

func TestPlacementAgreesWithTheScheduler(t *testing.T) {
	count, first := setting(t, "FLEETPOOL_PLACEMENT_COUNT", "12"), setting(t, "FLEETPOOL_PLACEMENT_SEED", "1")
	k := acctest.StartKubernetes(t)
	// No controller runs beside it, so nothing else changes a cluster.
	scheduler := exec.CommandContext(t.Context(), acctest.Tool(t, "kubernetes-server-1.34.3", "kube-scheduler"),
		"--kubeconfig="+k.KubeconfigPath, "--secure-port=0", "--leader-elect=false", "--kube-api-qps=500", "--kube-api-burst=500")
	require.NoError(t, scheduler.Start())
	t.Cleanup(func() { _ = scheduler.Wait() })
	k.Must(t, http.MethodPost, "/apis/scheduling.k8s.io/v1/priorityclasses", "application/json", `{"metadata": {"name": "high"}, "value": 1000}`)

	placed, pending := map[placement.Answer]int{}, map[placement.Answer]int{}
	for seed := first; seed < first+count; seed++ {
		c := &cluster{t: t, api: k, dice: &dice{Rand: rand.New(rand.NewPCG(seed, 0)), seed: seed}}
		for _, probe := range c.build() {
			answer, wasPlaced := c.compare(probe)
			if wasPlaced {
				placed[answer]++
			} else {
				pending[answer]++
			}
		}
		c.clear()
	}
	t.Logf("%d clusters. Of the pods that the scheduler placed: %v. Of those it left Pending: %v", count, placed, pending)
	allPending := pending[placement.No] + pending[placement.Unknown] + pending[placement.Yes]
	require.Positive(t, placed[placement.Yes])
	require.Positive(t, allPending)
	assert.GreaterOrEqual(t, float64(pending[placement.No])/float64(allPending), 0.95, "the share of Pending pods that got a no")
}

func setting(t *testing.T, name, otherwise string) uint64 {
	value, err := strconv.ParseUint(cmp.Or(os.Getenv(name), otherwise), 10, 32)
	require.NoError(t, err, name)
	return value
}

// cluster is in the API server as it will be, and in objects and change as the provider would see it beforehand.
type cluster struct {
	*dice
	t       *testing.T
	api     *acctest.Kubernetes
	objects []runtime.Object
	change  placement.Change
	present []string
}

func call[T any](c *cluster, method, path string, object *T) *T {
	var body []byte
	if object != nil {
		var err error
		body, err = json.Marshal(object)
		require.NoError(c.t, err)
	}
	reply := new(T)
	require.NoError(c.t, json.Unmarshal(c.api.Must(c.t, method, "/api/v1/"+path, "application/json", string(body)), reply))
	return reply
}

func podsPath(pod *corev1.Pod) string { return "namespaces/" + pod.Namespace + "/pods/" }

func (c *cluster) build() (probes []*corev1.Pod) {
	for range 2 + c.IntN(5) {
		node := c.addNode(c.node())
		if node.Spec.Unschedulable && c.oneIn(2) {
			node.Spec.Unschedulable, node.Spec.Taints = false, node.Spec.Taints[:len(node.Spec.Taints)-1]
			c.change.Cordoned = append(c.change.Cordoned, node.Name)
		}
		c.objects, c.present = append(c.objects, node), append(c.present, node.Name)
	}
	if c.oneIn(3) {
		node := c.node()
		node.Spec.Unschedulable = false
		c.addNode(node)
		c.change.Future = []placement.Future{{Count: 1, Shapes: []placement.Shape{{Labels: node.Labels, Taints: node.Spec.Taints, Allocatable: node.Status.Allocatable}}}}
	}
	for range c.IntN(3 * len(c.present)) {
		pod := c.resident()
		pod.Spec.NodeName = pick(c.dice, c.present...)
		pod = call(c, http.MethodPost, podsPath(pod), pod)
		if c.oneIn(25) { // With no kubelet, it stays Terminating.
			pod = call[corev1.Pod](c, http.MethodDelete, podsPath(pod)+pod.Name, nil)
		}
		c.objects = append(c.objects, pod)
	}
	for range probesPerCluster {
		probe := c.probe()
		if c.oneIn(5) {
			volume, claim := c.volume(probe)
			c.confine(volume)
			c.addVolume(volume, claim)
		}
		probes = append(probes, probe)
	}
	if c.oneIn(3) { // It may preempt, so it goes last.
		probes[len(probes)-1].Spec.PriorityClassName = "high"
	}
	c.awaitScheduler()
	return probes
}

// addNode sets the taints as the Node controller would: none for a new Node, and one for a cordon.
func (c *cluster) addNode(node *corev1.Node) *corev1.Node {
	created := call(c, http.MethodPost, "nodes", node)
	created.Spec.Taints = node.Spec.Taints
	if node.Spec.Unschedulable {
		created.Spec.Taints = append(created.Spec.Taints, corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule})
	}
	return call(c, http.MethodPut, "nodes/"+node.Name, created)
}

func (c *cluster) addVolume(volume *corev1.PersistentVolume, claim *corev1.PersistentVolumeClaim) {
	c.objects = append(c.objects, call(c, http.MethodPost, "persistentvolumes", volume),
		call(c, http.MethodPost, "namespaces/"+claim.Namespace+"/persistentvolumeclaims", claim))
}

// awaitScheduler returns once the scheduler has seen the whole cluster: it has placed a pod that needs the last Node, volume and claim.
func (c *cluster) awaitScheduler() {
	node := c.node()
	node.Labels = map[string]string{seedLabel: fmt.Sprint(c.seed)}
	node.Spec = corev1.NodeSpec{Taints: []corev1.Taint{{Key: seedLabel, Effect: corev1.TaintEffectNoSchedule}}}
	pod := &corev1.Pod{Spec: corev1.PodSpec{
		Containers: []corev1.Container{{Name: "c", Image: "none"}}, NodeSelector: node.Labels, Tolerations: []corev1.Toleration{{Key: seedLabel, Operator: corev1.TolerationOpExists}},
	}}
	pod.Name, pod.Namespace = c.name("last"), "kube-system"
	c.addVolume(c.volume(pod))
	c.objects = append(c.objects, c.addNode(node))
	pod = c.await(call(c, http.MethodPost, podsPath(pod), pod), func(p *corev1.Pod) bool { return p.Spec.NodeName != "" })
	c.objects = append(c.objects, pod)
}

func (c *cluster) await(pod *corev1.Pod, done func(*corev1.Pod) bool) *corev1.Pod {
	for limit := time.Now().Add(3 * time.Minute); !done(pod); {
		require.True(c.t, time.Now().Before(limit), "the scheduler has not decided on %s: %v", pod.Name, pod.Status.Conditions)
		time.Sleep(15 * time.Millisecond)
		pod = call[corev1.Pod](c, http.MethodGet, podsPath(pod)+pod.Name, nil)
	}
	return pod
}

// compare has the scheduler place the replacement of a pod that only the view still holds.
func (c *cluster) compare(probe *corev1.Pod) (answer placement.Answer, placed bool) {
	probe = c.await(call(c, http.MethodPost, podsPath(probe), probe), func(p *corev1.Pod) bool {
		return p.Spec.NodeName != "" || slices.ContainsFunc(p.Status.Conditions, func(c corev1.PodCondition) bool { return c.Reason == corev1.PodReasonUnschedulable })
	})
	c.api.Must(c.t, http.MethodDelete, "/api/v1/"+podsPath(probe)+probe.Name+"?gracePeriodSeconds=0", "", "")
	placed = probe.Spec.NodeName != "" || probe.Status.NominatedNodeName != ""

	old := probe.DeepCopy()
	old.Spec.NodeName = pick(c.dice, c.present...)
	view := workload.NewView(append(slices.Clip(c.objects), old)...)
	pod := view.Pod(string(old.UID))
	verdict := placement.New(view, c.change).Fits(pod)
	refusals, _ := placement.New(view, c.change).Judge([]*workload.Pod{pod})
	if placed && (verdict.Answer == placement.No || len(refusals) > 0) || !placed && verdict.Answer == placement.Yes {
		probe.ManagedFields = nil
		text, err := yaml.Marshal(probe)
		require.NoError(c.t, err)
		c.t.Errorf("seed %d: placed is %t, but the verdict is %v and the refusals are %v, for\n%s", c.seed, placed, verdict, refusals, text)
	}
	return verdict.Answer, placed
}

func (c *cluster) clear() {
	for _, namespace := range append(slices.Clip(namespaces), "kube-system") {
		c.api.Must(c.t, http.MethodDelete, "/api/v1/namespaces/"+namespace+"/pods?gracePeriodSeconds=0", "", "")
	}
	c.api.Must(c.t, http.MethodDelete, "/api/v1/nodes", "", "")
}

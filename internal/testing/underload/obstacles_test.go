package underload_test

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/controlplane"
)

const (
	shortDrain = `drain { timeout = "8s" }`

	barePod   = "{apiVersion: v1, kind: Pod, metadata: {name: %[1]s, labels: {app: %[1]s}}, spec: %[2]s}"
	daemonSet = `apiVersion: apps/v1
kind: DaemonSet
metadata: {name: %[1]s}
spec: {selector: {matchLabels: {app: %[1]s}}, template: {metadata: {labels: {app: %[1]s}}, spec: %[2]s}}`
	statefulSet = `apiVersion: apps/v1
kind: StatefulSet
metadata: {name: %[1]s}
spec: {replicas: 2, selector: {matchLabels: {app: %[1]s}}, template: {metadata: {labels: {app: %[1]s}}, spec: %[2]s}}`
)

// run starts the pods of an object that is no Deployment.
func (c *cluster) run(form, name string, pods int) {
	w := controlplane.Workload{Name: name, Replicas: pods}
	c.Apply(fmt.Sprintf(form, name, c.PodSpec(w)))
	c.AwaitWhole(w)
}

func (c *cluster) podNames(app string) (names []string) {
	for _, pod := range c.Pods(app) {
		names = append(names, c.Name+"/"+pod.Name)
	}
	return names
}

// drainSaysWhatHoldsIt removes many pools in one apply, each from a cluster of its own.
func drainSaysWhatHoldsIt(t *testing.T, e *estate) {
	pool := func(label string, roles controlplane.Roles, drain string) *resource {
		return e.add(resource{kind: rosaHosted, cluster: e.addCluster(roles), label: label, drain: drain})
	}
	usual := controlplane.Readiness | controlplane.Drain
	obstructed, readOnly := pool("many", usual, drained), pool("reader", controlplane.Readiness, drained)
	crowded, strict := pool("crowded", usual, shortDrain), pool("strict", usual, shortDrain)
	forced := pool("forced", usual, "drain {\ntimeout = \"10s\"\non_timeout = \"continue\"\n}")
	mixed, dying := pool("mixed", usual, "drain { evict_unmanaged_pods = true }"), pool("dying", usual, `drain { timeout = "1m" }`)
	held, removed := []*resource{obstructed, readOnly, crowded, strict}, []*resource{forced, mixed, dying}
	e.configured().Apply()

	immovable := controlplane.Workload{Name: "web", Replicas: 2, MinAvailable: 2, OnePerNode: true}
	obstructed.cluster.Deploy(budgeted)
	obstructed.cluster.AddBudget("second", budgeted.Name, 1)
	obstructed.cluster.run(barePod, "bare", 1)
	crowded.cluster.Deploy(unbudgeted)
	strict.cluster.Deploy(immovable)
	theirCordon := strict.workers()[0].Name
	strict.cluster.Cordon(theirCordon)
	forced.cluster.Deploy(immovable)
	mixed.cluster.Deploy(unbudgeted)
	mixed.cluster.run(daemonSet, "agent", 2)
	mixed.cluster.run(statefulSet, "store", 2)
	mixed.cluster.AddBudget("store", "store", 1)
	mixed.cluster.run(barePod, "bare", 1)
	agents := mixed.cluster.Pods("agent")
	// The budget holds the pod on the live Node, which is listed first, until the one on the dead Node has been replaced.
	dying.cluster.Deploy(controlplane.Workload{Name: "web", Replicas: 2, MinAvailable: 1, OnePerNode: true})
	deadNode := strings.TrimSuffix(dying.workers()[1].Name, "."+dying.cluster.Name)
	e.Fault(sim.Fault{Kind: sim.NodeNotReady, System: sim.Workload, Name: deadNode, Message: sim.KubeletSilent})
	dying.cluster.Settle()

	// These get room only now, so that their pods are all on the pool that goes.
	for _, r := range []*resource{mixed, dying, strict, forced} {
		e.add(resource{kind: rosaHosted, cluster: r.cluster, label: "to-" + strings.TrimPrefix(r.label, r.stem+"-")})
	}
	e.configured().Apply()
	e.drop(slices.Concat(held, removed)...)
	failed := e.configured().ApplyFails("FLEETPOOL_SKIP_DRAIN")

	says := func(format string, args ...any) {
		t.Helper()
		assert.Regexp(t, fmt.Sprintf(format, args...), failed.Text)
	}
	says(`%s/bare has no controller`, obstructed.cluster.Name)
	for _, pod := range obstructed.cluster.podNames(budgeted.Name) {
		says(`more than one disruption budget covers pod %s`, pod)
	}
	for _, right := range []string{"patch on nodes", "list on pods", "watch on nodes", "create on pods/eviction", "get on leases.coordination.k8s.io in namespace default"} {
		says("the login lacks the permission %s", right)
	}
	assert.Empty(t, slices.Concat(obstructed.cluster.writes(), readOnly.cluster.writes()))

	says(`%s/plain-\S+ fits no Node`, crowded.cluster.Name)
	assert.Empty(t, crowded.cluster.writes())

	says(`budget %s/web allows no eviction: it needs 2 of 2 pods`, strict.cluster.Name)
	says(`pod %s/web-\S+ cannot be evicted yet: The disruption budget web needs 2 healthy pods and has 2 currently`, forced.cluster.Name)
	assert.Equal(t, 2, strict.cluster.Fewest(immovable.Name))

	assert.Equal(t, 1, mixed.cluster.Fewest(unbudgeted.Name))
	assert.Equal(t, 1, mixed.cluster.Fewest("store"))
	evictions := func(c *cluster, pod string) sim.Requests {
		return c.writes().Where(func(r sim.Request) bool { return strings.HasSuffix(r.Path, "/"+pod+"/eviction") })
	}
	assert.Len(t, evictions(mixed.cluster, "bare"), 1)
	for _, pod := range agents {
		assert.Empty(t, evictions(mixed.cluster, pod.Name))
	}
	assert.Equal(t, 1, dying.cluster.Fewest("web"))

	state := e.workspace.State()
	for _, r := range removed {
		assert.Empty(t, r.workers(), r)
		assert.NotContains(t, state, r.address())
	}
	for _, r := range held {
		assert.Len(t, r.workers(), r.size, r)
		assert.Contains(t, state, r.address())
		if r != strict {
			assert.Empty(t, r.cluster.touched(), r)
		}
	}
	e.resources = append(e.resources, obstructed, readOnly, crowded)
	// With a pod to spare that does not start, its budget is only spent for now.
	strict.cluster.HoldPods(true)
	immovable.Replicas = 3
	strict.cluster.Rescale(immovable)
	e.liftsOnlyOurCordons(strict, theirCordon)
}

// liftsOnlyOurCordons stops the drain of a pool that is in state and no longer configured.
func (e *estate) liftsOnlyOurCordons(r *resource, theirCordon string) {
	e.t.Helper()
	onlyTheirs := func(when string) {
		e.t.Helper()
		require.Equal(e.t, []string{theirCordon}, r.cluster.touched(), when)
		for _, node := range r.workers() {
			assert.NotContains(e.t, node.Annotations, drainMark, when)
			assert.NotContains(e.t, node.Labels, loadBalancerLabel, when)
		}
	}
	e.configured().ApplyFails("nodes.drain.timeout")
	onlyTheirs("after a timeout")
	e.signalAfter(excluded, syscall.SIGINT, func(sim.Request) {})
	onlyTheirs("after Ctrl-C")

	e.signalAfter(excluded, syscall.SIGKILL, func(sim.Request) {})
	require.Len(e.t, r.cluster.touched(), r.size)
	e.resources = append(e.resources, r)
	e.configured().Plans(r.address(), acctest.Update)
	e.workspace.Apply()
	onlyTheirs("after a kill and a revert")
}

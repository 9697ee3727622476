package controlplane

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/netip"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	simpf9 "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/pf9"
)

// ClusterLabel is on each Node, Machine and MachineSet. Its value is the [Cluster.Name].
const ClusterLabel = "fleetpool.test/cluster"

// Options say which machines join a cluster, and how they behave.
type Options struct {
	// Joins picks the machines. Nil takes them all.
	Joins func(sim.Machine) bool
	// Labels adds to a Node's labels, as a machine's start-up script would.
	Labels func(sim.Machine) map[string]string
	// JoinDelay is how long a machine runs before it is a Node.
	JoinDelay time.Duration
	// PodStart is how long a pod takes to be Ready on its Node. The default is 300 ms.
	PodStart time.Duration
	// FullSize gives Nodes the images, conditions and labels that make up most of a real one.
	FullSize bool
}

// Cluster is one test's share of a control plane: the Nodes of one simulator, and one namespace.
// The provider reaches it at an address that hides the objects of other tests, and gives it a Lease of its own.
type Cluster struct {
	// Name is also that of its namespace.
	Name string

	tb      testing.TB
	plane   *Plane
	number  int32
	hosts   int
	front   *front
	pods    *podWatch
	kubelet *kubelet
	// stopKubelet returns once it has stopped.
	stopKubelet func()
}

// Join makes the simulator's machines Nodes for as long as the test runs. The simulator's
// faults [sim.NodeNeverJoins] and [sim.NodeNotReady] act on them.
func (p *Plane) Join(tb testing.TB, server *sim.Server, opts Options) *Cluster {
	tb.Helper()
	opts.PodStart = cmp.Or(opts.PodStart, 300*time.Millisecond)
	c := &Cluster{tb: tb, plane: p, number: p.clusters.Add(1)}
	c.Name = fmt.Sprint("c", c.number)
	p.Apply(tb, fmt.Sprintf(namespaceForm, c.Name))
	p.grantLease(tb, c.Name)
	tb.Cleanup(c.remove)

	c.front = startFront(tb, p, c.Name)
	c.pods = newPodWatch(tb, p, c.Name)
	machines, _ := p.censuses.LoadOrStore(server, &census{Server: server})
	tb.Cleanup(func() { p.censuses.Delete(server) })
	c.kubelet = newKubelet(p, c.Name, machines.(*census), opts, c.pods)
	c.background("watching pods", c.pods.run)
	c.stopKubelet = c.background("playing the kubelets", c.kubelet.run)
	return c
}

// background runs until it is stopped or the test ends, and fails the test if it ends before.
func (c *Cluster) background(what string, run func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(c.tb.Context())
	var running sync.WaitGroup
	running.Go(func() {
		if err := run(ctx); ctx.Err() == nil {
			c.tb.Errorf("%s: %s", what, err)
		}
	})
	stop = func() {
		cancel()
		running.Wait()
	}
	c.tb.Cleanup(stop)
	return stop
}

// remove keeps a finished test's objects from slowing the others.
func (c *Cluster) remove() {
	if c.plane.ended() {
		return
	}
	ctx := context.WithoutCancel(c.tb.Context())
	c.deleteApps(ctx, "")
	assert.NoError(c.tb, c.plane.send(ctx, http.MethodDelete, nodesPath(c.Name), nil, nil))
}

func nodesPath(cluster string) string {
	return collection("v1", "", "Node") + "?labelSelector=" + ClusterLabel + "=" + cluster
}

// Freeze stops the fake kubelets for good, so that they take no time from a measurement.
func (c *Cluster) Freeze() { c.stopKubelet() }

// HoldPods keeps pods from starting, or lets them start again.
func (c *Cluster) HoldPods(held bool) { c.kubelet.held.Store(held) }

// AddHosts adds free Platform9 nodes and returns their UUIDs. Use it in place of
// the simulator's own, whose addresses, and so Node names, are the same in every test.
func (c *Cluster) AddHosts(api *simpf9.API, count int) []string {
	ids := api.AddNodes(count)
	for _, id := range ids {
		c.hosts++
		address := netip.AddrFrom4([4]byte{10, byte(c.number), byte(c.hosts >> 8), byte(c.hosts)}) //nolint:gosec // Each conversion is meant to keep only the low byte.
		api.EditNode(id, func(n *simpf9.Node) { n.IP, n.Name = address.String(), n.Name+"."+c.Name })
	}
	return ids
}

// Node is a Node as the API server has it.
type Node struct {
	Name, UID, ProviderID string
	Labels, Annotations   map[string]string
	Taints                []sim.Taint
	Ready, Unschedulable  bool
}

// Nodes lists the cluster's Nodes.
func (c *Cluster) Nodes() []Node {
	c.tb.Helper()
	var listed list[wireNode]
	require.NoError(c.tb, c.plane.send(c.tb.Context(), http.MethodGet, nodesPath(c.Name), nil, &listed))
	nodes := make([]Node, len(listed.Items))
	for i, n := range listed.Items {
		nodes[i] = Node{
			Name: n.Metadata.Name, UID: n.Metadata.UID, ProviderID: n.Spec.ProviderID, Labels: n.Metadata.Labels, Annotations: n.Metadata.Annotations,
			Ready: isReady(n.Status.Conditions), Unschedulable: n.Spec.Unschedulable, Taints: n.Spec.Taints,
		}
	}
	return nodes
}

// NodeName is the name of the machine's Node.
func (c *Cluster) NodeName(m sim.Machine) string { return nodeName(c.Name, m) }

// Cordon cordons a Node as an administrator would.
func (c *Cluster) Cordon(node string) {
	c.tb.Helper()
	var patch wireNode
	patch.Spec.Unschedulable = true
	require.NoError(c.tb, c.plane.send(c.tb.Context(), http.MethodPatch, nodePath(node), patch, nil))
}

// Settle returns when the Nodes show the machines as they are now, and the watch has seen what that did to the pods.
func (c *Cluster) Settle() {
	c.tb.Helper()
	c.pods.catchUp(c.tb)
	require.NoError(c.tb, c.kubelet.pass(c.tb.Context(), 0))
	c.pods.catchUp(c.tb)
}

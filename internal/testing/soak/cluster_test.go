package soak

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim/workload"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/controlplane"
)

const leaseName = "fleetpool"

// clusterKind stands for the workload cluster where a request or a trouble needs a kind.
var clusterKind = &kind{system: sim.Workload}

// cluster is the Kubernetes cluster that the machines join: the simulator's, or a share of a real control plane.
type cluster interface {
	Run(...workload.App) error
	Change(app string, change func(*workload.App)) error
	Stop(app string)
	Ready(app string) int
	OnDeparture(func(workload.Departure))
	RefuseCordons(refused bool)
	HoldLease(name, holder string)
	LeaseAnnotations(name string) map[string]string

	// settle returns when the cluster shows the machines as they are now.
	settle()
	nodes() []node
	// blockDrains keeps every drain that has pods to move from finishing.
	blockDrains(blocked bool)
	// disturbWatches makes the open ones expire, and later ones lag or not.
	disturbWatches(lagging bool)
}

type node struct {
	sim.Machine
	// ready is false for one that still has its startup taint.
	ready bool
	// drained says that it has any of what a rollout puts on a Node.
	drained bool
}

func newNode(ready, unschedulable bool, labels, annotations map[string]string, taints []sim.Taint) node {
	tainted := func(key string) bool {
		return slices.ContainsFunc(taints, func(t sim.Taint) bool { return t.Key == key })
	}
	_, excluded := labels["node.kubernetes.io/exclude-from-external-load-balancers"]
	_, marked := annotations["fleetpool-drain"]
	_, kept := annotations["cluster-autoscaler.kubernetes.io/scale-down-disabled"]
	return node{ready: ready && !tainted(startupTaint.Key), drained: unschedulable || excluded || marked || kept || tainted("fleetpool-leaving")}
}

func simulatedNode(n workload.Node) node {
	return newNode(n.Ready(), n.Spec.Unschedulable, n.Metadata.Labels, n.Metadata.Annotations, n.Spec.Taints)
}

// joinCluster makes the roster's machines the Nodes of a cluster. Without a control plane it is a simulated one.
func (s *stage) joinCluster(plane *controlplane.Plane) {
	side := acctest.StartSim(s.t, sim.Options{})
	side.Mount(s.roster)
	var err error
	s.other, err = workload.MountOther(side.Server)
	require.NoError(s.t, err)
	s.kinds[s.other.Name()], s.otherKubeconfig = clusterKind, s.serveCluster(s.other)
	if plane == nil {
		api, err := workload.Mount(side.Server)
		require.NoError(s.t, err)
		s.cluster, s.ownKubeconfig = simulatedCluster{API: api, roster: s.roster, side: side}, s.serveCluster(api)
	} else {
		s.joinPlane(plane, side)
	}
	s.cluster.OnDeparture(s.judge.hear)
	s.kubeconfig = filepath.Join(s.t.TempDir(), "kubeconfig")
	s.pointAtOtherCluster(false)
}

// serveCluster returns a kubeconfig that reaches it through the stage.
func (s *stage) serveCluster(api *workload.API) []byte {
	url, err := s.front.MountApart(watched{System: api, stage: s})
	require.NoError(s.t, err)
	return s.front.Kubeconfig(sim.Workload, url, "token", api.Token())
}

func (s *stage) pointAtOtherCluster(wrong bool) {
	text := s.ownKubeconfig
	if wrong {
		text = s.otherKubeconfig
	}
	require.NoError(s.t, os.WriteFile(s.kubeconfig, text, 0o600))
}

func (s *stage) joinPlane(plane *controlplane.Plane, side acctest.Sim) {
	joined := plane.Join(s.t, side.Server, controlplane.Options{PodStart: podStart})
	joined.OnReply(func(r sim.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.attempt != nil {
			call, writes := describeCall(r.Method, r.Path, r.Query["dryRun"] != "", r.Query["watch"] != "")
			s.served(s.attempt, request{kind: clusterKind, call: call, writes: writes, status: r.Status})
		}
	})
	var err error
	s.ownKubeconfig, err = os.ReadFile(joined.Kubeconfig(controlplane.AllRoles))
	require.NoError(s.t, err)
	s.cluster = realCluster{Cluster: joined, roster: s.roster}
}

func withMachines(r *roster, byName map[string]node, nameOf func(sim.Machine) string) (nodes []node) {
	for _, m := range r.Machines() {
		if n, exists := byName[nameOf(m)]; exists {
			n.Machine = m
			nodes = append(nodes, n)
		}
	}
	return nodes
}

type simulatedCluster struct {
	*workload.API
	roster *roster
	side   acctest.Sim
}

func (c simulatedCluster) Run(apps ...workload.App) error {
	for i := range apps {
		apps[i].Start, apps[i].Stop = apps[i].Start+sim.Duration(podStart), sim.Duration(podStart/2)
	}
	return c.API.Run(apps...)
}

func (c simulatedCluster) Ready(app string) int { return c.Reports()[app].Ready }

func (c simulatedCluster) RefuseCordons(refused bool) {
	c.Switch(func(s *workload.Switches) { s.RefuseCordons = refused })
}

func (c simulatedCluster) HoldLease(name, holder string) {
	c.EditLease(name, func(l *workload.Lease) { l.Spec.Holder, l.Spec.Seconds = holder, new(3600) })
}

func (c simulatedCluster) LeaseAnnotations(name string) map[string]string {
	lease, _ := c.Lease(name)
	return lease.Metadata.Annotations
}

func (c simulatedCluster) settle() { c.Observe() }

func (c simulatedCluster) nodes() []node {
	byName := map[string]node{}
	for _, n := range c.Nodes("") {
		byName[n.Metadata.Name] = simulatedNode(n)
	}
	return withMachines(c.roster, byName, func(m sim.Machine) string { return m.NodeName })
}

func (c simulatedCluster) blockDrains(blocked bool) {
	c.side.ClearFaults()
	if blocked {
		c.side.Fault(sim.Fault{Kind: sim.EvictionBlocked, System: sim.Workload})
	}
}

func (c simulatedCluster) disturbWatches(lagging bool) {
	c.Switch(func(s *workload.Switches) { s.WatchLag = map[bool]sim.Duration{true: sim.Duration(watchLag)}[lagging] })
	c.ExpireWatches()
}

type realCluster struct {
	*controlplane.Cluster
	roster *roster
}

func (c realCluster) settle() { c.Settle() }

func (c realCluster) nodes() []node {
	c.Settle()
	byName := map[string]node{}
	for _, n := range c.Nodes() {
		byName[n.Name] = newNode(n.Ready, n.Unschedulable, n.Labels, n.Annotations, n.Taints)
	}
	return withMachines(c.roster, byName, c.NodeName)
}

func (c realCluster) blockDrains(blocked bool) { c.HoldPods(blocked) }

// disturbWatches does nothing, since no fault reaches a real control plane's wire.
func (realCluster) disturbWatches(bool) {}

package soak

import (
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim/workload"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/controlplane"
)

// Every app has this many pods, and this budget.
const replicas, minAvailable = 3, 2

const podStart = 200 * time.Millisecond

// clusterKind stands for the workload cluster where a request or a trouble needs a kind.
var clusterKind = &kind{system: sim.Workload}

// cluster is the Kubernetes cluster that the machines join: the simulator's, or a share of a real control plane.
type cluster interface {
	kubeconfig() string
	nodes() []node
	// deploy returns when all of the app's pods are Ready, and fewestReady counts from then.
	deploy(app string)
	fewestReady(app string) int
	// blockDrains keeps every drain that has pods to move from finishing.
	blockDrains(blocked bool)
}

type node struct {
	sim.Machine
	ready bool
	// drained says that it has any of what a drain puts on a Node.
	drained bool
}

func showsDrain(unschedulable bool, labels, annotations map[string]string) bool {
	_, excluded := labels["node.kubernetes.io/exclude-from-external-load-balancers"]
	_, marked := annotations["fleetpool-drain"]
	return unschedulable || excluded || marked
}

// joinCluster makes the roster's machines the Nodes of a cluster. Without a control plane it is a simulated one.
func (s *stage) joinCluster(plane *controlplane.Plane) {
	side := acctest.StartSim(s.t, sim.Options{})
	side.Mount(s.roster)
	if plane == nil {
		s.cluster = newSimulatedCluster(s, side)
		return
	}
	joined := plane.Join(s.t, side.Server, controlplane.Options{PodStart: podStart})
	joined.OnReply(func(r sim.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.attempt != nil {
			writes := r.Method != http.MethodGet && r.Query["dryRun"] == ""
			s.served(s.attempt, request{kind: clusterKind, call: r.Method + " " + r.Path, writes: writes, status: r.Status})
		}
	})
	s.cluster = realCluster{Cluster: joined, roster: s.roster, file: joined.Kubeconfig(controlplane.AllRoles)}
}

type simulatedCluster struct {
	*workload.API
	stage *stage
	side  acctest.Sim
	file  string
}

func newSimulatedCluster(s *stage, side acctest.Sim) simulatedCluster {
	api, err := workload.Mount(side.Server)
	require.NoError(s.t, err)
	url, err := s.front.MountApart(watched{System: api, stage: s})
	require.NoError(s.t, err)
	file := filepath.Join(s.t.TempDir(), "kubeconfig")
	require.NoError(s.t, os.WriteFile(file, s.front.Kubeconfig(sim.Workload, url, "token", api.Token()), 0o600))
	return simulatedCluster{API: api, stage: s, side: side, file: file}
}

func (c simulatedCluster) kubeconfig() string { return c.file }

func (c simulatedCluster) nodes() []node {
	byName := map[string]node{}
	for _, n := range c.Nodes("") {
		byName[n.Metadata.Name] = node{ready: n.Ready(), drained: showsDrain(n.Spec.Unschedulable, n.Metadata.Labels, n.Metadata.Annotations)}
	}
	return withMachines(c.stage.roster, byName, func(m sim.Machine) string { return m.NodeName })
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

func (c simulatedCluster) deploy(app string) {
	require.NoError(c.stage.t, c.Run(workload.App{
		Name: app, Replicas: replicas, MinAvailable: minAvailable, On: []string{appLabel + "=" + app}, Start: sim.Duration(podStart), Stop: sim.Duration(podStart / 2),
	}))
	acctest.Await(c.stage.t, "the pods of "+app, func() bool { return c.fewestReady(app) == replicas })
}

func (c simulatedCluster) fewestReady(app string) int { return c.Reports()[app].FewestReady }

func (c simulatedCluster) blockDrains(blocked bool) {
	if c.side.ClearFaults(); blocked {
		c.side.Fault(sim.Fault{Kind: sim.EvictionBlocked, System: sim.Workload})
	}
}

type realCluster struct {
	*controlplane.Cluster
	roster *roster
	file   string
}

func (c realCluster) kubeconfig() string { return c.file }

func (c realCluster) nodes() []node {
	c.Settle()
	byName := map[string]node{}
	for _, n := range c.Nodes() {
		byName[n.Name] = node{ready: n.Ready, drained: showsDrain(n.Unschedulable, n.Labels, n.Annotations)}
	}
	return withMachines(c.roster, byName, c.NodeName)
}

func (c realCluster) deploy(app string) {
	c.Deploy(controlplane.Workload{Name: app, Replicas: replicas, MinAvailable: minAvailable, On: map[string]string{appLabel: app}})
}

func (c realCluster) fewestReady(app string) int { return c.Fewest(app) }

func (c realCluster) blockDrains(blocked bool) { c.HoldPods(blocked) }

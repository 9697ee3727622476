package underload_test

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	simtmc "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/tmc"
	simworld "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/world"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/controlplane"
)

const (
	drainMark         = "fleetpool-drain"
	loadBalancerLabel = "node.kubernetes.io/exclude-from-external-load-balancers"
	// ownerLabel names the resource that a Node is of, and is only on workers.
	ownerLabel = "fleetpool.test/worker-of"
)

// estate is a workspace, the simulator, and the clusters that its machines join.
// A command costs far more than a resource, so the cases of a test share each command.
type estate struct {
	acctest.Sim
	simworld.World

	t         *testing.T
	cli       acctest.CLI
	plane     *controlplane.Plane
	workspace *acctest.Workspace
	clusters  []*cluster
	resources []*resource

	// mu guards the rest, which the servers' goroutines read.
	mu      sync.Mutex
	owners  map[string]*resource
	onReply func(sim.Request)
}

// cluster is a workload_cluster block.
type cluster struct {
	*controlplane.Cluster
	block string
}

func newEstate(t *testing.T, plane *controlplane.Plane, cli acctest.CLI) *estate {
	e := &estate{t: t, cli: cli, plane: plane, owners: map[string]*resource{}}
	e.Sim, e.World = acctest.StartWorld(t, sim.Options{Settle: acctest.Settle, RequestLog: e})
	classy := simtmc.Demo
	classy.Name = "classy"
	e.TMC.AddCluster(classy, simtmc.KindClass)
	// Other people's pools, so that none of ours is a cluster's last.
	e.TMC.AddClassPool(simtmc.ClassPool{FullName: classy.ClassPool("theirs"), Spec: simtmc.ClassPoolSpec{Class: "node-pool", Replicas: 1}})
	e.TMC.AddPool(simtmc.Pool{FullName: simtmc.Demo.Pool("theirs"), Spec: simtmc.PoolSpec{Count: "1", ServiceVsphere: &simtmc.ServiceVsphere{Class: "small", StorageClass: "gold"}}})
	e.workspace = acctest.NewWorkspace(t, cli, e.Env())
	return e
}

// Write takes a line of the simulator's request log, which comes before the client has the reply.
func (e *estate) Write(line []byte) (int, error) {
	var r sim.Request
	err := json.Unmarshal(line, &r)
	e.replied(r)
	return len(line), err
}

func (e *estate) replied(r sim.Request) {
	e.mu.Lock()
	onReply := e.onReply
	e.mu.Unlock()
	if onReply != nil {
		onReply(r)
	}
}

func (e *estate) setOnReply(call func(sim.Request)) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.onReply = call
}

// addCluster adds a cluster that the provider reaches with these roles.
func (e *estate) addCluster(roles controlplane.Roles) *cluster {
	c := &cluster{}
	c.Cluster = e.plane.Join(e.t, e.Server, controlplane.Options{
		Joins: func(m sim.Machine) bool { r := e.ownerOf(m); return r != nil && r.cluster == c },
		Labels: func(m sim.Machine) map[string]string {
			if m.ControlPlane {
				return nil
			}
			return map[string]string{ownerLabel: e.ownerOf(m).label}
		},
	})
	c.block = c.Block(c.Name, roles)
	c.OnReply(e.replied)
	e.clusters = append(e.clusters, c)
	return c
}

// clusterFor adds a cluster with the roles that the docs give for draining that kind.
func (e *estate) clusterFor(k *kind) *cluster {
	if k == rosaClassic {
		return e.addCluster(controlplane.Readiness | controlplane.Drain | controlplane.ROSAClassic)
	}
	return e.addCluster(controlplane.Readiness | controlplane.Drain)
}

func (e *estate) ownerOf(m sim.Machine) *resource {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, alias := range m.Aliases {
		if r := e.owners[alias]; r != nil {
			return r
		}
	}
	return nil
}

// add configures a resource, of two workers unless it says otherwise. A hosted pool's name leaves the label eight characters.
func (e *estate) add(r resource) *resource {
	if r.label = r.stem + "-" + r.label; r.size == 0 {
		r.size = 2
	}
	if r.kind == pf9Cluster {
		r.hosts = r.cluster.AddHosts(e.PF9, 1+2*r.size)
	}
	e.resources = append(e.resources, &r)
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, suffix := range []string{"", "-t", "-new"} {
		e.owners[r.label+suffix] = &r
	}
	return &r
}

func (e *estate) drop(dropped ...*resource) {
	e.resources = slices.DeleteFunc(e.resources, func(r *resource) bool { return slices.Contains(dropped, r) })
}

// configured writes the configuration.
func (e *estate) configured() *acctest.Workspace {
	var config strings.Builder
	config.WriteString("provider \"fleetpool\" {\n")
	for _, c := range e.clusters {
		config.WriteString(c.block)
	}
	config.WriteString("}\n")
	for _, r := range e.resources {
		config.WriteString(r.hcl())
	}
	return e.workspace.Config(config.String())
}

// workers lists the resource's worker Nodes.
func (r *resource) workers() []controlplane.Node {
	r.cluster.Settle()
	return slices.DeleteFunc(r.cluster.Nodes(), func(n controlplane.Node) bool { return n.Labels[ownerLabel] != r.label })
}

// isRenewed checks that a resource has as many Ready workers as it asks for, none of them from before.
func (e *estate) isRenewed(r *resource, before []controlplane.Node) {
	e.t.Helper()
	require.NotEmpty(e.t, before, r)
	now := r.workers()
	assert.Len(e.t, now, r.size, r)
	for _, node := range now {
		assert.True(e.t, node.Ready, "Node %s of %s is Ready", node.Name, r)
		assert.False(e.t, slices.ContainsFunc(before, func(old controlplane.Node) bool { return old.UID == node.UID }), "Node %s of %s is an old one", node.Name, r)
	}
	assert.EqualValues(e.t, r.size+r.extraNodes, e.workspace.State()[r.address()].Get("ready_nodes"), r)
}

// touched names the Nodes that show anything that a drain does.
func (c *cluster) touched() (names []string) {
	c.Settle()
	for _, node := range c.Nodes() {
		if _, excluded := node.Labels[loadBalancerLabel]; excluded || node.Unschedulable || node.Annotations[drainMark] != "" {
			names = append(names, node.Name)
		}
	}
	return names
}

// writes leaves out the questions about permissions.
func (c *cluster) writes() sim.Requests {
	return c.Requests().Writes().Where(func(r sim.Request) bool { return !strings.HasSuffix(r.Path, "selfsubjectaccessreviews") })
}

func (c *cluster) refusals() sim.Requests {
	return c.Requests().Where(func(r sim.Request) bool { return r.Status == http.StatusForbidden })
}

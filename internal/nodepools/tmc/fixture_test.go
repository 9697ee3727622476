package tmc_test

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	simtmc "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

func TestMain(m *testing.M) { acctest.Main(m) }

const (
	address   = "fleetpool_tmc_cluster_node_pool.this"
	workersID = "supervisor-1/team-a/demo/workers"
)

var (
	workers        = simtmc.Demo.Pool("workers")
	vsphereCluster = simtmc.ClusterName{ManagementCluster: "tkgm-vsphere", Provisioner: "default", Name: "demo"}
	awsCluster     = simtmc.ClusterName{ManagementCluster: "tkgm-aws", Provisioner: "default", Name: "demo"}
)

// fixture is a simulated TMC with a cluster of each kind, and a workspace that points at it.
type fixture struct {
	*acctest.Workspace
	acctest.Sim
	t   *testing.T
	tmc *simtmc.API
}

func newFixture(t *testing.T, cli acctest.CLI) *fixture {
	t.Helper()
	server := acctest.StartSim(t, sim.Options{Settle: acctest.Settle})
	api := simtmc.New(server.Server)
	api.Seed()
	api.AddCluster(vsphereCluster, simtmc.KindVsphere)
	api.AddCluster(awsCluster, simtmc.KindAWS)
	return &fixture{Workspace: acctest.NewWorkspace(t, cli, server.Env()), Sim: server, t: t, tmc: api}
}

func onEach(t *testing.T, clis []acctest.CLI, test func(t *testing.T, f *fixture)) {
	acctest.Each(t, clis, func(t *testing.T, cli acctest.CLI) { test(t, newFixture(t, cli)) })
}

var latest = []acctest.CLI{acctest.Latest}

func (f *fixture) inject(fault sim.Fault) {
	f.t.Helper()
	fault.System = simtmc.System
	f.Fault(fault)
}

func (f *fixture) use(p pool) *fixture {
	f.Config(p.String())
	return f
}

// served is the server's copy of the pool, which must exist.
func (f *fixture) served(name simtmc.PoolName) *simtmc.Pool {
	f.t.Helper()
	p := f.tmc.Pool(name)
	require.NotNil(f.t, p, "the server has no pool %v", name)
	return p
}

func (f *fixture) awaitCalls(method string, n int) {
	f.t.Helper()
	acctest.Await(f.t, method, func() bool { return len(f.Requests().Calls(method)) >= n })
}

// awaitPolls waits until the pool has been created, and read that many times since.
func (f *fixture) awaitPolls(n int) {
	f.t.Helper()
	f.awaitCalls(http.MethodPost, 1)
	f.awaitCalls(http.MethodGet, len(f.Requests().Calls(http.MethodGet))+n)
}

// foreignPool is one that someone else made, equal to pool{}.
func foreignPool() simtmc.Pool {
	return simtmc.Pool{
		FullName: workers,
		Spec:     simtmc.PoolSpec{Count: "3", ServiceVsphere: &simtmc.ServiceVsphere{Class: "small", StorageClass: "gold"}},
	}
}

// pool is a configuration. Its zero value is three small nodes in the demo cluster.
type pool struct {
	cluster simtmc.ClusterName
	// name and count are HCL expressions; top, spec and kind are HCL bodies.
	name, count     string
	top, spec, kind string
}

const smallKind = "tkg_service_vsphere {\nclass = \"small\"\nstorage_class = \"gold\"\n}"

func (p pool) String() string {
	cluster := cmp.Or(p.cluster, simtmc.Demo)
	return fmt.Sprintf(`resource "fleetpool_tmc_cluster_node_pool" "this" {
  management_cluster_name = %q
  provisioner_name = %q
  cluster_name = %q
  name = %s
  %s
  spec {
    worker_node_count = %s
    %s
    %s
  }
}
`, cluster.ManagementCluster, cluster.Provisioner, cluster.Name, cmp.Or(p.name, `"workers"`), p.top, cmp.Or(p.count, "3"), p.spec, cmp.Or(p.kind, smallKind))
}

// as is the configuration under another label than "this".
func (p pool) as(label string) string { return strings.Replace(p.String(), `"this"`, `"`+label+`"`, 1) }

// addCluster adds a Supervisor cluster, so that one apply can hold several cases.
func (f *fixture) addCluster(name string) simtmc.ClusterName {
	cluster := simtmc.ClusterName{ManagementCluster: "m", Provisioner: "p", Name: name}
	f.tmc.AddCluster(cluster, simtmc.KindServiceVsphere)
	return cluster
}

// serviceKind is smallKind with more in it.
func serviceKind(body string) string { return smallKind[:len(smallKind)-1] + body + "\n}" }

func volume(name string, capacity float64) string {
	return fmt.Sprintf("volumes {\nname = %q\nmount_path = \"/mnt/%s\"\ncapacity = %v\n}\n", name, name, capacity)
}

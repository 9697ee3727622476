package clitest_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	simocm "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/ocm"
	simtmc "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim/workload"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim/world"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

func TestMain(m *testing.M) { acctest.Main(m) }

const (
	// inProd is the start of a nodes block's body.
	inProd = `cluster = "prod"` + "\n"
	// ownKubeconfig is the body of a nodes block that names no cluster.
	ownKubeconfig = "\n"
	// spare is someone else's pool, to which pods can move.
	spare        = "spare"
	skipVariable = "FLEETPOOL_SKIP_DRAIN"
)

// shortTimeout leaves a busy machine time for the vendor's part of a wait.
var shortTimeout = acctest.Limit(15 * time.Second)

func withDrain(settings ...string) string { return inProd + block("drain", settings...) }

func block(name string, lines ...string) string {
	return name + " {\n" + strings.Join(lines, "\n") + "\n}\n"
}

func timeout(operation string) string {
	return block("timeouts", fmt.Sprintf("%s = %q", operation, shortTimeout))
}

// resource is one resource block.
type resource struct {
	*kind
	name        string
	size, shape int
	// nodes is the body of its nodes block, or "" for none. extra is any other HCL.
	nodes, extra string

	rotates, prefixed, autoscaled bool
	hosts                         []string
}

func (r *resource) address() string { return r.typeName + "." + r.name }

func (r *resource) standIn() string { return r.name + "-tmp" }

func (r *resource) wantedNodes() int { return r.size + r.controlNodes }

func (r *resource) hcl() string {
	name, shape := fmt.Sprintf("name = %q", r.name), strconv.Quote(r.shapes[r.shape])
	if r.prefixed {
		name = fmt.Sprintf("name_prefix = %q", r.name)
	}
	lines := []string{r.body, r.extra}
	if r.nodes != "" {
		lines = append(lines, block("nodes", r.nodes))
	}
	if r.rotates {
		lines = append(lines, fmt.Sprintf("temporary_name_for_rotation = %q", r.standIn()))
	}
	if r.rotates && r.kind == classPool {
		lines = append(lines, "rotation_trigger = "+shape)
	}
	var hosts string
	if r.kind == pf9Cluster {
		hosts = fmt.Sprintf(`master_nodes = [%q]`+"\n"+`worker_nodes = ["%s"]`, r.hosts[0], strings.Join(r.hosts[1:1+r.size], `", "`))
	}
	fill := strings.NewReplacer("$name", name, "$word", r.name, "$size", strconv.Itoa(r.size), "$shape", shape,
		"$labels", fmt.Sprintf("{ pool = %q }", r.name), "$replicas", r.replicas(), "$hosts", hosts)
	return fill.Replace(block(fmt.Sprintf("resource %q %q", r.typeName, r.name), lines...))
}

// replicas is the size of a ROSA pool.
func (r *resource) replicas() string {
	size := fmt.Sprintf("replicas = %d", r.size)
	if r.autoscaled {
		size = fmt.Sprintf("min_replicas = %d\nmax_replicas = 9", r.size)
	}
	switch {
	case r.kind == hostedPool && r.autoscaled:
		return block("autoscaling", "enabled = true", size)
	case r.kind == hostedPool:
		return size + "\n" + block("autoscaling", "enabled = false")
	}
	return fmt.Sprintf("%s\nautoscaling_enabled = %t", size, r.autoscaled)
}

// stage is a simulator and a workspace.
type stage struct {
	acctest.Sim
	world.World
	t         *testing.T
	workspace *acctest.Workspace

	// clusters are the provider's workload_cluster blocks. other is any other HCL.
	clusters, other string
	resources       []*resource
}

func newStage(t *testing.T, cli acctest.CLI) *stage {
	s := &stage{t: t}
	s.Sim, s.World = acctest.StartWorld(t, sim.Options{Settle: acctest.Settle})
	classy := simtmc.Demo
	classy.Name = "classy"
	s.TMC.AddCluster(classy, simtmc.KindClass)
	// Other people's pools, so that none of ours is a cluster's last.
	s.TMC.AddClassPool(simtmc.ClassPool{FullName: classy.ClassPool("theirs"), Spec: simtmc.ClassPoolSpec{Class: "node-pool", Replicas: 1}})
	s.TMC.AddPool(simtmc.Pool{FullName: simtmc.Demo.Pool("theirs"), Spec: simtmc.PoolSpec{Count: "1", ServiceVsphere: &simtmc.ServiceVsphere{Class: "small", StorageClass: "gold"}}})

	s.workspace = acctest.NewWorkspace(t, cli, s.Env())
	s.workspace.Env["FLEETPOOL_PROGRESS_FILE"] = s.progressFile()
	t.Cleanup(func() {
		if text, _ := os.ReadFile(s.progressFile()); t.Failed() {
			t.Logf("progress of the last command:\n%s", text)
		}
	})
	s.clusters = clusterBlock("prod", fmt.Sprintf("config_path = %q", s.Env()[workload.KubeconfigVariable]))
	return s
}

// each runs a test on the oldest and the newest CLI.
func each(t *testing.T, test func(*stage)) {
	acctest.Each(t, acctest.Ends, func(t *testing.T, cli acctest.CLI) { test(newStage(t, cli)) })
}

// once runs a test in which the CLI plays no part.
func once(t *testing.T) *stage {
	t.Parallel()
	return newStage(t, acctest.Latest)
}

func clusterBlock(name string, lines ...string) string {
	return block("workload_cluster", append(lines, fmt.Sprintf("name = %q", name))...)
}

// host is the part of a workload_cluster block that has no credentials.
func (s *stage) host() string {
	return fmt.Sprintf("host = %q\ncluster_ca_certificate = file(%q)", s.Workload.URL, s.CAFile)
}

// add makes a resource of two workers, named after its kind and a word.
func (s *stage) add(k *kind, word, nodes string) *resource {
	r := &resource{kind: k, name: k.stem + "-" + word, size: 2, nodes: nodes}
	if k == pf9Cluster {
		r.hosts = s.PF9.AddNodes(4)
	}
	s.resources = append(s.resources, r)
	return r
}

func (s *stage) addEach(kinds []*kind, word, nodes string) (added []*resource) {
	for _, k := range kinds {
		added = append(added, s.add(k, word, nodes))
	}
	return added
}

// tf writes the configuration as it is now, for one command, and forgets the requests and the progress of the last.
func (s *stage) tf() *acctest.Workspace {
	s.t.Helper()
	text := block(`provider "fleetpool"`, s.clusters) + s.other
	for _, r := range s.resources {
		text += r.hcl()
	}
	s.ForgetRequests()
	require.NoError(s.t, os.WriteFile(s.progressFile(), nil, 0o600))
	return s.workspace.Config(text)
}

// start begins an apply in which every resource runs at once.
func (s *stage) start(args ...string) *acctest.Running {
	s.t.Helper()
	return s.tf().StartApply(append(args, "-parallelism=40")...)
}

func (s *stage) apply() acctest.Result {
	s.t.Helper()
	return s.start().Succeeds()
}

func (s *stage) destroy() *acctest.Running {
	s.t.Helper()
	return s.tf().Start("destroy", "-auto-approve", "-parallelism=40")
}

func (s *stage) progressFile() string { return filepath.Join(s.workspace.Dir, "progress.log") }

func (s *stage) inject(kind sim.Kind, name string, count int) {
	s.t.Helper()
	s.Fault(sim.Fault{System: workload.System, Kind: kind, Name: name, Count: count})
}

// cutOff drops every request to the workload cluster until the faults are cleared.
func (s *stage) cutOff() { s.inject(sim.Drop, "", sim.Always) }

func (s *stage) forbid(resources ...string) {
	s.Workload.Switch(func(switches *workload.Switches) { switches.Forbidden = resources })
}

// machines are those of the pool, fleet or cluster of that name.
func (s *stage) machines(name string) []sim.Machine {
	return slices.DeleteFunc(s.Machines(), func(m sim.Machine) bool { return !m.AnswersTo(name) })
}

func (s *stage) machineIDs(name string) (ids []string) {
	for _, m := range s.machines(name) {
		ids = append(ids, m.ID)
	}
	return ids
}

// run starts apps, and waits until those that can be are Ready.
func (s *stage) run(apps ...workload.App) {
	s.t.Helper()
	require.NoError(s.t, s.Workload.Run(apps...))
	for _, app := range apps {
		if app.Kind != workload.Job {
			acctest.Await(s.t, "the pods of "+app.Name, func() bool { return s.Workload.Reports()[app.Name].FewestReady > 0 })
		}
	}
}

// appOn has four pods, of which its budget needs three. It starts on the resource, since the other pools come later.
func appOn(r *resource) workload.App {
	return workload.App{Name: r.name, Replicas: 4, MinAvailable: 3, On: []string{r.name, r.standIn(), spare}}
}

func (s *stage) runAppsOn(resources ...*resource) {
	s.t.Helper()
	for _, r := range resources {
		s.run(appOn(r))
	}
}

// addPool adds a pool of someone else's.
func (s *stage) addPool(name string) {
	s.ROSA.AddNodePool("hcp", simocm.NodePool{
		Common: simocm.Common{Link: simocm.Link{ID: name}, Replicas: new(2)}, Subnet: "subnet-0a1", AWS: simocm.NodeAWS{InstanceType: "m5.xlarge"},
	})
}

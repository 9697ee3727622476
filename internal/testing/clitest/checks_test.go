package clitest_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	simec2 "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/ec2"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim/workload"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

const (
	drainMark         = "fleetpool-drain"
	loadBalancerLabel = "node.kubernetes.io/exclude-from-external-load-balancers"
)

var diagnosticStart = regexp.MustCompile(` (Error|Warning): `)

// mention is a pattern for a resource's name as a whole word, or the ID that the server gave it.
func (s *stage) mention(r *resource) string {
	names := []string{r.name}
	if r.rotates {
		names = append(names, r.standIn())
	}
	for _, f := range s.EC2.Fleets() {
		if f.Tags["fleetpool-name"] == r.name {
			names = append(names, f.ID)
		}
	}
	for _, c := range s.PF9.Clusters(r.name) {
		names = append(names, c.ID)
	}
	return `[ /,"](` + strings.Join(names, "|") + `)[ :,"]`
}

// about joins the errors and warnings that are about a resource.
func (s *stage) about(result acctest.Result, r *resource) string {
	mention := regexp.MustCompile(s.mention(r))
	diagnostics := diagnosticStart.Split(" "+result.Text, -1)[1:]
	return strings.Join(slices.DeleteFunc(diagnostics, func(text string) bool { return !mention.MatchString(text) }), "\n")
}

func (s *stage) says(result acctest.Result, r *resource, texts ...string) {
	s.t.Helper()
	said := s.about(result, r)
	if !assert.NotEmpty(s.t, said, "nothing is said about %s in: %s", r.name, result.Text) {
		return
	}
	for _, text := range texts {
		assert.Contains(s.t, said, text, r.name)
	}
}

// awaitStatus waits until the running command reports that status for each resource.
func (s *stage) awaitStatus(status string, resources ...*resource) {
	s.t.Helper()
	for _, r := range resources {
		acctest.Await(s.t, r.name+" to report "+status, func() bool {
			line := regexp.MustCompile(s.mention(r) + ".*" + regexp.QuoteMeta(status))
			text, _ := os.ReadFile(s.progressFile()) // A missing file matches nothing.
			return line.Match(text)
		})
	}
}

// hasReadyNodes checks state: each resource is ready, with all of its Nodes.
func (s *stage) hasReadyNodes(resources ...*resource) {
	s.t.Helper()
	s.lacksNodes(0, true, resources...)
}

func (s *stage) lacksNodes(missing int, ready bool, resources ...*resource) {
	s.t.Helper()
	state := s.workspace.State()
	for _, r := range resources {
		assert.Equal(s.t, float64(r.wantedNodes()-missing), state[r.address()].Get("ready_nodes"), "ready_nodes of %s", r.name)
		assert.Equal(s.t, ready, state[r.address()].Get("ready"), "ready of %s", r.name)
	}
}

func (s *stage) stateText() string {
	s.t.Helper()
	text, err := os.ReadFile(filepath.Join(s.workspace.Dir, "terraform.tfstate"))
	require.NoError(s.t, err)
	return string(text)
}

func (s *stage) clusterRequests() sim.Requests {
	return s.Requests().Where(func(r sim.Request) bool { return r.System == workload.System })
}

// clusterWrites leaves out the questions about permissions.
func (s *stage) clusterWrites() sim.Requests {
	return s.clusterRequests().Writes().Where(func(r sim.Request) bool { return !strings.HasSuffix(r.Path, "selfsubjectaccessreviews") })
}

// vendorWrites reads like "DELETE /path body".
func (s *stage) vendorWrites() (writes []string) {
	for _, r := range s.Requests().Writes() {
		isRead := r.System == simec2.System && (strings.Contains(string(r.Body), "Action=Describe") || strings.Contains(string(r.Body), "Action=Get") || strings.Contains(string(r.Body), "DryRun=true"))
		if !strings.HasSuffix(r.System, workload.System) && r.System != sim.Checks && !isRead {
			writes = append(writes, r.Method+" "+r.Path+" "+string(r.Body))
		}
	}
	return writes
}

func (s *stage) evictions() sim.Requests {
	return s.clusterWrites().Where(func(r sim.Request) bool { return strings.HasSuffix(r.Path, "/eviction") })
}

func (s *stage) cordoned(name string) (names []string) {
	for _, node := range s.Workload.Nodes(name) {
		if node.Spec.Unschedulable {
			names = append(names, node.Metadata.Name)
		}
	}
	return names
}

// hasNoTraceOfADrain checks every Node, but allows the cordons and labels that someone else has put on these.
func (s *stage) hasNoTraceOfADrain(theirs ...string) {
	s.t.Helper()
	for _, node := range s.Workload.Nodes("") {
		name := node.Metadata.Name
		_, excluded := node.Metadata.Labels[loadBalancerLabel]
		assert.NotContains(s.t, node.Metadata.Annotations, drainMark, name)
		assert.NotContains(s.t, node.Metadata.Annotations, "cluster-autoscaler.kubernetes.io/scale-down-disabled", name)
		assert.NotContains(s.t, fmt.Sprint(node.Spec.Taints), "fleetpool", name)
		assert.Equal(s.t, slices.Contains(theirs, name), node.Spec.Unschedulable, "the cordon of %s", name)
		assert.Equal(s.t, slices.Contains(theirs, name), excluded, "the load balancer label of %s", name)
	}
}

// cordonAsSomeoneElse takes the resource's last Node, and returns its name.
func (s *stage) cordonAsSomeoneElse(r *resource) string {
	nodes := s.Workload.Nodes(r.name)
	name := nodes[len(nodes)-1].Metadata.Name
	s.Workload.Cordon(name, map[string]string{loadBalancerLabel: "theirs"})
	return name
}

// keptBudgets checks that pods of each resource's app have moved, one at a time, and that none ended with its machine.
func (s *stage) keptBudgets(resources ...*resource) {
	s.t.Helper()
	reports := s.Workload.Reports()
	for _, r := range resources {
		report := reports[r.name]
		assert.Equal(s.t, 3, report.FewestReady, "%s: %+v", r.name, report)
		assert.Zero(s.t, report.Lost, "%s: %+v", r.name, report)
		assert.Positive(s.t, report.Evicted, "%s: %+v", r.name, report)
		assert.Equal(s.t, 4, report.Ready, "%s: %+v", r.name, report)
	}
}

func updatesOf(resources ...*resource) acctest.Actions {
	actions := acctest.Actions{}
	for _, r := range resources {
		actions[r.address()] = acctest.Update
	}
	return actions
}

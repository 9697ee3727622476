package status

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/cli/selection"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/listing"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/health"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/marks"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	simocm "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/ocm"
	simtmc "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim/workload"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim/world"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

func TestMain(m *testing.M) { acctest.Main(m) }

// inEnvironment starts the five systems and points this process at them.
func inEnvironment(t *testing.T) (acctest.Sim, world.World) {
	t.Helper()
	server, w := acctest.StartWorld(t, sim.Options{})
	for name, value := range server.Env() {
		t.Setenv(name, value)
	}
	return server, w
}

func run(t *testing.T, args ...string) (stdout, stderr string, _ error) {
	t.Helper()
	var out, errs bytes.Buffer
	err := Run(t.Context(), "test", args, &out, &errs)
	return out.String(), errs.String(), err
}

func addPool(w world.World, name simtmc.PoolName, phase, standsInFor string) {
	pool := simtmc.Pool{FullName: name, Spec: simtmc.PoolSpec{Count: "3", ServiceVsphere: &simtmc.ServiceVsphere{Class: "s", StorageClass: "g"}}}
	if standsInFor != "" {
		pool.Meta.Annotations = map[string]string{marks.StandInFor: listing.StandInMark("supervisor-1/team-a/demo/" + standsInFor)}
	}
	w.TMC.AddPool(pool)
	w.TMC.EditPool(name, func(p *simtmc.Pool) { p.Status.Phase = phase })
}

func TestTheTableIsAlignedAndWorstFirst(t *testing.T) {
	_, w := inEnvironment(t)
	_, _, err := run(t)
	require.NoError(t, err)

	addPool(w, simtmc.Demo.Pool("old"), "DELETING", "")
	addPool(w, simtmc.Demo.Pool("web"), "", "")
	addPool(w, simtmc.Demo.Pool("web-next"), "CREATING", "web")
	addPool(w, simtmc.Demo.Pool("api-next"), "", "api")
	_, _, err = run(t)
	require.NoError(t, err, "work under way is not sickness")

	w.ROSA.SetNodes("hcp", "workers", 1, "no capacity")
	stdout, stderr, err := run(t)
	require.ErrorIs(t, err, ErrUnwell)
	assert.Empty(t, stderr)
	assert.Equal(t, `HEALTH    TYPE                   ID                                 RUNNING/WANTED  VERSION                 REASON
degraded  rosa_hcp_machine_pool  hcp,workers                        1/2             4.17.5                  no capacity
deleting  tmc_cluster_node_pool  supervisor-1/team-a/demo/old       ?/3             -                       phase DELETING
working   tmc_cluster_node_pool  supervisor-1/team-a/demo/web-next  ?/3             -                       step 1 of 6, creating the stand-in; unfinished rotation: stands in for web; phase CREATING
ready     tmc_cluster_node_pool  supervisor-1/team-a/demo/api-next  ?/3             -                       step 4 of 6, creating the new pool; unfinished rotation: stands in for a pool that is missing
ready     tmc_cluster_node_pool  supervisor-1/team-a/demo/web       ?/3             -                       step 1 of 6, creating the stand-in; unfinished rotation: its stand-in is web-next
ready     rosa_machine_pool      classic,worker                     ?/3             4.17.5                  OCM shows no nodes of a classic pool
ready     tmc_cluster            supervisor-1/team-a/demo           -               v1.23.8+vmware.3-tkg.1
ready     tmc_cluster_group      default                            -               -

8 objects: 1 degraded, 1 deleting, 1 working, 5 ready; 2 unfinished rotations
`, stdout)

	stdout, _, err = run(t, "--json", "--type", "ROSA_machine_pool", "--type", "fleetpool_rosa_hcp_machine_pool")
	require.ErrorIs(t, err, ErrUnwell)
	assert.JSONEq(t, `[
		{"type": "fleetpool_rosa_hcp_machine_pool", "id": "hcp,workers", "health": "degraded", "wanted": 2, "running": 1, "version": "4.17.5", "reason": "no capacity"},
		{"type": "fleetpool_rosa_machine_pool", "id": "classic,worker", "health": "ready", "wanted": 3, "running": null, "version": "4.17.5", "reason": "OCM shows no nodes of a classic pool"}
	]`, stdout)

	stdout, _, err = run(t, "--cluster", "classic\n")
	require.NoError(t, err)
	assert.Contains(t, stdout, "\n1 object: 1 ready\n")
	stdout, _, err = run(t, "--cluster", "typo", "--json")
	require.EqualError(t, err, `found nothing in a cluster called "typo"`)
	assert.Equal(t, "[]\n", stdout)
}

func TestWhatCannotBeReadIsReportedAndTheRestShown(t *testing.T) {
	server, w := inEnvironment(t)
	w.ROSA.SetNodes("hcp", "workers", 0, "no capacity")
	server.Fault(sim.Fault{Kind: sim.Error, System: simtmc.System, Status: http.StatusForbidden, Count: sim.Always, Message: "go\x1b[2J away"})
	server.Fault(sim.Fault{Kind: sim.Error, System: simocm.System, Path: "/classic/", Status: http.StatusForbidden, Count: sim.Always})
	stdout, stderr, err := run(t)
	require.EqualError(t, err, "the status is incomplete: some or all of tmc, rosa could not be read")
	assert.Contains(t, stdout, "\n1 object: 1 down\n")
	assert.Regexp(t, `^Error: tmc: .*go\?\[2J away.*\nError: rosa: .*cluster classic.*\n$`, stderr)
}

func TestServerTextCannotDriveATerminal(t *testing.T) {
	const hostile = "a\x1b]0;title\x07\r\nb\u009b2J\u202ec\U000e0001"
	_, w := inEnvironment(t)
	w.ROSA.SetNodes("hcp", "workers", 1, hostile)
	stdout, _, _ := run(t, "--cluster", "hcp")
	assert.Contains(t, stdout, "  a?]0;title? b?2J?c?\n")

	stdout, _, _ = run(t, "--cluster", "hcp", "--json")
	assert.Regexp(t, `^[ -~\n]*$`, stdout)
	var entries []entry
	require.NoError(t, json.Unmarshal([]byte(stdout), &entries))
	assert.Equal(t, hostile, entries[0].Reason)
}

func TestColourKeepsTheColumns(t *testing.T) {
	rows := []row{{typeName: "t", id: "a", Status: listing.Status{Health: health.Failure("broken")}}}
	var plain, coloured strings.Builder
	require.NoError(t, writeTable(&plain, rows, false))
	require.NoError(t, writeTable(&coloured, rows, true))
	assert.Equal(t, strings.Replace(plain.String(), "down", "\x1b[31mdown\x1b[0m", 1), coloured.String())
}

func TestNoPoolCostsACallOfItsOwn(t *testing.T) {
	server, w := inEnvironment(t)
	calls := func() int {
		server.ForgetRequests()
		_, _, err := run(t)
		require.NoError(t, err)
		return len(server.Requests().Calls())
	}
	add := func(i int) {
		name := fmt.Sprint("p", i)
		addPool(w, simtmc.Demo.Pool(name), "", "")
		require.NoError(t, w.ROSA.AddExistingPool("hcp", simocm.ExistingPool{Name: name, InstanceType: "m5.xlarge", Nodes: 1, Subnet: "subnet-0a1"}))
		w.PF9.AddNodes(1)
		require.NoError(t, w.PF9.AddRunning(name, "", []string{fmt.Sprint("node-", i+1)}, nil))
	}
	add(0)
	few := calls()
	for i := range 9 {
		add(i + 1)
	}
	assert.Equal(t, few, calls())
}

func TestAWrongCommandLine(t *testing.T) {
	for _, args := range [][]string{{"--jsno"}, {"demo"}, {"--type", "pool"}, {"--kubeconfig", ""}} {
		_, _, err := run(t, args...)
		require.ErrorAs(t, err, new(*selection.UsageError))
		assert.ErrorContains(t, err, "; see status --help")
	}
}

func TestNodesJudgeOnlyTheirOwnCluster(t *testing.T) {
	server, w := inEnvironment(t)
	kubeconfig := server.Env()[workload.KubeconfigVariable]
	addPool(w, simtmc.Demo.Pool("web"), "", "")
	server.Fault(sim.Fault{System: workload.System, Kind: sim.NodeNeverJoins, Name: "lost", Count: sim.Always})
	addPool(w, simtmc.Demo.Pool("lost"), "", "")
	stdout, stderr, err := run(t, "--kubeconfig", kubeconfig, "--cluster", "demo")
	require.ErrorIs(t, err, ErrUnwell, stdout+stderr)
	assert.Empty(t, stderr)
	assert.Regexp(t, `READY  CORDONED.*\ndown .*demo/lost +\?/3 +0 +0 .*0 of 3 Nodes Ready`, stdout)
	assert.Regexp(t, `\nready .*demo/web +\?/3 +3 +0 `, stdout)

	namesake := simtmc.Demo
	namesake.Provisioner = "team-b"
	w.TMC.AddCluster(namesake, simtmc.KindServiceVsphere)
	addPool(w, namesake.Pool("web"), "", "")
	stdout, stderr, err = run(t, "--kubeconfig", kubeconfig, "--cluster", "demo")
	require.NoError(t, err)
	assert.NotContains(t, stdout, "CORDONED")
	assert.Contains(t, stderr, "its Nodes could be those of supervisor-1/team-a/demo or supervisor-1/team-b/demo")

	_, stderr, _ = run(t, "--kubeconfig", kubeconfig, "--type", "tmc_cluster_group")
	assert.Contains(t, stderr, "none of its Nodes belongs to an object that is shown")
	_, _, err = run(t, "--kubeconfig", kubeconfig+".missing")
	require.ErrorContains(t, err, "--kubeconfig")

	w.Workload.Switch(func(s *workload.Switches) { s.Forbidden = []string{"nodes"} })
	stdout, _, err = run(t, "--kubeconfig", kubeconfig)
	require.EqualError(t, err, "the status is incomplete: some or all of --kubeconfig could not be read")
	assert.Contains(t, stdout, "demo/web")
}

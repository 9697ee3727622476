package status

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/health"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/report/progress"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	simec2 "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/ec2"
	simocm "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/ocm"
	simtmc "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

const fleet = `resource "fleetpool_ec2_fleet" "web" {
  name                = "web"
  terminate_instances = true
  launch_template_config {
    launch_template_specification {
      launch_template_name = "workers"
      version              = "1"
    }
  }
  target_capacity_specification {
    default_target_capacity_type = "spot"
    total_target_capacity        = 4
  }
}
`

const hostedPool = `resource "fleetpool_rosa_hcp_machine_pool" "web" {
  cluster                     = "hcp"
  name                        = "web"
  temporary_name_for_rotation = "web-next"
  subnet_id                   = "subnet-0a1"
  replicas                    = 2
  auto_repair                 = true
  autoscaling { enabled = false }
  aws_node_pool { instance_type = %q }
}
`

// command runs the built provider's status.
func command(t *testing.T, env map[string]string, args ...string) (stdout string, code int) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), acctest.ProviderBinary(t), append([]string{"status"}, args...)...)
	cmd.Env = os.Environ()
	for name, value := range env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	output, err := cmd.Output()
	require.NotNil(t, cmd.ProcessState, err)
	return string(output), cmd.ProcessState.ExitCode()
}

func TestTheCommandAndTheListsAgreeOnEverySystem(t *testing.T) {
	t.Parallel()
	server, systems := acctest.StartWorld(t, sim.Options{})
	w := acctest.NewWorkspace(t, acctest.Latest, server.Env())
	manifest, err := os.ReadFile(filepath.Join(acctest.Root(), "examples/resources/fleetpool_claudie_input_manifest/resource.tf"))
	require.NoError(t, err)
	w.Env[progress.FileVariable] = filepath.Join(w.Dir, "no-such-folder", "progress")
	applied := w.Config(fleet + strings.Replace(string(manifest), "{\n", "{\nsettle_time = \"1ms\"\n", 1)).Apply()
	assert.Equal(t, 1, strings.Count(applied.Text, "the progress file cannot be written"))
	assert.NotContains(t, applied.Text, "more similar warning")

	modern := simtmc.ClusterName{ManagementCluster: "m", Provisioner: "p", Name: "modern"}
	systems.TMC.AddCluster(modern, simtmc.KindClass)
	addPool(systems, simtmc.Demo.Pool("web"), "", "")
	require.NoError(t, systems.PF9.AddRunning("edge", "", []string{"node-1"}, []string{"node-2"}))
	stdout, code := command(t, server.Env())
	assert.Zero(t, code)
	assert.Contains(t, stdout, "\n10 objects: 10 ready\n")
	_, code = command(t, server.Env(), "--jsno")
	assert.Equal(t, 2, code)

	systems.EC2.Edit(systems.EC2.Fleets()[0].ID, func(f *simec2.Fleet) { f.Tags["fleetpool-roll"] = "own=3/0 excess=end raised=4/0" })
	stdout, code = command(t, server.Env(), "--type", "ec2_fleet")
	assert.Zero(t, code)
	assert.Regexp(t, `\nworking +ec2_fleet +fleet-\S+ \(web\) +4/3 +1 +launching a batch; unfinished roll; .*\n\n1 object: 1 working; 1 unfinished roll\n$`, stdout)

	systems.TMC.Switch(func(s *simtmc.Switches) { s.Health = "WARNING" })
	systems.TMC.EditPool(simtmc.Demo.Pool("web"), func(p *simtmc.Pool) { p.Status.Phase = "ERROR" })
	systems.TMC.EditClassPool(modern.ClassPool("first"), func(p *simtmc.ClassPool) { p.Status.Phase = "RESIZING" })
	systems.ROSA.SetNodes("hcp", "workers", 1, "no subnet")
	systems.EC2.BreakFleet(systems.EC2.Fleets()[0].ID, "no spot capacity")
	systems.PF9.BreakCluster(systems.PF9.Clusters("edge")[0].ID, "no etcd")
	systems.Kube.BreakManifest("prod", "no quota")
	want := map[string]struct {
		state  health.State
		reason string
	}{
		"tmc_cluster": {health.Degraded, "WARNING"}, "tmc_tanzu_kubernetes_cluster": {health.Degraded, "WARNING"}, "tmc_cluster_group": {health.Ready, ""},
		"tmc_cluster_node_pool": {health.Down, "ERROR"}, "tmc_tanzu_kubernetes_node_pool": {health.Working, "RESIZING"},
		"rosa_machine_pool": {health.Ready, ""}, "rosa_hcp_machine_pool": {health.Degraded, "no subnet"},
		"ec2_fleet": {health.Down, "no spot capacity"}, "pf9_cluster": {health.Down, "no etcd"}, "claudie_input_manifest": {health.Down, "no quota"},
	}
	var lists strings.Builder
	for name := range want {
		fmt.Fprintf(&lists, "data \"fleetpool_%ss\" \"all\" {}\n", name)
	}
	require.NoError(t, os.Remove(filepath.Join(w.Dir, "terraform.tfstate")))
	w.Config(lists.String()).Apply()
	state := w.State()

	stdout, code = command(t, server.Env(), "--json")
	assert.Equal(t, 3, code)
	var entries []entry
	require.NoError(t, json.Unmarshal([]byte(stdout), &entries))
	require.Len(t, entries, len(want))
	for _, e := range entries {
		expected, list := want[strings.TrimPrefix(e.Type, "fleetpool_")], state["data."+e.Type+"s.all"].Attributes
		assert.Equal(t, expected.state, e.Health, e.Type)
		assert.Contains(t, e.Reason, expected.reason, e.Type)
		require.Len(t, list["health"], 1, e.Type)
		for label, listed := range list["health"].(map[string]any) {
			assert.EqualValues(t, e.Health, listed, e.Type)
			assert.Equal(t, e.ID, list["import_ids"].(map[string]any)[label])
			assert.Contains(t, list["reasons"].(map[string]any)[label], expected.reason, e.Type)
		}
	}

	server.Fault(sim.Fault{Kind: sim.Error, System: simocm.System, Status: 403, Count: sim.Always})
	_, code = command(t, server.Env())
	assert.Equal(t, 1, code, "an incomplete status outranks a sick one")
}

func TestAWaitCanBeFollowedAndItsRemainsSeen(t *testing.T) {
	t.Parallel()
	server, systems := acctest.StartWorld(t, sim.Options{Settle: acctest.Settle})
	w := acctest.NewWorkspace(t, acctest.Latest, server.Env())
	w.Config(fmt.Sprintf(hostedPool, "m5.xlarge")).Apply()

	path := filepath.Join(w.Dir, "progress")
	w.Env[progress.FileVariable] = path
	server.Fault(sim.Fault{Kind: sim.NeverReady, System: simocm.System, Name: "web-next"})
	systems.EC2.Switch(func(s *simec2.Switches) { s.Capacity = 1 })
	apply := w.Config(fmt.Sprintf(hostedPool, "m6i.xlarge") + fleet).StartApply()
	var lines []byte
	acctest.Await(t, "both reasons", func() bool {
		lines, _ = os.ReadFile(path)
		return strings.Contains(string(lines), "no capacity in any of the pools") && strings.Contains(string(lines), "NodeProvisioning")
	})
	apply.Signal(syscall.SIGKILL)
	apply.Wait()
	assert.Regexp(t, `(?m)^\S+Z fleet \S+: create: down, with 1 of 4 .*no capacity in any of the pools.* \(\w+ left\)$`, string(lines))
	assert.Regexp(t, `(?m)^\S+Z machine pool hcp,web-next: rotat.*0 of 2 nodes.* \(\w+ left\)$`, string(lines))
	assert.False(t, slices.ContainsFunc(strings.Split(string(lines), "\n"), func(line string) bool { return len(line) > 200 }))

	require.Contains(t, systems.ROSA.Pools("hcp"), "web-next")
	stdout, _ := command(t, server.Env())
	assert.Regexp(t, `hcp,web +2/2 .*unfinished rotation: its stand-in is web-next\n`, stdout)
	assert.Contains(t, stdout, "; 1 unfinished rotation\n")
}

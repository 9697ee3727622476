package rosa_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	simocm "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/ocm"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

func TestDefaultPoolIsTakenOverEditedAndDeletedButNeverReplaced(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		f.ocm.AddMachinePool("multi", machinePool("worker", 3))
		installed := nodePool("worker", 4)
		installed.Drain, installed.AWS.MetadataTokens = &simocm.Value{Value: 30}, "required"
		f.ocm.AddNodePool("hosted", installed)
		labelled := nodePool("workers-1", 4)
		labelled.Labels = map[string]string{"left": "over"}
		f.ocm.AddNodePool("hosted", labelled)

		worker, tuned, numbered := classic("worker"), hosted("worker", `tuning_configs = ["hugepages"]`), hosted("workers-1")
		f.use(worker, tuned, numbered).Apply()
		f.wrote(worker, http.MethodPatch, `{"replicas":9}`)
		f.wrote(tuned, http.MethodPatch, `{"tuning_configs":["hugepages"],`+patchedType+`}`)
		f.wrote(numbered, http.MethodPatch, `{"labels":{},`+patchedType+`}`)
		f.holds(worker.address(), map[string]any{"id": "worker"})
		f.PlansNothing()

		f.use(worker, tuned.with("tuning_configs = []"), numbered).Apply()
		f.wrote(tuned, http.MethodPatch, `{"tuning_configs":[],`+patchedType+`}`)

		f.use(worker.with(`machine_type = "m6i.2xlarge"`), tuned.with(`aws_node_pool.tags = { a = "b" }`), numbered.with(`name = "other"`)).PlanFails(
			"changing machine_type would replace machine pool multi,worker",
			"changing aws_node_pool.tags would replace machine pool hosted,worker",
			"changing name would replace machine pool hosted,workers-1", "cannot be made again",
		)

		f.use(worker, tuned.with("tuning_configs"), numbered).Must("taint", worker.address())
		f.ApplyFails("replacing machine pool multi,worker: a default pool cannot be made again", "terraform untaint 'ADDRESS'")
		assert.Empty(t, f.Requests().Writes())
		if f.State()[worker.address()].Tainted() { // Terraform 0.12 drops the taint when a delete fails.
			f.Must("untaint", worker.address())
		}
		f.PlansNothing()

		// The advice for a cluster that is being replaced.
		f.ocm.AddMachinePool("byo", machinePool("worker", 3))
		f.use(worker.with(`cluster = "byo"`), tuned.with("tuning_configs"), numbered).PlanFails("terraform state rm 'ADDRESS'")
		f.Must("state", "rm", worker.address())
		f.Apply()
		assert.Equal(t, 9, *f.ocm.MachinePool("byo", "worker").Replicas)

		f.use().Apply()
		assert.Equal(t, []string{"base", "worker"}, f.ocm.Pools("multi"))
		assert.Equal(t, []string{"base"}, f.ocm.Pools("byo"))
		assert.Equal(t, []string{"base"}, f.ocm.Pools("hosted"))
	})
}

func TestDefaultPoolThatIsGoneOrDifferentIsRefused(t *testing.T) {
	onEach(t, latest, func(t *testing.T, f *fixture) {
		grouped := machinePool("worker", 3)
		grouped.AWS.SecurityGroups = []string{"sg-07"}
		f.ocm.AddMachinePool("byo", grouped)
		f.ocm.AddNodePool("hosted", nodePool("workers", 2))
		refusals := []refusal{
			{classic("worker"), "once deleted it cannot be made again"},
			{classic("worker", "disk_size = 400").in("byo"), "its disk_size is 300, its aws_additional_security_group_ids is [sg-07]"},
			{hosted("workers", `aws_node_pool.instance_type = "r6i.xlarge"`), `its instance_type is "m6i.xlarge"`},
		}
		f.refused(f.planning, refusals...)

		f.WriteFile("later.tf", later("count", "3"))
		for i := range refusals {
			refusals[i].pool = refusals[i].pool.with("replicas = terraform_data.count.output")
		}
		f.refused(f.applying, refusals...)
	})
}

func TestDefaultPoolThatDoesNotSettleStaysOutOfState(t *testing.T) {
	onEach(t, latest, func(t *testing.T, f *fixture) {
		f.ocm.AddNodePool("hosted", nodePool("workers", 2))
		f.inject(sim.Fault{Kind: sim.NeverReady})
		f.use(hosted("workers", `timeouts.create = "3s"`)).ApplyFails("2 of 4 nodes", "not in state")
		assert.Empty(t, f.State())

		f.ClearFaults()
		f.use(hosted("workers")).Apply()
		assert.Empty(t, f.Requests().Writes())
		f.holds(hosted("workers").address(), map[string]any{"status.0.current_replicas": 4})
	})
}

func TestRefusedDeleteSaysWhetherThePoolIsInState(t *testing.T) {
	onEach(t, latest, func(t *testing.T, f *fixture) {
		var (
			last     = classic("batch")
			ignored  = classic("ignored", "ignore_deletion_error = true").in("byo")
			refused  = classic("refused").in("byo")
			faulty   = classic("faulty", `timeouts.delete = "3s"`).in("single")
			denied   = classic("denied").in("locked")
			lingers  = hosted("lingers", `timeouts.delete = "3s"`).in("slow")
			one, two = hosted("one"), hosted("two")
		)
		f.addCluster(simocm.Cluster{ID: "locked", Zones: zones})
		f.addCluster(simocm.Cluster{ID: "slow", Hosted: true})
		f.use(last, ignored, refused, faulty, denied, lingers, one, two).Apply()

		f.inject(sim.Fault{Kind: sim.DeletedElsewhere, Name: "base"})
		f.ocm.AddNodePool("slow", nodePool("base", 2))
		f.ocm.AddMachinePool("byo", machinePool("base", 3))
		f.ocm.Switch(func(s *simocm.Switches) { s.DeletedLingers = sim.Duration(5 * acctest.Settle) })
		f.inject(sim.Fault{Kind: sim.NeverReady, Name: "lingers"})
		for name, status := range map[string]int{"ignored": 403, "refused": 400, "faulty": 500, "denied": 403} {
			f.inject(sim.Fault{Kind: sim.Error, Method: http.MethodDelete, Path: name, Status: status, Message: "no to " + name, Count: sim.Always})
		}
		result := f.StartDestroy().Fails(
			"Warning: machine pool multi,batch still runs, but is no longer in state", "cannot spare this pool's nodes: At least one machine pool",
			"Warning: machine pool byo,ignored still runs, but is no longer in state", "no to ignored",
			"Error: deleting machine pool byo,refused: no to refused (HTTP 400, code CLUSTERS-MGMT-400, operation ID 0000",
			"Error: deleting machine pool single,faulty: timed out", "Error: deleting machine pool locked,denied: no to denied",
			"Error: deleting machine pool slow,lingers: timed out", "stays in state",
		)
		assert.Len(t, f.State(), 4)
		for _, p := range []pool{refused, faulty, denied, lingers} {
			assert.Contains(t, f.State(), p.address())
		}
		// Of two pools that go together, whichever is last stays.
		require.Len(t, f.ocm.Pools("hosted"), 1)
		assert.Empty(t, f.ocm.NodePool("hosted", f.ocm.Pools("hosted")[0]).Labels)
		assert.Contains(t, result.Text, "Warning: machine pool hosted,"+f.ocm.Pools("hosted")[0]+" still runs")

		f.ClearFaults()
		f.inject(sim.Fault{Kind: sim.DeletedElsewhere, Name: "locked"})
		result = f.Must("destroy", "-auto-approve", "-refresh=false")
		assert.Contains(t, result.Text, "Warning: machine pool single,faulty still runs")
		assert.Empty(t, f.State())
		assert.Equal(t, []string{"batch"}, f.ocm.Pools("multi"))
		assert.Equal(t, []string{"base", "ignored"}, f.ocm.Pools("byo"))
	})
}

func TestExistingPoolIsNotTakenOver(t *testing.T) {
	onEach(t, latest, func(t *testing.T, f *fixture) {
		f.ocm.AddMachinePool("multi", machinePool("payments", 9))
		f.refused(f.applying, refusal{classic("payments"), "terraform import 'ADDRESS' multi,payments"})
		assert.Empty(t, f.State())

		// The name is taken between the look and the write, under either status.
		f.ocm.AddNodePool("hosted", nodePool("payments", 4))
		for _, status := range []int{http.StatusBadRequest, http.StatusConflict} {
			f.ocm.Switch(func(s *simocm.Switches) { s.ConflictStatus = status })
			f.inject(sim.Fault{Kind: sim.Error, Path: "payments", Status: http.StatusNotFound})
			f.use(hosted("payments")).ApplyFails("already exists", "'ADDRESS' hosted,payments")
			assert.Equal(t, status, f.Requests().Writes()[0].Status)
			assert.Empty(t, f.State())
		}
	})
}

func TestRerunAfterAKillGivesTheImportCommand(t *testing.T) {
	onEach(t, latest, func(t *testing.T, f *fixture) {
		f.ocm.Switch(func(s *simocm.Switches) { s.StaleReads = 0 })
		f.inject(sim.Fault{Kind: sim.NeverReady})
		apply := f.use(hosted("batch")).StartApply("-lock=false")
		f.awaitCalls(http.MethodPost, 1)
		apply.Signal(syscall.SIGKILL)
		apply.Wait()
		f.ApplyFails("terraform import 'ADDRESS' hosted,batch")
		assert.Len(t, f.Requests().Writes(), 1)
	})
}

// addConsolePools adds pools that were made by hand, and returns configurations that match them.
func (f *fixture) addConsolePools() []pool {
	spot := machinePool("spot", 3)
	spot.Zones, spot.RootVolume.AWS.Size = zones[1:2], 400
	spot.Taints = []simocm.Taint{{Key: "gpu", Value: "yes", Effect: "NoSchedule"}}
	spot.AWS = simocm.MachineAWS{Spot: &simocm.Spot[float64]{MaxPrice: 0.1}, SecurityGroups: []string{"sg-07", "sg-08"}, Tags: map[string]string{"team": "x"}}
	f.ocm.AddMachinePool("byo", spot)
	own := machinePool("own", 0)
	own.Replicas, own.Autoscaling, own.AWS.Tags = nil, &simocm.MachineAutoscaler{Max: 6}, map[string]string{"org": "own"}
	f.ocm.AddMachinePool("multi", own)
	web := nodePool("web", 0)
	web.AWS.SecurityGroups, web.Rollout.MaxSurge = []string{"sg-07", "sg-08"}, "2"
	f.ocm.AddNodePool("hosted", web)
	return []pool{
		classic("spot", "replicas = 3", `availability_zone = "eu-west-1b"`, gpuTaint, "use_spot_instances = true", "max_spot_price = 0.1",
			`aws_additional_security_group_ids = ["sg-08", "sg-07"]`, `aws_tags = { team = "x", org = "acme" }`).in("byo"),
		classic("own", `aws_tags = { org = "own" }`).scaling(0, 6),
		hosted("web", "replicas = 0", `version = "4.17.5"`, `aws_node_pool.tags = { org = "acme" }`, `aws_node_pool.image_type = "Default"`,
			`aws_node_pool.additional_security_group_ids = ["sg-08", "sg-07"]`),
	}
}

func TestImportedPoolPlansNothingAndResizesInPlace(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		pools := f.addConsolePools()
		f.use(pools[0], pools[1], pools[2])
		f.Start("import", pools[0].address(), "spot").Fails("does not have the form CLUSTER_ID,POOL")
		f.Start("import", pools[0].address(), "byo,nope").Fails("non-existent")
		for _, p := range pools {
			f.Must("import", p.address(), p.importID())
		}
		f.PlansNothing()

		// A cluster's new tag value is no reason to replace its pools.
		f.ocm.EditCluster("multi", func(c *simocm.Cluster) { c.Tags = map[string]string{"org": "new", "site": "eu"} })
		f.use(pools[0].with("replicas = 6"), pools[1], pools[2].with("replicas = 1")).Apply()
		f.wrote(pools[0], http.MethodPatch, `{"replicas":6}`)
		f.wrote(pools[2], http.MethodPatch, `{"replicas":1,`+patchedType+`}`)
		assert.Len(t, f.Requests().Writes(), 2)
		f.PlansNothing()
	})
}

func TestGeneratedConfigurationPlansNothing(t *testing.T) {
	onEach(t, []acctest.CLI{acctest.OpenTofu}, func(t *testing.T, f *fixture) {
		var imports []any
		for _, p := range f.addConsolePools() {
			imports = append(imports, fmt.Sprintf("import {\nto = %s\nid = %q\n}\n", p.address(), p.importID()))
		}
		result := f.use(imports...).Must("plan", "-generate-config-out=generated.tf")
		assert.Contains(t, result.Text, "3 to import, 0 to add, 0 to change, 0 to destroy")
		generated, err := os.ReadFile(filepath.Join(f.Dir, "generated.tf"))
		require.NoError(t, err)
		assert.Contains(t, strings.Join(strings.Fields(string(generated)), " "), "min_replicas = 0")
	})
}

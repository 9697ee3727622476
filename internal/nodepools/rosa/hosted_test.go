package rosa_test

import (
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	simocm "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/ocm"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

const patchedType = `"aws_node_pool":{"instance_type":"m6i.xlarge"}`

func TestHostedCreateSendsWhatIsConfiguredAndNoMore(t *testing.T) {
	onEach(t, latest, func(t *testing.T, f *fixture) {
		f.addCluster(simocm.Cluster{ID: "fast", Hosted: true, ChannelGroup: "fast", TerminationQueue: "queue"})
		var (
			batch   = hosted("batch", `version = "4.17.3"`)
			fast    = hosted("batch", `version = " v4.17.3\n"`).in("fast")
			spot    = hosted("spot", "aws_node_pool.use_spot_instances = true", "aws_node_pool.max_spot_price = 2.0")
			drained = hosted("drained", "aws_node_pool.use_spot_instances = true").in("fast")
			empty   = hosted("empty", "replicas = 0", "aws_node_pool.node_drain_grace_period = 0")
			blank   = hosted("blank", `aws_node_pool.additional_security_group_ids = [""]`, `taints = [{ key = "gpu", value = null, schedule_type = "NoSchedule" }]`)
			full    = hosted("full", "auto_repair = false", `labels = { tier = "" }`, gpuTaint,
				`tuning_configs = ["sysctl", "hugepages"]`, `kubelet_configs = "high-pids"`, `management_upgrade.max_surge = "20%"`,
				`aws_node_pool.tags = { team = "x" }`, `aws_node_pool.additional_security_group_ids = ["sg-08", "sg-07"]`, `aws_node_pool.ec2_metadata_http_tokens = "required"`,
				"aws_node_pool.disk_size = 75", `aws_node_pool.capacity_reservation_id = "cr-1"`, `aws_node_pool.capacity_reservation_preference = "capacity-reservations-only"`,
				`aws_node_pool.image_type = "Windows"`)
		)
		f.ocm.Switch(func(s *simocm.Switches) {
			s.SortLists, s.OmitZero, s.ListsShowSystemTags, s.DefaultDrain = true, true, true, 60
		})
		result := f.use(batch, fast, spot, drained, empty, blank, full).Apply()
		assert.Contains(t, result.Text, "hosted,spot uses spot instances, but its cluster has no termination handler queue")
		assert.NotContains(t, result.Text, "fast,drained uses spot")

		const plain = `"subnet":"subnet-0a1","auto_repair":true,"aws_node_pool":{"instance_type":"m6i.xlarge","ec2_metadata_http_tokens":"optional"`
		f.wrote(batch, http.MethodPost, `{"replicas":4,`+plain+`},"version":{"id":"openshift-v4.17.3","channel_group":"stable"}}`)
		f.wrote(fast, http.MethodPost, `{"replicas":4,`+plain+`},"version":{"id":"openshift-v4.17.3-fast","channel_group":"fast"}}`)
		f.wrote(spot, http.MethodPost, `{"replicas":4,`+plain+`,"spot_market_options":{"max_price":"2"}}}`)
		f.wrote(empty, http.MethodPost, `{"replicas":0,"node_drain_grace_period":{"value":0},`+plain+`}}`)
		f.wrote(blank, http.MethodPost, `{"replicas":4,"taints":[{"key":"gpu","value":"","effect":"NoSchedule"}],`+plain+`}}`)
		f.wrote(full, http.MethodPost, `{"replicas":4,"subnet":"subnet-0a1","auto_repair":false,"labels":{"tier":""},
			"taints":[{"key":"gpu","value":"yes","effect":"NoSchedule"}],"tuning_configs":["sysctl","hugepages"],"kubelet_configs":["high-pids"],
			"management_upgrade":{"max_surge":"20%","max_unavailable":"0%"},"image_type":"Windows",
			"aws_node_pool":{"instance_type":"m6i.xlarge","tags":{"team":"x"},"additional_security_group_ids":["sg-08","sg-07"],"ec2_metadata_http_tokens":"required",
			"root_volume":{"size":75},"capacity_reservation":{"id":"cr-1","preference":"capacity-reservations-only"}}}`)

		f.holds(batch.address(), map[string]any{
			"id": "batch", "ready": true, "status.0.current_replicas": 4, "current_version": "4.17.3", "availability_zone": zones[0],
			"aws_node_pool.0.instance_profile": "hosted-worker", "aws_node_pool.0.tags.org": nil, "aws_node_pool.0.node_drain_grace_period": 60,
		})
		f.holds(fast.address(), map[string]any{"current_version": "4.17.3"})
		f.holds(spot.address(), map[string]any{"aws_node_pool.0.max_spot_price": 2.0, "current_version": "4.17.5"})
		f.PlansNothing()
	})
}

func TestLetterCaseOfAChoiceDoesNotMatter(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		spelled := func(effect, tokens, image, preference string) pool {
			return hosted("batch", `taints = [{ key = "gpu", value = "yes", schedule_type = "`+effect+`" }]`,
				`aws_node_pool.ec2_metadata_http_tokens = "`+tokens+`"`, `aws_node_pool.image_type = "`+image+`"`,
				`aws_node_pool.capacity_reservation_id = "cr-1"`, `aws_node_pool.capacity_reservation_preference = "`+preference+`"`)
		}
		typed := spelled("noschedule", `REQUIRED\n`, "windows", "Capacity-Reservations-Only")
		f.use(typed).Apply()
		const taints = `"taints":[{"key":"gpu","value":"yes","effect":"NoSchedule"}]`
		f.wrote(typed, http.MethodPost, `{"replicas":4,"subnet":"subnet-0a1","auto_repair":true,"image_type":"Windows",`+taints+`,
			"aws_node_pool":{"instance_type":"m6i.xlarge","ec2_metadata_http_tokens":"required","capacity_reservation":{"id":"cr-1","preference":"capacity-reservations-only"}}}`)
		f.PlansNothing()
		f.use(spelled("NoSchedule", "required", "Windows", "capacity-reservations-only")).PlansNothing()
		f.use(typed.with("replicas = 5")).Apply()
		f.wrote(typed, http.MethodPatch, `{"replicas":5,`+patchedType+`}`)
	})
}

func TestHostedLifeCycle(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		var (
			batch   = hosted("batch")
			bounded = hosted("bounded")
			drained = hosted("drained", "aws_node_pool.node_drain_grace_period = 20")
			tuned   = hosted("tuned", `tuning_configs = ["hugepages"]`, `kubelet_configs = "high-pids"`, `labels = { a = "1" }`, gpuTaint, "management_upgrade.max_surge = 3")
		)
		f.ocm.Switch(func(s *simocm.Switches) { s.PatchNeedsInstanceType = true })
		f.use(batch.scaling(0, 5), bounded.scaling(2, 5), drained, tuned).Apply()
		const rest = `"subnet":"subnet-0a1","auto_repair":true,"aws_node_pool":{"instance_type":"m6i.xlarge","ec2_metadata_http_tokens":"optional"}}`
		f.wrote(batch, http.MethodPost, `{"autoscaling":{"min_replica":0,"max_replica":5},`+rest)
		f.wrote(drained, http.MethodPost, `{"replicas":4,"node_drain_grace_period":{"value":20},`+rest)
		f.ocm.SetNodes("hosted", "bounded", 3, "WaitingForAvailableMachines") // An autoscaler at work.
		f.PlansNothing()

		drained = drained.with("aws_node_pool.node_drain_grace_period = 75")
		tuned = tuned.with("tuning_configs", "kubelet_configs", "labels", "taints", "management_upgrade.max_surge", "auto_repair = false")
		result := f.use(batch, bounded.scaling(6, 10), drained, tuned).Apply()
		assert.Contains(t, result.Text, "0 added, 4 changed, 0 destroyed")
		f.wrote(batch, http.MethodPatch, `{"replicas":4,`+patchedType+`}`)
		f.wrote(bounded, http.MethodPatch, `{"autoscaling":{"min_replica":6,"max_replica":10},`+patchedType+`}`)
		f.wrote(drained, http.MethodPatch, `{"node_drain_grace_period":{"value":75},`+patchedType+`}`)
		f.wrote(tuned, http.MethodPatch, `{"auto_repair":false,"labels":{},"taints":[],"tuning_configs":[],"kubelet_configs":[],
			"management_upgrade":{"max_surge":"1","max_unavailable":"0"},`+patchedType+`}`)
		f.holds(bounded.address(), map[string]any{"status.0.current_replicas": 6})
		f.PlansNothing()

		// The replacement reuses its name, so it needs the delete to have finished.
		f.ocm.Switch(func(s *simocm.Switches) { s.DeletedLingers = sim.Duration(6 * acctest.Settle) })
		drained, tuned = drained.with("aws_node_pool.node_drain_grace_period = 0", "replicas = 0"), tuned.with(`aws_node_pool.instance_type = "r6i.xlarge"`)
		f.use(batch, bounded.scaling(1, 2), drained, tuned).Apply()
		f.wrote(drained, http.MethodPatch, `{"replicas":0,"node_drain_grace_period":{"value":0},`+patchedType+`}`)
		f.holds(bounded.address(), map[string]any{"status.0.current_replicas": 2})
		assert.Equal(t, "r6i.xlarge", f.ocm.NodePool("hosted", "tuned").AWS.InstanceType)

		f.Must("state", "rm", batch.address())
		f.Must("import", batch.address(), " hosted, batch\n")
		f.holds(batch.address(), map[string]any{"cluster": "hosted", "name": "batch", "id": "batch"})
		f.PlansNothing()

		f.Destroy()
		assert.Equal(t, []string{"base"}, f.ocm.Pools("hosted"))
	})
}

func TestNodesThatNeverComeFailTheApplyAndSpareTheOldPool(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		old := hosted("old", "replicas = 5", "lifecycle.create_before_destroy = true")
		next := old.with(`name = "next"`, `timeouts.create = "3s"`)
		f.use(old).Apply()

		f.inject(sim.Fault{Kind: sim.NeverReady, Name: "next"})
		f.use(next).ApplyFails("timed out after 3s (set by timeouts.create)", "0 of 5 nodes: WaitingForAvailableMachines: NodeProvisioning", "terraform untaint")
		assert.Empty(t, f.Requests().Calls(http.MethodDelete))
		assert.True(t, f.State()[old.address()].Tainted())

		f.Must("untaint", old.address())
		apply := f.use(next).StartApply()
		f.awaitCalls(http.MethodGet, 8)
		assert.Empty(t, f.Requests().Writes(), "the old pool goes only once the nodes are there")
		f.ClearFaults()
		apply.Succeeds()
		assert.Equal(t, []string{"base", "next"}, f.ocm.Pools("hosted"))
		f.holds(old.address(), map[string]any{"ready": true, "status.0.current_replicas": 5})
	})
}

func TestUnfinishedUpdateIsPlannedUntilTheNodesAreThere(t *testing.T) {
	onEach(t, latest, func(t *testing.T, f *fixture) {
		waits, hurries := hosted("waits", `timeouts.update = "3s"`), hosted("hurries", "wait_for_ready = false")
		f.inject(sim.Fault{Kind: sim.NeverReady, Name: "hurries"})
		f.use(waits, hurries).Apply()
		f.holds(hurries.address(), map[string]any{"ready": false, "status.0.current_replicas": 0})

		f.inject(sim.Fault{Kind: sim.FailurePhase, Name: "waits", Message: "InsufficientInstanceCapacity"})
		f.use(waits.with("replicas = 6"), hurries).ApplyFails("4 of 6 nodes: InsufficientInstanceCapacity", "Fix the cause and apply again")
		f.Plans(waits.address(), acctest.Update)
		f.ocm.SetNodes("hosted", "waits", 6, "")
		f.PlansNothing()
	})
}

func TestInterruptedCreateIsInState(t *testing.T) {
	onEach(t, latest, func(t *testing.T, f *fixture) {
		f.ocm.Switch(func(s *simocm.Switches) { s.StaleReads = 0 })
		f.inject(sim.Fault{Kind: sim.NeverReady})
		apply := f.use(hosted("batch")).StartApply()
		f.awaitCalls(http.MethodPost, 1)
		apply.Signal(syscall.SIGINT)
		apply.Fails("interrupted", "terraform untaint")
		assert.True(t, f.State()[hosted("batch").address()].Tainted())
	})
}

func TestRefreshKeepsAnInterruptedCreateThatIsNotShownYet(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		f.ocm.Switch(func(s *simocm.Switches) { s.StaleReads = sim.Duration(time.Hour) })
		apply := f.use(hosted("batch")).StartApply()
		f.awaitCalls(http.MethodPost, 1)
		f.awaitCalls(http.MethodGet, len(f.Requests().Calls(http.MethodGet))+1) // The provider has had the reply.
		apply.Signal(syscall.SIGINT)
		apply.Wait() // 0.12 exits 0.
		assert.Len(t, f.State(), 1)

		f.forget()
		destroy := f.StartDestroy()
		acctest.Await(t, "a read that misses the pool", func() bool {
			return slices.ContainsFunc(f.Requests(), func(r sim.Request) bool {
				return r.Status == http.StatusNotFound && strings.HasSuffix(r.Path, "/node_pools/batch")
			})
		})
		f.ocm.Switch(func(s *simocm.Switches) { s.StaleReads = 0 })
		assert.Contains(t, destroy.Succeeds().Text, "1 destroyed")
		assert.Equal(t, []string{"base"}, f.ocm.Pools("hosted"))
	})
}

func TestCreateWaitsForAnInstallingCluster(t *testing.T) {
	onEach(t, latest, func(t *testing.T, f *fixture) {
		f.addCluster(simocm.Cluster{ID: "stuck", Zones: zones, State: "installing", Reason: "waiting for DNS"})
		f.inject(sim.Fault{Kind: sim.NeverReady, Name: "hosted"})
		elsewhere := classic("batch")
		apply := f.use(hosted("batch"), elsewhere, classic("batch", `timeouts.create = "3s"`).in("stuck")).StartApply()
		acctest.Await(t, "polls of the cluster", func() bool {
			return len(f.Requests().Where(func(r sim.Request) bool { return r.Path == simocm.Prefix+"/clusters/hosted" })) > 3
		})
		f.awaitCalls(http.MethodPost, 1)
		assert.Equal(t, f.writesTo(elsewhere), f.Requests().Writes())
		f.ClearFaults()
		apply.Fails("stuck,batch: timed out after 3s", "the cluster is installing (waiting for DNS)")
		assert.Equal(t, 4, f.ocm.NodePool("hosted", "batch").Status.Nodes)
		assert.Len(t, f.State(), 2)
	})
}

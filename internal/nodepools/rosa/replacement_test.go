package rosa_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	simocm "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/ocm"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

func (p pool) rotating() pool {
	return p.with(`temporary_name_for_rotation = "`+p.name+`-tmp"`, `rotation_soak = "1ms"`)
}

func TestMistypedInstanceTypeIsRefusedAtPlan(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		replaced, rotated := classic("replaced"), hosted("rotated").rotating()
		f.use(replaced, rotated).Apply()
		catalogueReads := func() sim.Requests {
			return f.Requests().Where(func(r sim.Request) bool { return strings.Contains(r.Path, "machine_types") })
		}
		f.use(replaced, rotated).PlansNothing()
		assert.Empty(t, catalogueReads())

		mistyped := []any{replaced.with(`machine_type = "m6i.xlrage"`), rotated.with(`aws_node_pool.instance_type = "m6i.lagre"`)}
		f.use(mistyped...).PlanFails(
			`machine_type must be an instance type that OCM offers, not "m6i.xlrage"`, `instance_type must be an instance type that OCM offers, not "m6i.lagre"`)
		assert.Len(t, catalogueReads(), 1)
		// On its own, because Terraform 0.12 plans new resources first and stops at their errors.
		f.use(replaced, rotated, hosted("new", `aws_node_pool.instance_type = "x9.huge"`)).PlanFails(`not "x9.huge"`)

		f.use(mistyped...)
		f.inject(sim.Fault{Kind: sim.Error, Path: "machine_types", Status: http.StatusServiceUnavailable, Count: sim.Always})
		assert.Len(t, f.Plan(), 2)
		assert.Len(t, catalogueReads(), 1)
	})
}

func TestRotationKeepsWhatTheConfigurationLeavesOpen(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		f.ocm.EditCluster("hosted", func(c *simocm.Cluster) { c.Version = "4.16.9" })
		f.ocm.EditCluster("byo", func(c *simocm.Cluster) { c.Subnets["subnet-0b2"] = zones[1] })
		var (
			drained  = hosted("drained", "aws_node_pool.node_drain_grace_period = 45", "aws_node_pool.disk_size = 100").rotating()
			abrupt   = hosted("abrupt", `aws_node_pool.capacity_reservation_preference = "open"`).rotating()
			zoned    = classic("zoned", `availability_zone = "eu-west-1b"`, "replicas = 2").rotating()
			placed   = classic("placed", `subnet_id = "subnet-0b2"`, "replicas = 2").in("byo").rotating()
			moved    = classic("moved", `availability_zone = "eu-west-1a"`).in("byo").rotating()
			spread   = classic("spread", `subnet_id = "subnet-0a1"`).in("byo").rotating()
			spanning = classic("spanning").in("byo").rotating()
			lone     = classic("lone").in("narrow").rotating()
		)
		f.addCluster(simocm.Cluster{ID: "narrow", Zones: zones[:1]})
		f.use(drained, abrupt, zoned, placed, moved, spread, spanning, lone).Apply()

		f.ocm.EditCluster("hosted", func(c *simocm.Cluster) { c.Version = "4.17.5" })
		f.ocm.Switch(func(s *simocm.Switches) { s.DefaultDrain = 60 })
		const bigger = `machine_type = "m6i.2xlarge"`
		result := f.use(
			drained.with(larger, "aws_node_pool.node_drain_grace_period", "aws_node_pool.disk_size"),
			abrupt.with("aws_node_pool.capacity_reservation_preference", "aws_node_pool.use_spot_instances = true", `subnet_id = "subnet-0c1"`),
			zoned.with(bigger, "availability_zone"), placed.with(bigger, "subnet_id"), moved.with(`availability_zone = "eu-west-1c"`),
			spread.with("subnet_id", "multi_availability_zone = true"), spanning.with(bigger), lone.with(bigger),
		).Apply()
		assert.Contains(t, result.Text, "0 added, 8 changed, 0 destroyed")
		assert.Len(t, accepted(f.Requests().Calls(http.MethodPost)), 16)

		for name, minutes := range map[string]float64{"drained": 45, "abrupt": 0} {
			p := f.ocm.NodePool("hosted", name)
			assert.Equal(t, "openshift-v4.16.9", p.Version.ID, name)
			assert.InDelta(t, minutes, p.Drain.Value, 0, name)
		}
		assert.Equal(t, 100, f.ocm.NodePool("hosted", "drained").AWS.RootVolume.Size)
		assert.Equal(t, zones[1:2], f.ocm.MachinePool("multi", "zoned").Zones)
		assert.Equal(t, []string{"subnet-0b2"}, f.ocm.MachinePool("byo", "placed").Subnets)
		assert.Equal(t, []string{"subnet-0c1"}, f.ocm.MachinePool("byo", "moved").Subnets)
		assert.Equal(t, zones, f.ocm.MachinePool("byo", "spread").Zones)
		assert.Equal(t, zones, f.ocm.MachinePool("byo", "spanning").Zones)
		f.PlansNothing()
	})
}

func TestChangesThatMissOrReplaceRunningNodesAreWarnedOf(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		labelled, tainted := hosted("labelled", `rotation_trigger = "1"`, "deletion_protection = true").rotating(), hosted("tainted")
		kubelet, tuned, upgraded := hosted("kubelet"), hosted("tuned"), hosted("upgraded", from)
		reordered, unhosted := hosted("reordered", `tuning_configs = ["sysctl", "hugepages"]`), classic("unhosted")
		f.use(labelled, tainted, kubelet, tuned, upgraded, reordered, unhosted).Apply()

		labelled = labelled.with(tierLabel)
		rest := []any{
			tainted.with(gpuTaint), kubelet.with(`kubelet_configs = "high-pids"`), tuned.with(`tuning_configs = ["sysctl"]`), upgraded.with(`version = "4.17.4"`),
			reordered.with(`tuning_configs = ["hugepages", "sysctl"]`), unhosted.with(tierLabel),
		}
		text := f.use(append(rest, labelled)...).Apply().Text
		for _, warning := range []string{
			"labels of labelled change only on new nodes", "taints of tainted change only on new nodes", "change rotation_trigger",
			"changing kubelet_configs will replace the nodes of machine pool hosted,kubelet", "changing tuning_configs will replace the nodes of machine pool hosted,tuned",
		} {
			assert.Contains(t, text, warning)
		}
		assert.NotContains(t, text, "labels of unhosted")
		for address, rollouts := range map[string]int{labelled.address(): 0, reordered.address(): 0, kubelet.address(): 1, tuned.address(): 1, upgraded.address(): 1} {
			f.holds(address, map[string]any{"rollouts": rollouts})
		}

		// As the warning advises. The rotation's own change of labels reaches every node.
		labelled = labelled.with("deletion_protection")
		f.use(append(rest, labelled)...).Apply()
		text = f.use(append(rest, labelled.with(`rotation_trigger = "2"`, `labels = { tier = "lead" }`))...).Apply().Text
		assert.NotContains(t, text, "only on new nodes")
		assert.Contains(t, string(f.writesTo(labelled).Calls(http.MethodPost)[0].Body), `"tier":"lead"`)
	})
}

func TestPoolThatWasUpgradedElsewhereIsNotPutBack(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		const old = `version = "4.17.1"`
		raised, open, replaced := hosted("raised", old).rotating(), hosted("open", old).rotating(), hosted("replaced", old)
		f.use(raised, open, replaced).Apply()
		for _, p := range []pool{raised, open, replaced} {
			f.ocm.UpgradePool("hosted", p.name, "4.17.4")
		}
		f.PlansNothing()

		const harm = " cannot be replaced safely: it has been upgraded to 4.17.4, and would go back to 4.17.1"
		f.use(raised.with(larger), open.with(larger), replaced.with(larger)).ApplyFails("hosted,raised"+harm, "hosted,open"+harm, "hosted,replaced"+harm)
		assert.Empty(t, f.Requests().Writes())

		f.use(raised.with(larger, `version = "4.17.4"`), open.with(larger, "version"), replaced.with(larger, "version")).Apply()
		for name, version := range map[string]string{"raised": "4.17.4", "open": "4.17.4", "replaced": "4.17.5"} {
			p := f.ocm.NodePool("hosted", name)
			assert.Equal(t, []string{"m6i.2xlarge", "openshift-v" + version}, []string{p.AWS.InstanceType, p.Version.ID}, name)
		}
	})
}

func TestClassicPoolIsNotReplacedBlindly(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		const bigger = `machine_type = "m6i.2xlarge"`
		generated, scaled := classic("web", "name = null", `name_prefix = "web-"`, "lifecycle.create_before_destroy = true"), classic("scaled").scaling(3, 12)
		f.use(generated, scaled).Apply()
		before := f.ocm.Pools("multi")
		f.use(generated.with(bigger), scaled.with(bigger)).ApplyFails("the old pool would go before any has joined", "or set rotation_soak", "would start at size 3, but its live size may be 12")
		assert.Equal(t, before, f.ocm.Pools("multi"))
		assert.Empty(t, f.Requests().Writes())

		f.use(generated.with(bigger, `rotation_soak = "2s"`), scaled).Apply()
		writes := f.Requests().Writes()
		require.Len(t, writes, 2)
		assert.Equal(t, []string{http.MethodPost, http.MethodDelete}, []string{writes[0].Method, writes[1].Method})
		assert.GreaterOrEqual(t, writes[1].At.Sub(writes[0].At), 2*time.Second)
	})
}

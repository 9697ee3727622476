package rosa_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	simocm "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/ocm"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

const larger = `aws_node_pool.instance_type = "m6i.2xlarge"`

// applyAlone makes the pools, and then takes away the others that their clusters have.
func (f *fixture) applyAlone(pools ...any) {
	f.use(pools...).Apply()
	f.inject(sim.Fault{Kind: sim.DeletedElsewhere, Name: "base"})
}

func refusedWrites(f *fixture) sim.Requests {
	return f.Requests().Writes().Where(func(r sim.Request) bool { return r.Status == http.StatusBadRequest })
}

func TestOnlyTwoPoolsAreReplacedOneAfterTheOther(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		one, two := hosted("one", "ignore_deletion_error = true"), hosted("two", "ignore_deletion_error = true")
		f.applyAlone(one, two)
		// Both successors are held back, so that both deletes come first.
		f.inject(sim.Fault{Kind: sim.Throttle, Method: http.MethodPost, Count: sim.Always})
		apply := f.use(one.with(larger), two.with(larger)).StartApply()
		acctest.Await(t, "the refusal of the second delete", func() bool { return len(refusedWrites(f)) > 0 })
		f.ClearFaults()
		assert.NotContains(t, apply.Succeeds().Text, "no longer in state")

		var order []string
		for _, r := range accepted(f.Requests().Calls(http.MethodDelete, http.MethodPost)) {
			order = append(order, r.Method)
		}
		assert.Equal(t, []string{"DELETE", "POST", "DELETE", "POST"}, order)
		for _, name := range []string{"one", "two"} {
			p := f.ocm.NodePool("hosted", name)
			assert.Equal(t, "m6i.2xlarge", p.AWS.InstanceType)
			assert.Empty(t, p.Labels)
		}
	})
}

func TestOnlyTwoPoolsAreReplacedWithoutParallelism(t *testing.T) {
	onEach(t, latest, func(t *testing.T, f *fixture) {
		one, two := hosted("one"), hosted("two")
		f.applyAlone(one, two)
		// Terraform picks the order. With both deletes first, the second cannot wait for the first pool's successor.
		if result := f.use(one.with(larger), two.with(larger)).StartApply("-parallelism=1").Wait(); result.Code != 0 {
			require.Contains(t, result.Text, "run the same command again")
			require.Len(t, f.State(), 2)
			f.Apply("-parallelism=1")
		}
		for _, name := range []string{"one", "two"} {
			assert.Equal(t, "m6i.2xlarge", f.ocm.NodePool("hosted", name).AWS.InstanceType)
		}
	})
}

func TestPoolThatTheClusterNeedsStaysInStateUntilItRotates(t *testing.T) {
	onEach(t, latest, func(t *testing.T, f *fixture) {
		const brief = `timeouts.delete = "6s"`
		only, lone := hosted("only", "ignore_deletion_error = true", brief), classic("lone", "ignore_deletion_error = true", brief)
		f.applyAlone(only, lone)
		only, lone = only.with(larger), lone.with(`machine_type = "m6i.2xlarge"`)
		f.use(only, lone).ApplyFails("deleting machine pool hosted,only: the cluster cannot spare", "deleting machine pool multi,lone: the cluster cannot spare", "set temporary_name_for_rotation")
		assert.Len(t, f.State(), 2)
		assert.Empty(t, f.ocm.NodePool("hosted", "only").Labels)

		const rotates = `temporary_name_for_rotation = "spare"`
		f.use(only.with(rotates), lone.with(rotates, `rotation_soak = "1ms"`)).Apply()
		assert.Equal(t, []string{"only"}, f.ocm.Pools("hosted"))
		assert.Equal(t, "m6i.2xlarge", f.ocm.NodePool("hosted", "only").AWS.InstanceType)
		assert.Equal(t, "m6i.2xlarge", f.ocm.MachinePool("multi", "lone").InstanceType)
	})
}

func TestNodesMoveBetweenPoolsInOneApplyAndADestroyCanFinish(t *testing.T) {
	onEach(t, latest, func(t *testing.T, f *fixture) {
		const brief = `timeouts.delete = "8s"`
		f.addCluster(simocm.Cluster{ID: "other", Hosted: true})
		old, grown := hosted("old", brief), hosted("grown", "replicas = 0", brief)
		removed, added := hosted("removed").in("other"), hosted("added", "replicas = 2", brief).in("other")
		f.applyAlone(old, grown, removed)

		f.use(old.with("replicas = 1", `timeouts.update = "4s"`), grown, removed).ApplyFails("at least 2 replicas without taints", "first give the cluster enough other nodes")
		f.holds(old.address(), map[string]any{"replicas": 4})

		// The writes that add nodes are held back until those that take them away have been refused.
		f.inject(sim.Fault{Kind: sim.Throttle, Method: http.MethodPatch, Path: "grown", Count: sim.Always})
		f.inject(sim.Fault{Kind: sim.Throttle, Method: http.MethodPost, Count: sim.Always})
		apply := f.use(old.with("replicas = 1"), grown.with("replicas = 1"), added).StartApply()
		acctest.Await(t, "two refusals", func() bool { return len(refusedWrites(f)) == 2 })
		f.ClearFaults()
		apply.Succeeds()
		assert.Len(t, refusedWrites(f), 2)
		assert.Equal(t, 1, f.ocm.NodePool("hosted", "old").Status.Nodes)
		assert.Equal(t, []string{"added"}, f.ocm.Pools("other"))

		// Neither of two pools with one node each can be deleted.
		text := f.StartDestroy().Fails("hosted,old: the cluster cannot spare", "hosted,grown: the cluster cannot spare", "apply ignore_deletion_error = true").Text
		assert.Len(t, f.State(), 2)
		assert.Equal(t, 1, strings.Count(text, "still runs, but is no longer in state"))
		f.use(old.with("replicas = 1", "ignore_deletion_error = true"), grown.with("replicas = 1", "ignore_deletion_error = true")).Apply()
		f.Destroy()
		assert.Empty(t, f.State())
		for _, p := range []pool{old, grown, added} {
			assert.Empty(t, f.ocm.NodePool(p.cluster, p.name).Labels, p.name)
		}
	})
}

func TestOldPoolStaysInStateWhenItsSuccessorCannotTakeItsPlace(t *testing.T) {
	onEach(t, latest, func(t *testing.T, f *fixture) {
		old := hosted("old", "lifecycle.create_before_destroy = true", `timeouts.delete = "6s"`)
		f.applyAlone(old)
		f.use(old.with(`name = "next"`, "replicas = 1")).ApplyFails("deleting machine pool hosted,old: the cluster cannot spare", "first give the cluster enough other nodes")
		f.use(old.with(`name = "next"`, "replicas = 2")).Apply()
		assert.Equal(t, []string{"next"}, f.ocm.Pools("hosted"))
	})
}

func TestNeededPoolStaysInStateBesideATaintedOne(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		const brief = `timeouts.delete = "6s"`
		web, gpu := hosted("web", "replicas = 5", brief), hosted("gpu", `taints = [{ key = "gpu", value = "yes", schedule_type = "NoSchedule" }]`)
		f.applyAlone(web, gpu)
		for range 2 {
			f.use(gpu).ApplyFails("hosted,web: the cluster cannot spare", "stays in state")
			assert.Contains(t, f.State(), web.address())
			assert.Equal(t, 5, f.ocm.NodePool("hosted", "web").Status.Nodes)
			assert.Empty(t, f.ocm.NodePool("hosted", "web").Labels)
		}
		f.Must("state", "rm", web.address())
		f.PlansNothing()
	})
}

package tmc_test

import (
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	simtmc "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

const rotates = "temporary_name_for_rotation = \"spare\"\n"

var (
	largeKind = strings.Replace(smallKind, "small", "large", 1)
	spare     = simtmc.Demo.Pool("spare")
)

// requireRotated checks the end of every rotation: the new pool alone, and nothing left to plan.
func (f *fixture) requireRotated(clusters ...simtmc.ClusterName) {
	f.t.Helper()
	for _, cluster := range clusters {
		require.Equal(f.t, []string{"workers"}, f.tmc.Pools(cluster), cluster.Name)
		got := f.served(cluster.Pool("workers"))
		assert.Equal(f.t, []string{"large", "READY"}, []string{got.Spec.ServiceVsphere.Class, got.Status.Phase}, cluster.Name)
	}
	f.PlansNothing()
}

func (f *fixture) requireAReadyPool(cluster simtmc.ClusterName) {
	f.t.Helper()
	for _, name := range []string{"workers", "spare"} {
		if p := f.tmc.Pool(cluster.Pool(name)); p != nil && p.Status.Phase == "READY" {
			return
		}
	}
	require.Fail(f.t, "no pool is ready", cluster.Name)
}

// rotationWrites are the four writes of a rotation, as faults that strike each.
var rotationWrites = map[string]sim.Fault{
	"make-the-stand-in":   {Method: http.MethodPost},
	"delete-the-pool":     {Method: http.MethodDelete},
	"make-it-anew":        {Method: http.MethodPost, Skip: 1},
	"delete-the-stand-in": {Method: http.MethodDelete, Skip: 1},
}

func TestRotationGoesOnAfterAFailureAtEachStep(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		var clusters []simtmc.ClusterName
		var before, after strings.Builder
		for step := range rotationWrites {
			cluster := f.addCluster(step)
			clusters = append(clusters, cluster)
			before.WriteString(pool{cluster: cluster}.as(step))
			after.WriteString(pool{cluster: cluster, top: rotates, kind: largeKind}.as(step))
		}
		f.Config(before.String()).Apply()
		for step, fault := range rotationWrites {
			fault.Kind, fault.Status, fault.Path, fault.Message = sim.Error, http.StatusForbidden, step, "may not "+step
			f.inject(fault)
		}
		failure := f.Config(after.String()).ApplyFails("Modifying...", "HTTP 403", "is unfinished")
		for _, cluster := range clusters {
			assert.Contains(t, failure.Text, "may not "+cluster.Name)
			f.requireAReadyPool(cluster)
		}
		assert.Contains(t, f.Apply().Text, "0 added, 4 changed, 0 destroyed")
		f.requireRotated(clusters...)
	})
}

func TestRotationGoesOnAfterAKillAtEachStep(t *testing.T) {
	for step, fault := range rotationWrites {
		t.Run(step, func(t *testing.T) {
			onEach(t, latest, func(t *testing.T, f *fixture) {
				// The argument arrives with the change, so the killed job leaves no word of it in state.
				f.use(pool{}).Apply()
				f.ForgetRequests()
				fault := fault
				fault.Kind, fault.Count = sim.LostReply, sim.Always
				f.inject(fault)
				apply := f.use(pool{top: rotates, kind: largeKind}).StartApply("-lock=false")
				f.awaitCalls(fault.Method, fault.Skip+1)
				apply.Signal(syscall.SIGKILL)
				apply.Wait()
				f.ClearFaults()
				f.requireAReadyPool(simtmc.Demo)
				f.Apply()
				f.requireRotated(simtmc.Demo)
			})
		})
	}
}

func TestRotationDeletesNothingUntilTheStandInIsReady(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		f.use(pool{}).Apply()
		f.inject(sim.Fault{Kind: sim.NeverReady, Name: "spare"})
		// A rotation waits even where the user has turned waiting off.
		hurried := rotates + "wait_for_ready = false\ntimeouts { update = \"2s\" }"
		f.use(pool{top: hurried, kind: largeKind}).ApplyFails("timed out after 2s", "is unfinished")
		assert.Empty(t, f.Requests().Calls(http.MethodDelete))

		f.ClearFaults()
		f.use(pool{top: rotates, kind: largeKind}).Apply()
		f.requireRotated(simtmc.Demo)
	})
}

func TestRotationReplacesAFailedStandInAndAFailedSuccessor(t *testing.T) {
	onEach(t, latest, func(t *testing.T, f *fixture) {
		f.use(pool{top: rotates}).Apply()
		f.inject(sim.Fault{Kind: sim.FailurePhase, Name: "spare", Message: "no such class"})
		f.use(pool{top: rotates, kind: largeKind}).ApplyFails("no such class")
		assert.Equal(t, "small", f.served(workers).Spec.ServiceVsphere.Class)

		f.inject(sim.Fault{Kind: sim.FailurePhase, Name: "workers", Skip: 1, Message: "quota"})
		f.ApplyFails("quota")
		f.requireAReadyPool(simtmc.Demo)
		// The stand-in is found by its mark, so the rotation ends even without its name.
		f.use(pool{kind: largeKind}).Apply()
		f.requireRotated(simtmc.Demo)
	})
}

func TestRevertingOrDestroyingRemovesTheStandIn(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		f.use(pool{top: rotates}).Apply()
		uid := f.served(workers).Meta.UID
		f.inject(sim.Fault{Kind: sim.Error, Status: http.StatusForbidden, Method: http.MethodDelete})
		f.use(pool{top: rotates, kind: largeKind}).ApplyFails("HTTP 403")
		assert.Contains(t, f.use(pool{top: rotates}).Apply().Text, inPlace)
		assert.Equal(t, []string{"workers"}, f.tmc.Pools(simtmc.Demo))
		assert.Equal(t, uid, f.served(workers).Meta.UID)

		f.inject(sim.Fault{Kind: sim.Error, Status: http.StatusForbidden, Method: http.MethodPost, Skip: 1})
		f.use(pool{top: rotates, kind: largeKind}).ApplyFails("HTTP 403")
		assert.Equal(t, []string{"spare"}, f.tmc.Pools(simtmc.Demo))
		f.Destroy()
		assert.Empty(t, f.tmc.Pools(simtmc.Demo))
	})
}

func TestPoolThatMerelyHasTheStandInsNameIsLeftAlone(t *testing.T) {
	onEach(t, latest, func(t *testing.T, f *fixture) {
		other := foreignPool()
		other.FullName = spare
		f.tmc.AddPool(other)
		f.use(pool{top: rotates}).Apply()
		f.use(pool{top: rotates, kind: largeKind}).ApplyFails("is not a stand-in")
		f.use(pool{top: rotates, name: `"renamed"`}).Plans(address, acctest.Replace)
		f.Destroy()
		assert.Equal(t, []string{"spare"}, f.tmc.Pools(simtmc.Demo))
		assert.Equal(t, "1", f.served(spare).Meta.ResourceVersion)
	})
}

func TestBadNamingIsRefusedAtPlan(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		var config strings.Builder
		var messages []string
		for message, p := range map[string]pool{
			"name_prefix conflicts with name":                 {top: `name_prefix = "a-"`},
			"name or name_prefix is required":                 {name: "null"},
			"name_prefix must be at most 58 lower-case":       {name: "null", top: `name_prefix = "` + strings.Repeat("a", 59) + `"`},
			"must differ from name":                           {top: `temporary_name_for_rotation = "workers"`},
			"rotation_soak needs temporary_name_for_rotation": {top: `rotation_soak = "1m"`},
		} {
			config.WriteString(p.as(fmt.Sprint("case_", len(messages))))
			messages = append(messages, message)
		}
		f.Config(config.String()).PlanFails(messages...)
	})
}

func prefixed(kind string) pool {
	return pool{name: "null", kind: kind, top: "name_prefix = \"ingest-\"\nlifecycle { create_before_destroy = true }"}
}

func TestOldPoolGoesOnlyAfterItsPrefixedReplacementIsReady(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		f.use(prefixed(smallKind)).Apply()
		old := f.tmc.Pools(simtmc.Demo)[0]
		assert.Regexp(t, `^ingest-[a-z0-9]{5}$`, old)

		f.Forget()
		f.Must("import", address, "supervisor-1/team-a/demo/"+old)
		f.PlansNothing()

		f.inject(sim.Fault{Kind: sim.FailurePhase})
		f.use(prefixed(largeKind)).ApplyFails("failed with phase ERROR")
		assert.Equal(t, "READY", f.served(simtmc.Demo.Pool(old)).Status.Phase)
		f.Apply()
		require.Len(t, f.tmc.Pools(simtmc.Demo), 1)
		assert.NotEqual(t, old, f.tmc.Pools(simtmc.Demo)[0])
		f.PlansNothing()
	})
}

// Terraform 0.12 crashes here.
func TestInterruptBeforeTheReplacementExistsKeepsTheOldPool(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		f.use(prefixed(smallKind)).Apply()
		old := f.tmc.Pools(simtmc.Demo)
		f.ForgetRequests()
		f.inject(sim.Fault{Kind: sim.Throttle, Method: http.MethodPost, Count: sim.Always, RetryAfter: "20"})
		apply := f.use(prefixed(largeKind)).StartApply()
		f.awaitCalls(http.MethodPost, 1)
		apply.Signal(syscall.SIGINT)
		apply.Wait()
		assert.Equal(t, old, f.tmc.Pools(simtmc.Demo))
		assert.Empty(t, f.Requests().Calls(http.MethodDelete))

		f.ClearFaults()
		f.Apply()
		require.Len(t, f.tmc.Pools(simtmc.Demo), 1)
		assert.NotEqual(t, old, f.tmc.Pools(simtmc.Demo))
		f.PlansNothing()
	})
}

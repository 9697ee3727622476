package tmc_test

import (
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	simtmc "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

func TestFailedCreateGivesTheReasonAndIsReplaced(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		f.inject(sim.Fault{Kind: sim.FailurePhase, Message: "quota exceeded"})
		f.use(pool{}).ApplyFails("failed with phase ERROR (quota exceeded)", "tainted", "terraform untaint")
		assert.True(t, f.State()[address].Tainted())
		failedUID := f.served(workers).Meta.UID

		assert.Contains(t, f.Apply().Text, "1 added, 0 changed, 1 destroyed")
		assert.NotEqual(t, failedUID, f.served(workers).Meta.UID)
		assert.Equal(t, "READY", f.served(workers).Status.Phase)
		f.PlansNothing()
	})
}

func TestTimeoutNamesTheLastStatusAndUntaintResumesTheWait(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		f.tmc.Switch(func(s *simtmc.Switches) { s.BusyPhase, s.ConditionsBeforeReady = "DEFRAGMENTING", true })
		f.inject(sim.Fault{Kind: sim.NeverReady})
		f.use(pool{top: `ready_wait_timeout = "3s"`})
		f.ApplyFails("timed out after 3s (set by ready_wait_timeout)", "last status: DEFRAGMENTING (WaitingForNodes)", "terraform untaint")

		f.Must("untaint", address)
		f.use(pool{top: `timeouts { update = "2s" }`}).ApplyFails("timed out after 2s (set by timeouts.update)", "Fix the cause and apply again")
		f.Plans(address, acctest.Update)
		f.ClearFaults()
		assert.Contains(t, f.Apply().Text, "0 added, 1 changed, 0 destroyed")
		f.PlansNothing()
		assert.Len(t, f.Requests().Writes(), 1)
	})
}

func TestFailedUpdateStaysRedUntilItIsFixed(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		f.use(pool{}).Apply()
		f.inject(sim.Fault{Kind: sim.FailurePhase, Message: "no hosts left"})
		f.use(pool{count: "50"}).ApplyFails("ERROR (no hosts left)")
		assert.Equal(t, "ERROR", f.State()[address].Get("status.phase"))
		f.ApplyFails("ERROR (no hosts left)")
		assert.Len(t, f.Requests().Calls(http.MethodPut), 1)

		// The ERROR that is still shown after the fix is left over, and must not fail it.
		f.tmc.Switch(func(s *simtmc.Switches) { s.StaleReady = sim.Duration(time.Second) })
		f.use(pool{count: "4"}).Apply()
		assert.Equal(t, "READY", f.served(workers).Status.Phase)
		f.PlansNothing()
	})
}

func TestStaleReadyDoesNotEndTheWait(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		f.tmc.Switch(func(s *simtmc.Switches) {
			s.StaleReads, s.StaleReady = sim.Duration(600*time.Millisecond), sim.Duration(1200*time.Millisecond)
		})
		f.use(pool{}).Apply()
		f.inject(sim.Fault{Kind: sim.NeverReady})
		f.use(pool{count: "4", top: `timeouts { update = "4s" }`}).ApplyFails("last status: RESIZING")
		assert.Equal(t, false, f.State()[address].Get("ready"))
	})
}

func TestChangeThatIsAcceptedButNotShownFails(t *testing.T) {
	onEach(t, latest, func(t *testing.T, f *fixture) {
		f.use(pool{}).Apply()
		f.tmc.Switch(func(s *simtmc.Switches) { s.IgnoredFields, s.NoFailureDomains = []string{"nodeLabels"}, true })
		zoned := pool{name: `"zoned"`, kind: serviceKind(`failure_domain = "a"`)}.as("zoned")
		f.Config(pool{count: "4", spec: `node_labels = { a = "b" }`}.String()+zoned).
			ApplyFails(`does not show spec[0].node_labels["a"];`, "does not show spec[0].tkg_service_vsphere[0].failure_domain;")
		assert.Equal(t, acctest.Update, f.Plan("-refresh=false")[address])
	})
}

func TestWaitForReadyFalseSkipsTheWait(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		f.tmc.Switch(func(s *simtmc.Switches) { s.StaleReads = sim.Duration(time.Second) })
		f.inject(sim.Fault{Kind: sim.NeverReady})
		f.use(pool{top: "wait_for_ready = false"}).Apply()
		assert.Equal(t, false, f.State()[address].Get("ready"))
		f.use(pool{count: "4", top: "wait_for_ready = false"}).Apply()
		assert.Equal(t, "4", f.served(workers).Spec.Count)
		assert.Equal(t, "RESIZING", f.served(workers).Status.Phase)
		f.PlansNothing()
	})
}

func TestInterruptKeepsThePoolInState(t *testing.T) {
	for signal, clis := range map[syscall.Signal][]acctest.CLI{syscall.SIGINT: acctest.Ends, syscall.SIGTERM: latest} {
		t.Run(signal.String(), func(t *testing.T) {
			onEach(t, clis, func(t *testing.T, f *fixture) {
				f.inject(sim.Fault{Kind: sim.NeverReady})
				apply := f.use(pool{}).StartApply()
				f.awaitPolls(1)
				apply.Signal(signal)
				apply.Wait()
				assert.True(t, f.State()[address].Tainted())
				assert.Equal(t, workersID, f.State()[address].Get("id"))
			})
		})
	}
}

func TestDeleteWaitsAndCanBeResumed(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		f.use(pool{}).Apply()
		// A change to the timeouts alone must reach state, where delete reads it.
		assert.Contains(t, f.use(pool{top: `timeouts { delete = "2s" }`}).Apply().Text, inPlace)
		f.PlansNothing()
		f.inject(sim.Fault{Kind: sim.NeverReady})
		f.StartDestroy().Fails("timed out after 2s (set by timeouts.delete)", "last status: DELETING", "stays in state")
		assert.Contains(t, f.State(), address)

		f.ForgetRequests()
		destroy := f.StartDestroy()
		f.awaitCalls(http.MethodGet, 4)
		f.ClearFaults()
		destroy.Succeeds()
		assert.Empty(t, f.Requests().Writes(), "the pool was already being deleted")
		assert.Empty(t, f.State())
		assert.Nil(t, f.tmc.Pool(workers))
	})
}

func TestDeleteThatIsRefusedOrFailsKeepsTheState(t *testing.T) {
	onEach(t, latest, func(t *testing.T, f *fixture) {
		f.use(pool{}).Apply()
		f.inject(sim.Fault{Kind: sim.Error, Method: http.MethodDelete, Status: http.StatusForbidden, Message: "not your pool"})
		f.StartDestroy().Fails("not your pool", "may still be running and stays in state")

		f.tmc.Switch(func(s *simtmc.Switches) { s.StaleReads = 0 })
		f.inject(sim.Fault{Kind: sim.FailurePhase, Message: "a volume is stuck"})
		f.inject(sim.Fault{Kind: sim.NeverReady})
		destroy := f.StartDestroy()
		acctest.Await(t, "a poll", func() bool {
			return len(f.Requests().Where(func(r sim.Request) bool { return strings.Contains(string(r.Reply), "DELETING") })) > 0
		})
		f.ClearFaults()
		destroy.Fails("ERROR (a volume is stuck)")
		assert.Contains(t, f.State(), address)
	})
}

func TestCreateWaitsForAnEarlierPoolOfTheNameToGo(t *testing.T) {
	for name, reuse := range map[string]bool{"name refused": false, "name reusable": true} {
		t.Run(name, func(t *testing.T) {
			onEach(t, latest, func(t *testing.T, f *fixture) {
				f.tmc.Switch(func(s *simtmc.Switches) { s.ReuseDeletingName = reuse })
				f.tmc.AddPool(foreignPool())
				f.tmc.EditPool(workers, func(p *simtmc.Pool) { p.Status.Phase = "DELETING" })
				apply := f.use(pool{count: "1"}).StartApply()
				f.awaitCalls(http.MethodGet, 2)
				assert.Empty(t, f.Requests().Writes())
				f.inject(sim.Fault{Kind: sim.DeletedElsewhere, Name: "workers"})
				apply.Succeeds()
				assert.Equal(t, "1", f.served(workers).Spec.Count)
			})
		})
	}
}

func TestPoolOnTheWrongClusterFails(t *testing.T) {
	for name, late := range map[string]bool{"refused": false, "accepted, then failed": true} {
		t.Run(name, func(t *testing.T) {
			onEach(t, latest, func(t *testing.T, f *fixture) {
				f.tmc.Switch(func(s *simtmc.Switches) { s.AcceptBadCluster = late })
				attached := simtmc.ClusterName{ManagementCluster: "attached", Provisioner: "attached", Name: "edge"}
				f.tmc.AddCluster(attached, simtmc.KindAttached)
				missing := simtmc.ClusterName{ManagementCluster: "m", Provisioner: "p", Name: "typo"}
				var config strings.Builder
				for _, cluster := range []simtmc.ClusterName{attached, missing, awsCluster} {
					config.WriteString(pool{cluster: cluster}.as(cluster.Name))
				}
				f.Config(config.String()).ApplyFails("an attached cluster cannot have node pools", `cluster "typo" not found`, "takes only tkgAws pools")
				assert.Equal(t, late, len(f.State()) == 3)
			})
		})
	}
}

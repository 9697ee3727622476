package tmc_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	simtmc "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

func TestCreateWhoseReplyIsLostMakesOnePool(t *testing.T) {
	cases := map[string]struct {
		fault sim.Fault
		posts int
	}{
		"502-after-the-commit":  {sim.Fault{Kind: sim.LostReply, Status: http.StatusBadGateway}, 1},
		"drop-after-the-commit": {sim.Fault{Kind: sim.LostReply}, 1},
		"drop-before-it":        {sim.Fault{Kind: sim.Drop}, 2},
	}
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		f.tmc.Switch(func(s *simtmc.Switches) { s.StaleReads = 0 })
		var config strings.Builder
		clusters := map[string]simtmc.ClusterName{}
		for name, c := range cases {
			c.fault.Method, c.fault.Path, clusters[name] = http.MethodPost, name, f.addCluster(name)
			f.inject(c.fault)
			config.WriteString(pool{cluster: clusters[name]}.as("in-" + name))
		}
		f.Config(config.String()).Apply()
		for name, c := range cases {
			assert.Equal(t, []string{"workers"}, f.tmc.Pools(clusters[name]), name)
			assert.Len(t, f.Requests().Writes().Where(func(r sim.Request) bool { return strings.Contains(r.Path, name) }), c.posts, name)
		}
		f.PlansNothing()
	})
}

func TestExistingPoolIsNotTakenOver(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		f.tmc.AddPool(foreignPool())
		// Even a lost conflict must not make the pool look like ours.
		f.inject(sim.Fault{Kind: sim.LostReply, Method: http.MethodPost})
		f.use(pool{}).ApplyFails("already exists", "terraform import 'ADDRESS' "+workersID)
		assert.Empty(t, f.State())
		f.Config("").Apply()
		assert.Equal(t, "1", f.served(workers).Meta.ResourceVersion)
	})
}

func TestPassingFaultsAreOutlastedOnEveryVerb(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodDelete} {
			f.inject(sim.Fault{Kind: sim.Error, Method: method, Status: http.StatusUnauthorized})
			f.inject(sim.Fault{Kind: sim.HTMLError, Method: method})
			f.inject(sim.Fault{Kind: sim.Throttle, Method: method})
		}
		f.inject(sim.Fault{Kind: sim.LostReply, Method: http.MethodPut})
		f.inject(sim.Fault{Kind: sim.LostReply, Method: http.MethodDelete})
		f.inject(sim.Fault{Kind: sim.Error, Path: "/oauth2/authorize"})
		f.inject(sim.Fault{Kind: sim.LostReply, Path: "/oauth2/token"})

		f.use(pool{}).Apply()
		f.use(pool{top: `meta { description = "new" }`}).Apply()
		assert.Equal(t, "new", f.served(workers).Meta.Description)
		assert.Equal(t, "2", f.served(workers).Meta.ResourceVersion, "written once")
		f.Destroy()
		assert.Nil(t, f.tmc.Pool(workers))
	})
}

func TestTokenThatLapsesDuringTheWaitIsRenewed(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		f.inject(sim.Fault{Kind: sim.NeverReady})
		apply := f.use(pool{}).StartApply()
		f.awaitPolls(1)
		f.inject(sim.Fault{Kind: sim.TokenExpiry})
		f.ClearFaults()
		apply.Succeeds()
		assert.Len(t, f.Requests().Logins(), 4, "two logins of two requests")
	})
}

func TestManyThrottledPoolsShareALoginAndTheirReads(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		f.inject(sim.Fault{Kind: sim.Throttle, Method: http.MethodPost, Count: 5, RetryAfter: "1"})
		f.inject(sim.Fault{Kind: sim.Throttle, Count: 10, Skip: 20})
		f.use(pool{top: "count = 40", name: `"pool-${count.index}"`}).Apply()
		assert.Len(t, f.tmc.Pools(simtmc.Demo), 40)
		assert.Len(t, f.Requests().Logins(), 2, "one login of two requests")

		f.ForgetRequests()
		f.PlansNothing()
		assert.LessOrEqual(t, len(f.Requests().Calls()), 4)

		// A change made just before a plan is in that plan's list.
		f.tmc.EditPool(simtmc.Demo.Pool("pool-39"), func(p *simtmc.Pool) { p.Spec.Count = "9" })
		f.Plans(address+"[39]", acctest.Update)
		f.tmc.EditPool(simtmc.Demo.Pool("pool-39"), func(p *simtmc.Pool) { p.Spec.Count = "3" })

		// A list may be missing, or short of a pool; neither removes anything from state.
		f.tmc.Switch(func(s *simtmc.Switches) { s.NoList = true })
		f.inject(sim.Fault{Kind: sim.DeletedElsewhere, Name: "pool-7"})
		f.Plans(address+"[7]", acctest.Create)
	})
}

func TestBusyClusterIsWaitedForWithoutHoldingUpOthers(t *testing.T) {
	for name, conflict := range map[string]bool{"failed precondition": false, "conflict": true} {
		t.Run(name, func(t *testing.T) {
			onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
				f.tmc.Switch(func(s *simtmc.Switches) { s.BusyAsConflict = conflict })
				calm := f.addCluster("calm")
				f.inject(sim.Fault{Kind: sim.Busy, Name: "demo"})
				apply := f.Config(pool{}.String() + pool{cluster: calm}.as("calm")).StartApply()
				f.awaitCalls(http.MethodPost, 4)
				acctest.Await(t, "the other cluster's pool", func() bool { return len(f.tmc.Pools(calm)) == 1 })
				assert.Nil(t, f.tmc.Pool(workers))
				f.ClearFaults()
				apply.Succeeds()
				assert.Equal(t, "READY", f.served(workers).Status.Phase)
			})
		})
	}
}

func TestRefusedUpdateKeepsTheOldState(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		f.use(pool{}).Apply()
		f.tmc.Switch(func(s *simtmc.Switches) { s.RefusedFields = []string{"workerNodeCount"} })
		f.use(pool{count: "4"}).ApplyFails("workerNodeCount cannot be changed", "HTTP 400, code 3, request ID sim-")
		assert.Len(t, f.Requests().Calls(http.MethodPut), 1)
		assert.Equal(t, "3", f.State()[address].Get("spec.0.worker_node_count"))
		f.Plans(address, acctest.Update, "-refresh=false")
	})
}

func TestUpdateThatMayHaveLandedIsWaitedForOnTheRerun(t *testing.T) {
	onEach(t, latest, func(t *testing.T, f *fixture) {
		f.use(pool{}).Apply()
		f.inject(sim.Fault{Kind: sim.NeverReady})
		f.inject(sim.Fault{Kind: sim.LostReply, Method: http.MethodPut, Count: sim.Always})
		f.use(pool{count: "4", top: `timeouts { update = "2s" }`}).ApplyFails("timed out after 2s")
		assert.Equal(t, "4", f.served(workers).Spec.Count)
		f.ApplyFails("last status: RESIZING")
	})
}

func TestOnlyARealNotFoundRemovesThePoolFromState(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		f.use(pool{}).Apply()
		for _, c := range []struct {
			fault   sim.Fault
			message string
		}{
			{sim.Fault{Kind: sim.Error, Status: http.StatusForbidden, Message: "not your pool"}, "not your pool (HTTP 403"},
			{sim.Fault{Kind: sim.HTMLError, Status: http.StatusNotFound, Path: "/nodepools"}, "<h1>404 Not Found</h1>"},
			{sim.Fault{Kind: sim.Error, Status: http.StatusNotFound, Path: "/oauth2/"}, "logging in to TMC"},
			// A pause beyond the read's two minutes ends it at once.
			{sim.Fault{Kind: sim.Error, RetryAfter: "600"}, "HTTP 500"},
		} {
			c.fault.Count = sim.Always
			f.inject(c.fault)
			f.ApplyFails(c.message)
			assert.Contains(t, f.State(), address)
			f.ClearFaults()
		}
		f.inject(sim.Fault{Kind: sim.DeletedElsewhere, Name: "workers"})
		f.Plans(address, acctest.Create)
		f.inject(sim.Fault{Kind: sim.DeletedElsewhere, Name: "demo"})
		f.Plans(address, acctest.Create)
		f.Must("destroy", "-auto-approve", "-refresh=false")
		assert.Empty(t, f.State())
	})
}

func TestPoolDeletedDuringTheWaitFails(t *testing.T) {
	onEach(t, latest, func(t *testing.T, f *fixture) {
		f.inject(sim.Fault{Kind: sim.NeverReady})
		apply := f.use(pool{}).StartApply()
		f.awaitPolls(2)
		f.inject(sim.Fault{Kind: sim.DeletedElsewhere, Name: "workers"})
		apply.Fails("deleted during the wait")
		f.Plans(address, acctest.Create)
	})
}

func TestLogsShowProgressAndNoSecret(t *testing.T) {
	onEach(t, latest, func(t *testing.T, f *fixture) {
		f.Env["TF_LOG_PROVIDER"] = "TRACE"
		f.inject(sim.Fault{Kind: sim.Throttle})
		text := f.use(pool{}).Apply().Text
		for _, want := range []string{"node pool " + workersID + ": create: CREATING", workersID + ": create: READY", "retrying", "path=/v1alpha1/clusters/demo/nodepools"} {
			assert.Contains(t, text, want)
		}
		assert.NotContains(t, text, simtmc.Password)
		assert.NotContains(t, text, simtmc.TokenPrefix)
	})
}

package pf9_test

import (
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	simpf9 "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/pf9"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

func TestNothingIsCreatedOnUnfitNodes(t *testing.T) {
	onEach(t, latest, func(t *testing.T, f *fixture) {
		other := f.pf9.AddCluster(simpf9.Service, simpf9.Cluster{Fields: simpf9.Fields{"name": "other"}, Masters: nodes(2)})
		f.pf9.EditNode(nodes(3)[0], func(n *simpf9.Node) { n.Status = "failed" })
		f.pf9.EditNode(nodes(4)[0], func(n *simpf9.Node) { n.Silent = true })
		f.Config(cluster{workers: set(2, 3, 4, 99)}.String()+
			cluster{label: "old", name: `"old"`, workers: "[]", body: `kube_role_version = "1.20.1-pmk.1"`}.String()+
			cluster{label: "copy", name: `"other"`}.String(),
		).ApplyFails(
			"node node-2 ("+nodes(2)[0]+") already belongs to cluster other", `has status "failed", not ok`, nodes(4)[0]+") is not responding", nodes(99)[0]+" does not exist",
			"1.20.1-pmk.1 is not supported; the server has 1.27.10-pmk.96, 1.27.10-pmk.104",
			"creating cluster other: it already exists", "terraform import 'ADDRESS' "+other,
		)
		assert.Empty(t, f.Requests().Writes())
		assert.Empty(t, f.State())
	})
}

func TestCreateWaitsForANodeThatIsStillBeingReleased(t *testing.T) {
	onEach(t, latest, func(t *testing.T, f *fixture) {
		f.pf9.EditNode(nodes(2)[0], func(n *simpf9.Node) { n.Status = "converging" })
		f.use(cluster{body: block("timeouts", `create = "3s"`)}).ApplyFails("timed out after 3s", nodes(2)[0]+") is converging and not free yet")
		assert.Empty(t, f.writes())

		apply := f.use(cluster{}).StartApply()
		acctest.Await(t, "a second look at the nodes", func() bool {
			return len(f.Requests().Where(func(r sim.Request) bool { return strings.HasSuffix(r.Path, "/nodes") })) > 1
		})
		assert.Empty(t, f.Requests().Writes())
		f.pf9.EditNode(nodes(2)[0], func(n *simpf9.Node) { n.Status = "ok" })
		apply.Succeeds()
		assert.Equal(t, nodes(2), f.served().Workers)
	})
}

func TestFailedCreateIsInStateWithItsReason(t *testing.T) {
	for name, c := range map[string]struct {
		fault   sim.Fault
		message string
	}{
		"task":   {sim.Fault{Kind: sim.FailurePhase, Name: "edge", Skip: 1, Message: "quota exceeded"}, "its task failed: quota exceeded; node node-1"},
		"add-on": {sim.Fault{Kind: sim.FailurePhase, Name: "luigi", Message: "no image"}, "add-on luigi failed with phase InstallAddonError: no image"},
	} {
		t.Run(name, func(t *testing.T) {
			onEach(t, latest, func(t *testing.T, f *fixture) {
				f.inject(c.fault)
				f.use(cluster{body: addon("luigi")}).ApplyFails(c.message, "destroys it with its control plane, its etcd data and every workload", "terraform untaint")
				assert.Equal(t, f.served().ID, f.State()[address].Get("id"))
				f.Must("untaint", address)
				f.ApplyFails("updating cluster", c.message)
			})
		})
	}
}

func TestCreateWhoseAttachFailsCanBeKeptAndFinished(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		f.inject(sim.Fault{Kind: sim.Error, Path: "/attach", Status: http.StatusForbidden, Message: "not yours"})
		f.use(cluster{body: addon("luigi")}).ApplyFails("attaching "+nodes(1)[0], "not yours (HTTP 403)")
		assert.True(t, f.State()[address].Tainted())
		f.Must("untaint", address)
		f.Apply()
		assert.Equal(t, []string{"create", "attach master 1 2", "POST add-on"}, f.writes())
		f.PlansNothing()
	})
}

func TestClusterThatIsPendingUntilItHasNodesGetsThem(t *testing.T) {
	onEach(t, latest, func(t *testing.T, f *fixture) {
		f.pf9.Switch(func(s *simpf9.Switches) { s.PendingUntilAttached = true })
		f.inject(sim.Fault{Kind: sim.Error, Path: "/attach", Status: http.StatusBadRequest, Count: 3})
		f.use(cluster{}).Apply()
		assert.Equal(t, []string{"create", "attach master 1 2"}, f.writes())
		assert.Equal(t, "ok", f.served().Fields["status"])
	})
}

func TestCreateThatTimesOutNamesAnUnknownStatus(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		f.pf9.Switch(func(s *simpf9.Switches) { s.BusyTask = "pondering" })
		f.inject(sim.Fault{Kind: sim.NeverReady})
		f.use(cluster{body: `timeouts { create = "4s" }`}).ApplyFails("timed out after 4s (set by timeouts.create)", "last status: task pondering", "terraform untaint")
		assert.True(t, f.State()[address].Tainted())
	})
}

func TestInterruptedCreateIsInState(t *testing.T) {
	onEach(t, latest, func(t *testing.T, f *fixture) {
		f.pf9.Switch(func(s *simpf9.Switches) { s.BusyTask = "pondering" })
		f.inject(sim.Fault{Kind: sim.NeverReady})
		apply := f.use(cluster{}).StartApply()
		acctest.Await(t, "two polls", func() bool {
			return len(f.Requests().Where(func(r sim.Request) bool {
				return r.Status == http.StatusOK && len(r.Query) == 0 && string(r.Reply) == "[]\n"
			})) >= 3
		})
		apply.Signal(syscall.SIGINT)
		apply.Fails("interrupted; last status: task pondering", "terraform untaint")
		assert.True(t, f.State()[address].Tainted())

		f.Forget() // As after SIGKILL.
		f.ApplyFails("terraform import 'ADDRESS' " + f.served().ID)
	})
}

func TestPassingFaultsAreOutlastedAndNothingIsDoneTwice(t *testing.T) {
	onEach(t, latest, func(t *testing.T, f *fixture) {
		f.inject(sim.Fault{Kind: sim.HTMLError, Path: "/keystone/"})
		f.inject(sim.Fault{Kind: sim.Throttle, Method: http.MethodPost, RetryAfter: "1"})
		f.inject(sim.Fault{Kind: sim.LostReply, Method: http.MethodPost, Body: "masterNodes", Status: http.StatusBadGateway})
		f.inject(sim.Fault{Kind: sim.HTMLError, Method: http.MethodGet, Skip: 8})
		for _, path := range []string{"/attach", "/detach", "/upgrade", "/clusteraddons"} {
			f.inject(sim.Fault{Kind: sim.LostReply, Method: http.MethodPost, Path: path})
		}
		f.inject(sim.Fault{Kind: sim.LostReply, Method: http.MethodDelete})

		f.Env["TF_LOG_PROVIDER"] = "INFO"
		apply := f.use(cluster{body: version(0) + addon("luigi")}).StartApply()
		f.awaitWrite("/attach")
		f.inject(sim.Fault{Kind: sim.TokenExpiry})
		assert.Contains(t, apply.Succeeds().Text, "retrying")
		assert.Equal(t, f.served().ID, f.State()[address].Get("id"))
		assert.Len(t, f.Requests().Logins(), 3, "one that failed, one that worked, and one after the expiry")
		assert.Empty(t, f.writes(), "each write landed the first time and lost its reply")

		f.use(cluster{workers: "[]", body: version(3)}).Apply()
		assert.Equal(t, simpf9.Versions[3], f.served().Fields["kubeRoleVersion"], "a second minor upgrade would go further")
		assert.Empty(t, f.served().Workers)
		f.Destroy()
		assert.Empty(t, f.pf9.Clusters(""))
		assert.Empty(t, f.writes())
	})
}

func TestManyThrottledClustersShareALoginAndTheirReads(t *testing.T) {
	onEach(t, latest, func(t *testing.T, f *fixture) {
		f.pf9.AddNodes(34)
		f.inject(sim.Fault{Kind: sim.Throttle, Method: http.MethodPost, Count: 4, RetryAfter: "1"})
		f.inject(sim.Fault{Kind: sim.Throttle, Count: 5, Skip: 20})
		f.use(cluster{name: `"c${count.index}"`, masters: `[format("a0de0000-0000-4000-8000-%012d", count.index + 1)]`, workers: "[]", body: "count = 40\nwait_for_ready = false"}).Apply()
		assert.Len(t, f.pf9.Clusters(""), 40)
		assert.Len(t, f.Requests().Logins(), 1)

		f.ForgetRequests()
		f.PlansNothing()
		assert.LessOrEqual(t, len(f.Requests().Calls()), 12)

		f.pf9.Switch(func(s *simpf9.Switches) { s.SelectorRequired = true })
		f.inject(sim.Fault{Kind: sim.DeletedElsewhere, Name: "c7"})
		f.Plans(address+"[7]", acctest.Create)
	})
}

func TestBusyClusterIsWaitedFor(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		id := f.adopt()
		f.inject(sim.Fault{Kind: sim.Busy, Name: "edge"})
		apply := f.use(cluster{workers: set(2, 3)}).StartApply()
		// A refresh and the update's first read come before the polls.
		acctest.Await(t, "two polls", func() bool {
			return len(f.Requests().Where(func(r sim.Request) bool { return strings.HasSuffix(r.Path, "/clusters/"+id) })) >= 4
		})
		assert.Empty(t, f.Requests().Writes())
		f.ClearFaults()
		apply.Succeeds()
		assert.ElementsMatch(t, nodes(2, 3), f.served().Workers)
		assert.Equal(t, []string{"attach 3"}, f.writes())
		f.PlansNothing()
	})
}

func TestRefusedUpdateKeepsTheOldState(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		f.adopt()
		f.use(cluster{workers: set(2, 3), body: version(2)}).ApplyFails(`only to one of ["1.28.6-pmk.40" "1.27.10-pmk.104"], not to 1.28.6-pmk.26`, "State keeps the old values")
		assert.Empty(t, f.Requests().Writes(), "it is known before the worker is attached")

		f.inject(sim.Fault{Kind: sim.Error, Method: http.MethodPut, Status: http.StatusBadRequest, Message: "bad tag", Count: sim.Always})
		f.use(cluster{body: `tags = { a = "b" }`}).ApplyFails("setting tags: bad tag (HTTP 400)", "State keeps the old values")
		assert.Equal(t, []any{nil, true}, []any{f.State()[address].Get("tags.a"), f.State()[address].Get("ready")})
		f.Plans(address, acctest.Update, "-refresh=false")

		f.inject(sim.Fault{Kind: sim.Error, Path: "/detach", Status: http.StatusForbidden})
		f.use(cluster{workers: "[]"}).ApplyFails("HTTP 403")
		f.Apply("-refresh=false")
		assert.Empty(t, f.served().Workers)
	})
}

func TestFailedUpgradeIsTriedAgain(t *testing.T) {
	onEach(t, latest, func(t *testing.T, f *fixture) {
		f.adopt()
		f.inject(sim.Fault{Kind: sim.FailurePhase, Message: "drain timed out"})
		f.use(cluster{body: version(1)}).ApplyFails("upgrading to 1.27.10-pmk.104: its task failed: drain timed out")
		assert.Equal(t, simpf9.Versions[0], f.State()[address].Get("kube_role_version"))
		f.Apply()
		assert.Equal(t, simpf9.Versions[1], f.served().Fields["kubeRoleVersion"])
		assert.Equal(t, []string{"upgrade patch {}", "upgrade patch {}"}, f.writes())
	})
}

func TestFailedNodeIsNamedAndCanBeSwappedOut(t *testing.T) {
	onEach(t, latest, func(t *testing.T, f *fixture) {
		f.adopt()
		f.pf9.EditNode(nodes(2)[0], func(n *simpf9.Node) { n.Status = "failed" })
		sick := fmt.Sprintf("node node-2 (%s) is failed", nodes(2)[0])
		assert.Contains(t, f.use(cluster{body: `tags = { a = "b" }`}).Apply().Text, "degraded, with 1 of 2 nodes: task success, status pending; "+sick)
		failed := f.use(cluster{workers: set(2, 3), body: "tags = { a = \"b\" }\n" + block("timeouts", `update = "5s"`)}).ApplyFails("timed out after 5s", sick, "Fix the cause and apply again")
		assert.NotContains(t, failed.Text, "taint")
		f.use(cluster{workers: set(3), body: `tags = { a = "b" }`}).Apply()
		assert.Equal(t, []string{"PUT", "attach 3", "detach 2"}, f.writes())
	})
}

func TestUnfinishedDeleteStaysInStateAndResumes(t *testing.T) {
	onEach(t, latest, func(t *testing.T, f *fixture) {
		f.adopt()
		f.use(cluster{body: `timeouts { delete = "4s" }`}).Apply()
		f.inject(sim.Fault{Kind: sim.NeverReady})
		f.StartDestroy().Fails("timed out after 4s", "task deleting", "stays in state")
		assert.Contains(t, f.State(), address)
		f.ClearFaults()
		f.Destroy()
		assert.Empty(t, f.pf9.Clusters(""))
		assert.Equal(t, []string{"DELETE"}, f.writes())
	})
}

func TestOnlyTheListRemovesAClusterFromState(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		id := f.adopt()
		f.inject(sim.Fault{Kind: sim.Error, Path: id, Status: http.StatusBadRequest})
		f.PlansNothing()

		f.inject(sim.Fault{Kind: sim.Error, Path: id, Status: http.StatusBadRequest})
		f.inject(sim.Fault{Kind: sim.Error, Status: http.StatusForbidden, Message: "no list for you"})
		f.ApplyFails("no list for you (HTTP 403)")
		f.inject(sim.Fault{Kind: sim.Error, RetryAfter: "600"}) // A pause beyond the read's two minutes ends it at once.
		f.ApplyFails("HTTP 500")
		f.Env["DU_TENANT"] = f.pf9.AddProject("dev").Name
		f.ApplyFails("belongs to tenant " + simpf9.Service.ID)
		assert.Contains(t, f.State(), address)

		f.Env["DU_TENANT"] = ""
		f.inject(sim.Fault{Kind: sim.DeletedElsewhere, Name: "edge"})
		f.Plans(address, acctest.Create)
		f.Must("destroy", "-auto-approve", "-refresh=false")
		assert.Empty(t, f.State())
	})
}

func TestNoSecretReachesALogOrAPlan(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		const secret = "registry-secret-1"
		f.Env["TF_LOG"] = "TRACE"
		config := cluster{body: block("custom_registry", `url = "registry.example.com"`, fmt.Sprintf("password = %q", secret))}.String() +
			block(`data "fleetpool_pf9_cluster" "this"`, "id = "+address+".id")
		for _, method := range []string{"token", "password", "certificate"} {
			config += block(fmt.Sprintf(`data "fleetpool_pf9_kubeconfig" %q`, method), "id = "+address+".id", fmt.Sprintf("authentication_method = %q", method))
		}
		f.inject(sim.Fault{Kind: sim.Throttle, Body: secret, Message: "slow down, " + secret})
		text := f.Config(config).Apply().Text + f.Must("plan", "-destroy").Text + f.Must("show", "-no-color").Text
		assert.Contains(t, text, "slow down, [redacted]")
		assert.Contains(t, text, ": create: working, with 0 of 2 nodes")

		state := f.State()
		for _, hidden := range []any{
			secret, simpf9.Password, simpf9.TokenPrefix,
			state["data.fleetpool_pf9_kubeconfig.password"].Get("kubeconfigs.0.token"), state["data.fleetpool_pf9_kubeconfig.certificate"].Get("kubeconfigs.0.client_key"),
		} {
			assert.Zero(t, strings.Count(text, hidden.(string)), "%.12s...", hidden)
		}
	})
}

func TestRevertOfAKilledDetachIsNotGreenWithoutTheWorker(t *testing.T) {
	t.Parallel()
	for name, leavesBeforeApply := range map[string]bool{"it leaves before the apply": true, "it leaves during the wait": false} {
		t.Run(name, func(t *testing.T) {
			onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
				f.adopt()
				f.inject(sim.Fault{Kind: sim.NeverReady})
				killed := f.use(cluster{workers: "[]"}).StartApply()
				f.awaitWrite("/detach")
				killed.Signal(syscall.SIGKILL)
				killed.Wait()
				f.pf9.ShowTasks()
				assert.Equal(t, []string{"detach 2"}, f.writes())

				f.use(cluster{}).Plans(address, acctest.Update)
				f.Must("plan", "-out=revert")
				if leavesBeforeApply {
					f.ClearFaults()
					acctest.Await(t, "the detach", func() bool { return len(f.served().Workers) == 0 })
				}
				f.ForgetRequests()
				revert := f.Start("apply", "revert")
				if !leavesBeforeApply {
					acctest.Await(t, "some polls", func() bool { return len(f.Requests().Calls()) > 12 })
					f.ClearFaults()
				}
				revert.Fails("has detached " + nodes(2)[0] + " since the plan was made")
				assert.Empty(t, f.writes())

				f.Apply()
				assert.Equal(t, []string{"attach 2"}, f.writes())
				assert.Equal(t, nodes(2), f.served().Workers)
				f.PlansNothing()
			})
		})
	}
}

func TestHealthyMasterStaysWhileEtcdNeedsIt(t *testing.T) {
	onEach(t, latest, func(t *testing.T, f *fixture) {
		id := f.pf9.AddCluster(simpf9.Service, simpf9.Cluster{Fields: simpf9.Fields{"name": "edge"}, Masters: nodes(1, 3, 4), Workers: nodes(2)})
		f.use(cluster{masters: set(1, 3, 4)}).Must("import", address, id)
		f.pf9.EditNode(nodes(4)[0], func(n *simpf9.Node) { n.Status = "failed" })

		f.use(cluster{masters: set(3, 4)}).ApplyFails("etcd would lose its quorum", nodes(4)[0]+") is failed")
		assert.Empty(t, f.writes())
		f.use(cluster{masters: set(3)}).Apply()
		assert.Equal(t, []string{"detach 4", "detach 1"}, f.writes())
	})
}

func TestClusterIsNotDeletedForASuccessorThatCannotBeCreated(t *testing.T) {
	onEach(t, latest, func(t *testing.T, f *fixture) {
		f.adopt()
		other := f.pf9.AddCluster(simpf9.Service, simpf9.Cluster{Fields: simpf9.Fields{"name": "other"}, Masters: nodes(3)})
		const refusal, replaces = "its successor could not be created", "mtu_size = 1400"
		f.use(cluster{name: `"other"`}).ApplyFails(refusal, other+" already exists")
		f.pf9.EditNode(nodes(2)[0], func(n *simpf9.Node) { n.Silent = true })
		f.use(cluster{workers: set(2, 3, 99), body: replaces}).ApplyFails(refusal, nodes(2)[0]+") is not responding", "already belongs to cluster other", nodes(99)[0]+" does not exist")
		assert.Empty(t, f.writes())
		f.use(cluster{workers: set(4), body: replaces}).Plans(address, acctest.Replace)
	})
}

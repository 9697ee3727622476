package clitest_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	simec2 "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/ec2"
	simpf9 "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/pf9"
	simtmc "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim/workload"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

// The drain's decisions are tested in process, in package rollout. These cases also depend on a resource's own code.

// L3
func TestTheWrongClusterRemovesNothing(t *testing.T) {
	each(t, func(s *stage) {
		t := s.t
		all := s.addEach(drainable, "web", withDrain())
		rotated, shrunk, rolled := s.add(hostedPool, "rot", withDrain()), s.add(fleet, "less", inProd), s.add(rollingFleet, "roll", inProd)
		rotated.rotates = true
		s.EC2.AddVersion("workers")
		s.apply()
		before := len(s.Machines())

		other, err := workload.MountOther(s.Server)
		require.NoError(t, err)
		s.clusters = clusterBlock("prod", fmt.Sprintf("config_path = %q", other.KubeconfigFile))
		detached := all[len(all)-1]
		s.resources = []*resource{detached, rotated, shrunk, rolled}
		detached.size, rotated.shape, shrunk.size, rolled.shape = 1, 1, 1, 1
		for range 2 {
			result := s.start().Fails()
			for _, r := range append(slices.Clone(all), rotated, shrunk, rolled) {
				s.says(result, r, "it has had Nodes", "the right cluster")
			}
			assert.Empty(t, s.vendorWrites())
		}
		assert.Len(t, s.Machines(), before)
	})
}

func TestMachinesThatNeverJoinedCanBeDeleted(t *testing.T) {
	s := once(t)
	s.inject(sim.NodeNeverJoins, "", sim.Always)
	for _, r := range s.addEach([]*kind{tmcPool, classicPool, fleet}, "web", withDrain()) {
		r.extra = "wait_for_ready = false"
	}
	s.apply()
	s.destroy().Succeeds()
	for _, r := range s.resources {
		assert.Empty(t, s.machines(r.name), r.name)
	}
}

// L10
func TestCreateIsRedOverNodesThatAreNotUsable(t *testing.T) {
	s := once(t)
	troubles := map[*resource]string{}
	for fault, trouble := range map[sim.Kind]string{sim.NodeCordoned: "is cordoned", sim.NodeTainted: "still has the startup taint example.com/boot", sim.NodeNoNetwork: "has no network"} {
		r := s.add(hostedPool, string(fault[5:8]), inProd+`startup_taints = [" example.com/boot"]`)
		r.name, r.extra, troubles[r] = strings.TrimSuffix(r.name, "_"), timeout("create"), trouble
		s.Fault(sim.Fault{System: workload.System, Kind: fault, Name: r.name, Message: "example.com/boot", Count: sim.Always})
	}
	result := s.start().Fails()
	for r, trouble := range troubles {
		s.says(result, r, "0 of 2 Nodes Ready", trouble)
	}
}

// L16, L17, L27
func TestAutoscaledPoolRotatesAtItsLiveSize(t *testing.T) {
	s := once(t)
	s.TMC.Switch(func(switches *simtmc.Switches) { switches.HashedSetNames, switches.HideScaledReplicas = true, true })
	r := s.add(classPool.with("replicas     = $size", "replicas = 1\nauto_scaling {\nenabled = true\nmin_count = 1\nmax_count = 9\n}"), "auto", "")
	r.rotates, r.extra = true, `rotation_trigger = "old"`
	s.apply()
	classy := simtmc.Demo
	classy.Name = "classy"
	s.TMC.Autoscale(classy.ClassPool(r.name), 6)
	acctest.Await(t, "six Nodes", func() bool { return len(s.Workload.Nodes(r.name)) == 6 })

	r.extra = `rotation_trigger = "new"`
	s.says(s.tf().PlanFails(), r, "cannot be rotated", "Add a nodes block", "to 9")
	r.nodes = withDrain()
	s.run(workload.App{Name: r.name, Replicas: 4, MinAvailable: 3, On: []string{r.name, r.standIn()}})
	s.apply()

	var writes []string
	for _, write := range s.vendorWrites() {
		method, _, _ := strings.Cut(write, " ")
		_, minimum, _ := strings.Cut(write, `"minCount":`)
		writes = append(writes, strings.TrimSpace(method+" "+minimum[:min(len(minimum), 1)]))
	}
	assert.Equal(t, []string{"POST 6", "DELETE", "POST 6", "DELETE", "PUT 1"}, writes)
	s.keptBudgets(r)
	s.tf().PlansNothing()
}

// L18
func TestDetachLooksAtItsSuccessorAgain(t *testing.T) {
	s := once(t)
	r := s.add(pf9Cluster, "swap", inProd)
	r.size = 1
	s.apply()
	s.run(workload.App{Name: r.name, Replicas: 4, MinAvailable: 3, On: []string{r.name}})
	old, successor := r.hosts[1], r.hosts[2]

	r.hosts[1] = successor
	s.inject(sim.EvictionBlocked, r.name, 1)
	running := s.start()
	s.awaitStatus("needs 4 healthy pods", r)
	s.PF9.EditNode(successor, func(n *simpf9.Node) { n.Status = "failed" })
	s.ClearFaults()
	s.awaitStatus("waiting for the new nodes first", r)
	assert.NotEmpty(t, s.machines(old))

	s.PF9.EditNode(successor, func(n *simpf9.Node) { n.Status = "ok" })
	running.Succeeds()
	assert.Empty(t, s.machines(old))
	s.keptBudgets(r)
}

// L24
func TestInstanceThatStaysShuttingDownHoldsNothingUp(t *testing.T) {
	s := once(t)
	s.EC2.Switch(func(switches *simec2.Switches) { switches.ShutdownTime = sim.Duration(time.Hour) })
	s.EC2.AddVersion("workers")
	r := s.add(rollingFleet, "web", inProd)
	s.apply()
	old := s.machineIDs(r.name)
	r.shape = 1
	s.apply()
	assert.NotSubset(t, s.machineIDs(r.name), old[:1])
	s.tf().PlansNothing()
	s.destroy().Succeeds()
}

// L30
func TestUndoThatFailsIsFinishedByTheNextApply(t *testing.T) {
	s := once(t)
	r := s.add(fleet, "web", withDrain(`timeout = "8s"`))
	s.apply()
	s.runAppsOn(r)
	r.size = 1
	s.inject(sim.EvictionBlocked, r.name, 1)
	running := s.start()
	s.awaitStatus("needs 4 healthy pods", r)
	s.Fault(sim.Fault{System: workload.System, Kind: sim.Error, Method: http.MethodPatch, Path: "/nodes/", Status: http.StatusForbidden, Count: sim.Always})
	s.says(running.Fails(), r, "are still cordoned")
	assert.Len(t, s.cordoned(r.name), 1)

	s.ClearFaults()
	r.size = 2
	s.apply()
	s.hasNoTraceOfADrain()
	s.tf().PlansNothing()
}

// L14
func TestPoolOfTheSameNameInAnotherClusterIsNotTouched(t *testing.T) {
	s := once(t)
	r := s.add(tmcPool, "web", withDrain())
	s.apply()
	production := simtmc.Demo
	production.Name = "production"
	s.TMC.AddCluster(production, simtmc.KindServiceVsphere)
	s.TMC.AddPool(simtmc.Pool{FullName: production.Pool(r.name), Spec: simtmc.PoolSpec{Count: "3", ServiceVsphere: &simtmc.ServiceVsphere{Class: "small", StorageClass: "gold"}}})
	acctest.Await(t, "both pools' Nodes", func() bool { return len(s.Workload.Nodes(r.name)) == 5 })

	s.destroy().Succeeds()
	assert.Len(t, s.Workload.Nodes(r.name), 3)
	require.NotEmpty(t, s.clusterWrites())
	for _, theirs := range s.Workload.Nodes(r.name) {
		assert.Empty(t, s.clusterWrites().Where(func(write sim.Request) bool { return strings.HasSuffix(write.Path, "/"+theirs.Metadata.Name) }))
	}
}

// L28
func TestDrainCopesWithPodsThatExceedOneReply(t *testing.T) {
	s := once(t)
	r := s.add(hostedPool, "web", withDrain())
	s.apply()
	s.runAppsOn(r)
	s.addPool(spare)
	bulky := map[string]string{"example.com/notes": strings.Repeat("x", 35<<10)}
	for _, name := range []string{"a", "b"} { // They stay Pending, which costs the simulator least.
		require.NoError(t, s.Workload.Run(workload.App{Name: name, Kind: workload.Unmanaged, Replicas: 1000, Annotations: bulky, On: []string{"nowhere"}}))
	}
	s.destroy().Succeeds()
	listed := 0
	for _, page := range s.clusterRequests().Where(func(r sim.Request) bool { return r.Path == "/api/v1/pods" }) {
		listed += len(page.Reply)
	}
	assert.Greater(t, listed, 64<<20)
	assert.Empty(t, s.machines(r.name))
	s.keptBudgets(r)
}

// L29
func TestDrainListsEachKindOnceAndOutlastsACutWatch(t *testing.T) {
	s := once(t)
	s.Workload.Switch(func(switches *workload.Switches) { switches.WatchLag = sim.Duration(100 * time.Millisecond) })
	r, second := s.add(hostedPool, "web", withDrain()), s.add(hostedPool, "db", withDrain())
	s.apply()
	s.runAppsOn(r, second)
	s.addPool(spare)

	all := s.resources
	s.resources = all[1:]
	s.tf().Must("plan", "-refresh=false", "-out=saved")
	s.ForgetRequests() // The plan's forecast has lists of its own.
	s.tf().Must("apply", "saved")
	lists := map[string]int{}
	for _, request := range s.clusterRequests().Calls(http.MethodGet) {
		if request.Query["limit"] != "" && request.Query["fieldSelector"] == "" && request.Query["continue"] == "" {
			assert.Equal(t, "500", request.Query["limit"], "a page of large pods must stay under the limit of a reply")
			lists[request.Path]++
		}
	}
	assert.Len(t, lists, 10)
	for path, count := range lists {
		assert.Equal(t, 1, count, path)
	}

	s.resources = nil
	s.inject(sim.EvictionBlocked, second.name, 1)
	running := s.start()
	s.awaitStatus("needs 4 healthy pods", second)
	s.Workload.ExpireWatches()
	s.ClearFaults()
	running.Succeeds()
	s.keptBudgets(all...)
}

// L8, L15
func TestDrainArgumentsReachTheDrain(t *testing.T) {
	s := once(t)
	const delay = 3 * time.Second
	r := s.add(fleet, "web", withDrain(`max_unavailable = "100%"`, `on_no_room = "wait"`, fmt.Sprintf("load_balancer_delay = %q", delay)))
	r.size = 1
	s.apply()
	s.run(workload.App{Name: r.name, Replicas: 4, LoadBalancer: true, On: []string{r.name, spare}})

	destroy := s.destroy()
	acctest.Await(t, "all four to be evicted with nowhere to go", func() bool { return s.Workload.Reports()[r.name].Evicted == 4 })
	assert.Len(t, s.machines(r.name), 1)
	s.addPool(spare)
	destroy.Succeeds()
	excluded := s.clusterWrites().Where(func(r sim.Request) bool {
		return strings.Contains(string(r.Body), "exclude-from-external-load-balancers")
	})
	deleted := s.Requests().Where(func(r sim.Request) bool { return strings.Contains(fmt.Sprint(r.Query, string(r.Body)), "DeleteFleets") })
	assert.GreaterOrEqual(t, deleted[len(deleted)-1].At.Sub(excluded[0].At), delay-delay/10)
	assert.Zero(t, s.Workload.Reports()[r.name].Lost)
}

package clitest_test

import (
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	simocm "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/ocm"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim/workload"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

func TestPodsMoveBeforeTheirMachinesGo(t *testing.T) {
	each(t, func(s *stage) {
		t := s.t
		rotated := s.addEach(pools, "rot", withDrain())
		for _, r := range rotated {
			r.rotates = true
		}
		replaced := []*resource{s.add(tmcPool, "new", withDrain()), s.add(fleet, "new", inProd)}
		overlapped, detached := s.add(hostedPool, "cbd", withDrain()), s.add(pf9Cluster, "less", ownKubeconfig)
		overlapped.prefixed, overlapped.extra = true, block("lifecycle", "create_before_destroy = true")
		drained := slices.Clone(s.resources)
		shrunk, undrained := s.add(hostedPool, "less", withDrain()), s.add(fleet, "bare", withDrain("enabled = false"))
		s.apply()

		// An app may not follow a rotation to the spare pool, or the second delete would have nothing to move.
		for _, r := range rotated {
			s.run(workload.App{Name: r.name, Replicas: 4, MinAvailable: 3, On: []string{r.name, r.standIn()}})
		}
		app := appOn(overlapped)
		app.On[0] = s.workspace.State()[overlapped.address()].Get("name").(string)
		s.run(app)
		s.runAppsOn(append(replaced, detached, shrunk, undrained)...)
		s.addPool(spare)

		for _, r := range append(slices.Concat(rotated, replaced), overlapped, undrained) {
			r.shape = 1
		}
		detached.size, shrunk.size = 1, 1
		undrained.nodes = withDrain()
		s.says(s.tf().PlanFails(), undrained, "would be replaced without a drain", "first")

		undrained.nodes = withDrain("enabled = false")
		s.apply()
		s.keptBudgets(drained...)
		reports := s.Workload.Reports()
		for _, r := range rotated {
			assert.Equal(t, 8, reports[r.name].Evicted, "each pod of %s moves out and back", r.name)
		}
		assert.Equal(t, 2, reports[detached.name].Evicted)
		assert.Zero(t, reports[shrunk.name].Evicted, "the vendor picks the victims of a shrink")
		assert.Zero(t, reports[undrained.name].FewestReady)
		assert.Empty(t, s.clusterRequests().Calls(http.MethodDelete))
		s.hasNoTraceOfADrain()
		s.hasReadyNodes(s.resources...)
		s.tf().PlansNothing()

		// Drains that run together must not hand this app's pods back and forth.
		require.NoError(t, s.Workload.SetSwitches([]byte(`{"apps": []}`)))
		anywhere := workload.App{Name: "anywhere", Replicas: 6, MinAvailable: 5, On: []string{"later"}}
		for _, r := range slices.Concat(rotated, replaced) {
			anywhere.On = append(anywhere.On, r.name)
		}
		s.run(anywhere)
		s.addPool("later")
		s.destroy().Succeeds()
		report := s.Workload.Reports()[anywhere.Name]
		assert.Equal(t, []int{6, 5, 0}, []int{report.Ready, report.FewestReady, report.Lost}, "%+v", report)
	})
}

func TestADrainChecksFirstAndThenKeepsItsOrder(t *testing.T) {
	s := once(t)
	r := s.add(hostedPool, "web", withDrain())
	r.size = 5
	s.apply()
	nodes := s.Workload.Nodes(r.name)
	first, dead, home := nodes[0].Metadata.Name, nodes[4].Metadata.Name, []string{r.name, spare}
	s.run(
		workload.App{Name: "bare", Kind: workload.Unmanaged, Replicas: 2, On: home},
		workload.App{Name: "twice", Kind: workload.StatefulSet, SecondBudget: true, On: home},
		workload.App{Name: "logs", Kind: workload.DaemonSet},
		workload.App{Name: "proxy", Kind: workload.Mirror},
		workload.App{Name: "dns", Namespace: "kube-system", Critical: true, On: []string{first, spare}},
		workload.App{Name: "slow", Stop: sim.Duration(time.Second), On: []string{first, spare}},
		workload.App{Name: "report", Kind: workload.Job, Start: sim.Duration(time.Hour), On: home},
		workload.App{Name: "stranded", Kind: workload.StatefulSet, On: []string{dead}},
		workload.App{Name: "unbudgeted", Replicas: 5, Start: sim.Duration(time.Second), On: home},
	)
	s.addPool(spare)

	s.forbid("nodes/patch", "daemonsets/watch", "leases")
	s.says(s.destroy().Fails(), r, "patch on nodes", "watch on daemonsets.apps", "create on leases.coordination.k8s.io in namespace default")
	assert.Empty(t, s.clusterWrites())

	s.forbid("pods/eviction")
	result := s.destroy().Fails()
	s.says(result, r, "default/bare-0", "default/bare-1", "evict_unmanaged_pods", "default/twice-0", "more than one disruption budget", "create on pods/eviction in namespace kube-system")
	assert.NotContains(t, result.Text, "logs-")
	assert.NotContains(t, result.Text, "proxy-")
	assert.Empty(t, s.clusterWrites())
	assert.Empty(t, s.vendorWrites())

	s.forbid()
	s.Workload.Stop("twice")
	r.nodes = withDrain("evict_unmanaged_pods = true", "evict_jobs = true", "batch_size = 2")
	s.apply()
	s.Fault(sim.Fault{System: workload.System, Kind: sim.NodeNotReady, Name: dead, Message: sim.KubeletSilent})
	s.destroy().Succeeds()

	var order []string
	at := map[string]time.Time{}
	for _, write := range s.clusterWrites() {
		step := "evict"
		switch body := string(write.Body); {
		case strings.Contains(body, `"unschedulable":true`):
			step = "cordon"
		case strings.Contains(body, loadBalancerLabel+`":"fleetpool"`):
			step = "exclude"
		case !strings.HasSuffix(write.Path, "/eviction"):
			continue
		default:
			app, _, _ := strings.Cut(path.Base(path.Dir(write.Path)), "-")
			at[app] = write.At
		}
		if step != "evict" || len(order) == 0 || order[len(order)-1] != step {
			order = append(order, step)
		}
	}
	assert.Equal(t, "cordon cordon cordon cordon cordon exclude evict exclude exclude evict exclude exclude evict", strings.Join(order, " "))
	assert.GreaterOrEqual(t, at["dns"].Sub(at["slow"]), time.Second, "a critical pod goes when the others have ended")

	reports := s.Workload.Reports()
	for app, evicted := range map[string]int{"bare": 2, "logs": 0, "proxy": 0, "dns": 1, "report": 1} {
		assert.Equal(t, evicted, reports[app].Evicted, app)
	}
	// It had lost the pod of the dead Node already.
	assert.GreaterOrEqual(t, reports["unbudgeted"].FewestReady, 3)
	assert.Empty(t, s.machines(r.name))
}

func TestNodesThatStayAreNotLeftCordoned(t *testing.T) {
	s := once(t)
	refused := s.add(classicPool, "no", withDrain())
	// Its instances outlive it.
	abandoned := s.add(fleet.with("terminate_instances         = true", "terminate_instances = false"), "left", withDrain())
	s.apply()
	s.runAppsOn(s.resources...)
	s.addPool(spare)

	s.Fault(sim.Fault{System: simocm.System, Kind: sim.Error, Method: http.MethodDelete, Status: http.StatusForbidden, Message: "not yours", Count: sim.Always})
	s.says(s.destroy().Fails(), refused, "not yours")
	s.keptBudgets(refused)
	s.hasNoTraceOfADrain()
	assert.NotContains(t, s.workspace.State(), abandoned.address())
	assert.Zero(t, s.Workload.Reports()[abandoned.name].Evicted)
}

func TestADrainThatCannotFinish(t *testing.T) {
	each(t, func(s *stage) {
		t := s.t
		add := func(k *kind, word string, settings ...string) *resource {
			return s.add(k, word, withDrain(append(settings, fmt.Sprintf("timeout = %q", acctest.Limit(6*time.Second)))...))
		}
		var held []*resource
		for _, k := range drainable {
			held = append(held, add(k, "held"))
		}
		rotating, homeless, goesOn := add(hostedPool, "rot"), add(hostedPool, "last"), add(fleet, "on", `on_timeout = "continue"`)
		rotating.rotates, held = true, append(held, rotating)
		s.apply()

		s.runAppsOn(append(slices.Clone(held), goesOn)...)
		s.run(workload.App{Name: homeless.name, Replicas: 2, On: []string{homeless.name}})
		s.addPool(spare)
		theirs := s.cordonAsSomeoneElse(held[0])
		before := map[*resource][]string{}
		for _, r := range s.resources {
			before[r] = s.machineIDs(r.name)
			if r != homeless {
				s.inject(sim.EvictionBlocked, r.name, 1)
			}
		}

		all, detached := s.resources, held[len(drainable)-1]
		s.resources, detached.size, rotating.shape = []*resource{detached, rotating}, 1, 1
		result := s.start().Fails()
		for _, r := range held {
			s.says(result, r, "nodes.drain.timeout", "pod default/"+r.name+"-", "The disruption budget "+r.name+" needs 4 healthy pods and has 4 currently")
		}
		s.says(result, homeless, "default/"+homeless.name+"-", "fits no Node", skipVariable)
		assert.Zero(t, s.Workload.Reports()[homeless.name].Evicted)
		s.says(result, goesOn, "did not finish", "The disruption budget "+goesOn.name)
		s.hasNoTraceOfADrain(theirs)
		state := s.workspace.State()
		for _, r := range append(held, homeless) {
			assert.Equal(t, before[r], s.machineIDs(r.name), r.name)
			assert.Contains(t, state, r.address())
			assert.False(t, state[r.address()].Tainted(), r.name)
		}
		assert.NotContains(t, state, goesOn.address())
		assert.Empty(t, s.machines(goesOn.name))

		s.workspace.Env[skipVariable] = "true"
		assert.Contains(t, s.apply().Text, "was not drained, because "+skipVariable+" is set")
		assert.Empty(t, s.evictions())
		lease, _ := s.Workload.Lease("fleetpool")
		assert.Empty(t, lease.Metadata.Annotations, "the counts of the rollouts that have ended")
		assert.Len(t, s.workspace.State(), 2)
		assert.Len(t, s.machines(detached.name), 2)
		for _, r := range all {
			assert.Equal(t, slices.Contains(s.resources, r), len(s.machines(r.name)) > 0, r.name)
		}
		s.tf().PlansNothing()
	})
}

// The plan's forecast has started a watch, which is behind when the vendor says that it is done.
func TestAVendorsShrinkStoresTheNodesThatAreLeft(t *testing.T) {
	s := once(t)
	r := s.add(hostedPool, "web", withDrain())
	s.apply()
	s.Workload.Switch(func(switches *workload.Switches) { switches.WatchLag = sim.Duration(time.Minute) })
	r.size = 1
	s.apply()
	assert.Len(t, s.machines(r.name), 1)
	s.hasReadyNodes(r)
}

package clitest_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	simocm "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/ocm"
	simtmc "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim/workload"
)

func TestGreenMeansThatTheNodesAreReady(t *testing.T) {
	each(t, func(s *stage) {
		t := s.t
		all := append(s.addEach(everyKind, "web", inProd), s.addEach([]*kind{pf9Cluster, manifest}, "own", ownKubeconfig)...)
		for _, r := range all {
			s.inject(sim.NodeNeverJoins, r.name, 1)
		}
		running := s.start()
		s.awaitStatus("Nodes Ready", all...)
		s.ClearFaults()
		running.Succeeds()
		s.hasReadyNodes(all...)
		for _, request := range s.clusterRequests() {
			assert.NotContains(t, s.stateText(), strings.TrimPrefix(request.Header.Get("Authorization"), "Bearer "))
		}

		s.tf().PlansNothing()
		assert.Len(t, s.clusterRequests().Where(func(r sim.Request) bool { return r.Path == "/api/v1/nodes" }), 1)

		// A refresh counts the Nodes, and a resize is red over one that is sick and one that never joins.
		const trouble = "the disk is full"
		sick := map[*resource]string{}
		for _, r := range all {
			sick[r] = s.machines(r.name)[1].NodeName
			s.Fault(sim.Fault{System: workload.System, Kind: sim.NodeNotReady, Name: sick[r], Message: trouble})
		}
		s.tf().Must("refresh")
		s.lacksNodes(1, true, all...)

		s.inject(sim.NodeNeverJoins, "", sim.Always)
		for _, r := range all {
			r.size, r.extra = 3, timeout("update")
		}
		result := s.start().Fails()
		for _, r := range all {
			s.says(result, r, "timeouts.update", fmt.Sprintf("%s is not Ready (%s)", sick[r], trouble), s.neverJoined(r))
		}
		s.lacksNodes(2, false, all...)

		s.ClearFaults()
		s.apply()
		assert.Empty(t, s.vendorWrites())
		s.hasReadyNodes(all...)

		blocks := map[*resource]string{}
		for _, r := range all {
			blocks[r], r.nodes = r.nodes, ""
		}
		s.apply()
		assert.Empty(t, s.vendorWrites())
		for address, instance := range s.workspace.State() {
			assert.Nil(t, instance.Get("ready_nodes"), address)
		}
		s.tf().PlansNothing()
		assert.Empty(t, s.clusterRequests())

		for _, r := range all {
			r.nodes = blocks[r]
		}
		s.apply()
		assert.Empty(t, s.vendorWrites())
		s.hasReadyNodes(all...)

		s.destroy().Succeeds()
		for _, write := range s.clusterWrites() {
			assert.Regexp(t, `/leases|/nodes/ip-.*us-east-1`, write.Path, "only the fleet drains by default")
		}
	})
}

// neverJoined is how an error speaks of the one machine that has no Node. Only EC2 and Platform9 list machines.
func (s *stage) neverJoined(r *resource) string {
	machines := s.machines(r.name)
	absent := machines[slices.IndexFunc(machines, func(m sim.Machine) bool { return len(s.Workload.Nodes(m.NodeName)) == 0 })]
	switch r.kind {
	case fleet:
		return "never joined: " + absent.ID
	case pf9Cluster:
		return "never joined: node " + absent.Aliases[2]
	case manifest:
		return fmt.Sprintf("in pool %s of cluster %[1]s, 1 never joined", r.name)
	}
	return "1 never joined"
}

func TestTiesMatchWholeValues(t *testing.T) {
	s := once(t)
	s.ROSA.EditCluster("hcp", func(c *simocm.Cluster) { c.DomainPrefix = "shop" })
	web := s.addEach(everyKind, "web", inProd)
	for _, r := range web {
		r.extra = timeout("create")
		s.inject(sim.NodeNeverJoins, r.name, sim.Always)
	}
	// The second looks like one of the suffixes of a MachineSet's name.
	siblings := append(s.addEach(everyKind, "web-2", inProd), s.add(classPool, "web-abcde", inProd))

	result := s.start().Fails()
	for _, r := range web {
		s.says(result, r, "timeouts.create", "0 of ", "nodes.selector", map[*kind]string{
			tmcPool:     "the label vks.vmware.com/nodepool=tmc-web ",
			classPool:   "cluster.x-k8s.io/owner-name=classy-cls-web-",
			classicPool: "hive.openshift.io/machine-pool=mp-web;",
			hostedPool:  "hypershift.openshift.io/nodePool=shop-hp-web;",
			fleet:       "spec.providerID",
			pf9Cluster:  "primary IP",
			manifest:    "claudie.io/nodepool=im-web-",
		}[r.kind])
	}
	s.hasReadyNodes(siblings...)

	s.ClearFaults()
	for _, r := range web {
		r.extra = ""
	}
	s.apply()
	s.hasReadyNodes(s.resources...)
}

func TestWhatIsEnough(t *testing.T) {
	s := once(t)
	s.TMC.Switch(func(switches *simtmc.Switches) { switches.LegacyNodeTie = simtmc.TieNone })
	selected := s.add(tmcPool, "sel", inProd+`selector = { pool = "tmc-sel" }`)
	s.add(tmcPool, "sel-2", "")
	autoscaled := s.addEach([]*kind{classicPool, hostedPool}, "auto", inProd)
	for _, r := range autoscaled {
		r.autoscaled = true
	}
	most := s.add(fleet, "most", inProd)
	most.size, most.extra = 4, "min_fulfilled_percent = 75"
	s.inject(sim.NodeNeverJoins, most.name, 1)
	unawaited := s.add(hostedPool, "nowait", inProd)
	unawaited.extra = "wait_for_ready = false"
	s.inject(sim.NodeNeverJoins, unawaited.name, sim.Always)
	empty, instant, byHostname := s.add(hostedPool, "empty", inProd), s.add(fleet, "now", inProd), s.add(pf9Cluster, "named", ownKubeconfig)
	empty.size, instant.extra, byHostname.extra = 0, `type = "instant"`, "use_hostname = true"
	// A static pool's label has no suffix, though its name may look as if it had.
	mixed := s.add(manifest.with(`compute = ["$word"]`, `compute = ["$word", "$word-abcdefg"]`, "  node_pools {", "  node_pools {"+staticPool), "a", ownKubeconfig)

	s.apply()
	s.hasReadyNodes(append(autoscaled, selected, empty, instant, byHostname)...)
	assert.Len(t, s.Workload.Nodes(mixed.name), 4)
	assert.EqualValues(t, 4, s.workspace.State()[mixed.address()].Get("ready_nodes"))
	state := s.workspace.State()
	assert.EqualValues(t, 3, state[most.address()].Get("ready_nodes"))
	assert.Equal(t, false, state[unawaited.address()].Get("ready"))
}

func TestAPredecessorsNodesDoNotCount(t *testing.T) {
	s := once(t)
	s.Workload.Switch(func(switches *workload.Switches) { switches.NodesLinger = sim.Duration(time.Hour) })
	all := s.addEach(pools, "web", inProd)
	s.apply()

	s.inject(sim.NodeNeverJoins, "", sim.Always)
	var replace []string
	for _, r := range all {
		replace = append(replace, "-replace="+r.address())
	}
	running := s.start(replace...)
	s.awaitStatus("0 of 2 Nodes Ready", all...)
	s.ClearFaults()
	running.Succeeds()
	for _, r := range all {
		assert.Len(t, s.Workload.Nodes(r.name), 4, r.name)
	}
	s.hasReadyNodes(all...)

	// A pool that is adopted is not its own predecessor, and still knows the real one. For a hosted pool only its state knew.
	all = slices.DeleteFunc(all, func(r *resource) bool { return r.kind == hostedPool })
	s.workspace.Forget()
	s.workspace.Env["FLEETPOOL_ADOPT_EXISTING"] = "true"
	s.apply()
	s.hasReadyNodes(all...)
	s.tf().Must("refresh")
	s.hasReadyNodes(all...)
}

func TestBlocksThatCannotWorkAreRefusedAtPlan(t *testing.T) {
	each(t, func(s *stage) {
		const selector = inProd + `selector = { pool = "web" }`
		rotating, prefixed := s.addEach(pools, "rot", selector), s.addEach(pools, "pre", selector)
		for i := range pools {
			rotating[i].rotates, prefixed[i].prefixed = true, true
		}
		claudie, blind := s.add(manifest, "drain", withDrain()), s.add(classicPool, "blind", "")
		blind.rotates = true

		result := s.tf().PlanFails()
		for i := range pools {
			s.says(result, rotating[i], "selector", "temporary_name_for_rotation")
			s.says(result, prefixed[i], "selector", "name_prefix")
		}
		s.says(result, claudie, "drain", "drains them itself")
		s.says(result, blind, "rotation_soak", "nodes")
		assert.Empty(s.t, s.Requests())
	})
}

func TestAClassicPoolRotatesAtItsLiveSizeWithoutASoak(t *testing.T) {
	s := once(t)
	r := s.add(classicPool, "web", inProd)
	r.autoscaled, r.rotates = true, true
	s.apply()
	s.ROSA.SetNodes("classic", r.name, 5, "")
	old := s.machineIDs(r.name)

	r.shape = 1
	s.inject(sim.NodeNeverJoins, r.standIn(), 1)
	running := s.start()
	s.awaitStatus("4 of 5 Nodes Ready", r)
	assert.Equal(t, old, s.machineIDs(r.name))
	s.ClearFaults()
	running.Succeeds()

	pool := s.ROSA.MachinePool("classic", r.name)
	assert.Equal(t, r.shapes[1], pool.InstanceType)
	assert.Equal(t, 2, pool.Autoscaling.Min)
	assert.Len(t, s.machines(r.name), 5)
	assert.Empty(t, s.machines(r.standIn()))
}

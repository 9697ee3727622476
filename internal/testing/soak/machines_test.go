package soak

import (
	"slices"
	"sync"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim/kube"
)

// A new machine has no Node in the provider's first list, and one that is not Ready in the second.
// So a provider that does not wait for Nodes is caught however slow the host is.
const listsToJoin, listsToBeReady = 1, 2

// appLabel is on the Nodes that an app may run on. Its value, like the app's name, is the system's.
const appLabel = "soak-app"

// roster decides which of the simulator's machines are Nodes, and when.
type roster struct {
	sim.System
	source *sim.Server
	// systems are those whose resource has a nodes block.
	systems []string

	mu       sync.Mutex
	arrivals map[string]*arrival
	// spoiled is the system whose new machines are stuck.
	spoiled string
	// refuges are the apps that have a spare Node, outside every resource.
	refuges map[string]bool
}

type arrival struct {
	sim.Machine
	// lists counts the provider's lists of Nodes since the machine started.
	lists int
	// A stuck machine never joins. One that is theirs was there first.
	stuck, theirs bool
}

func (a *arrival) serves() bool { return a.lists >= listsToBeReady && a.Trouble == "" }

func (a *arrival) admit() { a.lists, a.stuck = listsToBeReady, false }

func newRoster(s *stage, systems []string) *roster {
	r := &roster{System: s.EC2, source: s.back.Server, systems: systems, refuges: map[string]bool{}}
	r.each(func(a *arrival) { a.lists, a.theirs = listsToBeReady, true })
	return r
}

func (*roster) Name() string { return "roster" }

func (*roster) Routes() []sim.Route { return nil }

// each visits the machines that run now.
func (r *roster) each(visit func(*arrival)) {
	if len(r.systems) == 0 {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	running := map[string]*arrival{}
	for _, m := range r.source.Machines() {
		if !slices.Contains(r.systems, m.System) {
			continue
		}
		a := r.arrivals[m.ID]
		if a == nil {
			a = &arrival{stuck: m.System == r.spoiled}
		}
		a.Machine, running[m.ID] = m, a
		visit(a)
	}
	r.arrivals = running
}

// Machines implements [sim.MachineSource] with those that have joined.
func (r *roster) Machines() (joined []sim.Machine) {
	r.each(func(a *arrival) {
		m := a.Machine
		// Each Claudie manifest has its own cluster, so nothing tells two manifests' Nodes apart.
		if a.lists < listsToJoin || (a.theirs && m.System == kube.System) {
			return
		}
		if a.lists < listsToBeReady {
			m.Trouble = "the network plugin is starting"
		}
		if !a.theirs {
			m = hosting(m, m.System)
		}
		joined = append(joined, m)
	})
	r.mu.Lock()
	defer r.mu.Unlock()
	for app := range r.refuges {
		joined = append(joined, hosting(sim.Machine{ID: "refuge-" + app, NodeName: "refuge-" + app}, app))
	}
	return joined
}

func hosting(m sim.Machine, app string) sim.Machine {
	m.Labels, m.Aliases = sim.Merged(m.Labels, map[string]string{appLabel: app}), append(slices.Clone(m.Aliases), appLabel+"="+app)
	return m
}

func isOf(m sim.Machine, k *kind, o object) bool { return m.System == k.system && m.AnswersTo(o.key) }

func (r *roster) noteList() {
	r.each(func(a *arrival) {
		if !a.stuck {
			a.lists++
		}
	})
}

// admitting runs a deed of someone else's, whose new machines are Ready at once.
func (r *roster) admitting(do func()) {
	before := map[string]bool{}
	r.each(func(a *arrival) { before[a.ID] = true })
	do()
	r.each(func(a *arrival) {
		if !before[a.ID] {
			a.admit()
		}
	})
}

// limitCapacity leaves out the machines that have no Ready Node.
func (r *roster) limitCapacity(k *kind, objects []object) {
	if !slices.Contains(r.systems, k.system) {
		return
	}
	serving := make([]int, len(objects))
	r.each(func(a *arrival) {
		for i, o := range objects {
			if a.serves() && isOf(a.Machine, k, o) {
				serving[i]++
			}
		}
	})
	for i := range objects {
		objects[i].capacity = min(objects[i].capacity, serving[i])
	}
}

func (r *roster) spoil(system string) {
	r.each(func(*arrival) {}) // Those that have started by now are as they were.
	r.mu.Lock()
	defer r.mu.Unlock()
	r.spoiled = system
}

func (r *roster) setRefuge(app string, open bool) (wasOpen bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	wasOpen = r.refuges[app]
	if delete(r.refuges, app); open {
		r.refuges[app] = true
	}
	return wasOpen
}

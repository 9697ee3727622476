package soak

import (
	"cmp"
	"slices"
	"sync"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim/kube"
)

// A new machine has no Node at the provider's first look, and one that is not Ready at the second. So a provider that does not
// wait for Nodes is caught however slow the host is. A look is a list of Nodes, or a tick while the provider watches them.
const looksToJoin, looksToBeReady = 1, 2

// sickly is a name of the machines on which a hazard makes pods fail.
const sickly = "soak-sickly"

var startupTaint = sim.Taint{Key: "node.cilium.io/agent-not-ready", Effect: "NoSchedule"}

// appLabel is on the Nodes that an app may run on. Its value is the system's name.
const appLabel = "soak-app"

// roster decides which of the simulator's machines are Nodes, and when.
type roster struct {
	sim.System
	source *sim.Server
	// systems are those whose resource has a nodes block.
	systems []string

	mu       sync.Mutex
	arrivals map[string]*arrival
	// spoiled is the system whose new machines are stuck, with a taint or with no Node. sickened is the one whose new machines are sickly.
	spoiled, sickened string
	taints            bool
	// refuges are the apps that have a spare Node, outside every resource.
	refuges map[string]bool
}

type arrival struct {
	sim.Machine
	// looks counts the provider's looks at the Nodes since the machine started.
	looks int
	// A stuck machine never joins, or if it is tainted never loses its startup taint. One that is theirs was there first.
	stuck, tainted, sickly, theirs bool
	// struck is why a hazard has made its Node not Ready.
	struck string
}

func (a *arrival) serves() bool {
	return a.looks >= looksToBeReady && a.Trouble == "" && a.struck == "" && !a.stuck
}

func (a *arrival) admit() { a.looks, a.stuck, a.sickly = looksToBeReady, false, false }

func newRoster(s *stage, systems []string) *roster {
	r := &roster{System: s.EC2, source: s.back.Server, systems: systems, refuges: map[string]bool{}}
	r.each(func(a *arrival) { a.looks, a.theirs = looksToBeReady, true })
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
			a = &arrival{Machine: m, stuck: m.System == r.spoiled, tainted: r.taints, sickly: m.System == r.sickened}
		}
		// The roster's own taint comes and goes, so it keeps the labels itself.
		if m.KeepsLabels {
			m.Labels, m.KeepsLabels = a.Labels, false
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
		if a.looks < looksToJoin || (a.theirs && m.System == kube.System) {
			return
		}
		if a.looks < looksToBeReady {
			m.Trouble = "the network plugin is starting"
		}
		m.Trouble = cmp.Or(a.struck, m.Trouble)
		if a.stuck {
			m.Taints = []sim.Taint{startupTaint}
		}
		if a.sickly {
			m.Aliases = append(slices.Clone(m.Aliases), sickly)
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
	m.Labels = sim.Merged(m.Labels, map[string]string{appLabel: app})
	return m
}

func isOf(m sim.Machine, k *kind, o object) bool { return m.System == k.system && m.AnswersTo(o.key) }

func (r *roster) noteLook() {
	r.each(func(a *arrival) {
		if !a.stuck || a.tainted {
			a.looks++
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

func (r *roster) spoil(system string, taints bool) {
	r.each(func(*arrival) {}) // Those that have started by now are as they were.
	r.mu.Lock()
	defer r.mu.Unlock()
	r.spoiled, r.taints = system, taints
}

func (r *roster) sicken(system string) {
	r.each(func(*arrival) {})
	r.mu.Lock()
	defer r.mu.Unlock()
	r.sickened = system
}

// strike makes one worker of ours not Ready, until the roster heals.
func (r *roster) strike(system, trouble string) {
	var last *arrival
	r.each(func(a *arrival) {
		if a.System == system && !a.theirs && !a.ControlPlane {
			last = a
		}
	})
	r.each(func(a *arrival) {
		if a == last {
			a.struck = trouble
		}
	})
}

func (r *roster) heal() { r.each(func(a *arrival) { a.struck = "" }) }

func (r *roster) setRefuge(app string, open bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.refuges, app)
	if open {
		r.refuges[app] = true
	}
}

package workload

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
)

// member is a machine that the cluster has seen.
type member struct {
	sim.Machine
	seenAt, goneAt time.Time
	// nodeUID is empty until the machine joins.
	nodeUID             string
	joinedAt, changedAt time.Time
	notReady            string
	nodeDeleted         bool

	cordoned                    bool
	labelEdits, annotationEdits edits
}

func (m *member) hasNode() bool { return m.nodeUID != "" && !m.nodeDeleted }

// Observe implements [sim.MachineObserver].
func (a *API) Observe() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.observe()
}

// BeforeWrite implements [sim.MachineObserver]. A run that never uses the cluster pays nothing for it.
func (a *API) BeforeWrite() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.members != nil {
		a.observe()
	}
}

// observe brings the Nodes in line with the machines that run now.
func (a *API) observe() {
	now, members, names := time.Now(), map[string]*member{}, map[string]bool{}
	for _, machine := range a.server.Machines() {
		m := a.members[machine.ID]
		if m == nil || !m.goneAt.IsZero() {
			m = &member{seenAt: now}
		}
		a.update(m, machine, now)
		members[m.ID], names[m.NodeName] = m, m.hasNode()
	}
	for id, m := range a.members {
		if members[id] != nil || !m.hasNode() || names[m.NodeName] {
			continue
		}
		if m.goneAt = cmp.Or(m.goneAt, now); now.Sub(m.goneAt) < time.Duration(a.switches.NodesLinger) {
			members[id] = m
		}
	}
	a.members = members
	a.reconcile(now)
}

func (a *API) newUID() string {
	a.serial++
	return fmt.Sprintf("40de0000-0000-4000-8000-%012d", a.serial)
}

func (a *API) update(m *member, machine sim.Machine, now time.Time) {
	if m.KeepsLabels {
		machine.Labels = m.Labels
	}
	m.Machine = machine
	if m.nodeUID == "" {
		if _, struck := a.server.Strikes(sim.NodeNeverJoins, machine); struck {
			return
		}
		m.nodeUID, m.joinedAt, m.changedAt = a.newUID(), now, now
	}
	notReady := machine.Trouble
	if f, struck := a.server.Strikes(sim.NodeNotReady, machine); struck {
		notReady = cmp.Or(f.Message, "container runtime network not ready")
	}
	if notReady != m.notReady {
		m.notReady, m.changedAt = notReady, now
	}
}

// Remove implements [sim.System]. As with a real kubelet, the machine does not register again.
func (a *API) Remove(name string) (found bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.observe()
	for _, m := range a.members {
		if m.hasNode() && m.NodeName == name {
			m.nodeDeleted, found = true, true
		}
	}
	return found
}

// Objects are what the cluster holds at one moment, each list in the order of its names.
type Objects struct {
	Nodes                 []Node
	Machines, MachineSets []MachineObject
}

// Objects returns what the cluster holds now.
func (a *API) Objects() Objects {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.objects(func(*member) bool { return true })
}

// Nodes returns the Nodes of the pool, fleet, cluster or machine of that name, lingering ones included, or all for "".
func (a *API) Nodes(name string) []Node {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.objects(func(m *member) bool { return m.AnswersTo(name) }).Nodes
}

func (a *API) objects(shows func(*member) bool) Objects {
	a.observe()
	var all Objects
	sets := map[string]MachineObject{}
	for _, id := range slices.Sorted(maps.Keys(a.members)) {
		m := a.members[id]
		if !shows(m) {
			continue
		}
		if m.hasNode() {
			all.Nodes = append(all.Nodes, m.node())
		}
		if m.Set.ID == "" {
			continue
		}
		all.Machines = append(all.Machines, m.machine())
		if _, listed := sets[m.Set.ID]; !listed && m.goneAt.IsZero() {
			sets[m.Set.ID] = m.machineSet()
		}
	}
	all.MachineSets = slices.Collect(maps.Values(sets))
	sortByKey(all.Nodes)
	sortByKey(all.Machines)
	sortByKey(all.MachineSets)
	return all
}

func sortByKey[T object](items []T) {
	slices.SortFunc(items, func(a, b T) int { return cmp.Compare(a.meta().key(), b.meta().key()) })
}

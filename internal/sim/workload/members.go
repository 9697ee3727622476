package workload

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
)

// member is a machine that the cluster has seen.
type member struct {
	sim.Machine
	seenAt, goneAt time.Time
	// nodeUID is empty until the machine joins.
	nodeUID                string
	joinedAt, changedAt    time.Time
	notReady               string
	nodeDeleted, noNetwork bool
	// running is set while pods can be on it: it has a Node, and its machine is there.
	running bool
	// arrivedWith are the faults that struck it as it joined, and still stand.
	arrivedWith map[sim.Kind]sim.Fault

	cordoned                    bool
	labelEdits, annotationEdits edits
	// taints lack those that follow from a condition. givenTaints are those that its pool or a fault last gave it.
	taints, givenTaints []sim.Taint
	volumes             map[string]attachment
}

// attachment is a volume on a Node. It detaches once no pod has used it for a while.
type attachment struct {
	usedAt, detachesAt time.Time
	takes              time.Duration
}

func (m *member) attach(volume string, now time.Time, detachTakes time.Duration) {
	m.volumes[volume] = attachment{usedAt: now, takes: detachTakes}
}

func (m *member) detachUnused(now time.Time) {
	for name, v := range m.volumes {
		if v.usedAt.Equal(now) || m.dead() {
			continue
		}
		v.detachesAt = cmp.Or(v.detachesAt, now.Add(v.takes))
		m.volumes[name] = v
		if !now.Before(v.detachesAt) {
			delete(m.volumes, name)
		}
	}
}

func (m *member) dead() bool { return m.notReady == sim.KubeletSilent }

func (m *member) home() home { return home{m.System, m.Cluster} }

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
	for _, m := range a.members {
		m.running = false
	}
	for _, machine := range a.machines() {
		m := a.members[machine.ID]
		if m == nil || !m.goneAt.IsZero() {
			m = &member{seenAt: now, volumes: map[string]attachment{}}
		}
		a.update(m, machine, now)
		m.running = m.hasNode()
		members[m.ID], names[m.NodeName] = m, m.hasNode()
	}
	for id, m := range a.members {
		if members[id] != nil || !m.hasNode() || names[m.NodeName] {
			continue
		}
		m.goneAt = cmp.Or(m.goneAt, now)
		if now.Sub(m.goneAt) < time.Duration(a.switches.NodesLinger) {
			members[id] = m
		}
	}
	a.members = members
	a.reconcile(now)
	for _, m := range members {
		m.detachUnused(now)
	}
}

func (a *API) newUID() string {
	a.serial++
	return fmt.Sprintf("40de0000-0000-4000-8000-%012d", a.serial)
}

func (a *API) update(m *member, machine sim.Machine, now time.Time) {
	if m.KeepsLabels {
		machine.Labels, machine.Taints = m.Labels, m.Taints
	}
	m.Machine = machine
	if m.nodeUID == "" && !a.join(m, now) {
		return
	}
	notReady := machine.Trouble
	if f, struck := a.strikes(sim.NodeNotReady, m); struck {
		notReady = cmp.Or(f.Message, "container runtime network not ready")
	}
	if notReady != m.notReady {
		m.notReady, m.changedAt = notReady, now
	}

	for kind := range m.arrivedWith {
		if _, stands := a.strikes(kind, m); !stands {
			delete(m.arrivedWith, kind)
			m.cordoned = m.cordoned && kind != sim.NodeCordoned
		}
	}
	_, m.noNetwork = m.arrivedWith[sim.NodeNoNetwork]
	given := slices.Clone(m.Taints)
	if m.ControlPlane {
		given = withTaints(given, sim.Taint{Key: "node-role.kubernetes.io/control-plane", Effect: noSchedule})
	}
	if f, tainted := m.arrivedWith[sim.NodeTainted]; tainted {
		given = withTaints(given, sim.Taint{Key: cmp.Or(f.Message, "node.cilium.io/agent-not-ready"), Effect: noSchedule})
	}
	if !slices.Equal(given, m.givenTaints) {
		others := where(m.taints, func(t sim.Taint) bool { return !slices.Contains(m.givenTaints, t) })
		m.taints, m.givenTaints = withTaints(others, given...), given
	}
}

func (a *API) join(m *member, now time.Time) (joined bool) {
	if _, struck := a.strikes(sim.NodeNeverJoins, m); struck {
		return false
	}
	m.nodeUID, m.joinedAt, m.changedAt, m.arrivedWith = a.newUID(), now, now, map[sim.Kind]sim.Fault{}
	for _, kind := range []sim.Kind{sim.NodeCordoned, sim.NodeTainted, sim.NodeNoNetwork} {
		if f, struck := a.strikes(kind, m); struck {
			m.arrivedWith[kind] = f
		}
	}
	_, m.cordoned = m.arrivedWith[sim.NodeCordoned]
	return true
}

// strikes spares the cluster of [MountOther].
func (a *API) strikes(kind sim.Kind, m *member) (sim.Fault, bool) {
	if a.name != System {
		return sim.Fault{}, false
	}
	return a.server.Strikes(kind, m.Machine)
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

// Nodes returns the Nodes of the pool, fleet, cluster or machine of that name, lingering ones included, or all for "".
func (a *API) Nodes(name string) (all []Node) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.observe()
	for _, m := range a.members {
		if m.hasNode() && m.AnswersTo(name) {
			all = append(all, a.node(m))
		}
	}
	slices.SortFunc(all, func(a, b Node) int { return cmp.Compare(a.Metadata.key(), b.Metadata.key()) })
	return all
}

package soak

import (
	"fmt"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim/workload"
)

// podStart is how long a pod takes to be Ready. An agent takes agentStart more, which outlasts the wait for its Node.
const podStart, agentStart = 200 * time.Millisecond, 1500 * time.Millisecond

// species is a kind of workload.
type species struct {
	workload.App
	// floor is the fewest Ready pods that it may be left with when one is taken.
	floor int
}

var (
	budgeted   = &species{workload.App{Name: "budgeted", Replicas: 3, MinAvailable: 2}, 2}
	unbudgeted = &species{workload.App{Name: "unbudgeted", Replicas: 3}, 2}
	packed     = &species{workload.App{Name: "packed", Replicas: 3, Packed: true}, 2}
	single     = &species{workload.App{Name: "single", Replicas: 1}, 0}
	stateful   = &species{workload.App{Name: "stateful", Kind: workload.StatefulSet, Replicas: 2}, 1}
	database   = &species{workload.App{Name: "database", Kind: workload.Operator, Replicas: 3}, 2}
	// A tolerant pod can return to a cordoned Node.
	tolerant = &species{workload.App{Name: "tolerant", Replicas: 4, MinAvailable: 3, Tolerates: []string{workload.EveryTaint}}, 3}
	// A job works until a drain waits for it.
	job   = &species{workload.App{Name: "job", Kind: workload.Job, Replicas: 1}, 0}
	agent = &species{workload.App{Name: "agent", Kind: workload.DaemonSet, Start: sim.Duration(agentStart)}, 1}
	// A careful app's pods count only after a while, so a crash soon after the start can be seen in time.
	careful = &species{workload.App{Name: "careful", Replicas: 2, MinReadySeconds: 2}, 1}
)

func (s *species) String() string { return s.Name }

// moves says that a drain evicts its pods, and that they are made again.
func (s *species) moves() bool { return s != job && s != agent }

func (s *species) hasBudget() bool { return s.MinAvailable > 0 || s == database }

// apps picks a resource's workloads. The first has several pods that move.
func (d dice) apps() []*species {
	all := []*species{pick(d, budgeted, budgeted, unbudgeted, unbudgeted, packed, stateful, database, careful)}
	for _, more := range []*species{single, tolerant, job, agent} {
		if d.chance(20) || (more == agent && d.chance(20)) {
			all = append(all, more)
		}
	}
	return all
}

// deployApps puts new apps on the Nodes of a resource that drains, and on no others.
func (q *sequence) deployApps(s situation) {
	if _, atRest := s.atRest(); !s.drains || !atRest || !q.converged {
		return
	}
	for _, old := range q.judge.dismiss(s.kind) {
		q.cluster.Stop(old.name)
	}
	q.roster.setRefuge(s.system, false)
	q.cluster.settle()
	var wards []*ward
	for _, kind := range s.apps {
		q.deployed++
		app := kind.App
		app.Name, app.Selector = fmt.Sprint(s.system, "-", kind.Name, "-", q.deployed), map[string]string{appLabel: s.system}
		require.NoError(q.t, q.cluster.Run(app))
		wards = append(wards, &ward{species: kind, name: app.Name, kind: s.kind, floor: kind.floor})
		q.tally.add("apps, "+kind.Name, 1)
	}
	hosts := len(where(q.cluster.nodes(), func(n node) bool { return n.Labels[appLabel] == s.system }))
	for _, w := range wards {
		wanted := w.Replicas
		if w.species == agent {
			wanted = hosts
		}
		q.check(q.becomesReady(w, wanted, 2*time.Minute), "the soak's own app did not start", "%s", w.name)
	}
	q.judge.guard(s.kind, wards)
}

func (s *stage) becomesReady(w *ward, wanted int, limit time.Duration) bool {
	for began := time.Now(); s.cluster.Ready(w.name) < wanted; time.Sleep(podStart / 4) {
		if time.Since(began) > limit {
			return false
		}
	}
	return true
}

func (s *stage) changeApp(w *ward, change func(*workload.App)) {
	assert.NoError(s.t, s.cluster.Change(w.name, change))
}

func (s *stage) finishJobs() {
	for _, k := range s.kinds {
		for _, w := range where(s.judge.wardsOf(k), func(w *ward) bool { return w.species == job }) {
			s.changeApp(w, func(app *workload.App) { app.RunsFor = 1 })
		}
	}
}

// makeRoom gives the pods a spare Node only if the configuration has no successor for them to move to.
func (q *sequence) makeRoom(s situation) {
	switch {
	case !s.drains || !s.deleteIsDue() || s.keepsCapacity():
	case s.kind == pf9Cluster: // A whole cluster goes without a drain.
		q.waive(s.kind)
	default:
		q.roster.setRefuge(s.system, true)
		q.judge.lowerFloors(s.kind, agent, 0)
	}
}

// waive is for when someone other than the provider ends machines. It lasts until the apps are deployed again.
func (s *stage) waive(k *kind) {
	s.disturbed = true
	if s.judge.waive(k) {
		s.roster.setRefuge(k.system, true)
	}
}

package soak

import (
	"slices"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim/ec2"
)

// deployApp puts an app on the Nodes of a resource that drains, and on no others.
func (q *sequence) deployApp(s situation) {
	if _, atRest := s.atRest(); !s.drains || !atRest || !q.converged {
		return
	}
	if hadRefuge := q.roster.setRefuge(s.system, false); hadRefuge || !q.budgeted[s.kind] {
		q.cluster.deploy(s.system)
		q.budgeted[s.kind] = true
	}
}

// makeRoom gives the pods a spare Node only if the configuration has no successor for them to move to.
func (q *sequence) makeRoom(s situation) {
	switch {
	case !s.drains || !s.deleteIsDue() || s.keepsCapacity():
	case s.kind == pf9Cluster: // A whole cluster goes without a drain.
		q.waiveBudget(s.kind)
	default:
		q.roster.setRefuge(s.system, true)
	}
}

// waiveBudget is for when someone other than the provider ends machines. It lasts until the app is deployed again.
func (s *stage) waiveBudget(k *kind) {
	if s.budgeted[k] {
		s.budgeted[k] = false
		s.roster.setRefuge(k.system, true)
	}
}

// unstick lets the stuck machines of an object join. Instances from another image than the configured one never do.
func (q *sequence) unstick(s situation, o object) {
	q.roster.each(func(a *arrival) {
		if isOf(a.Machine, s.kind, o) && (s.kind != rollingFleet || o.instances[a.ID] == s.value(version)) {
			a.stuck = false
		}
	})
}

// vendorShrinks says that a write leaves it to the vendor to pick and drain a pool's victims, which the simulator does not.
func vendorShrinks(w request) bool {
	return w.kind.isPool && slices.ContainsFunc(w.before, func(was object) bool {
		now, stays := find(w.after, was.uid)
		return stays && now.size < was.size
	})
}

// checkCluster holds however a command ended.
func (q *sequence) checkCluster(o outcome) {
	if q.cluster == nil {
		return
	}
	for _, s := range o.situations {
		if slices.ContainsFunc(o.writesTo(s.kind), vendorShrinks) || (s.kind == pf9Cluster && o.failsAnObject()) {
			q.waiveBudget(s.kind)
		}
		if q.budgeted[s.kind] {
			fewest := q.cluster.fewestReady(s.system)
			q.check(fewest >= minAvailable, "a workload fell below its budget", "%s had %d Ready pods and needs %d", s.system, fewest, minAvailable)
			q.tally.add("budgets checked", 1)
		}
	}
	for _, n := range q.cluster.nodes() {
		q.check(!n.drained || n.Labels[appLabel] == n.System, "someone else's Node was cordoned", "%s of %v", n.NodeName, n.Aliases)
		q.check(!n.drained || !o.green, "green, and a Node is left cordoned", "%s of %v", n.NodeName, n.Aliases)
	}
}

// checkNodesAreReady follows a green command.
func (q *sequence) checkNodesAreReady(s situation, o object) {
	wanted := o.size
	if s.meddled.moment == inWait && s.changedByOthers(size) { // The command need not wait for what someone else added.
		wanted = min(wanted, s.size)
	}
	if s.kind == pf9Cluster {
		wanted++ // Its master.
	}
	ready := where(q.cluster.nodes(), func(n node) bool { return n.ready && isOf(n.Machine, s.kind, o) })
	q.check(len(ready) >= wanted, "green, and the Nodes are not Ready", "%s has %d of %d", o, len(ready), wanted)
	q.tally.add("objects whose Nodes were checked", 1)
}

// checkNothingIsLeft follows a green command.
func (q *sequence) checkNothingIsLeft(s situation, o object) {
	if s.system == ec2.System {
		q.check(len(o.instances) <= o.size, "green, and an extra instance is left", "%s runs %v", o, o.instances)
	}
	q.check(len(o.leftovers) == 0, "green, and a tag or setting of ours is left", "%s has %q", o, o.leftovers)
	if s.kind == rollingFleet {
		q.check(!o.hasInstanceBesides(o.version), "green, and an instance is outdated", "%s runs %v", o, o.instances)
	}
}

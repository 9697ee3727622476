package soak

import (
	"slices"
	"strings"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim/ec2"
)

// unstick lets the stuck machines of an object join, and mends sickly ones. Instances from another image than the configured one stay as they are.
func (q *sequence) unstick(s situation, o object) {
	q.roster.each(func(a *arrival) {
		if isOf(a.Machine, s.kind, o) && (s.kind != rollingFleet || o.instances[a.ID] == s.value(version)) {
			a.stuck, a.sickly = false, false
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
	nodes := q.cluster.nodes()
	for _, s := range o.situations {
		if slices.ContainsFunc(o.writesTo(s.kind), vendorShrinks) || (s.kind == pf9Cluster && o.failsAnObject()) {
			q.waive(s.kind)
		}
		harms, guarded := q.judge.verdict(s.kind)
		for _, h := range harms {
			q.check(false, h.broken, "%s", h.detail)
		}
		q.tally.addIf(guarded, "verdicts on a resource's apps")
	}
	q.check(!o.jumpedTurn, "a pod was evicted in another job's turn", "the Lease was held")
	for _, n := range nodes {
		q.check(!n.drained || n.Labels[appLabel] == n.System, "someone else's Node was cordoned", "%s of %v", n.NodeName, n.Aliases)
		q.check(!n.drained || !o.green, "green, and a Node is left cordoned", "%s of %v", n.NodeName, n.Aliases)
	}
	for _, n := range q.other.Nodes("") {
		q.check(!simulatedNode(n).drained, "someone else's Node was cordoned", "%s of the other cluster", n.Metadata.Name)
	}
	// The record of an object that someone else took away in mid-rollout may stay.
	if o.green && !q.disturbed {
		for key, text := range q.cluster.LeaseAnnotations(leaseName) {
			q.check(!strings.HasPrefix(key, "fleetpool/"), "green, and a rollout's record is left on the Lease", "%s: %s", key, text)
		}
	}
}

// checkAppsAreWhole follows a green command. A pod that is only starting is given time; one that cannot start never gets Ready.
func (q *sequence) checkAppsAreWhole(s situation, o outcome) {
	if _, guarded := q.judge.verdict(s.kind); !guarded || o.hazard == nodeDies || o.hazard == nodeBlips {
		return
	}
	if o.hazard == podsCrash {
		time.Sleep(2 * crashAfter)
	}
	for _, w := range where(q.judge.wardsOf(s.kind), (*ward).moves) {
		q.check(q.becomesReady(w, w.Replicas, 15*time.Second), "green, and a workload is short", "%s has %d Ready pods", w.name, q.cluster.Ready(w.name))
	}
}

// checkNoMachineIsAstray follows a green command. Each running machine was there first, is someone else's, or belongs to an object in state.
func (q *sequence) checkNoMachineIsAstray(s situation) {
	now := q.observe(s.resource)
	owners := where(q.newcomers(s.kind), func(o object) bool { return now.inState(o) || q.namesakes[o.uid] })
	for _, m := range q.back.Machines() {
		owned := slices.ContainsFunc(owners, func(o object) bool { return isOf(m, s.kind, o) })
		q.check(m.System != s.system || owned || q.firstMachines[m.ID] || s.terminates == "false", "green, and a machine runs outside state", "%s of %v", m.ID, m.Names())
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
	if s.struck {
		wanted--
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

package soak

import (
	"slices"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim/workload"
)

// hazard is something in the cluster that a rollout of the trouble's target meets.
type hazard string

const (
	// These three strike on the machines that the target gets.
	podsNeverStart hazard = "pods never get Ready on new Nodes"
	podsCrash      hazard = "pods crash on new Nodes"
	agentFails     hazard = "a DaemonSet fails on new Nodes"

	podsRefused    hazard = "no pod is made again"
	cordonsRefused hazard = "cordons are refused"
	wrongCluster   hazard = "the kubeconfig is another cluster's"
	// A Node that blips is not Ready as the command starts, and recovers during the drain.
	nodeBlips hazard = "a Node blips"
	nodeDies  hazard = "a Node is dead"
	// The provider must ride out these two.
	otherJob     hazard = "another job has the Lease"
	watchesBreak hazard = "watches lag and expire"
)

const crashAfter, watchLag = 300 * time.Millisecond, 300 * time.Millisecond

func (h hazard) sickens() bool { return h == podsNeverStart || h == podsCrash || h == agentFails }

// lasts says that the command may be red.
func (h hazard) lasts() bool { return h != "" && h != otherJob && h != watchesBreak }

// recurs says that the user may rerun a red apply several times before looking into it.
func (h hazard) recurs() bool { return h.sickens() || h == podsRefused || h == wrongCluster }

func (d dice) hazard(target resource) hazard {
	all := []hazard{podsRefused, cordonsRefused, wrongCluster, nodeBlips, nodeDies, otherJob, watchesBreak}
	if !target.getsSuccessors() {
		return pick(d, all...)
	}
	all = append(all, podsNeverStart, podsNeverStart, podsNeverStart)
	if slices.Contains(target.apps, careful) {
		all = append(all, slices.Repeat([]hazard{podsCrash}, 10)...)
	}
	if slices.Contains(target.apps, agent) {
		all = append(all, slices.Repeat([]hazard{agentFails}, 4)...)
	}
	return pick(d, all...)
}

// befall brings a hazard about, before the plan.
func (q *sequence) befall(t trouble) {
	if t.hazard == "" {
		return
	}
	q.tally.add("hazards: "+string(t.hazard), 1)
	wards := q.judge.wardsOf(t.target)
	switch t.hazard {
	case podsNeverStart, podsCrash, agentFails:
		q.roster.sicken(t.target.system)
		for _, w := range wards {
			q.changeApp(w, func(app *workload.App) { app.Mishap = t.hazard.mishapOf(w.species) })
		}
		// Pods that crash take themselves away.
		if t.hazard == podsCrash {
			q.judge.lowerFloors(t.target, careful, 0)
		}
	case nodeBlips:
		q.strikeNode(t.target, "the container runtime is down")
	case nodeDies:
		q.strikeNode(t.target, sim.KubeletSilent)
	default:
		q.setHazard(t, true)
	}
}

func (h hazard) mishapOf(s *species) workload.Mishap {
	switch {
	case h == podsNeverStart && s.moves(), h == agentFails && s == agent:
		return workload.Mishap{On: []string{sickly}, NeverReady: true}
	case h == podsCrash && s == careful:
		return workload.Mishap{On: []string{sickly}, CrashAfter: sim.Duration(crashAfter)}
	}
	return workload.Mishap{}
}

// strikeNode makes one Node not Ready. A workload with no budget may then lose one pod more than it is already short of.
func (q *sequence) strikeNode(k *kind, trouble string) {
	q.roster.strike(k.system, trouble)
	q.cluster.settle()
	q.cluster.settle() // The second sees what the Node's state did to its pods.
	for _, w := range q.judge.wardsOf(k) {
		if !w.hasBudget() {
			q.judge.lowerFloors(k, w.species, q.cluster.Ready(w.name)-1)
		}
	}
}

func (s *stage) setHazard(t trouble, on bool) {
	switch t.hazard {
	case podsRefused:
		for _, w := range where(s.judge.wardsOf(t.target), (*ward).moves) {
			s.changeApp(w, func(app *workload.App) { app.NotReplaced = on })
		}
	case cordonsRefused:
		s.cluster.RefuseCordons(on)
	case wrongCluster:
		s.pointAtOtherCluster(on)
	case otherJob:
		s.setOtherJob(on)
	case watchesBreak:
		s.cluster.disturbWatches(on)
	default:
	}
}

func (s *stage) setOtherJob(holds bool) {
	if holds != s.otherJobHolds {
		s.otherJobHolds = holds
		s.cluster.HoldLease(leaseName, map[bool]string{true: "another-job"}[holds])
	}
}

// passHazard follows a command and its checks. Sickly machines stay so until the user mends them.
func (q *sequence) passHazard(t trouble) {
	if t.hazard == "" {
		return
	}
	q.setHazard(t, false)
	q.roster.sicken("")
	q.roster.heal()
	q.cluster.settle()
}

// meetHazard follows each request to the cluster.
func (s *stage) meetHazard(a *attempt, r request) {
	switch {
	case a.hazard == otherJob && r.isEviction() && s.otherJobHolds:
		a.jumpedTurn = true
	case a.hazard == otherJob && r.isLease() && a.leaseCalls > leaseCallsToFree:
		s.setOtherJob(false)
	case a.hazard == watchesBreak && r.writes && len(a.writesTo(clusterKind)) == a.writes:
		s.cluster.disturbWatches(true)
	case a.hazard == nodeBlips && r.writes && len(a.writesTo(clusterKind)) >= a.writes:
		s.roster.heal()
	}
}

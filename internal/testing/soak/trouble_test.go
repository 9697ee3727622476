package soak

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"syscall"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
)

// trouble is how one apply or destroy is run, and what goes wrong in it.
type trouble struct {
	// saved says that the plan is a command of its own.
	saved  bool
	faults []sim.Fault
	// hurried is a type whose timeouts end before its work does.
	hurried string
	// The signal comes after that many writes to the target and then that many more requests.
	signal      syscall.Signal
	target      *kind
	writes, lag int
	// losesState drops what a killed command had stored, as a lost runner does.
	losesState bool
	// unmended leaves failed objects as they are. Otherwise their cause is fixed first.
	unmended bool
	// spoils keeps the machines that the target gets after that many writes from joining the cluster or, with taints, from losing a startup taint.
	spoils, taints bool
	// hazard is for the target. One that changes during the drain does so after that many writes to the cluster.
	hazard hazard
	// blocksDrains keeps pods from moving.
	blocksDrains bool
	meddling     meddling
	curfew       curfew
	// ailment begins after ailsAt writes to the target. With killsBackAt, the job is killed at that write after its check has failed.
	ailment             ailment
	ailsAt, killsBackAt int
}

func (t trouble) kills() bool { return t.signal == syscall.SIGKILL || t.killsBackAt > 0 }

func (t trouble) failsAnObject() bool {
	return slices.ContainsFunc(t.faults, func(f sim.Fault) bool { return f.Kind == sim.FailurePhase })
}

// endsNoWait says that a wait may go on until the user gives up.
func (t trouble) endsNoWait() bool {
	return t.unmended || t.failsAnObject() || t.spoils || t.blocksDrains || t.hazard.lasts()
}

// lasts says that a provider cannot ride it out.
func (t trouble) lasts() bool {
	return t.hurried != "" || t.endsNoWait() || t.ailment == goesBad ||
		slices.ContainsFunc(t.faults, func(f sim.Fault) bool { return f.Status == http.StatusForbidden })
}

func (t trouble) String() string {
	var parts []string
	if t.saved {
		parts = append(parts, "a saved plan")
	}
	for _, f := range t.faults {
		parts = append(parts, fmt.Sprintf("%s on %s (method %q, path %q, body %q, status %d, skip %d)", f.Kind, f.System, f.Method, f.Path, f.Body, f.Status, f.Skip))
	}
	if t.hurried != "" {
		parts = append(parts, "short timeouts on "+t.hurried)
	}
	if t.signal != 0 {
		parts = append(parts, fmt.Sprintf("signal %q at write %d to %s + %d requests, state lost: %t", t.signal, t.writes, t.target.system, t.lag, t.losesState))
	}
	if t.spoils {
		parts = append(parts, fmt.Sprintf("new Nodes are stuck after write %d to %s, with a taint: %t", t.writes, t.target.system, t.taints))
	}
	if t.hazard != "" {
		parts = append(parts, fmt.Sprintf("%s, for %s (write %d)", t.hazard, t.target.system, t.writes))
	}
	if t.ailment != "" {
		parts = append(parts, fmt.Sprintf("the check of %s %s after write %d, kill at write %d after it fails", t.target.system, t.ailment, t.ailsAt, t.killsBackAt))
	}
	if t.curfew != "" {
		parts = append(parts, string(t.curfew))
	}
	if t.blocksDrains {
		parts = append(parts, "pods cannot move")
	}
	if t.unmended {
		parts = append(parts, "failures not mended")
	}
	if t.meddling.kind != nil {
		parts = append(parts, t.meddling.String())
	}
	return "[" + strings.Join(parts, "; ") + "]"
}

// trouble picks what befalls a command. atRest says that no earlier command has left work over.
func (d dice) trouble(resources []resource, atRest bool) (t trouble) {
	busy := where(resources, func(r resource) bool { return r.action != keep })
	if len(busy) == 0 {
		return t
	}
	for range d.IntN(3) {
		t.faults = append(t.faults, d.passingFault(pick(d, busy...)))
	}
	if drained := where(busy, resource.isDrained); drained != nil && atRest && d.chance(55) {
		target := pick(d, drained...)
		t.hazard, t.target, t.writes = d.hazard(target), target.kind, 1+d.IntN(4)
		return t
	}
	target := pick(d, busy...)
	// What Terraform sees as an update has the most ways to go wrong.
	if updated := where(busy, func(r resource) bool { return r.rotates() || r.action == change || r.action == roll }); updated != nil && d.chance(70) {
		target = pick(d, updated...)
	}
	hold := sim.Fault{Kind: sim.NeverReady, System: target.system}
	t.saved = target.action != create && d.chance(10)

	if target.nodes && d.chance(40) {
		t.faults = append(t.faults, d.passingClusterFault())
	}
	switch throw := d.IntN(100); {
	case target.nodes && d.chance(45):
		d.troubleCluster(&t, target)
	case throw < 40:
		t.signal, t.target, t.writes, t.lag = syscall.SIGINT, target.kind, 1+d.IntN(writesOf(target)), pick(d, 0, 0, 1, 2)
		if d.chance(55) || (target.action == change && d.chance(60)) {
			t.signal, t.losesState = syscall.SIGKILL, d.chance(50)
		}
		if d.chance(85) {
			t.faults = append(t.faults, hold)
		}
	case throw < 53 && atRest && target.kind != rosaClassic:
		t.faults = append(t.faults, sim.Fault{Kind: sim.FailurePhase, System: target.system, Skip: d.IntN(min(writesOf(target), 3))})
	case throw < 59:
		refusal := d.onWrite(target, sim.Error)
		refusal.Status = http.StatusForbidden
		t.faults = append(t.faults, refusal)
	case throw < 63 && target.present:
		t.hurried, t.faults = target.typeName, append(t.faults, hold)
	case throw < 98 && atRest && target.unknown == "":
		t.meddling = d.meddling(target)
		if t.saved = t.meddling.moment == afterPlan; t.meddling.moment == inWait {
			// An object that is changed before the lost reply of its create is sorted out cannot be told from a stranger's.
			t.faults = append(where(t.faults, func(f sim.Fault) bool { return f.Kind != sim.LostReply }), hold)
		}
	default:
		t.faults = append(t.faults, d.passingFault(target), hold)
	}
	return t
}

// troubleCluster stops a drain, or keeps Nodes from joining.
func (d dice) troubleCluster(t *trouble, target resource) {
	drains := target.drains && target.action != create && (target.action != change || !target.isPool)
	switch throw := d.IntN(100); {
	case drains && throw < 50:
		t.signal, t.target, t.writes, t.losesState = pick(d, syscall.SIGINT, syscall.SIGKILL, syscall.SIGKILL), clusterKind, 1+d.IntN(8), d.chance(50)
	case drains && (throw < 65 || !target.present):
		t.blocksDrains = true
	case target.present:
		t.spoils, t.taints, t.target, t.writes = true, d.chance(50), target.kind, 1+d.IntN(writesOf(target))
		if d.chance(50) {
			t.hurried = target.typeName
		}
	}
}

// passingClusterFault strikes a list or a watch, a cordon, an eviction or the Lease.
func (d dice) passingClusterFault() sim.Fault {
	f := pick(d, sim.Fault{Method: http.MethodGet}, sim.Fault{Method: http.MethodPatch, Path: "/nodes/"}, sim.Fault{Path: "/eviction"}, sim.Fault{Path: "/leases"})
	f.Kind, f.System, f.Skip = pick(d, sim.Throttle, sim.Error, sim.HTMLError, sim.Drop, sim.LostReply), sim.Workload, d.IntN(6)
	return f
}

// writesOf is the least number of writes that the resource's action takes.
func writesOf(r resource) int {
	toDelete := 1
	if r.kind == rosaHosted {
		toDelete = 2 // It is labelled first.
	}
	switch {
	case r.rotates():
		return 2 * (1 + toDelete)
	case r.replaces():
		return 1 + toDelete
	case r.action == destroy:
		return toDelete
	case r.action == roll:
		return len(rollWrites) + 2 // The target goes up and down, and the policy is restored.
	}
	return 1
}

func (r resource) replaces() bool {
	return (r.action == replace && r.owns(shape)) || r.action == taint || r.action == move
}

func (r resource) rotates() bool { return r.replaces() && r.action == replace && r.style == rotating }

// isDrained says that the action has the provider move pods.
func (r resource) isDrained() bool {
	if r.kind == pf9Cluster {
		return r.drains && r.action == change && r.shrinks
	}
	return r.drains && (r.replaces() || r.action == roll || r.action == destroy || (r.action == change && r.shrinks && !r.isPool))
}

// getsSuccessors says that they move to machines that the action makes.
func (r resource) getsSuccessors() bool {
	return r.rotates() || r.action == roll || (r.action == replace && r.replaces() && (r.style == prefixed || r.style == overlapping))
}

// passingFault is one that the provider must ride out.
func (d dice) passingFault(r resource) sim.Fault {
	switch kind := pick(d, sim.Throttle, sim.Error, sim.HTMLError, sim.Drop, sim.LostReply, sim.LostReply, sim.TokenExpiry); {
	case kind == sim.TokenExpiry && r.hasTokens:
		return sim.Fault{Kind: kind, System: r.system}
	case kind == sim.TokenExpiry, kind == sim.LostReply:
		lost := d.onWrite(r, sim.LostReply)
		lost.Status = pick(d, 0, http.StatusGatewayTimeout)
		return lost
	case d.chance(50):
		return d.onWrite(r, kind)
	default:
		return sim.Fault{Kind: kind, System: r.system, Skip: d.IntN(6)}
	}
}

// onWrite aims a fault at a write that the resource's action makes.
func (d dice) onWrite(r resource, kind sim.Kind) sim.Fault {
	does := r.action
	if r.replaces() {
		does = pick(d, create, destroy)
	} else if does == replace {
		does = change
	}
	f := r.writes[does]
	if does == roll {
		f.Body = "Action=" + pick(d, rollWrites...)
	}
	f.Kind, f.System = kind, r.system
	if r.rotates() {
		f.Skip = d.IntN(2)
	}
	return f
}

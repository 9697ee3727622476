package drain

import (
	"fmt"
	"slices"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/workload"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/placement"
)

// consider evicts a pod of a live Node, unless something holds it.
func (l *look) consider(d *decision, pod *workload.Pod) {
	if protection := l.ProtectionOf(pod, l.now); protection != nil {
		d.waitFor("pod %s is waited for: %s", pod, protection.Reason)
		d.protected++
		return
	}
	if isUnmanaged(l.view, pod) && !l.EvictUnmanaged {
		d.waitFor("pod %s has no controller, so nothing would create it again; move it, or set evict_unmanaged_pods", pod)
		return
	}
	if !pod.Ready || !isReplaced(l.view, pod) || l.requests[pod.UID].inDoubt() {
		l.askIfRoom(d, pod)
		return
	}
	l.considerServing(d, pod, l.tallyOf(WorkloadOf(l.view, pod)))
}

// considerServing keeps the budget of a pod that is Ready, and that its owner will replace.
func (l *look) considerServing(d *decision, pod *workload.Pod, t *tally) {
	budgets := l.view.BudgetsOf(pod)
	// Pods that have got Ready since it was met are protected too. An operator's extra pod may be passing.
	if controller := l.view.Controller(t.Ref); controller != nil {
		t.wanted = max(t.wanted, min(t.ready, controller.Replicas))
	}
	released := isReleased(pod) || l.released[pod.UID]
	neverReleases := func(b *workload.Budget) bool { return allowsNothing(l.view, b, pod) }
	startsFirst := l.MayStartFirst(l.view, pod) && (t.wanted <= 1 || slices.ContainsFunc(budgets, neverReleases))
	holdup := l.ownBudgetHolds(pod, t, budgets)
	gone := false
	switch {
	case released && t.isWhole():
		l.ask(d, pod)
	case !released && (startsFirst || holdup != "") && l.OnNoRoom == ContinueOnNoRoom && l.whyNoRoom(pod) != "":
		gone = l.ask(d, pod)
	case released, startsFirst && (!t.isWhole() || l.hasReleasedPod(t.Ref)):
		d.waitFor("pod %s stays until its replacement is Ready", pod)
	case startsFirst:
		gone = l.hasRoom(d, pod)
		if gone {
			d.release, d.moving = append(d.release, move{pod: pod, of: t.Ref}), true
			d.waitFor("pod %s stays until its replacement is Ready", pod)
		}
	case holdup != "":
		d.waitFor("%s", holdup)
	default:
		gone = l.askIfRoom(d, pod)
	}
	if gone {
		d.counts.raise(t.Ref, t.wanted)
		t.ready, t.available = t.ready-1, t.available-1
	}
}

// ownBudgetHolds says why the drain itself spares a pod for now, or is "". Kubernetes keeps a PodDisruptionBudget.
func (l *look) ownBudgetHolds(pod *workload.Pod, t *tally, budgets []*workload.Budget) string {
	if t.silent {
		return fmt.Sprintf("pod %s is not evicted, because %s has not replaced the last one", pod, t.Ref)
	}
	allowed := l.MaxUnavailable.RoundedDown(t.wanted)
	if t.available-1 >= t.wanted-allowed || (len(budgets) > 0 && !t.changesBudgets) {
		return ""
	}
	line := fmt.Sprintf("pod %s waits for its turn: %s may have only %d of %d pods unready", pod, t.Ref, allowed, t.wanted)
	if t.stuck != nil {
		line += fmt.Sprintf(", and pod %s cannot end on dead Node %s; once that machine is off, delete its Node", t.stuck, t.stuck.Node)
	}
	return line
}

func (l *look) whyNoRoom(pod *workload.Pod) string {
	if !needsRoom(l.view, pod) {
		return ""
	}
	if room := l.room.Fits(pod); room.Answer == placement.No {
		return room.Reason
	}
	return ""
}

// hasRoom is asked last, since in a large cluster it costs far more than the other rules.
func (l *look) hasRoom(d *decision, pod *workload.Pod) bool {
	if l.OnNoRoom != FailOnNoRoom {
		return true
	}
	why := l.whyNoRoom(pod)
	if why != "" {
		d.waitFor("pod %s fits no Node: %s", pod, why)
		d.noRoom++
	}
	return why == ""
}

func (l *look) askIfRoom(d *decision, pod *workload.Pod) bool {
	isDue := l.requests[pod.UID].isDue(l.view.BudgetsOf(pod), l.now)
	return (!isDue || l.hasRoom(d, pod)) && l.ask(d, pod)
}

func (l *look) hasReleasedPod(deployment workload.Ref) bool {
	for pod := range l.view.PodsIn(deployment.Namespace) {
		if isReleased(pod) && !pod.Terminating && l.leaving[pod.Node] && WorkloadOf(l.view, pod) == deployment {
			return true
		}
	}
	return false
}

// ask evicts a pod, unless that was refused a moment ago. It reports whether it does.
func (l *look) ask(d *decision, pod *workload.Pod) bool {
	last, budgets := l.requests[pod.UID], l.view.BudgetsOf(pod)
	switch {
	case last.failure == nil:
		d.waitFor("pod %s is being evicted", pod)
		d.moving = true
	case l.Back && !pod.Ready && last.refusal != nil && last.refusal.ByBudget:
		d.remaining[pod.UID] = true
		return false
	default:
		d.waitFor("pod %s cannot be evicted yet: %s", pod, last.failure)
	}
	if !last.isDue(budgets, l.now) {
		return false
	}
	d.evict = append(d.evict, l.moveOf(pod))
	return true
}

func (l *look) moveOf(pod *workload.Pod) move {
	m := move{pod: pod, of: WorkloadOf(l.view, pod), quick: l.isDead(pod.Node)}
	for _, budget := range l.view.BudgetsOf(pod) {
		m.budgetVersion = budget.Version
	}
	return m
}

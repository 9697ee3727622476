package drain

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/workload"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/placement"
)

// stallLimit is how long a batch must have stood still before the next goes past it. A budget takes a moment to notice a Ready pod.
const stallLimit = 3 * time.Second

// decision is what one look leaves to do.
type decision struct {
	// These are carried out in this order.
	counts  counts
	edits   []edit
	release []move
	evict   []move
	begin   []string
	// pass has the Nodes that the batch in begin goes past.
	pass []string

	// holdups has a line for each thing that is waited for. With none, and nothing to begin, the pods have moved.
	holdups []string
	// protected is how many of them are pods that must end by themselves, and noRoom how many fit no Node.
	protected, noRoom int
	// moving says that a pod is on its way, and halted that none may be, whatever on_timeout says.
	moving, halted bool
	// remaining has the pods that end with their machine, by UID.
	remaining set
	warnings  []Warning
	stop      error
}

// move is a pod to evict or to release.
type move struct {
	pod *workload.Pod
	of  workload.Ref
	// quick is for a pod on a dead Node.
	quick         bool
	budgetVersion string
}

func (d *decision) done() bool { return len(d.holdups)+len(d.begin) == 0 && d.stop == nil }

func (d *decision) waitFor(format string, args ...any) {
	d.holdups = append(d.holdups, fmt.Sprintf(format, args...))
}

// decide is the drain: a pure choice, from the cluster as it is now, of what to do next.
func (l *look) decide() *decision {
	d := &decision{counts: maps.Clone(l.counts), remaining: set{}}
	if l.hasLostSuccessor() {
		d.stop = ErrSuccessorLost
		return d
	}
	d.edits = l.edits(l.treatmentOf)
	if d.holdups = slices.Concat(l.unusableSuccessors(), l.uncordoned()); len(d.holdups) > 0 {
		d.halted = true
		return d
	}

	short := l.short() // Before any choice lowers a tally.
	var held []string
	var returned []*workload.Pod
	for _, node := range l.leavingNodes() {
		if !l.begun[node.Name] || l.givenUp[node.Name] {
			continue
		}
		before := len(d.holdups)
		returned = append(returned, l.empty(d, node)...)
		if len(d.holdups) > before {
			held = append(held, node.Name)
		}
	}
	l.rescueStranded(d)
	l.judgeReturned(d, returned)
	l.reviewCounts(d)
	d.holdups, d.moving = append(short, d.holdups...), d.moving || len(short) > 0

	stalled := !d.moving && l.now.Sub(l.stillSince) >= stallLimit
	waiting := l.waitingNodes()
	dead := slices.DeleteFunc(slices.Clone(waiting), func(name string) bool { return !l.isDead(name) })
	switch {
	case len(dead) > 0: // A budget may hold the other pods until theirs have been replaced.
		d.begin = dead
	case len(waiting) > 0 && (len(d.holdups) == 0 || stalled):
		d.begin, d.pass = waiting[:min(len(waiting), l.BatchSize)], held
	case len(d.holdups) == 0:
		d.holdups = l.attachedVolumes()
	case stalled && d.noRoom == len(d.holdups):
		d.stop = fmt.Errorf("pods have nowhere to go:%s", bullets(d.holdups))
	}
	return d
}

// treatmentOf says what is done to each Node of the object while pods move.
func (l *look) treatmentOf(node *workload.Node) treatment {
	if !l.leaving[node.Name] {
		return l.treatmentOfOthers(node)
	}
	// A Node whose pods are held may be the only one that a load balancer can send their traffic to.
	stillServes := l.passed[node.Name] && !l.givenUp[node.Name] && len(PodsToMove(l.view, node.Name)) > 0
	was := markOf(node)
	return treatment{
		Cordoned: true, Pinned: true, Releases: l.StartFirst || was.Releases,
		Excluded: (l.begun[node.Name] || was.Excluded) && !stillServes,
	}
}

func (l *look) treatmentOfOthers(node *workload.Node) treatment {
	if l.later[node.Name] {
		return treatment{Tainted: true}
	}
	return treatment{Pinned: markOf(node).Pinned || slices.Contains(l.Successors, node.Name)}
}

// edits has those of the Nodes that pods move to first.
func (l *look) edits(treatmentOf func(*workload.Node) treatment) (edits []edit) {
	for _, name := range slices.Concat(l.Successors, l.Staying, l.Later, l.Leaving) {
		node := l.view.Node(name)
		if node == nil {
			continue
		}
		if want := treatmentOf(node); want.changeOf(node, l.key, l.now) != nil {
			edits = append(edits, edit{node, want})
		}
	}
	return edits
}

func (l *look) uncordoned() (lines []string) {
	for _, node := range l.leavingNodes() {
		if !node.Unschedulable {
			lines = append(lines, "Node "+node.Name+" is not cordoned yet")
		}
	}
	return lines
}

// waitingNodes are those whose batch has not begun. One that a killed job had begun comes first.
func (l *look) waitingNodes() (names []string) {
	var later []string
	for _, node := range l.leavingNodes() {
		switch {
		case l.begun[node.Name]:
		case markOf(node).Excluded:
			names = append(names, node.Name)
		default:
			later = append(later, node.Name)
		}
	}
	return append(names, later...)
}

// empty decides on each pod of a Node. It gives those that keep returning.
func (l *look) empty(d *decision, node *workload.Node) (returned []*workload.Pod) {
	var critical []*workload.Pod
	before := len(d.holdups)
	for _, pod := range PodsToMove(l.view, node.Name) {
		if ref := WorkloadOf(l.view, pod); isReplaced(l.view, pod) {
			if _, met := d.counts[ref]; !met {
				d.counts[ref] = l.tallyOf(ref).wanted
			}
		}
		switch leaves := pod.Terminating || l.requests[pod.UID].accepted; {
		case leaves && node.Dead:
			d.remaining[pod.UID] = true
		case leaves:
			d.waitFor("pod %s is still terminating", pod)
			d.moving = true
		case node.Dead:
			l.ask(d, pod)
		case l.returns[pod.UID] >= maxReturns:
			returned = append(returned, pod)
		case isCritical(pod):
			critical = append(critical, pod)
		default:
			l.consider(d, pod)
		}
	}
	if len(d.holdups) == before { // The other pods may need these until they have ended.
		for _, pod := range critical {
			l.consider(d, pod)
		}
	}
	return returned
}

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
	if needsRoom(l.view, pod) && !l.released[pod.UID] && l.OnNoRoom != WaitOnNoRoom {
		if room := l.room.Fits(pod); room.Answer == placement.No && l.OnNoRoom == ContinueOnNoRoom {
			l.ask(d, pod)
			return
		} else if room.Answer == placement.No {
			d.waitFor("pod %s fits no Node: %s", pod, room.Reason)
			d.noRoom++
			return
		}
	}
	if !pod.Ready || !isReplaced(l.view, pod) || l.requests[pod.UID].inDoubt() {
		l.ask(d, pod)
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
	startsFirst := l.MayStartFirst(l.view, pod) && (t.wanted <= 1 || slices.ContainsFunc(budgets, allowsNothing))
	switch {
	case released && t.isWhole():
		l.ask(d, pod)
	case released, startsFirst && (!t.isWhole() || l.hasReleasedPod(t.Ref)):
		d.waitFor("pod %s stays until its replacement is Ready", pod)
	case startsFirst:
		d.release, d.moving = append(d.release, move{pod: pod, of: t.Ref}), true
		d.waitFor("pod %s stays until its replacement is Ready", pod)
		d.counts.raise(t.Ref, t.wanted)
		t.ready, t.available = t.ready-1, t.available-1
	case t.silent:
		d.waitFor("pod %s is not evicted, because %s has not replaced the last one", pod, t.Ref)
	case (len(budgets) == 0 || l.hasSeveralBudgets(t.Ref)) && t.available-1 < t.wanted-l.MaxUnavailable.RoundedDown(t.wanted):
		line := fmt.Sprintf("pod %s waits for its turn: %s may have only %d of %d pods unready", pod, t.Ref, l.MaxUnavailable.RoundedDown(t.wanted), t.wanted)
		if t.stuck != nil {
			line += fmt.Sprintf(", and pod %s cannot end on dead Node %s; once that machine is off, delete its Node", t.stuck, t.stuck.Node)
		}
		d.waitFor("%s", line)
	case l.ask(d, pod):
		d.counts.raise(t.Ref, t.wanted)
		t.ready, t.available = t.ready-1, t.available-1
	}
}

// hasSeveralBudgets is for an operator that moves pods from one budget to another, as in a
// switch-over. For a moment both can then allow an eviction, so max_unavailable holds too.
func (l *look) hasSeveralBudgets(ref workload.Ref) bool {
	if !ref.IsCustom() {
		return false
	}
	budgets := set{}
	for _, pod := range l.view.PodsOf(ref) {
		for _, budget := range l.view.BudgetsOf(pod) {
			budgets[budget.Name] = true
		}
	}
	return len(budgets) > 1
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

// rescueStranded moves the unready pods of a short workload ahead of their Node's batch, which would otherwise wait for them.
func (l *look) rescueStranded(d *decision) {
	for _, ref := range l.counts.sorted() {
		if t := l.tallyOf(ref); t.excused == 0 || t.isWhole() {
			continue
		}
		for _, pod := range l.view.PodsOf(ref) {
			last := l.requests[pod.UID]
			movable := Moves(pod) && !pod.Terminating && !last.accepted && l.ProtectionOf(pod, l.now) == nil && l.returns[pod.UID] < maxReturns
			if movable && l.isStranded(pod) && !l.begun[pod.Node] && last.isDue(l.view.BudgetsOf(pod), l.now) {
				d.evict = append(d.evict, l.moveOf(pod))
			}
		}
	}
}

// reviewCounts drops the workloads that are gone, and warns of owners that start no pod.
func (l *look) reviewCounts(d *decision) {
	for _, ref := range l.counts.sorted() {
		switch t := l.tallyOf(ref); {
		case t.gone:
			delete(d.counts, ref)
		case t.silent:
			d.warnings = append(d.warnings, Warning{
				Summary: ref.String() + " has not replaced a pod that was evicted",
				Detail:  "It started none within a minute, so the rollout went on without it, and took no second pod from it.",
			})
		}
	}
}

// attachedVolumes has a line for each leaving Node that still has the volume of a pod that has moved.
// If the machine ended first, that pod could wait six minutes for it.
func (l *look) attachedVolumes() (lines []string) {
	for _, node := range l.leavingNodes() {
		if node.Dead || l.givenUp[node.Name] {
			continue
		}
		attached, unnamed := setOf(node.Attached), 0
		for pod := range l.view.PodsOn(node.Name) {
			for _, claim := range pod.Claims {
				if volume := cmp.Or(l.view.VolumeOf(pod.Namespace, claim), &workload.Volume{}); volume.Attachment == "" {
					unnamed++
				} else {
					delete(attached, volume.Attachment)
				}
			}
		}
		if len(attached) > unnamed {
			lines = append(lines, fmt.Sprintf("Node %s still has volume %s attached", node.Name, slices.Min(slices.Collect(maps.Keys(attached)))))
		}
	}
	return lines
}

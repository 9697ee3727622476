package drain

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/workload"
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
	// lastWarnings hold only if this is the last decision.
	warnings, lastWarnings []Warning
	stop                   error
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
		if want := treatmentOf(node); want.changeOf(node, l.key) != nil {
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
		t := l.tallyOf(ref)
		if t.gone {
			delete(d.counts, ref)
		}
		if t.silent {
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

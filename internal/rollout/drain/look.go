package drain

import (
	"fmt"
	"slices"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/workload"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/placement"
)

// probation is how long a pod that has crashed on a new Node does not count. One that keeps crashing is Ready now and then.
const probation = time.Minute

// look is all that a decision goes by. Its methods change none of it.
type look struct {
	Settings
	Nodes
	*memory
	view *workload.View
	now  time.Time
	key  string
	// counts are this rollout's, and others those of rollouts that are unfinished beside it.
	counts, others counts

	leaving, later set
	room           *placement.Cluster
	tallies        map[workload.Ref]*tally
}

// tally is how one workload is doing.
type tally struct {
	workload.Ref
	wanted int
	// ready counts the pods that are Ready and not being evicted, and available those that have been for minReadySeconds.
	ready, available int
	// excused counts the pods that cannot be Ready until a machine of this rollout has gone.
	excused int
	// unready is one of the rest.
	unready *workload.Pod
	// relapsed is one that is Ready again after a crash, and stuck one that cannot end on its dead Node.
	relapsed, stuck *workload.Pod
	// homeless says that it has a pod with nowhere to go, which on_no_room allows.
	homeless bool
	// silent says that its owner has stopped starting pods.
	silent bool
	// gone says that it has been deleted, as far as can be told.
	gone           bool
	changesBudgets bool
}

func (t *tally) isWhole() bool { return t.available >= t.wanted }

// holdsUp reports whether the rollout must wait for the workload.
func (t *tally) holdsUp() bool { return t.available+t.excused < t.wanted && !t.homeless && !t.silent }

func (t *tally) String() string {
	line := fmt.Sprintf("%s has %d of %d pods Ready", t.Ref, t.available, t.wanted)
	switch {
	case t.unready != nil:
		return fmt.Sprintf("%s; pod %s is %s", line, t.unready, t.unready.Trouble)
	case t.relapsed != nil:
		return fmt.Sprintf("%s; pod %s has crashed on Node %s", line, t.relapsed, t.relapsed.Node)
	case t.ready > t.available:
		return line + " for its minReadySeconds"
	}
	return line + ", and none is starting"
}

func (l *look) tallyOf(ref workload.Ref) *tally {
	if t := l.tallies[ref]; t != nil {
		return t
	}
	t, controller := &tally{Ref: ref}, l.view.Controller(ref)
	l.tallies[ref] = t
	pods := l.view.PodsOf(ref)
	slices.SortFunc(pods, byName)
	for _, pod := range pods {
		l.count(t, controller, pod)
	}

	var met bool
	t.wanted, met = l.counts[ref]
	if !met {
		t.wanted = max(t.ready, l.others[ref])
	}
	switch {
	case controller != nil:
		t.wanted = min(t.wanted, controller.Replicas)
	case isWatched(ref) && !slices.ContainsFunc(pods, func(pod *workload.Pod) bool { return !pod.Terminating }):
		t.wanted, t.gone = 0, true
	case !isWatched(ref):
		t.silent = met && !t.isWhole() && l.now.Sub(l.idleSince[ref]) >= ownerPatience
		t.gone = t.silent && len(pods) == 0
	}
	t.changesBudgets = ref.IsCustom() && l.mayChangeBudgets(t, pods)
	return t
}

// mayChangeBudgets is for an operator that moves pods from one budget to another, as in a switch-over. For a moment
// both can then allow an eviction, or all the pods that exist can be under one of them, so max_unavailable holds too.
func (l *look) mayChangeBudgets(t *tally, pods []*workload.Pod) bool {
	budgets, covered := set{}, 0
	for budget := range l.view.BudgetsIn(t.Namespace) {
		if budget.Owner == t.Ref {
			budgets[budget.Name] = true
		}
	}
	for _, pod := range pods {
		for _, budget := range l.view.BudgetsOf(pod) {
			budgets[budget.Name] = true
			covered++
		}
	}
	return len(budgets) > 1 || covered < t.wanted
}

func isWatched(ref workload.Ref) bool {
	return ref.Kind == workload.Deployment || ref.Kind == workload.ReplicaSet || ref.Kind == workload.StatefulSet
}

func (l *look) count(t *tally, controller *workload.Controller, pod *workload.Pod) {
	request, dead := l.requests[pod.UID], l.isDead(pod.Node)
	switch {
	case pod.Finished, isReleased(pod), l.released[pod.UID]:
	case pod.Terminating, request.accepted:
		// Only a ReplicaSet replaces a pod before it has ended, which on a dead Node it never does.
		if dead && pod.Controller.Kind != workload.ReplicaSet {
			t.stuck = pod
			t.excused++
		}
	case request.inDoubt():
	case pod.Ready && !dead:
		t.ready++
		switch {
		case l.hasRelapsed(pod) && l.now.Sub(l.relapsedAt[pod.UID]) < min(probation, l.Timeout/3):
			t.relapsed = pod
		case controller == nil || controller.MinReady == 0 || l.now.Sub(pod.ReadySince) >= controller.MinReady:
			t.available++
		}
	case l.isStranded(pod):
		t.excused++
	default:
		t.unready = pod
		t.homeless = t.homeless || (pod.Node == "" && l.OnNoRoom == ContinueOnNoRoom && l.room.Fits(pod).Answer == placement.No)
	}
}

// hasRelapsed reports whether a pod has been Ready on a new Node, and has stopped being so.
func (l *look) hasRelapsed(pod *workload.Pod) bool {
	return !l.relapsedAt[pod.UID].IsZero() && l.isNew(pod.Node)
}

func (l *look) isDead(name string) bool {
	node := l.view.Node(name)
	return node != nil && node.Dead
}

// isStranded reports whether a pod serves nothing on a Node that will go. One that is only starting on a later Node does not count.
func (l *look) isStranded(pod *workload.Pod) bool {
	dead := l.isDead(pod.Node)
	return (!pod.Ready || dead) && (l.leaving[pod.Node] || (l.later[pod.Node] && (dead || l.stranded[pod.UID])))
}

// short has a line for each workload that the rollout has met and must wait for.
func (l *look) short() (lines []string) {
	for _, ref := range l.counts.sorted() {
		if t := l.tallyOf(ref); t.holdsUp() {
			lines = append(lines, t.String())
		}
	}
	return lines
}

// leavingNodes are those that still exist.
func (l *look) leavingNodes() (nodes []*workload.Node) {
	for _, name := range l.Leaving {
		if node := l.view.Node(name); node != nil {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

// isYounger reports whether a Node joined after all that are leaving. A delete knows of no successors, and goes by that.
func (l *look) isYounger(node *workload.Node) bool {
	old := l.leavingNodes()
	return len(old) > 0 && !l.later[node.Name] && !slices.ContainsFunc(old, func(n *workload.Node) bool { return !node.Created.After(n.Created) })
}

// isNew reports whether a Node is capacity that the rollout has added.
func (l *look) isNew(name string) bool {
	node := l.view.Node(name)
	return node != nil && !l.leaving[name] && (slices.Contains(l.Successors, name) || markOf(node).Pinned || l.isYounger(node))
}

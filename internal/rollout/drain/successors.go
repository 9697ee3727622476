package drain

import (
	"errors"
	"fmt"
	"slices"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/workload"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/placement"
)

// ErrSuccessorLost ends a retirement whose leaving Nodes are no longer replaced.
var ErrSuccessorLost = errors.New("a new Node has gone, or is no longer Ready")

func (l *look) hasLostSuccessor() bool {
	return slices.ContainsFunc(l.Successors, func(name string) bool {
		node := l.view.Node(name)
		return node == nil || !node.Ready
	})
}

// unusableSuccessors has a line for each that takes no pods.
func (l *look) unusableSuccessors() (lines []string) {
	for _, name := range l.Successors {
		node := l.view.Node(name)
		if l.Back && !IsCordonedByUs(node) {
			continue
		}
		if why := node.Unusable(l.StartupTaints); why != "" {
			lines = append(lines, "Node "+name+" "+why)
		}
	}
	return lines
}

// unreadyDaemonSets has a line for each DaemonSet that is Ready on a leaving Node, and belongs on a new one where it is not.
func (l *look) unreadyDaemonSets() (lines []string) {
	if l.Back {
		return nil
	}
	needed := counts{}
	for _, node := range l.leavingNodes() {
		for pod := range l.view.PodsOn(node.Name) {
			if pod.Controller.Kind == workload.DaemonSet && pod.Serving() {
				needed[pod.Controller]++
			}
		}
	}
	if len(needed) == 0 {
		return nil
	}
	for _, node := range l.nodesToBeFilled() {
		own := map[workload.Ref]*workload.Pod{}
		for pod := range l.view.PodsOn(node.Name) {
			if known := own[pod.Controller]; known == nil || !known.Serving() {
				own[pod.Controller] = pod
			}
		}
		for _, ref := range needed.sorted() {
			daemonSet, pod := l.view.Controller(ref), own[ref]
			switch {
			case daemonSet == nil, pod != nil && pod.Serving():
			case pod != nil:
				lines = append(lines, fmt.Sprintf("%s is not Ready on Node %s: pod %s is %s", ref, node.Name, pod, pod.Trouble))
			case placement.RunsOn(daemonSet, node):
				lines = append(lines, fmt.Sprintf("%s has no pod on Node %s yet", ref, node.Name))
			}
		}
	}
	slices.Sort(lines)
	return lines
}

// nodesToBeFilled are the successors or, where none are known, the younger Nodes that serve nothing yet.
func (l *look) nodesToBeFilled() (nodes []*workload.Node) {
	for _, name := range l.Successors {
		nodes = append(nodes, l.view.Node(name))
	}
	if len(nodes) > 0 {
		return nodes
	}
	for node := range l.view.Nodes() {
		if node.Unusable(l.StartupTaints) == "" && l.isYounger(node) && !slices.ContainsFunc(PodsToMove(l.view, node.Name), (*workload.Pod).Serving) {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

package drain

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/workload"
)

// replacementPatience is how long an owner may go without a starting pod before
// we conclude that it will make none, as when it has been scaled down meanwhile.
const replacementPatience = 10 * time.Second

// moves reports whether a drain evicts the pod. A DaemonSet's would only come back.
func moves(pod workload.Pod) bool {
	ofDaemonSet := pod.Controller.Kind == workload.DaemonSet
	return !pod.Mirror && !pod.Finished && !ofDaemonSet
}

// isReplaced reports whether a drain waits for the pod's replacement. A Job may need none.
func isReplaced(pod workload.Pod) bool {
	return pod.Controller.Name != "" && pod.Controller.Kind != "Job"
}

func isServing(pod workload.Pod) bool { return pod.Ready && !pod.Terminating }

func isStarting(pod workload.Pod) bool { return !pod.Ready && !pod.Terminating && !pod.Finished }

// batch is the pods of the Nodes that are drained together.
type batch struct {
	// leaving has the UIDs of the pods that must go.
	leaving map[string]bool
	// deadNodes cannot report that a pod has ended.
	deadNodes map[string]bool
	// owners are by UID.
	owners map[string]*owner
}

// owner is a controller whose pods must be Ready again. It is part of a Node's [mark].
type owner struct {
	UID         string `json:"uid"`
	Kind        string `json:"kind"`
	Namespace   string `json:"namespace"`
	Name        string `json:"name"`
	ReadyBefore int    `json:"ready"`

	// node is where it had a pod, and busyAt is when it last had one that was leaving or starting.
	node   string
	busyAt time.Time
}

// ownersOn gives the owners of the pods that must go, and those that a killed drain was waiting for.
func ownersOn(nodes []workload.Node, leaving []workload.Pod) map[string]*owner {
	owners := map[string]*owner{}
	for _, pod := range leaving {
		if c := pod.Controller; isReplaced(pod) {
			owners[c.String()] = &owner{UID: c.String(), Kind: c.Kind, Namespace: pod.Namespace, Name: c.Name, node: pod.Node}
		}
	}
	for _, node := range nodes {
		for _, recorded := range markOf(node).Owners {
			recorded.node = node.Name
			owners[recorded.UID] = &recorded
		}
	}
	return owners
}

// newBatch takes the pods that must go, their owners, and all pods of their namespaces.
func newBatch(nodes []workload.Node, leaving []workload.Pod, owners map[string]*owner, all []workload.Pod, now time.Time) *batch {
	b := &batch{leaving: map[string]bool{}, deadNodes: map[string]bool{}, owners: owners}
	for _, node := range nodes {
		b.deadNodes[node.Name] = !node.Ready
	}
	for _, pod := range leaving {
		b.leaving[pod.UID] = true
	}
	ready := map[string]int{}
	for _, pod := range all {
		if isServing(pod) && !b.deadNodes[pod.Node] {
			ready[pod.Controller.String()]++
		}
	}
	for uid, o := range owners {
		o.ReadyBefore, o.busyAt = max(o.ReadyBefore, ready[uid]), now
	}
	return b
}

// ownersToRecord gives each owner to one of the Nodes.
func (b *batch) ownersToRecord(node string) (owners []owner) {
	for _, uid := range slices.Sorted(maps.Keys(b.owners)) {
		if o := b.owners[uid]; o.node == node {
			owners = append(owners, *o)
		}
	}
	return owners
}

// verdict is what one look at the pods leaves to do. With nothing in it, the batch is drained.
type verdict struct {
	evict []workload.Pod
	// waits has a line for each pod or owner that only needs time.
	waits []string
}

func (v verdict) done() bool { return len(v.evict)+len(v.waits) == 0 }

// judge decides from the pods alone.
func (b *batch) judge(all []workload.Pod, now time.Time) verdict {
	var v verdict
	var critical []workload.Pod
	ordinaryLeft := false
	ready, starting := map[string]int{}, map[string]workload.Pod{}
	for _, pod := range all {
		stays := !b.leaving[pod.UID]
		if o := b.owners[pod.Controller.String()]; o != nil && (isStarting(pod) || !stays) && !b.deadNodes[pod.Node] {
			o.busyAt = now
		}
		switch {
		case stays && isServing(pod):
			ready[pod.Controller.String()]++
		case stays && isStarting(pod):
			starting[pod.Controller.String()] = pod
		case stays, pod.Finished, pod.Terminating && b.deadNodes[pod.Node]:
		case pod.Terminating:
			v.waits, ordinaryLeft = append(v.waits, fmt.Sprintf("pod %s is still terminating", pod)), ordinaryLeft || !isCritical(pod)
		case isCritical(pod):
			critical = append(critical, pod)
		default:
			v.evict, ordinaryLeft = append(v.evict, pod), true
		}
	}
	unevicted := map[string]bool{}
	for _, pod := range slices.Concat(v.evict, critical) {
		unevicted[pod.Controller.String()] = true
	}
	if !ordinaryLeft {
		v.evict = critical
	}
	for uid, o := range b.owners {
		pod, isComing := starting[uid]
		// Skip an owner whose only missing pods are still to be evicted: those pods have their own lines.
		if ready[uid] >= o.ReadyBefore || now.Sub(o.busyAt) >= replacementPatience || (unevicted[uid] && !isComing) {
			continue
		}
		line := fmt.Sprintf("%s %s/%s has %d Ready pods elsewhere, and had %d", o.Kind, o.Namespace, o.Name, ready[uid], o.ReadyBefore)
		if isComing {
			line += fmt.Sprintf("; pod %s is %s", pod, pod.Trouble)
		}
		v.waits = append(v.waits, line)
	}
	slices.Sort(v.waits)
	return v
}

func isCritical(pod workload.Pod) bool {
	return pod.Spec != nil && pod.Spec.Priority != nil && *pod.Spec.Priority >= 2_000_000_000
}

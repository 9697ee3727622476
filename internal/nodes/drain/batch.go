package drain

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/workload"
)

// replacementPatience is how long an owner may go without a starting pod before
// we conclude that it will make none, as when it has been scaled down meanwhile.
const replacementPatience = 10 * time.Second

// moves reports whether a drain evicts the pod. A DaemonSet's would only come back.
func moves(pod workload.Pod) bool {
	return !pod.Mirror && !pod.Finished && !(pod.Controller.Kind == "DaemonSet" && strings.HasPrefix(pod.Controller.APIVersion, "apps/"))
}

// isReplaced reports whether a drain waits for the pod's replacement. A Job may need none.
func isReplaced(pod workload.Pod) bool {
	return pod.Controller.UID != "" && pod.Controller.Kind != "Job"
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

type owner struct {
	name        string
	readyBefore int
	// busyAt is when it last had a pod that was leaving or starting.
	busyAt time.Time
}

// newBatch takes the pods that must go, and all pods of their namespaces.
func newBatch(nodes []workload.Node, leaving, all []workload.Pod, now time.Time) *batch {
	b := &batch{leaving: map[string]bool{}, deadNodes: map[string]bool{}, owners: map[string]*owner{}}
	for _, node := range nodes {
		b.deadNodes[node.Name] = !node.Ready
	}
	for _, pod := range leaving {
		if b.leaving[pod.UID] = true; isReplaced(pod) {
			b.owners[pod.Controller.UID] = &owner{name: pod.Controller.Kind + " " + pod.Namespace + "/" + pod.Controller.Name, busyAt: now}
		}
	}
	for _, pod := range all {
		if o := b.owners[pod.Controller.UID]; o != nil && isServing(pod) && !b.deadNodes[pod.Node] {
			o.readyBefore++
		}
	}
	return b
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
		if o := b.owners[pod.Controller.UID]; o != nil && (isStarting(pod) || !stays) && !b.deadNodes[pod.Node] {
			o.busyAt = now
		}
		switch {
		case stays && isServing(pod):
			ready[pod.Controller.UID]++
		case stays && isStarting(pod):
			starting[pod.Controller.UID] = pod
		case stays, pod.Finished, pod.Terminating && b.deadNodes[pod.Node]:
		case pod.Terminating:
			v.waits, ordinaryLeft = append(v.waits, fmt.Sprintf("pod %s is still terminating", pod)), ordinaryLeft || !pod.Critical
		case pod.Critical:
			critical = append(critical, pod)
		default:
			v.evict, ordinaryLeft = append(v.evict, pod), true
		}
	}
	if !ordinaryLeft {
		v.evict = critical
	}
	for uid, o := range b.owners {
		if ready[uid] >= o.readyBefore || now.Sub(o.busyAt) >= replacementPatience {
			continue
		}
		line := fmt.Sprintf("%s has %d Ready pods elsewhere, and had %d", o.name, ready[uid], o.readyBefore)
		if pod, ok := starting[uid]; ok {
			line += fmt.Sprintf("; pod %s is %s", pod, pod.Trouble)
		}
		v.waits = append(v.waits, line)
	}
	slices.Sort(v.waits)
	return v
}

// stillStarting names the replacements that a killed drain may have set off, among the pods of these owners.
func stillStarting(leaving, all []workload.Pod, since time.Time) (lines []string) {
	owners := map[string]bool{}
	for _, pod := range leaving {
		owners[pod.Controller.UID] = isReplaced(pod)
	}
	for _, pod := range all {
		if owners[pod.Controller.UID] && isStarting(pod) && !pod.Created.Before(since) {
			lines = append(lines, fmt.Sprintf("pod %s is %s", pod, pod.Trouble))
		}
	}
	return lines
}

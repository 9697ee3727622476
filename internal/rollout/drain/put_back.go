package drain

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/workload"
)

// putBackLimit is short, since the apply has failed already.
const putBackLimit = 2 * time.Minute

// PutBack mends what a failed retirement has broken. It evicts the replacements that are not Ready on the new
// Nodes, which are cordoned meanwhile, so that they start on the old ones again. Call [Drain.Undo] afterwards.
func (m *Move) PutBack(ctx context.Context) error {
	limit := min(putBackLimit, max(m.d.Timeout, interruptedUndoLimit))
	ctx, cancel := context.WithTimeoutCause(ctx, limit, &client.TimeoutError{Limit: limit})
	defer cancel()
	shunned, mending := set{}, map[workload.Ref]bool{}
	return m.d.poll(ctx, saying("putting pods back"), func(ctx context.Context) ([]string, <-chan struct{}, error) {
		var next *decision
		changed, err := m.look(ctx, func(l *look) {
			broken := l.brokenOnNewNodes(m.d.removed)
			for _, pod := range broken {
				shunned[pod.Node], mending[WorkloadOf(l.view, pod)] = true, true
			}
			next = l.decideToPutBack(broken, shunned, mending, m.d.removed)
		})
		if err != nil {
			return nil, nil, err
		}
		if err := m.d.treat(ctx, next.edits); err != nil {
			return nil, nil, err
		}
		return next.holdups, changed, m.evict(ctx, next.evict)
	})
}

// oldNodes are those of the object that pods can go back to.
func (l *look) oldNodes(removed set) (nodes []*workload.Node) {
	for _, name := range slices.Concat(l.Leaving, l.Later) {
		if node := l.view.Node(name); node != nil && node.Ready && !removed[name] {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

// brokenOnNewNodes gives the pods there that a moved workload is short of, or that keep crashing.
func (l *look) brokenOnNewNodes(removed set) (broken []*workload.Pod) {
	if l.Back || len(l.oldNodes(removed)) == 0 {
		return nil
	}
	for _, ref := range l.counts.sorted() {
		for _, pod := range l.view.PodsOf(ref) {
			isBroken := (!pod.Ready || l.hasRelapsed(pod)) && !l.tallyOf(ref).isWhole()
			if isBroken && Moves(pod) && !pod.Terminating && !l.requests[pod.UID].accepted && l.isNew(pod.Node) {
				broken = append(broken, pod)
			}
		}
	}
	return broken
}

func (l *look) decideToPutBack(broken []*workload.Pod, shunned set, mending map[workload.Ref]bool, removed set) *decision {
	d := &decision{remaining: set{}}
	if len(mending) == 0 {
		return d
	}
	wanted := map[*workload.Node]treatment{}
	for _, name := range slices.Concat(l.Successors, l.Staying, slices.Collect(maps.Keys(shunned))) {
		if l.isNew(name) {
			node := l.view.Node(name)
			wanted[node] = treatment{Cordoned: true, Pinned: markOf(node).Pinned}
		}
	}
	for _, node := range l.oldNodes(removed) {
		wanted[node] = treatment{}
	}
	for node, want := range wanted {
		if want.changeOf(node, l.key) != nil {
			d.edits = append(d.edits, edit{node, want})
			d.waitFor("Node %s has not been changed yet", node.Name)
		}
	}
	if len(d.edits) > 0 {
		return d
	}

	for _, pod := range broken {
		if pod.Ready {
			d.waitFor("pod %s keeps crashing, and is evicted when it next does", pod)
		} else {
			l.ask(d, pod)
		}
	}
	for _, ref := range l.counts.sorted() {
		if t := l.tallyOf(ref); mending[ref] && !t.isWhole() {
			d.waitFor("%s", t)
		}
	}
	return d
}

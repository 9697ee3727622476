package drain

import (
	"context"
	"encoding/json"

	"golang.org/x/sync/errgroup"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/workload"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/marks"
)

const (
	loadBalancerLabel = "node.kubernetes.io/exclude-from-external-load-balancers"
	callsInFlight     = 8
)

// mark is the value of [marks.NodeDrain], as JSON.
type mark struct {
	Cordoned bool `json:"cordoned,omitempty"`
	Excluded bool `json:"excluded,omitempty"`
	// Owners are set before the first eviction, since an empty Node no longer shows whose pods it had.
	Owners []owner `json:"owners,omitempty"`
}

// IsMarked reports whether a drain of ours has touched the Node, and has not been undone.
func IsMarked(node workload.Node) bool { return node.Annotations[marks.NodeDrain] != "" }

func markOf(node workload.Node) (m mark) {
	_ = json.Unmarshal([]byte(node.Annotations[marks.NodeDrain]), &m) // A garbled mark reads as empty, so we lift nothing that may be someone else's.
	return m
}

// put stores the mark in our copy of a Node, and returns the change that stores it on the server.
func (m mark) put(node *workload.Node) workload.NodeChange {
	text, _ := json.Marshal(m)                                          // Encoding this struct cannot fail.
	node.Annotations = map[string]string{marks.NodeDrain: string(text)} // Copy the map, since other callers share the list.
	return workload.NodeChange{Annotations: map[string]*string{marks.NodeDrain: new(string(text))}}
}

// cordon records the cordon as ours, unless the Node was cordoned already.
func cordon(node *workload.Node) workload.NodeChange {
	m := markOf(*node)
	m.Cordoned = m.Cordoned || !node.Unschedulable
	change := m.put(node)
	change.Unschedulable = new(true)
	return change
}

// beginEmptying takes a Node out of load balancers, and records what its drain waits for.
func (b *batch) beginEmptying(node *workload.Node) workload.NodeChange {
	_, excluded := node.Labels[loadBalancerLabel]
	m := markOf(*node)
	m.Excluded, m.Owners = m.Excluded || !excluded, b.ownersToRecord(node.Name)
	change := m.put(node)
	if !excluded {
		change.Labels = map[string]*string{loadBalancerLabel: new("fleetpool")}
	}
	return change
}

// Lift undoes what the marks on these Nodes record.
func Lift(ctx context.Context, cluster Cluster, nodes []workload.Node) error {
	return each(nodes, func(node *workload.Node) error {
		if !IsMarked(*node) {
			return nil
		}
		m, change := markOf(*node), workload.NodeChange{Annotations: map[string]*string{marks.NodeDrain: nil}}
		if m.Cordoned {
			change.Unschedulable = new(false)
		}
		if m.Excluded {
			change.Labels = map[string]*string{loadBalancerLabel: nil}
		}
		return cluster.ChangeNode(ctx, *node, change)
	})
}

// each works on every item, several at a time, and returns the first failure.
func each[T any](items []T, work func(*T) error) error {
	var group errgroup.Group
	group.SetLimit(callsInFlight)
	for i := range items {
		group.Go(func() error { return work(&items[i]) })
	}
	return group.Wait()
}

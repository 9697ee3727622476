package drain

import (
	"context"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/workload"
)

const (
	// Mark is the annotation that says what we did to a Node, so that we undo that and no more.
	// Its value is the time at which the drain began, followed by any of the two words below.
	Mark = "fleetpool-drain"

	didCordon  = "cordon"
	didExclude = "exclude"

	loadBalancerLabel = "node.kubernetes.io/exclude-from-external-load-balancers"
	callsInFlight     = 8
)

// IsMarked reports whether a drain of ours has touched the Node, and has not been undone.
func IsMarked(node workload.Node) bool { return node.Annotations[Mark] != "" }

func markOf(node workload.Node) []string { return strings.Fields(node.Annotations[Mark]) }

// markedAt is the zero time for a Node that we have not touched.
func markedAt(node workload.Node) time.Time {
	first, _, _ := strings.Cut(node.Annotations[Mark], " ")
	at, _ := time.Parse(time.RFC3339, first)
	return at
}

// withDeed adds to a Node's mark, and returns the change that records it.
func withDeed(node *workload.Node, deed string, now time.Time) workload.NodeChange {
	mark := markOf(*node)
	if len(mark) == 0 {
		mark = []string{now.UTC().Format(time.RFC3339)}
	}
	if deed != "" && !slices.Contains(mark, deed) {
		mark = append(mark, deed)
	}
	text := strings.Join(mark, " ")
	node.Annotations = map[string]string{Mark: text} // Not the list's own map, which others share.
	return workload.NodeChange{Annotations: map[string]*string{Mark: &text}}
}

// cordon claims no cordon that someone else has set.
func cordon(node *workload.Node, now time.Time) workload.NodeChange {
	if node.Unschedulable {
		return withDeed(node, "", now)
	}
	change := withDeed(node, didCordon, now)
	change.Unschedulable = new(true)
	return change
}

func excludeFromLoadBalancers(node *workload.Node, now time.Time) workload.NodeChange {
	if _, excluded := node.Labels[loadBalancerLabel]; excluded {
		return withDeed(node, "", now)
	}
	change := withDeed(node, didExclude, now)
	change.Labels = map[string]*string{loadBalancerLabel: new("fleetpool")}
	return change
}

// Lift undoes what the marks on these Nodes record.
func Lift(ctx context.Context, cluster Cluster, nodes []workload.Node) error {
	return each(nodes, func(node *workload.Node) error {
		if !IsMarked(*node) {
			return nil
		}
		change := workload.NodeChange{Annotations: map[string]*string{Mark: nil}}
		if slices.Contains(markOf(*node), didCordon) {
			change.Unschedulable = new(false)
		}
		if slices.Contains(markOf(*node), didExclude) {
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

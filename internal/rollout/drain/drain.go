// Package drain moves the pods off Nodes that are about to go, and harms no workload in doing so.
// Each step is a pure decision over a live view of the cluster. What a rerun needs
// is in the cluster: a mark on each Node that we changed, and the workloads' counts on a Lease.
package drain

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/workload"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/report/progress"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/placement"
)

const (
	// Looks are at least minPause apart however busy the cluster is, and at most maxPause however quiet.
	minPause, maxPause = 25 * time.Millisecond, 500 * time.Millisecond
)

// Cluster is the part of [workload.Client] that a drain uses.
type Cluster interface {
	Look(ctx context.Context, read func(*workload.View)) (changed <-chan struct{}, _ error)
	PodsOn(ctx context.Context, node string) ([]*workload.Pod, error)
	NodeNamed(ctx context.Context, name string) (*workload.Node, error)
	EditNode(ctx context.Context, node *workload.Node, edit func(*workload.Node) *workload.NodeChange) error
	ChangePod(ctx context.Context, pod *workload.Pod, change workload.Metadata) error
	Evict(ctx context.Context, pod *workload.Pod, quick bool) error
	Missing(ctx context.Context, rights []workload.Right) ([]workload.Right, error)
	TakeTurn(ctx context.Context) (workload.Turn, error)
	Notes(ctx context.Context) (map[string]string, error)
	SetNote(ctx context.Context, key, text string) error
}

// Warning is something that the user should know of a drain that went on.
type Warning struct{ Summary, Detail string }

// Drain is one run of a rollout, as far as it concerns the cluster.
type Drain struct {
	Settings
	Cluster Cluster
	// Key names the rollout in the cluster, and is the same in each of its runs. It is valid in an annotation's key.
	Key string
	// Subject reads like "node pool a/b".
	Subject string
	// Gate, if set, is asked at each look while pods move and soak. A holdup stops the evictions for now, and an error for good.
	Gate func() (holdup string, _ error)

	Warnings []Warning

	// stored is the text of the counts as the cluster has it.
	counts, others counts
	stored         string
	movedAt        map[workload.Ref]time.Time
	// known has the object's Nodes, edited has the copy that each was last changed from, and removed those whose machines are going.
	known, removed set
	edited         map[string]*workload.Node
	// outlive says that those machines go on running.
	outlive bool
	// lacked has the rights that the login lacks for the whole cluster, and may have in the namespaces that matter.
	lacked []workload.Right
}

// Start checks the login's rights and reads the cluster. It changes nothing.
func (d *Drain) Start(ctx context.Context) error {
	d.counts, d.known, d.removed, d.edited = counts{}, set{}, set{}, map[string]*workload.Node{}
	d.movedAt = map[workload.Ref]time.Time{}
	namespaced := []workload.Right{workload.EvictsPods}
	if d.StartFirst {
		namespaced = append(namespaced, workload.ChangesPods)
	}
	var err error
	d.lacked, err = d.Cluster.Missing(ctx, slices.Concat(workload.RightsToLook(), []workload.Right{workload.EditsNodes}, namespaced, workload.RightsToTakeTurns()))
	if err != nil {
		return err
	}
	if slices.ContainsFunc(d.lacked, func(right workload.Right) bool { return !slices.Contains(namespaced, right) }) {
		return blockedBy(nil, linesOf(d.lacked)...)
	}
	return d.loadCounts(ctx)
}

func linesOf(missing []workload.Right) (lines []string) {
	for _, right := range missing {
		lines = append(lines, "the login lacks the permission "+right.String())
	}
	return lines
}

// Check names, all at once, whatever would stop the drain of these Nodes for good. It changes nothing.
// The change says where their pods could go; with nil that is not known yet.
func (d *Drain) Check(ctx context.Context, nodes Nodes, change *placement.Change) error {
	listed := setOf(nodes.Leaving, nodes.Later, nodes.Successors, nodes.Staying)
	maps.Copy(d.known, listed)
	var found []Finding
	var rights []workload.Right
	_, err := d.Cluster.Look(ctx, func(view *workload.View) {
		d.counts.takeFromMarks(view, listed)
		var room *placement.Cluster
		if change != nil {
			room = placement.New(view, WithCordons(view, *change, nodes))
		}
		found = d.Findings(view, nodes.Leaving, room, time.Now())
		rights = inNamespacesOf(view, nodes.Leaving, d.lacked)
	})
	if err != nil {
		return err
	}
	missing, err := d.Cluster.Missing(ctx, rights)
	if err != nil {
		return err
	}
	return blockedBy(found, linesOf(missing)...)
}

// WithCordons adds what a retirement does to its Nodes before any pod moves.
func WithCordons(view *workload.View, change placement.Change, nodes Nodes) placement.Change {
	change.Cordoned = slices.Concat(change.Cordoned, nodes.Leaving)
	change.Uncordoned = slices.Clone(change.Uncordoned)
	for _, name := range slices.Concat(nodes.Successors, nodes.Staying, nodes.Later) {
		if node := view.Node(name); node != nil && IsCordonedByUs(node) {
			change.Uncordoned = append(change.Uncordoned, name)
		}
	}
	return change
}

func inNamespacesOf(view *workload.View, nodes []string, rights []workload.Right) (narrowed []workload.Right) {
	if len(rights) == 0 {
		return nil
	}
	namespaces := set{}
	for _, node := range nodes {
		for _, pod := range PodsToMove(view, node) {
			namespaces[pod.Namespace] = true
		}
	}
	for _, namespace := range slices.Sorted(maps.Keys(namespaces)) {
		for _, right := range rights {
			right.Namespace = namespace
			narrowed = append(narrowed, right)
		}
	}
	return narrowed
}

func (d *Drain) warn(warnings ...Warning) {
	for _, warning := range warnings {
		if !slices.Contains(d.Warnings, warning) {
			d.Warnings = append(d.Warnings, warning)
		}
	}
}

// treat passes over a Node whose last change the view does not show yet.
func (d *Drain) treat(ctx context.Context, edits []edit) error {
	edits = slices.DeleteFunc(slices.Clone(edits), func(e edit) bool { return d.edited[e.node.Name] == e.node })
	for _, e := range edits {
		d.edited[e.node.Name], d.known[e.node.Name] = e.node, true
	}
	err := treat(ctx, d.Cluster, d.Key, edits)
	if err != nil {
		for _, e := range edits {
			d.edited[e.node.Name] = nil
		}
	}
	return err
}

// heldError is a wait that ended while these things held it up.
type heldError struct {
	cause   error
	holdups []string
}

func (e *heldError) Error() string {
	if len(e.holdups) == 0 {
		return e.cause.Error()
	}
	return fmt.Sprintf("%s, because:%s", e.cause, bullets(e.holdups))
}

func (e *heldError) Unwrap() error { return e.cause }

// step is one pass of a wait. It has finished once it names no holdup.
type step func(ctx context.Context) (holdups []string, changed <-chan struct{}, _ error)

// poll repeats a step at each change of the cluster. A cluster that cannot be reached is one more holdup.
func (d *Drain) poll(ctx context.Context, status func() string, next step) error {
	reporter := progress.Start(ctx, d.Subject)
	defer reporter.Stop()
	var last []string
	for {
		holdups, changed, err := next(ctx)
		if last == nil { // Only a first pass is believed although it may have been cut short.
			last = holdups
		}
		switch {
		case err == nil && len(holdups) == 0:
			return nil
		case ctx.Err() != nil:
			return &heldError{client.Stopped(ctx), last}
		case workload.Unreachable(err):
			holdups, changed = []string{err.Error()}, nil
		case err != nil:
			return err
		}
		last = holdups
		reporter.Report(status() + ": " + last[0])
		_ = client.Sleep(ctx, minPause) // The select below notices an ended ctx.
		select {
		case <-changed:
		case <-time.After(maxPause - minPause):
		case <-ctx.Done():
			return &heldError{client.Stopped(ctx), last}
		}
	}
}

func saying(status string) func() string { return func() string { return status } }

func (d *Drain) withTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, d.Timeout, &client.TimeoutError{Limit: d.Timeout, Setting: "nodes.drain.timeout"})
}

// ranOut reports whether a wait under ctx ended by the drain's own timeout.
func ranOut(ctx context.Context, err error) bool {
	return ctx.Err() == nil && errors.As(err, new(*heldError)) && errors.Is(err, context.DeadlineExceeded)
}

// Package drain moves the pods off Nodes that are about to go, within their disruption
// budgets. All that a rerun needs to know is in a mark on each Node.
package drain

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/workload"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/report/progress"
)

const (
	// minPause is short, because under a budget each pod waits for the one before it.
	minPause, maxPause = 150 * time.Millisecond, 5 * time.Second
	// maxRounds allows for an autoscaler that adds Nodes to a pool while it is drained.
	maxRounds = 10
	// maxNamespaces is how many lists of one namespace are cheaper than one of all.
	maxNamespaces = 4
	// undoLimit is how long undoing may go on after a timeout or Ctrl-C.
	undoLimit = 15 * time.Second
)

// Settings are the drain block.
type Settings struct {
	// Timeout is for each batch of Nodes.
	Timeout           time.Duration
	ContinueOnTimeout bool
	BatchSize         int
	EvictUnmanaged    bool
}

// Cluster is the part of [workload.Client] that a drain uses.
type Cluster interface {
	PodsOn(ctx context.Context, node string) ([]workload.Pod, error)
	PodsIn(ctx context.Context, namespace string) ([]workload.Pod, error)
	Evict(ctx context.Context, pod workload.Pod, how workload.Eviction) error
	MayChangeNode(ctx context.Context, node workload.Node) error
	ChangeNode(ctx context.Context, node workload.Node, change workload.NodeChange) error
	TakeTurn(ctx context.Context) (end func(), _ error)
}

// Drain empties some Nodes of one cluster.
type Drain struct {
	Settings
	Cluster Cluster
	// Subject reads like "node pool a/b".
	Subject string
	// Nodes lists the Nodes that will go, as they are now.
	Nodes func(context.Context) ([]workload.Node, error)

	// Warnings has one entry for each batch that timed out under ContinueOnTimeout.
	Warnings []string
	touched  []workload.Node
	drained  int
}

// Run returns when the pods have moved. The Nodes stay cordoned, also after a failure, until [Drain.Undo].
func (d *Drain) Run(ctx context.Context) error {
	for range maxRounds {
		nodes, err := d.Nodes(ctx)
		if err != nil {
			return err
		}
		nodes = slices.DeleteFunc(slices.Clone(nodes), func(node workload.Node) bool {
			return slices.ContainsFunc(d.touched, func(done workload.Node) bool { return done.UID == node.UID })
		})
		if len(nodes) == 0 {
			return nil
		}
		if err := d.round(ctx, nodes); err != nil {
			return err
		}
	}
	return errors.New("new Nodes keep joining while the others are drained")
}

// Cordon is the first part of [Drain.Run] alone, for Nodes that will be drained later.
func (d *Drain) Cordon(ctx context.Context) error {
	nodes, err := d.Nodes(ctx)
	if err == nil && len(nodes) > 0 {
		_, err = d.checkAndCordon(ctx, nodes)
	}
	return err
}

// Undo lifts our cordons and labels from the Nodes that stay. It runs even if ctx has ended.
func (d *Drain) Undo(ctx context.Context, stays func(workload.Node) bool) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), undoLimit)
	defer cancel()
	return Lift(ctx, d.Cluster, slices.DeleteFunc(slices.Clone(d.touched), func(node workload.Node) bool { return !stays(node) }))
}

// checkAndCordon returns the copies of the Nodes that [Drain.Undo] goes by.
func (d *Drain) checkAndCordon(ctx context.Context, nodes []workload.Node) ([]workload.Node, error) {
	d.touched = append(d.touched, nodes...)
	nodes = d.touched[len(d.touched)-len(nodes):]
	if err := d.check(ctx, nodes); err != nil {
		return nil, err
	}
	return nodes, d.change(ctx, nodes, cordon)
}

func (d *Drain) round(ctx context.Context, nodes []workload.Node) error {
	// The batch that a killed drain was at comes first.
	slices.SortStableFunc(nodes, func(a, b workload.Node) int { return len(markOf(b).Owners) - len(markOf(a).Owners) })
	// Dead Nodes come before that, since a budget may hold the other pods until theirs have been replaced.
	nodes = slices.Concat(
		slices.DeleteFunc(slices.Clone(nodes), func(node workload.Node) bool { return node.Ready }),
		slices.DeleteFunc(slices.Clone(nodes), func(node workload.Node) bool { return !node.Ready }),
	)
	// All are cordoned first, so that no pod moves to a Node that is yet to be drained.
	nodes, err := d.checkAndCordon(ctx, nodes)
	if err != nil {
		return err
	}
	for batch := range slices.Chunk(nodes, d.BatchSize) {
		if err := d.drainInTurn(ctx, batch); err != nil {
			return err
		}
		d.drained += len(batch)
	}
	return nil
}

func (d *Drain) change(ctx context.Context, nodes []workload.Node, how func(*workload.Node) workload.NodeChange) error {
	return each(nodes, func(node *workload.Node) error {
		change := how(node)
		return d.Cluster.ChangeNode(ctx, *node, change)
	})
}

// drainInTurn runs one batch at a time in a cluster. Another drain's evictions would lower the counts of Ready pods that this one starts from.
func (d *Drain) drainInTurn(parent context.Context, nodes []workload.Node) error {
	endTurn, err := d.Cluster.TakeTurn(parent)
	if err != nil {
		return err
	}
	defer endTurn()
	ctx, cancel := context.WithTimeoutCause(parent, d.Timeout, &client.TimeoutError{Limit: d.Timeout, Setting: "nodes.drain.timeout"})
	defer cancel()

	names := make([]string, len(nodes))
	for i, node := range nodes {
		names[i] = node.Name
	}
	if err = d.drainBatch(ctx, nodes); err == nil {
		return nil
	}
	err = fmt.Errorf("on Node %s: %w", strings.Join(names, ", "), err)
	if d.ContinueOnTimeout && ctx.Err() != nil && parent.Err() == nil {
		d.Warnings = append(d.Warnings, err.Error())
		return nil
	}
	return err
}

func (d *Drain) drainBatch(ctx context.Context, nodes []workload.Node) error {
	var b *batch
	var namespaces map[string]bool
	return d.poll(ctx, func() (holdups []string, err error) {
		var all []workload.Pod
		if b == nil {
			b, namespaces, all, err = d.begin(ctx, nodes)
		} else {
			all, err = d.podsIn(ctx, namespaces)
		}
		if err != nil {
			return nil, err
		}
		v := b.judge(all, time.Now())
		if v.done() {
			return nil, nil
		}
		held, err := d.evict(ctx, b, v.evict)
		return append(held, v.waits...), err
	})
}

// begin reads what a batch starts from, and marks its Nodes.
func (d *Drain) begin(ctx context.Context, nodes []workload.Node) (_ *batch, namespaces map[string]bool, all []workload.Pod, _ error) {
	leaving, err := d.podsThatMove(ctx, nodes)
	if err != nil {
		return nil, nil, nil, err
	}
	owners, namespaces := ownersOn(nodes, leaving), map[string]bool{}
	for _, pod := range leaving {
		namespaces[pod.Namespace] = true
	}
	for _, o := range owners {
		namespaces[o.Namespace] = true
	}
	if all, err = d.podsIn(ctx, namespaces); err != nil {
		return nil, nil, nil, err
	}
	b := newBatch(nodes, leaving, owners, all, time.Now())
	if err := d.change(ctx, nodes, b.beginEmptying); err != nil {
		return nil, nil, nil, err
	}
	return b, namespaces, all, nil
}

func (d *Drain) podsIn(ctx context.Context, namespaces map[string]bool) (all []workload.Pod, _ error) {
	if len(namespaces) > maxNamespaces {
		return d.Cluster.PodsIn(ctx, "")
	}
	for namespace := range namespaces {
		listed, err := d.Cluster.PodsIn(ctx, namespace)
		if err != nil {
			return nil, err
		}
		all = append(all, listed...)
	}
	return all, nil
}

// evict gives a line for each pod. Once a budget holds one pod of an owner, the others are not asked for.
func (d *Drain) evict(ctx context.Context, b *batch, pods []workload.Pod) (lines []string, _ error) {
	byOwner := map[string][]workload.Pod{}
	for _, pod := range pods {
		key := cmp.Or(pod.Controller.Name, pod.UID)
		byOwner[key] = append(byOwner[key], pod)
	}
	var mu sync.Mutex
	err := each(slices.Collect(maps.Values(byOwner)), func(siblings *[]workload.Pod) error {
		var held error
		for _, pod := range *siblings {
			dead := b.deadNodes[pod.Node]
			if held == nil {
				held = d.Cluster.Evict(ctx, pod, workload.Eviction{Quick: dead})
			}
			if isFinal(held) && !dead {
				return fmt.Errorf("evicting pod %s: %w", pod, held)
			}
			mu.Lock()
			if held == nil {
				lines = append(lines, fmt.Sprintf("pod %s is being evicted", pod))
			} else {
				lines = append(lines, fmt.Sprintf("pod %s cannot be evicted yet: %s", pod, held))
			}
			if dead { // A pod on a dead Node serves no traffic, so do not wait for it.
				delete(b.leaving, pod.UID)
				held = nil
			}
			mu.Unlock()
		}
		return nil
	})
	slices.Sort(lines)
	return lines, err
}

// poll repeats a step until it names no holdup. It slows down while nothing changes, and for a step that takes long.
func (d *Drain) poll(ctx context.Context, step func() (holdups []string, _ error)) error {
	var last []string
	changedAt := time.Now()
	reporter := progress.Start(ctx, d.Subject)
	defer reporter.Stop()
	for {
		began := time.Now()
		holdups, err := step()
		switch {
		case err == nil && len(holdups) == 0:
			return nil
		case ctx.Err() != nil:
		case workload.Unreachable(err):
			last = []string{err.Error()}
		case err != nil:
			return err
		case !slices.Equal(holdups, last):
			last, changedAt = holdups, time.Now()
		}
		if len(last) > 0 {
			reporter.Report(fmt.Sprintf("%d/%d drained: %s", d.drained, len(d.touched), last[0]))
		}
		if client.Sleep(ctx, min(max(minPause, time.Since(began), time.Since(changedAt)/20), maxPause)) == nil {
			continue
		}
		if len(last) == 0 {
			return client.Stopped(ctx)
		}
		return fmt.Errorf("%w, because:%s", client.Stopped(ctx), bullets(last))
	}
}

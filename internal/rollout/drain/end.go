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
)

const (
	// undoLimit is how long undoing may go on, and interruptedUndoLimit the same after Ctrl-C.
	undoLimit, interruptedUndoLimit = 2 * time.Minute, 15 * time.Second
	// stopLimit is a little more than Kubernetes takes to notice that a kubelet has stopped.
	stopLimit = time.Minute
)

// Finish ends a rollout that has no step left, once every workload that it moved is whole. Until then
// the new Nodes keep their marks, so that the next plan shows an update that goes on waiting.
func (d *Drain) Finish(parent context.Context) error {
	ctx, cancel := d.withTimeout(parent)
	defer cancel()
	// A killed job's cordons may be what keeps the pods from starting.
	d.undo(parent, func(_ *workload.View, node *workload.Node) treatment { return treatment{Pinned: markOf(node).Pinned} })
	m := d.Move(Nodes{})
	err := d.poll(ctx, saying("finishing"), func(ctx context.Context) (short []string, _ <-chan struct{}, _ error) {
		changed, err := m.look(ctx, func(l *look) {
			short = l.short()
			last := &decision{counts: maps.Clone(l.counts)}
			l.reviewCounts(last)
			d.warn(last.warnings...)
		})
		return short, changed, err
	})
	if ranOut(parent, err) && d.ContinueOnTimeout {
		d.warn(Warning{Summary: "workloads that were moved off " + d.Subject + ` are short, and on_timeout is "continue"`, Detail: err.Error()})
	} else if err != nil {
		return fmt.Errorf("waiting for the workloads that were moved: %w", err)
	}

	d.awaitStops(parent)
	d.counts = counts{}
	if err := d.storeCounts(parent); err != nil {
		d.warn(Warning{Summary: "the rollout of " + d.Subject + " has left its record in the cluster", Detail: err.Error()})
	}
	d.Undo(parent)
	return nil
}

// awaitStops waits for the Nodes of the removed machines to go or to stop. An uncordoned one would draw pods until then.
func (d *Drain) awaitStops(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, min(stopLimit, d.Timeout))
	defer cancel()
	err := d.poll(ctx, saying("finishing"), func(ctx context.Context) (running []string, _ <-chan struct{}, _ error) {
		changed, err := d.Cluster.Look(ctx, func(view *workload.View) {
			for _, name := range slices.Sorted(maps.Keys(d.removed)) {
				if node := view.Node(name); node != nil && node.Ready && IsMarked(node) {
					running = append(running, "Node "+name+" has not stopped yet")
				}
			}
		})
		return running, changed, err
	})
	if d.outlive && !errors.Is(err, client.ErrInterrupted) {
		clear(d.removed)
	}
}

// Undo takes back all that the rollout did to the Nodes that stay. It runs even if ctx has ended, and only warns of a failure.
func (d *Drain) Undo(ctx context.Context) {
	d.undo(ctx, func(*workload.View, *workload.Node) treatment { return treatment{} })
}

// UndoButForWork is [Drain.Undo], but keeps our cordon where a pod must end by itself, so that no more start there.
func (d *Drain) UndoButForWork(ctx context.Context) {
	d.undo(ctx, func(view *workload.View, node *workload.Node) treatment {
		isWork := func(pod *workload.Pod) bool { return d.ProtectionOf(pod, time.Now()) != nil }
		return treatment{Cordoned: markOf(node).Cordoned && slices.ContainsFunc(PodsToMove(view, node.Name), isWork)}
	})
}

// UndoButForShortage is [Drain.Undo], but leaves a bare mark on the drained Nodes while a workload that was moved is short.
func (d *Drain) UndoButForShortage(ctx context.Context) {
	looking, cancel := context.WithTimeout(context.WithoutCancel(ctx), interruptedUndoLimit)
	defer cancel()
	short := false
	_, _ = d.Move(Nodes{}).look(looking, func(l *look) { short = len(l.short()) > 0 })
	d.undo(ctx, func(_ *workload.View, node *workload.Node) treatment {
		was := markOf(node)
		return treatment{Short: short && (was.Cordoned || was.Short)}
	})
}

// Uncordon gives the leaving Nodes back to the scheduler, for a rollout that goes on with another step.
func (d *Drain) Uncordon(ctx context.Context) {
	d.undo(ctx, func(_ *workload.View, node *workload.Node) treatment {
		was := markOf(node)
		return treatment{Tainted: was.Tainted, Pinned: was.Pinned && !was.Cordoned}
	})
}

// undo leaves each Node of the rollout only what keep gives.
func (d *Drain) undo(parent context.Context, keep func(*workload.View, *workload.Node) treatment) {
	limit := undoLimit
	if parent.Err() != nil {
		limit = interruptedUndoLimit
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(parent), limit)
	defer cancel()
	defer context.AfterFunc(parent, func() { time.AfterFunc(interruptedUndoLimit, cancel) })()

	wanted := map[string]edit{}
	for name := range d.edited {
		if !d.removed[name] {
			wanted[name] = edit{}
		}
	}
	// Without a view, the Nodes that this run has changed are still known.
	_, _ = d.Cluster.Look(ctx, func(view *workload.View) {
		maps.DeleteFunc(wanted, func(name string, _ edit) bool { return view.Node(name) == nil })
		for node := range view.Nodes() {
			if d.isToBeUndone(node) {
				wanted[node.Name] = edit{node, keep(view, node)}
			}
		}
	})
	err := each(slices.Collect(maps.Keys(wanted)), func(name string) (err error) {
		e := wanted[name]
		if e.node == nil || e.node == d.edited[name] { // The view may not show our last change yet.
			e.node, err = d.Cluster.NodeNamed(ctx, name)
		}
		if e.node == nil {
			return err
		}
		return treat(ctx, d.Cluster, d.Key, []edit{e})
	})
	if err != nil {
		d.warn(Warning{Summary: "some Nodes of " + d.Subject + " are still cordoned", Detail: err.Error() + "\n\nThe next plan shows an update that lifts the cordons."})
	}
}

// isToBeUndone spares a cordoned Node that still runs although its machine has been removed, by this run or by one that was killed.
func (d *Drain) isToBeUndone(node *workload.Node) bool {
	m := markOf(node)
	if !IsMarked(node) || (!d.known[node.Name] && m.Rollout != d.Key) {
		return false
	}
	return !node.Ready || (!d.removed[node.Name] && (d.known[node.Name] || !m.Cordoned))
}

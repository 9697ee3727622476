package drain

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/workload"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/marks"
)

// maxStored lets several rollouts share the 256 KiB that the annotations of a Lease may have.
const maxStored = 800

// counts are the Ready pods that each workload had when a rollout first met it. They are kept on
// the cluster's Lease, so that a rerun does not take a workload that the last run left short for whole.
type counts map[workload.Ref]int

// String is JSON that reads like {"Deployment shop/web":3}, or "" if there are none.
func (c counts) String() string {
	if len(c) == 0 {
		return ""
	}
	byName := map[string]int{}
	for ref, ready := range c {
		byName[ref.String()] = ready
	}
	text, _ := json.Marshal(byName) // Plain data always encodes.
	return string(text)
}

// parseCounts leaves out what someone has garbled.
func parseCounts(text string) counts {
	var byName map[string]int
	_ = json.Unmarshal([]byte(text), &byName)
	c := counts{}
	for name, ready := range byName {
		kind, path, _ := strings.Cut(name, " ")
		if namespace, name, ok := strings.Cut(path, "/"); ok && ready >= 0 {
			c[workload.Ref{Kind: kind, Namespace: namespace, Name: name}] = ready
		}
	}
	return c
}

func (c counts) raise(ref workload.Ref, ready int) { c[ref] = max(c[ref], ready) }

func (c counts) sorted() []workload.Ref {
	return slices.SortedFunc(maps.Keys(c), func(a, b workload.Ref) int { return cmp.Compare(a.String(), b.String()) })
}

// latest keeps the counts of the workloads that were moved last. The others have been whole since.
func (c counts) latest(movedAt map[workload.Ref]time.Time) counts {
	if len(c) <= maxStored {
		return c
	}
	refs, kept := c.sorted(), counts{}
	slices.SortStableFunc(refs, func(a, b workload.Ref) int { return movedAt[b].Compare(movedAt[a]) })
	for _, ref := range refs[:maxStored] {
		kept[ref] = c[ref]
	}
	return kept
}

// countedOwner is a count in a Node's mark.
type countedOwner struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Ready     int    `json:"ready"`
}

// takeFromMarks adds the counts that the marks of these Nodes hold.
func (c counts) takeFromMarks(view *workload.View, nodes set) {
	for name := range nodes {
		node := view.Node(name)
		if node == nil {
			continue
		}
		for _, o := range markOf(node).Owners {
			owner := workload.Ref{Kind: o.Kind, Namespace: o.Namespace, Name: o.Name}
			for pod := range view.PodsIn(o.Namespace) { // Such a mark does not have the group of an operator's kind.
				if pod.Controller.Name == o.Name && strings.HasPrefix(pod.Controller.Kind, o.Kind+".") {
					owner = pod.Controller
				}
			}
			c.raise(view.WorkloadOf(&workload.Pod{Controller: owner}), o.Ready)
		}
	}
}

func noteKey(rollout string) string { return marks.CountsPrefix + rollout }

// loadCounts adds what earlier runs of this rollout have recorded. It also reads the
// counts of the rollouts that still have marks on Nodes, since a killed job may have just evicted a pod.
func (d *Drain) loadCounts(ctx context.Context) error {
	notes, err := d.Cluster.Notes(ctx)
	if err != nil {
		return err
	}
	if stored := notes[noteKey(d.Key)]; stored != d.stored {
		d.stored = stored
		for ref, ready := range parseCounts(stored) {
			d.counts.raise(ref, ready)
		}
	}
	d.others = counts{}
	_, err = d.Cluster.Look(ctx, func(view *workload.View) {
		unfinished := set{}
		for node := range view.Nodes() {
			unfinished[markOf(node).Rollout] = true
		}
		delete(unfinished, d.Key)
		for rollout := range unfinished {
			for ref, ready := range parseCounts(notes[noteKey(rollout)]) {
				d.others.raise(ref, ready)
			}
		}
	})
	return err
}

func (d *Drain) storeCounts(ctx context.Context) error {
	text := d.counts.latest(d.movedAt).String()
	if text == d.stored {
		return nil
	}
	err := d.Cluster.SetNote(ctx, noteKey(d.Key), text)
	if err == nil {
		d.stored = text
	}
	return err
}

// DropRecord takes the counts off the Lease, and keeps them in memory. If that fails, [Drain.Finish] tries again.
func (d *Drain) DropRecord(ctx context.Context) {
	if d.stored != "" && d.Cluster.SetNote(ctx, noteKey(d.Key), "") == nil {
		d.stored = ""
	}
}

// RestoreRecord undoes [Drain.DropRecord], even if ctx has ended.
func (d *Drain) RestoreRecord(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), interruptedUndoLimit)
	defer cancel()
	if err := d.storeCounts(ctx); err != nil {
		d.warn(Warning{Summary: "the next drain of " + d.Subject + " will count the pods anew", Detail: err.Error()})
	}
}

// Forget drops the counts of a rollout that has ended without a drain.
func Forget(ctx context.Context, cluster Cluster, key string) error {
	notes, err := cluster.Notes(ctx)
	if notes[noteKey(key)] == "" {
		return err
	}
	return cluster.SetNote(ctx, noteKey(key), "")
}

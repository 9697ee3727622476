package drain

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/workload"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/marks"
)

const (
	scaleDownDisabled = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
	callsInFlight     = 8
)

// treatment is what we do to a Node. The zero value is nothing, which undoes the rest.
type treatment struct {
	Cordoned bool `json:"cordoned,omitempty"`
	// Excluded is from load balancers.
	Excluded bool `json:"excluded,omitempty"`
	// Tainted asks the scheduler to prefer other Nodes.
	Tainted bool `json:"tainted,omitempty"`
	// Pinned keeps an autoscaler from removing it.
	Pinned bool `json:"pinned,omitempty"`
	// Releases says that start_first may have released pods there.
	Releases bool `json:"releases,omitempty"`
	// Short says that a failed drain has left a workload short. It changes nothing but the next plan, which shows an update that waits.
	Short bool `json:"short,omitempty"`
}

// mark is the one record of what we did to a Node, as JSON in an annotation. It leaves out what
// someone else had done already, so that an undo does too. One patch changes the Node and its mark.
type mark struct {
	treatment
	// Rollout is the [Drain.Key].
	Rollout string `json:"rollout,omitempty"`
	// Owners are the counts as release 0.2.0 recorded them. They are only read.
	Owners []countedOwner `json:"owners,omitempty"`
}

// IsMarked reports whether a drain of ours has touched the Node, and has not been undone.
func IsMarked(node *workload.Node) bool { return node.Annotations[marks.NodeDrain] != "" }

// IsCordonedByUs reports whether the Node's cordon is one that a drain will lift.
func IsCordonedByUs(node *workload.Node) bool { return node.Unschedulable && markOf(node).Cordoned }

func isExcluded(node *workload.Node) bool {
	_, labelled := node.Labels[corev1.LabelNodeExcludeBalancers]
	return labelled
}

func markOf(node *workload.Node) (m mark) {
	if IsMarked(node) {
		_ = json.Unmarshal([]byte(node.Annotations[marks.NodeDrain]), &m) // A garbled mark reads as empty, so we lift nothing that may be someone else's.
	}
	return m
}

// toggle says whether something that is present, and perhaps ours, must be switched, and whether it is ours afterwards.
func toggle(wanted, present, ours bool) (switched, oursAfter bool) {
	if wanted {
		return !present, ours || !present
	}
	return present && ours, false
}

// changeOf gives a Node this treatment, or is nil if it has it.
func (want treatment) changeOf(node *workload.Node, rollout string) *workload.NodeChange {
	was := markOf(node)
	next := mark{treatment: treatment{Releases: want.Releases, Short: want.Short}}
	change := &workload.NodeChange{Metadata: workload.Metadata{Labels: map[string]*string{}, Annotations: map[string]*string{}}}
	valueIf := func(wanted bool, value string) *string {
		if wanted {
			return &value
		}
		return nil
	}

	var cordon, exclusion, taint, pin bool
	cordon, next.Cordoned = toggle(want.Cordoned, node.Unschedulable, was.Cordoned)
	if cordon {
		change.Unschedulable = &want.Cordoned
	}

	exclusion, next.Excluded = toggle(want.Excluded, isExcluded(node), was.Excluded)
	if exclusion {
		change.Labels[corev1.LabelNodeExcludeBalancers] = valueIf(want.Excluded, "fleetpool")
	}

	others := slices.DeleteFunc(append([]corev1.Taint{}, node.Taints...), func(t corev1.Taint) bool { return t.Key == marks.LeavingTaint })
	taint, next.Tainted = toggle(want.Tainted, len(others) < len(node.Taints), true)
	if taint {
		if want.Tainted {
			others = append(others, corev1.Taint{Key: marks.LeavingTaint, Effect: corev1.TaintEffectPreferNoSchedule})
		}
		change.Taints = &others
	}

	_, pinned := node.Annotations[scaleDownDisabled]
	pin, next.Pinned = toggle(want.Pinned, pinned, was.Pinned)
	if pin {
		change.Annotations[scaleDownDisabled] = valueIf(want.Pinned, "true")
	}

	text := ""
	if next.treatment != (treatment{}) {
		next.Rollout = rollout
		encoded, _ := json.Marshal(next) // Plain data always encodes.
		text = string(encoded)
	}
	if !cordon && !exclusion && !taint && !pin && text == node.Annotations[marks.NodeDrain] {
		return nil
	}
	change.Annotations[marks.NodeDrain] = valueIf(text != "", text)
	return change
}

// edit is a Node that lacks its treatment.
type edit struct {
	node *workload.Node
	want treatment
}

// treat is the one path that changes Nodes, and that undoes a change.
func treat(ctx context.Context, cluster Cluster, rollout string, edits []edit) error {
	return each(edits, func(e edit) error {
		if markOf(e.node).Releases && !e.want.Releases {
			if err := takeBackPods(ctx, cluster, e.node.Name); err != nil {
				return err
			}
		}
		return cluster.EditNode(ctx, e.node, func(node *workload.Node) *workload.NodeChange { return e.want.changeOf(node, rollout) })
	})
}

func takeBackPods(ctx context.Context, cluster Cluster, node string) error {
	pods, err := cluster.PodsOn(ctx, node)
	if err != nil {
		return err
	}
	return each(pods, func(pod *workload.Pod) error {
		if r, released := releaseOf(pod); released && !pod.Terminating {
			return cluster.ChangePod(ctx, pod, r.undoing())
		}
		return nil
	})
}

// Lift undoes all that the marks on these Nodes record, for a run that does not drain. The
// counts of their rollouts go first, since no plan shows an update for them once the marks are gone.
func Lift(ctx context.Context, cluster Cluster, nodes []*workload.Node) error {
	var edits []edit
	rollouts := set{}
	for _, node := range nodes {
		if IsMarked(node) {
			edits, rollouts[markOf(node).Rollout] = append(edits, edit{node: node}), true
		}
	}
	delete(rollouts, "")
	var kept error // Cordons harm more than counts do, so they are lifted all the same.
	for key := range rollouts {
		kept = errors.Join(kept, Forget(ctx, cluster, key))
	}
	return errors.Join(kept, treat(ctx, cluster, "", edits))
}

// each works on every item, several at a time, and returns the first failure.
func each[T any](items []T, work func(T) error) error {
	var group errgroup.Group
	group.SetLimit(callsInFlight)
	for _, item := range items {
		group.Go(func() error { return work(item) })
	}
	return group.Wait()
}

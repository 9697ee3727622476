package drain

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/workload"
)

// podsThatMove lists the pods that a drain of these Nodes evicts.
func (d *Drain) podsThatMove(ctx context.Context, nodes []workload.Node) ([]workload.Pod, error) {
	var mu sync.Mutex
	var all []workload.Pod
	err := each(nodes, func(node *workload.Node) error {
		pods, err := d.Cluster.PodsOn(ctx, node.Name)
		mu.Lock()
		defer mu.Unlock()
		all = append(all, slices.DeleteFunc(pods, func(pod workload.Pod) bool { return !moves(pod) })...)
		return err
	})
	return all, err
}

// check names, all at once, whatever would stop the drain for good. It changes nothing.
func (d *Drain) check(ctx context.Context, nodes []workload.Node) error {
	var mu sync.Mutex
	var obstacles []string
	note := func(obstacle string) {
		mu.Lock()
		defer mu.Unlock()
		obstacles = append(obstacles, obstacle)
	}
	pods, err := d.podsThatMove(ctx, slices.DeleteFunc(slices.Clone(nodes), func(node workload.Node) bool { return !node.Ready }))
	if workload.Unreachable(err) || ctx.Err() != nil {
		return cmp.Or(err, ctx.Err())
	}
	for _, err := range []error{err, d.Cluster.MayChangeNode(ctx, nodes[0])} {
		if err != nil {
			note(err.Error())
		}
	}

	var refusedIn sync.Map // One line for each namespace is enough.
	_ = each(pods, func(pod *workload.Pod) error {
		if pod.Controller.Name == "" && !d.EvictUnmanaged && !pod.Terminating {
			note(fmt.Sprintf("pod %s has no controller, so nothing would create it again; move it, or set evict_unmanaged_pods", pod))
		}
		switch err := d.Cluster.Evict(ctx, *pod, workload.Eviction{DryRun: true}); {
		case errors.Is(err, workload.ErrManyBudgets):
			note(fmt.Sprintf("pod %s: %s", pod, err))
		case isFinal(err) && ctx.Err() == nil:
			if _, noted := refusedIn.LoadOrStore(pod.Namespace, true); !noted {
				note(fmt.Sprintf("evicting pods in namespace %s: %s", pod.Namespace, err))
			}
		}
		return nil
	})
	if len(obstacles) > 0 {
		slices.Sort(obstacles)
		return fmt.Errorf("it cannot start:%s", bullets(obstacles))
	}
	return nil
}

// isFinal reports whether an eviction's failure would only come again.
func isFinal(err error) bool {
	return err != nil && !errors.As(err, new(*workload.BudgetError)) && !workload.Unreachable(err)
}

func bullets(lines []string) string { return "\n\n  - " + strings.Join(lines, "\n  - ") }

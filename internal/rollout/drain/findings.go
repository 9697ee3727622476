package drain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/workload"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/report/oneline"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/placement"
)

// Kind is a kind of [Finding].
type Kind string

// The kinds that can stop a drain.
const (
	NoRoomFor Kind = "no_room"
	Budget    Kind = "budget"
	Unmanaged Kind = "unmanaged"
	Held      Kind = "held"
)

// MayLackRoom never stops one.
const MayLackRoom Kind = "unknown"

// Finding is something about a pod or a budget that waiting does not mend.
type Finding struct {
	Kind Kind
	// Object reads like "shop/db-0".
	Object, Reason string
	// Blocks is false if the settings let the drain go on all the same.
	Blocks bool
}

func (f Finding) String() string {
	switch f.Kind {
	case NoRoomFor:
		return f.Object + " fits no Node: " + f.Reason
	case MayLackRoom:
		return f.Object + " may fit no Node: " + f.Reason
	case Budget:
		return "budget " + f.Object + " allows no eviction: " + f.Reason
	case Unmanaged:
		return f.Object + " has no controller: " + f.Reason
	default:
		return f.Object + " is not evicted: " + f.Reason
	}
}

// Findings are about the pods on these Nodes. Room has the Nodes that they can move to; with nil, room is not judged.
func (s Settings) Findings(view *workload.View, leaving []string, room *placement.Cluster, now time.Time) (found []Finding) {
	var needRoom []*workload.Pod
	for _, name := range leaving {
		node := view.Node(name)
		if node == nil || node.Dead {
			continue
		}
		for _, pod := range PodsToMove(view, name) {
			if pod.Terminating {
				continue
			}
			if protection := s.ProtectionOf(pod, now); protection != nil {
				found = append(found, s.outlastsTimeout(pod, protection, now)...)
				continue
			}
			found = append(found, s.neverEvicted(view, pod)...)
			if needsRoom(view, pod) {
				needRoom = append(needRoom, pod)
			}
		}
	}
	if room != nil {
		refusals, doubts := room.Judge(needRoom)
		for _, doubt := range doubts {
			found = append(found, Finding{Kind: MayLackRoom, Object: doubt.Pod.String(), Reason: doubt.Reason})
		}
		for _, refusal := range refusals {
			found = append(found, Finding{Kind: NoRoomFor, Object: refusal.Pod.String(), Reason: refusal.Reason, Blocks: s.OnNoRoom == FailOnNoRoom})
		}
	}
	slices.SortFunc(found, func(a, b Finding) int { return cmp.Compare(a.String(), b.String()) })
	return slices.Compact(found)
}

// HoldsAPod reports whether a Node has a pod that could not leave it now.
func (s Settings) HoldsAPod(view *workload.View, node string, room *placement.Cluster, now time.Time) bool {
	return len(s.Findings(view, []string{node}, nil, now)) > 0 || slices.ContainsFunc(PodsToMove(view, node), func(pod *workload.Pod) bool {
		return s.ProtectionOf(pod, now) != nil || needsRoom(view, pod) && room.FitsElsewhere(pod).Answer == placement.No
	})
}

// needsRoom is false for a pod that serves nothing, that nothing would start again, or whose replacement has been started.
func needsRoom(view *workload.View, pod *workload.Pod) bool {
	return pod.Ready && !isUnmanaged(view, pod) && !isReleased(pod)
}

func (s Settings) outlastsTimeout(pod *workload.Pod, p *Protection, now time.Time) []Finding {
	held := Finding{Kind: Held, Object: pod.String(), Reason: p.Reason, Blocks: !s.ContinueOnTimeout}
	age := now.Sub(pod.Started).Round(time.Second)
	switch {
	case p.Until.After(now.Add(s.Timeout)):
		held.Reason += fmt.Sprintf(", which lasts for another %s", p.Until.Sub(now).Round(time.Second))
	case !p.Until.IsZero(), RunsToCompletion(pod) && age <= s.Timeout:
		return nil
	case RunsToCompletion(pod):
		held.Reason += fmt.Sprintf(", and has run for %s, which is longer than the drain's timeout", age)
	}
	return []Finding{held}
}

func (s Settings) neverEvicted(view *workload.View, pod *workload.Pod) (found []Finding) {
	if isUnmanaged(view, pod) && !s.EvictUnmanaged {
		found = append(found, Finding{Kind: Unmanaged, Object: pod.String(), Reason: "nothing would create it again; move it, or set evict_unmanaged_pods", Blocks: true})
	}
	budgets := view.BudgetsOf(pod)
	switch {
	case len(budgets) > 1:
		var names []string
		for _, b := range budgets {
			names = append(names, b.String())
		}
		slices.Sort(names)
		reason := fmt.Sprintf("more than one disruption budget covers pod %s (%s), so Kubernetes never evicts it", pod, strings.Join(names, ", "))
		found = append(found, Finding{Kind: Budget, Object: names[0], Reason: reason, Blocks: !s.ContinueOnTimeout})
	case len(budgets) == 1 && pod.Ready && allowsNothing(view, budgets[0], pod) && !s.MayStartFirst(view, pod):
		b := budgets[0]
		// An operator moves its own pods once their Node is cordoned.
		operated := b.Owner.IsCustom() || WorkloadOf(view, pod).IsCustom()
		found = append(found, Finding{Kind: Budget, Object: b.String(), Reason: fmt.Sprintf("it needs %d of %d pods", b.Needed, view.ExpectedBy(b, pod)), Blocks: !s.ContinueOnTimeout && !operated})
	}
	return found
}

// BlockedError names all that would stop a drain, before it has evicted anything.
type BlockedError struct{ Lines []string }

func (e *BlockedError) Error() string { return "it cannot start:" + bullets(e.Lines) }

func blockedBy(found []Finding, more ...string) error {
	for _, f := range found {
		if f.Blocks {
			more = append(more, f.String())
		}
	}
	if len(more) == 0 {
		return nil
	}
	return &BlockedError{Lines: more}
}

// maxLines keeps an error about a large cluster readable.
const maxLines = 30

func bullets(lines []string) string {
	return "\n\n  - " + strings.Join(oneline.First(lines, maxLines), "\n  - ")
}

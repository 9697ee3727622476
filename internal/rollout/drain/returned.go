package drain

import (
	"fmt"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/workload"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/report/oneline"
)

// judgeReturned decides on the pods that tolerate a cordon and keep coming back. They end with their
// machines, so each budget must be able to lose all of its own at once.
func (l *look) judgeReturned(d *decision, pods []*workload.Pod) {
	byBudget, byWorkload := map[*workload.Budget][]*workload.Pod{}, counts{}
	for _, pod := range pods {
		ref, budgets := WorkloadOf(l.view, pod), l.view.BudgetsOf(pod)
		d.remaining[pod.UID] = true
		d.lastWarnings = append(d.lastWarnings, Warning{
			Summary: "pods of " + ref.String() + " end with their machines",
			Detail:  "They came back to a cordoned Node each time that they were evicted. Remove their toleration of node.kubernetes.io/unschedulable, so that they can be moved.",
		})
		if !pod.Ready {
			d.waitFor("pod %s has come back to Node %s, and is %s", pod, pod.Node, pod.Trouble)
			continue
		}
		if len(budgets) == 0 {
			byWorkload[ref]++
		}
		for _, budget := range budgets {
			byBudget[budget] = append(byBudget[budget], pod)
		}
	}

	judge := func(what string, lost, allowedNow, allowedEver int) {
		line := fmt.Sprintf("%s coming back to the cordoned Nodes, and %s can lose only %d", oneline.Count(lost, "pod keeps", "pods keep"), what, max(allowedNow, 0))
		if lost > allowedEver {
			d.stop = fmt.Errorf("%s; remove the toleration of node.kubernetes.io/unschedulable", line)
		} else if lost > allowedNow {
			d.waitFor("%s", line)
		}
	}
	for budget, lost := range byBudget {
		judge("budget "+budget.String(), len(lost), budget.Allowed, max(budget.Allowed, l.view.ExpectedBy(budget, lost[0])-budget.Needed))
	}
	for ref, lost := range byWorkload {
		t := l.tallyOf(ref)
		allowed := l.MaxUnavailable.RoundedDown(t.wanted)
		judge(ref.String(), lost, t.available-(t.wanted-allowed), allowed)
	}
}

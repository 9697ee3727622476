package workload

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
)

// usage is what the pods of each Node request, in thousandths.
type usage map[*member]map[string]int64

func (u usage) add(m *member, needs map[string]int64) {
	if u[m] == nil {
		u[m] = map[string]int64{}
	}
	for name, amount := range needs {
		u[m][name] += amount
	}
}

func (a *API) usage() usage {
	used := usage{}
	for _, p := range a.apps {
		for _, pod := range p.pods {
			if pod.host != nil && !pod.finished {
				used.add(pod.host, p.needs)
			}
		}
	}
	return used
}

func (a *API) schedule(nodes []*member, now time.Time) {
	var used usage
	for _, p := range a.apps {
		for _, pod := range p.pods {
			if pod.host != nil || pod.terminating() {
				continue
			}
			if used == nil {
				used = a.usage()
			}
			p.place(pod, nodes, used, now)
		}
	}
}

// place binds the pod to a Node that does not ask to be avoided, and has the fewest of its app.
func (p *app) place(pending *pod, nodes []*member, used usage, now time.Time) {
	refusals, load := map[string]int{}, map[*member]int{}
	for _, pod := range p.pods {
		if !pod.finished {
			load[pod.host]++
		}
	}
	var fit []*member
	for _, m := range nodes {
		if why := p.refusal(m, used[m], load[m]); why != "" {
			refusals[why]++
		} else {
			fit = append(fit, m)
		}
	}
	if len(fit) == 0 {
		pending.unschedulable = unschedulable(len(nodes), refusals)
		return
	}
	best := slices.MinFunc(fit, func(a, b *member) int {
		byLoad := cmp.Compare(load[a], load[b])
		if p.Packed {
			byLoad = -byLoad
		}
		return cmp.Or(falseFirst(p.shuns(a.taints, preferNoSchedule), p.shuns(b.taints, preferNoSchedule)), byLoad)
	})
	pending.bind(best, now)
	used.add(best, p.needs)
}

// refusal is the scheduler's reason why a pod does not fit the Node, or "".
func (p *app) refusal(m *member, used map[string]int64, siblings int) string {
	if m.cordoned && !p.tolerates(unschedulableTaint) {
		return "node(s) were unschedulable"
	}
	for _, taint := range m.allTaints() {
		if taint.Effect != preferNoSchedule && !p.tolerates(taint.Key) {
			return fmt.Sprintf("node(s) had untolerated taint {%s: %s}", taint.Key, taint.Value)
		}
	}
	if !p.selects(m) {
		return "node(s) didn't match Pod's node affinity/selector"
	}
	allocatable := m.allocatable()
	for _, name := range slices.Sorted(maps.Keys(p.needs)) {
		if used[name]+p.needs[name] > allocatable[name] {
			return "Insufficient " + name
		}
	}
	switch {
	case p.VolumeZone != "" && m.labels()[zoneLabel] != p.VolumeZone:
		return "node(s) had volume node affinity conflict"
	case p.OnePerNode && siblings > 0:
		return "node(s) didn't match pod anti-affinity rules"
	}
	return ""
}

func (p *app) selects(m *member) bool {
	if len(p.On) > 0 && !slices.ContainsFunc(p.On, m.AnswersTo) {
		return false
	}
	return len(p.Selector) == 0 || holdsAll(m.labels(), p.Selector)
}

func holdsAll(labels, wanted map[string]string) bool {
	for key, value := range wanted {
		if has, present := labels[key]; !present || has != value {
			return false
		}
	}
	return true
}

func (p *app) tolerates(key string) bool {
	return slices.Contains(p.Tolerates, EveryTaint) || slices.Contains(p.Tolerates, key)
}

// shuns reports whether a taint with one of the effects is not tolerated.
func (p *app) shuns(taints []sim.Taint, effects ...string) bool {
	return slices.ContainsFunc(taints, func(t sim.Taint) bool { return slices.Contains(effects, t.Effect) && !p.tolerates(t.Key) })
}

func unschedulable(nodes int, refusals map[string]int) string {
	if nodes == 0 {
		return "no nodes available to schedule pods"
	}
	var reasons []string
	for _, reason := range slices.Sorted(maps.Keys(refusals)) {
		reasons = append(reasons, fmt.Sprint(refusals[reason], " ", reason))
	}
	return fmt.Sprintf("0/%d nodes are available: %s.", nodes, strings.Join(reasons, ", "))
}

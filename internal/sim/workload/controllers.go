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

// pod is one pod of an app.
type pod struct {
	name, uid string
	// host is nil while the pod is Pending, and unschedulable then says why.
	host          *member
	unschedulable string
	ready         bool

	createdAt, readyAt, endsAt time.Time
}

func (p *pod) terminating() bool { return !p.endsAt.IsZero() }

func (p *pod) nodeName() string {
	if p.host == nil {
		return ""
	}
	return p.host.NodeName
}

// reconcile does for each app what the kubelets, its controller and the scheduler would have done by now.
func (a *API) reconcile(now time.Time) {
	if len(a.apps) == 0 {
		return
	}
	var nodes []*member
	for _, id := range slices.Sorted(maps.Keys(a.members)) {
		if m := a.members[id]; m.hasNode() && m.goneAt.IsZero() {
			nodes = append(nodes, m)
		}
	}
	for _, p := range a.apps {
		p.runPods(nodes, now)
		a.replacePods(p, nodes, now)
		for _, pod := range p.pods {
			if pod.host == nil {
				p.schedule(pod, nodes, now)
			}
		}
	}
}

// runPods starts and ends pods. On a Node that is not Ready they are unready, and never end.
func (p *app) runPods(nodes []*member, now time.Time) {
	for _, pod := range p.pods {
		pod.ready = pod.host != nil && !now.Before(pod.readyAt)
	}
	if p.report.FewestReady < 0 && len(p.pods) > 0 && p.readyPods() == len(p.pods) {
		p.report.FewestReady = len(p.pods)
	}
	p.pods = slices.DeleteFunc(p.pods, func(pod *pod) bool {
		switch {
		case pod.host == nil:
			return pod.terminating()
		case !slices.Contains(nodes, pod.host):
			if !pod.terminating() {
				p.report.Lost++
			}
			return true
		case pod.host.notReady != "":
			pod.ready = false
			return false
		}
		return pod.terminating() && !now.Before(pod.endsAt)
	})
	p.report.FewestReady = min(p.report.FewestReady, p.readyPods())
}

func (a *API) replacePods(p *app, nodes []*member, now time.Time) {
	add := func(name string) *pod {
		p.made++
		p.pods = append(p.pods, &pod{name: name, uid: a.newUID(), createdAt: now})
		return p.pods[len(p.pods)-1]
	}
	generated := func() string { return p.Name + "-" + sim.Suffix(5, p.ownerUID, p.made) }
	switch {
	case p.onEachNode():
		for _, m := range nodes {
			if p.mayRunOn(m) && !slices.ContainsFunc(p.pods, func(pod *pod) bool { return pod.host == m }) {
				p.bind(add(generated()), m, now)
			}
		}
	case p.Kind == Unmanaged:
		for p.made < p.Replicas {
			add(fmt.Sprint(p.Name, "-", p.made))
		}
	case p.Kind == StatefulSet:
		for i := range p.Replicas {
			if name := fmt.Sprint(p.Name, "-", i); p.pod(name) == nil {
				add(name)
			}
		}
	default:
		for range p.Replicas - len(slices.DeleteFunc(slices.Clone(p.pods), (*pod).terminating)) {
			add(generated())
		}
	}
}

func (p *app) pod(name string) *pod {
	if i := slices.IndexFunc(p.pods, func(pod *pod) bool { return pod.name == name }); i >= 0 {
		return p.pods[i]
	}
	return nil
}

func (p *app) mayRunOn(m *member) bool {
	return (p.onEachNode() || !m.ControlPlane) && (len(p.On) == 0 || slices.ContainsFunc(p.On, m.AnswersTo))
}

func (p *app) bind(pod *pod, m *member, now time.Time) {
	pod.host, pod.readyAt = m, now.Add(time.Duration(p.Start))
}

// schedule binds the pod to the Node that has the fewest of its app.
func (p *app) schedule(pending *pod, nodes []*member, now time.Time) {
	var fit []*member
	refusals, load := map[string]int{}, map[*member]int{}
	for _, m := range nodes {
		switch {
		case m.cordoned:
			refusals["were unschedulable"]++
		case m.notReady != "":
			refusals["had untolerated taint {node.kubernetes.io/not-ready: }"]++
		case !p.mayRunOn(m):
			refusals["didn't match Pod's node affinity/selector"]++
		default:
			fit = append(fit, m)
		}
	}
	if len(fit) == 0 {
		pending.unschedulable = unschedulable(len(nodes), refusals)
		return
	}
	for _, pod := range p.pods {
		load[pod.host]++
	}
	p.bind(pending, slices.MinFunc(fit, func(a, b *member) int { return cmp.Compare(load[a], load[b]) }), now)
}

func unschedulable(nodes int, refusals map[string]int) string {
	if nodes == 0 {
		return "no nodes available to schedule pods"
	}
	var reasons []string
	for _, reason := range slices.Sorted(maps.Keys(refusals)) {
		reasons = append(reasons, fmt.Sprintf("%d node(s) %s", refusals[reason], reason))
	}
	return fmt.Sprintf("0/%d nodes are available: %s.", nodes, strings.Join(reasons, ", "))
}

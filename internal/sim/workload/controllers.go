package workload

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
)

// reconcile does for each app what the kubelets, its controller and the scheduler would have done by now.
func (a *API) reconcile(now time.Time) {
	if len(a.apps) == 0 {
		return
	}
	var nodes []*member
	for _, id := range slices.Sorted(maps.Keys(a.members)) {
		if m := a.members[id]; m.running {
			nodes = append(nodes, m)
		}
	}
	for _, p := range a.apps {
		p.runPods(now, a.departed)
		a.replacePods(p, nodes, now)
	}
	a.schedule(nodes, now)
	for _, p := range a.apps {
		if p.Kind == Operator {
			p.choosePrimary()
		}
	}
}

func (a *API) replacePods(p *app, nodes []*member, now time.Time) {
	// An empty name is generated.
	add := func(name string, host *member) {
		if p.NotReplaced && (p.report.FewestReady >= 0 || (!p.onEachNode() && p.made >= p.Replicas)) {
			return
		}
		p.made++
		made := &pod{name: cmp.Or(name, p.ownerName()+"-"+sim.Suffix(5, p.uid, p.made)), uid: a.newUID(), createdAt: now}
		if host != nil {
			made.bind(host, now)
		}
		p.pods = append(p.pods, made)
	}
	switch p.Kind {
	case DaemonSet, Mirror:
		has := map[*member]bool{}
		for _, pod := range p.pods {
			has[pod.host] = true
		}
		for _, m := range nodes {
			if !has[m] && p.selects(m) && !p.shuns(m.taints, noSchedule, noExecute) {
				add("", m)
			}
		}
	case Unmanaged:
		for i := p.made; i < p.Replicas; i++ {
			add(p.ordinal(i), nil)
		}
	case StatefulSet, Operator:
		wanted := map[string]bool{}
		for i := range p.Replicas {
			wanted[p.ordinal(i)] = true
			if p.pod(p.ordinal(i)) == nil {
				add(p.ordinal(i), nil)
			}
		}
		p.drop(where(p.pods, func(pod *pod) bool { return pod.active() && !wanted[pod.name] }), now)
	default:
		owned := where(p.pods, func(pod *pod) bool { return pod.active() && !pod.released })
		wanted := max(p.Replicas-p.report.Completed, 0)
		for range wanted - len(owned) {
			add("", nil)
		}
		if len(owned) > wanted {
			slices.SortStableFunc(owned, byWorth)
			p.drop(owned[:len(owned)-wanted], now)
		}
	}
}

// byWorth puts first the pods that a ReplicaSet drops first: unscheduled ones, then unready ones, then the youngest.
func byWorth(a, b *pod) int {
	return cmp.Or(falseFirst(a.host != nil, b.host != nil), falseFirst(a.ready, b.ready), b.createdAt.Compare(a.createdAt))
}

func falseFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}

func (p *app) drop(pods []*pod, now time.Time) {
	for _, pod := range pods {
		pod.endsAt = now.Add(time.Duration(p.Stop))
	}
}

func (p *app) ordinal(i int) string { return fmt.Sprint(p.Name, "-", i) }

func (p *app) pod(name string) *pod {
	if i := slices.IndexFunc(p.pods, func(pod *pod) bool { return pod.name == name }); i >= 0 {
		return p.pods[i]
	}
	return nil
}

// choosePrimary replaces a primary that is lost with any Ready replica, and one that is cordoned with one that is not.
func (p *app) choosePrimary() {
	candidates := where(p.pods, func(pod *pod) bool { return pod.serving() && !pod.host.cordoned })
	i := slices.IndexFunc(p.pods, func(pod *pod) bool { return pod.primary })
	switch {
	case i < 0 || !p.pods[i].serving():
		candidates = append(candidates, where(p.pods, (*pod).serving)...)
	case !p.pods[i].host.cordoned:
		return
	}
	if len(candidates) == 0 {
		return
	}
	for _, pod := range p.pods {
		pod.primary = pod == candidates[0]
	}
}

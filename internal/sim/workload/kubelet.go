package workload

import (
	"slices"
	"time"
)

// pod is one pod of an app.
type pod struct {
	podState
	name, uid                   string
	createdAt                   time.Time
	labelEdits, annotationEdits edits
}

// podState is what changes in a pod. It can be compared, so that a pod is written out only when it has changed.
type podState struct {
	// host is nil while the pod is Pending, and unschedulable then says why.
	host          *member
	unschedulable string

	ready, finished bool
	// released is set while its labels keep it out of its ReplicaSet.
	released bool
	primary  bool
	patches  int

	boundAt, changedAt, endsAt time.Time
}

func (p *pod) terminating() bool { return !p.endsAt.IsZero() }

func (p *pod) active() bool { return !p.terminating() && !p.finished }

func (p *pod) serving() bool { return p.ready && p.active() }

func (p *pod) nodeName() string {
	if p.host == nil {
		return ""
	}
	return p.host.NodeName
}

func (p *pod) bind(m *member, now time.Time) { p.host, p.boundAt, p.changedAt = m, now, now }

func (p *pod) setReady(ready bool, now time.Time) {
	if ready != p.ready {
		p.ready, p.changedAt = ready, now
	}
}

// Departure is a Ready pod that has been evicted, or has ended with its machine.
type Departure struct {
	App, Pod string
	Lost     bool
	// Left is how many Ready pods its app has without it.
	Left int
}

// OnDeparture has a function told of each, as it happens. It must not call the cluster.
func (a *API) OnDeparture(tell func(Departure)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.departed = tell
}

// runPods starts and ends pods. On a Node that is not Ready they are unready, and on a dead one they never end.
func (p *app) runPods(now time.Time, departed func(Departure)) {
	// A pod that crashed or lost its Node while nobody looked was Ready before that.
	started := func(pod *pod) bool { return pod.host != nil && p.hasStarted(pod, now) }
	if p.report.FewestReady < 0 && len(p.pods) > 0 && count(p.pods, started) == len(p.pods) {
		p.report.FewestReady = len(p.pods)
	}
	for _, pod := range p.pods {
		if pod.host != nil && !pod.finished {
			p.runPod(pod, now)
		}
	}
	left := p.readyPods()
	p.pods = slices.DeleteFunc(p.pods, func(pod *pod) bool {
		switch {
		case pod.host == nil:
			return pod.terminating()
		case !pod.host.running:
			if pod.active() {
				p.report.Lost++
			}
			if pod.serving() {
				left--
				departed(Departure{App: p.Name, Pod: pod.name, Lost: true, Left: left})
			}
			return true
		}
		return pod.terminating() && !now.Before(pod.endsAt) && !pod.host.dead()
	})
	p.report.FewestReady = min(p.report.FewestReady, p.readyPods())
}

func (p *app) runPod(pod *pod, now time.Time) {
	started, age := p.hasStarted(pod, now), now.Sub(p.startOf(pod))
	if p.Kind == Job && p.RunsFor > 0 && started && age >= time.Duration(p.RunsFor) && !pod.terminating() && !pod.host.dead() {
		pod.finished = true
		p.report.Completed++
	}
	crashAfter := time.Duration(p.mishapOn(pod.host).CrashAfter)
	crashed := crashAfter > 0 && age >= crashAfter
	pod.setReady(started && !crashed && !pod.finished && pod.host.notReady == "", now)
	if p.VolumeZone != "" && !pod.finished {
		pod.host.attach(p.volumeName(p.claimOf(pod.name)), now, time.Duration(p.Stop))
	}
}

func (p *app) startOf(pod *pod) time.Time {
	return pod.boundAt.Add(time.Duration(p.Start + p.mishapOn(pod.host).Delay))
}

func (p *app) hasStarted(pod *pod, now time.Time) bool {
	return !p.mishapOn(pod.host).NeverReady && !now.Before(p.startOf(pod))
}

func (p *app) mishapOn(m *member) Mishap {
	if slices.ContainsFunc(p.Mishap.On, m.AnswersTo) || (len(p.Mishap.On) == 0 && m.joinedAt.After(p.createdAt)) {
		return p.Mishap
	}
	return Mishap{}
}

package rollout_test

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/workload"
)

// The model runs on the fake clock of testing/synctest, so every limit has its production value.
const (
	tick        = time.Second
	bootTime    = 40 * time.Second
	startTime   = 8 * time.Second
	stopTime    = 3 * time.Second
	backOffTime = 20 * time.Second
	detachTime  = 5 * time.Second

	oldImage, newImage = "old", "new"
	hashLabel          = "pod-template-hash"
	operated           = "Cluster"
)

// node is a machine and, once it has booted, its Node.
type node struct {
	name, pool, image string
	launched          time.Time
	ready             corev1.ConditionStatus
	cordoned          bool
	taints            []corev1.Taint
	labels, notes     map[string]string
	slots, version    int
	// attachedUntil is when each volume has detached. It is zero while a pod uses it.
	attachedUntil map[string]time.Time
	excludedAt    time.Time
}

func (n *node) joined() bool { return n.ready != "" }

type app struct {
	name, kind string
	replicas   int
	// minAvailable is its budget, if it is not 0.
	minAvailable  int
	tolerates     bool
	hasVolume     bool
	critical      bool
	startsIn      time.Duration
	minReady      time.Duration
	runsFor       time.Duration
	labels, notes map[string]string
	selector      map[string]string
	// On the new image its pods never get Ready if failsOnNew, and stay Ready for only crashesAfter if that is set.
	failsOnNew   bool
	crashesAfter time.Duration
	// refused says that no more of its pods are made.
	refused bool
	// packed puts all its first pods on one Node.
	packed bool
	// primary is the pod of an operator's that has a budget of its own.
	primary *pod
	// demoted says that for now no pod is labelled as the primary, whose budget the operator owns.
	demoted bool
	// switching says that two pods are labelled as the primary, so that its budget can spare one.
	switching bool

	made int
	// fewest is the least that were Ready. lost counts those that ended with a machine while they served.
	fewest, lost, evicted int
}

type pod struct {
	app               *app
	name, uid, hash   string
	node              *node
	bound, readySince time.Time
	ready, finished   bool
	endsAt            time.Time
	notes             map[string]string
}

func (p *pod) terminating() bool { return !p.endsAt.IsZero() }
func (p *pod) serving() bool     { return p.ready && !p.terminating() }
func (p *pod) owned() bool       { return p.hash != "" && !p.finished }

// cluster is a model of Kubernetes that shares no code with the drain. What a job sees of it is up to one tick old.
type cluster struct {
	mu    sync.Mutex
	nodes []*node
	apps  []*app
	pods  []*pod
	// onJoin edits each Node as it joins.
	onJoin       func(*node)
	hasNodePorts bool
	refusesNodes bool
	lacks        []workload.Right

	notes    map[string]string
	holder   *job
	launches int

	view    *workload.View
	shown   string
	changed chan struct{}
	// offences are the promises that have been broken.
	offences []string
}

func (c *cluster) do(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change()
}

func (c *cluster) run(ctx context.Context) {
	for ctx.Err() == nil {
		c.do(c.step)
		time.Sleep(tick)
	}
}

func (c *cluster) launch(pool, image string) {
	c.launches++
	c.boot(machineName(image, c.launches), pool, image)
}

func machineName(image string, number int) string { return fmt.Sprintf("%s-%02d", image, number) }

func (c *cluster) boot(name, pool, image string) {
	n := &node{
		name: name, pool: pool, image: image, launched: time.Now(), slots: 30,
		labels: map[string]string{"image": image}, notes: map[string]string{}, attachedUntil: map[string]time.Time{},
	}
	c.nodes = append(c.nodes, n)
}

func (c *cluster) machinesOf(pool string) []*node {
	return slices.DeleteFunc(slices.Clone(c.nodes), func(n *node) bool { return n.pool != pool })
}

func (c *cluster) podsWhere(holds func(*pod) bool) []*pod {
	return slices.DeleteFunc(slices.Clone(c.pods), func(p *pod) bool { return !holds(p) })
}

func (c *cluster) podsOn(n *node) []*pod {
	return c.podsWhere(func(p *pod) bool { return p.node == n })
}

func (c *cluster) ready(a *app) int {
	return len(c.podsWhere(func(p *pod) bool { return p.app == a && p.serving() }))
}

// end is the vendor's: the pods that are still there end with the machine.
func (c *cluster) end(n *node) {
	for _, p := range c.podsOn(n) {
		if p.ready && p.app.kind != workload.DaemonSet {
			p.app.lost++
		}
	}
	if len(n.attachedUntil) > 0 && n.ready == corev1.ConditionTrue {
		c.offences = append(c.offences, n.name+" ended with a volume attached")
	}
	if c.hasNodePorts && n.joined() && (n.excludedAt.IsZero() || time.Since(n.excludedAt) < time.Minute) {
		c.offences = append(c.offences, n.name+" ended while a load balancer could be sending to it")
	}
	c.pods = slices.DeleteFunc(c.pods, func(p *pod) bool { return p.node == n })
	c.nodes = slices.DeleteFunc(c.nodes, func(other *node) bool { return other == n })
	c.count()
}

func (c *cluster) count() {
	for _, a := range c.apps {
		a.fewest = min(a.fewest, c.ready(a))
	}
}

func (c *cluster) step() {
	now := time.Now()
	for _, n := range c.nodes {
		if !n.joined() && now.Sub(n.launched) >= bootTime {
			n.ready = corev1.ConditionTrue
			if c.onJoin != nil {
				c.onJoin(n)
			}
		}
		maps.DeleteFunc(n.attachedUntil, func(_ string, until time.Time) bool { return !until.IsZero() && now.After(until) })
	}
	c.pods = slices.DeleteFunc(c.pods, func(p *pod) bool {
		ended := p.terminating() && now.After(p.endsAt) && (p.node == nil || p.node.ready == corev1.ConditionTrue)
		if ended && p.app.hasVolume && p.node != nil {
			p.node.attachedUntil[p.name] = now.Add(startTime + detachTime)
		}
		return ended
	})
	for _, a := range c.apps {
		c.control(a)
	}
	for _, p := range c.pods {
		if p.node == nil && !p.terminating() {
			c.bind(p, c.choose(p.app))
		}
		c.kubelet(p, now)
	}
	c.count()
	c.publish()
}

func (c *cluster) newPod(a *app, name string) *pod {
	a.made++
	uid := fmt.Sprintf("%s-%d", a.name, a.made)
	p := &pod{app: a, name: cmp.Or(name, uid), uid: uid, hash: "h", notes: maps.Collect(maps.All(a.notes))}
	c.pods = append(c.pods, p)
	return p
}

func (c *cluster) control(a *app) {
	own := c.podsWhere(func(p *pod) bool { return p.app == a && p.owned() })
	live := slices.DeleteFunc(slices.Clone(own), (*pod).terminating)
	switch a.kind {
	case workload.DaemonSet:
		for _, n := range c.nodes {
			if n.joined() && !slices.ContainsFunc(own, func(p *pod) bool { return p.node == n }) {
				c.bind(c.newPod(a, ""), n)
			}
		}
	case workload.StatefulSet:
		for i := range a.replicas {
			if name := fmt.Sprintf("%s-%d", a.name, i); !slices.ContainsFunc(own, func(p *pod) bool { return p.name == name }) {
				c.newPod(a, name)
			}
		}
	case workload.Job, "":
		for a.made < a.replicas {
			c.newPod(a, "")
		}
	default:
		for i := len(live); i < a.replicas && !a.refused; i++ {
			c.newPod(a, "")
		}
		slices.SortStableFunc(live, func(x, y *pod) int { return cmp.Compare(rank(x), rank(y)) })
		for _, p := range live[min(len(live), a.replicas):] {
			p.endsAt = time.Now().Add(stopTime)
		}
	}
	// An operator switches over only to a replica on a Node that is schedulable.
	if a.primary != nil && a.primary.node.cordoned {
		if i := slices.IndexFunc(live, func(p *pod) bool { return p.ready && !p.node.cordoned }); i >= 0 {
			a.primary = live[i]
		}
	}
}

func rank(p *pod) int {
	if p.ready {
		return 0
	}
	return 1
}

// choose is the scheduler: the emptiest Node, and one that it is asked to avoid only if there is no other.
func (c *cluster) choose(a *app) (best *node) {
	cost := func(n *node) int {
		if a.packed && a.made <= a.replicas {
			return 0
		}
		if a.tolerates {
			return len(c.podsOn(n))
		}
		return len(c.podsOn(n)) + 1000*len(n.taints)
	}
	for _, n := range c.nodes {
		repels := n.cordoned || slices.ContainsFunc(n.taints, func(t corev1.Taint) bool { return t.Effect == corev1.TaintEffectNoSchedule })
		selected := a.selector == nil || a.selector["image"] == n.image
		if n.ready == corev1.ConditionTrue && (!repels || a.tolerates) && selected && len(c.podsOn(n)) < n.slots && (best == nil || cost(n) < cost(best)) {
			best = n
		}
	}
	return best
}

func (c *cluster) bind(p *pod, n *node) {
	p.node, p.bound = n, time.Now()
	if n != nil && p.app.hasVolume {
		n.attachedUntil[p.name] = time.Time{}
	}
}

func (c *cluster) kubelet(p *pod, now time.Time) {
	if p.node == nil {
		return
	}
	up := now.Sub(p.bound) - cmp.Or(p.app.startsIn, startTime)
	p.finished = p.app.runsFor > 0 && now.Sub(p.bound) >= p.app.runsFor
	ready := up >= 0 && !p.finished && p.node.ready == corev1.ConditionTrue
	if p.node.image == newImage {
		ready = ready && !p.app.failsOnNew && (p.app.crashesAfter == 0 || up%(p.app.crashesAfter+backOffTime) < p.app.crashesAfter)
	}
	if ready && !p.ready {
		p.readySince = now
	}
	p.ready = ready
}

// budgetOf gives how many pods the budget of this one has, has Ready, and needs. With no budget it needs none.
func (c *cluster) budgetOf(p *pod) (expected, healthy, needed int) {
	a := p.app
	switch {
	case p == a.primary && a.switching:
		return 2, 2, 1
	case p == a.primary:
		return 1, 1 - rank(p), 1
	case a.primary != nil:
		return a.replicas - 1, c.ready(a) - (1 - rank(a.primary)), a.replicas - 2
	}
	return a.replicas, c.ready(a), a.minAvailable
}

func (c *cluster) evict(p *pod) error {
	_, healthy, needed := c.budgetOf(p)
	if !p.terminating() && p.node != nil && healthy-(1-rank(p)) < needed {
		return &workload.Refusal{Message: fmt.Sprintf("The disruption budget %s needs %d healthy pods and has %d currently", p.app.name, needed, healthy), ByBudget: true}
	}
	if !p.terminating() {
		p.endsAt = time.Now().Add(stopTime)
		p.app.evicted++
	}
	c.count()
	return nil
}

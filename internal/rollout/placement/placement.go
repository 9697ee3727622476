// Package placement tells whether kube-scheduler would find a Node for a pod, and if not, why. It is pure.
//
// It says no only with a proof. Whatever could still make room, such as preemption or a pod on its way out, makes the answer unknown.
package placement

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/workload"
)

// Answer says whether a pod fits.
type Answer int

// The answers are ordered: min of two is "both", and max is "either".
const (
	No Answer = iota
	Unknown
	Yes
)

func (a Answer) String() string { return [...]string{"no", "unknown", "yes"}[a] }

func answer(yes bool) Answer {
	if yes {
		return Yes
	}
	return No
}

// Verdict is an answer with its reason, which reads like "its volume is in us-east-1c". A yes has none.
type Verdict struct {
	Answer Answer
	Reason string
}

// Change is how the cluster will differ from its view.
type Change struct {
	// Cordoned Nodes take no pods, but still exist and hold theirs.
	Cordoned []string
	// Uncordoned Nodes have a cordon that will be lifted.
	Uncordoned []string
	Future     []Future
}

// Cluster answers for one view, which must not change meanwhile. It is not for concurrent use.
type Cluster struct {
	view   *workload.View
	change Change
	// moving has the UIDs of the pods that must all go, in an order that is not known.
	moving map[string]bool

	// The rest is worked out when it is first needed.
	targets    []*target
	byName     map[string]*target
	lastFit    int
	requests   map[*corev1.PodSpec]amounts
	byLabel    map[[2]string]map[string][]*workload.Pod
	repellents map[string][]*repellent
	layouts    map[string]*layout
}

// New does no work until it is asked.
func New(view *workload.View, change Change) *Cluster {
	return &Cluster{
		view: view, change: change, repellents: map[string][]*repellent{},
		requests: map[*corev1.PodSpec]amounts{}, byLabel: map[[2]string]map[string][]*workload.Pod{}, layouts: map[string]*layout{},
	}
}

// Fits tells whether the replacement of a pod would be scheduled, once the pod itself has gone.
func (c *Cluster) Fits(pod *workload.Pod) Verdict { return c.ask(pod).search() }

// FitsElsewhere is [Cluster.Fits] as if the pod's own Node were cordoned.
func (c *Cluster) FitsElsewhere(pod *workload.Pod) Verdict {
	q := c.ask(pod)
	q.elsewhere = true
	return q.search()
}

func (q *question) search() Verdict {
	c, pod := q.Cluster, q.pod
	if reason := beyondUs(pod); reason != "" {
		return Verdict{Unknown, reason}
	}
	targets := c.allTargets()
	best := outcome{stage: -1, reason: says("no other Node takes pods")}
	for i := range targets {
		at := (c.lastFit + i) % len(targets) // Where one pod fits, the next is likely to.
		o := q.try(targets[at])
		if o.answer == Yes {
			c.lastFit = at
			return Verdict{Answer: Yes}
		}
		if o.betterThan(best) {
			best = o
		}
	}
	return Verdict{best.answer, best.reason()}
}

func beyondUs(pod *workload.Pod) string {
	switch {
	case cmp.Or(pod.Spec.SchedulerName, corev1.DefaultSchedulerName) != corev1.DefaultSchedulerName:
		return "it has its own scheduler, " + pod.Spec.SchedulerName
	case len(pod.Spec.ResourceClaims) > 0:
		return "it claims devices"
	}
	return ""
}

// Refusal is a pod with nowhere to go.
type Refusal struct {
	Pod    *workload.Pod
	Reason string
}

// Judge takes pods that must all move. It refuses each that fits no Node in whatever order they go, or else one for
// sums that exceed. The doubts are the pods for which the answer is unknown.
func (c *Cluster) Judge(pods []*workload.Pod) (refusals, doubts []Refusal) {
	pods = slices.SortedFunc(slices.Values(pods), byName)
	all := New(c.view, c.change)
	all.moving = map[string]bool{}
	for _, pod := range pods {
		all.moving[pod.UID] = true
	}
	verdicts := map[likeness]Verdict{}
	for _, pod := range pods {
		like := likenessOf(pod)
		if _, judged := verdicts[like]; !judged {
			verdicts[like] = all.Fits(pod)
		}
		switch verdict := verdicts[like]; verdict.Answer {
		case No:
			refusals = append(refusals, Refusal{pod, verdict.Reason})
		case Unknown:
			doubts = append(doubts, Refusal{pod, verdict.Reason})
		case Yes:
		}
	}
	if len(refusals) == 0 {
		refusals = all.exceededSums(pods)
	}
	return refusals, doubts
}

// likeness is the same for moving pods that get the same verdict.
type likeness struct {
	spec                            *corev1.PodSpec
	namespace, labels, claims, node string
}

func likenessOf(pod *workload.Pod) likeness {
	like := likeness{spec: pod.Spec, namespace: pod.Namespace, labels: labels.Set(pod.Labels).String(), claims: fmt.Sprint(pod.Claims)}
	if len(pod.Spec.TopologySpreadConstraints) > 0 {
		like.node = pod.Node
	}
	return like
}

// outcome is what the filters say of one Node.
type outcome struct {
	answer Answer
	// stage counts the filters that passed, and near tells how nearly the next one did. The best miss gives the reason.
	// A miss of a future Node comes first, since that is what the change has made.
	future bool
	stage  int
	near   float64
	node   string
	reason func() string
}

var passes = outcome{answer: Yes}

func says(format string, args ...any) func() string {
	return func() string { return fmt.Sprintf(format, args...) }
}

func (o outcome) betterThan(other outcome) bool {
	if o.answer == other.answer && o.future != other.future {
		return o.future
	}
	return cmp.Or(cmp.Compare(o.answer, other.answer), cmp.Compare(o.stage, other.stage), cmp.Compare(o.near, other.near), cmp.Compare(other.node, o.node)) > 0
}

// question is one pod's search for a Node.
type question struct {
	*Cluster
	pod       *workload.Pod
	filters   []func(*target) outcome
	elsewhere bool
}

func (c *Cluster) ask(pod *workload.Pod) *question {
	q := &question{Cluster: c, pod: pod}
	q.filters = []func(*target) outcome{
		q.cordon, q.selector, q.taints, q.volumes, q.ports, q.resources,
		lazily(q.affinity), lazily(q.antiAffinity), lazily(q.othersAntiAffinity), lazily(q.spread),
	}
	return q
}

// lazily puts off a filter's survey of the cluster until some Node gets that far.
func lazily(prepare func() func(*target) outcome) func(*target) outcome {
	var filter func(*target) outcome
	return func(t *target) outcome {
		if filter == nil {
			filter = prepare()
		}
		return filter(t)
	}
}

func (q *question) try(t *target) outcome {
	o := q.filter(t)
	if o.answer == Yes && slices.ContainsFunc(t.alternatives, func(other *target) bool { return q.filter(other).answer != Yes }) {
		return outcome{answer: Unknown, future: true, stage: len(q.filters), node: t.Name, reason: says("it fits only some of the machines that may be launched")}
	}
	return o
}

func (q *question) filter(t *target) outcome {
	worst := passes
	for stage, filter := range q.filters {
		if o := filter(t); o.answer < worst.answer {
			worst = o
			worst.future, worst.stage, worst.node = t.shape != nil, stage, t.Name
		}
		if worst.answer == No {
			break
		}
	}
	return worst
}

// stays tells whether another pod will still be where it is when this one is tried on a Node.
func (q *question) stays(other *workload.Pod, t *target) Answer {
	switch {
	case other.Finished, other.UID == q.pod.UID:
		return No
	case other.Terminating, q.moving[other.UID]:
		return Unknown
	case other.Node == t.Name:
		if priority(other) < preemptsBelow(q.pod) {
			return Unknown
		}
	case other.UID == "": // It is on a future Node, which may never be.
		return Unknown
	}
	return Yes
}

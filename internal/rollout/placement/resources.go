package placement

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	podresource "k8s.io/component-helpers/resource"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/workload"
)

// amounts are in the scheduler's units: thousandths for cpu, and whole ones for the rest. A pod asks for one of "pods".
type amounts map[corev1.ResourceName]int64

func (a amounts) add(more amounts) {
	for name, amount := range more {
		a[name] += amount
	}
}

func (a amounts) names() []corev1.ResourceName { return slices.Sorted(maps.Keys(a)) }

func units(name corev1.ResourceName, quantity resource.Quantity) int64 {
	if name == corev1.ResourceCPU {
		return quantity.MilliValue()
	}
	return quantity.Value()
}

// amountText reads like "1.5" or "512Mi".
func amountText(name corev1.ResourceName, amount int64) string {
	const mebi, gibi = 1 << 20, 1 << 30
	switch {
	case name == corev1.ResourceCPU:
		return strconv.FormatFloat(float64(amount)/1000, 'f', -1, 64)
	case amount >= gibi && amount%gibi == 0:
		return fmt.Sprintf("%dGi", amount/gibi)
	case amount >= mebi:
		return fmt.Sprintf("%dMi", amount/mebi)
	}
	return strconv.FormatInt(amount, 10)
}

func (c *Cluster) requestsOf(pod *workload.Pod) amounts {
	if c.requests[pod.Spec] == nil {
		requests := amounts{corev1.ResourcePods: 1}
		for name, quantity := range podresource.PodRequests(&corev1.Pod{Spec: *pod.Spec}, podresource.PodResourcesOptions{}) {
			if !quantity.IsZero() {
				requests[name] = units(name, quantity)
			}
		}
		c.requests[pod.Spec] = requests
	}
	return c.requests[pod.Spec]
}

func priority(pod *workload.Pod) int32 {
	if pod.Spec.Priority == nil {
		return 0
	}
	return *pod.Spec.Priority
}

func preemptsBelow(pod *workload.Pod) int32 {
	if policy := pod.Spec.PreemptionPolicy; policy != nil && *policy == corev1.PreemptNever {
		return math.MinInt32
	}
	return priority(pod)
}

// load is what the other pods of a Node request: all of them, and those that surely stay.
type load struct{ all, staying amounts }

func (q *question) loadOf(t *target) load {
	level, shared := preemptsBelow(q.pod), t.Name != q.pod.Node
	if known, found := t.loads[level]; found && shared {
		return known
	}
	l := load{amounts{}, amounts{}}
	for _, other := range q.podsOn(t) {
		stays := q.stays(other, t)
		if stays != No {
			l.all.add(q.requestsOf(other))
		}
		if stays == Yes {
			l.staying.add(q.requestsOf(other))
		}
	}
	if shared {
		if t.loads == nil {
			t.loads = map[int32]load{}
		}
		t.loads[level] = l
	}
	return l
}

// size is how much of a resource a Node has in all. A present Node that reports no size at all has not said yet.
func (t *target) size(name corev1.ResourceName) (amount int64, known bool) {
	quantity, listed := t.Allocatable[name]
	return units(name, quantity), listed || len(t.Allocatable) > 0 && (t.shape == nil || !t.shape.MoreResources)
}

func (c *Cluster) couldEverHold(t *target, pod *workload.Pod) bool {
	for name, need := range c.requestsOf(pod) {
		if size, known := t.size(name); known && size < need {
			return false
		}
	}
	return true
}

// A system keeps less than this share of a machine for itself.
const reservedShare = 0.3

func (q *question) resources(t *target) outcome {
	worst, load, requests := passes, q.loadOf(t), q.requestsOf(q.pod)
	for _, name := range requests.names() {
		need := requests[name]
		size, known := t.size(name)
		free := max(0, size-load.staying[name])
		o := passes
		switch {
		case !known && name == corev1.ResourcePods && (t.shape != nil || len(requests) == 1):
		case !known:
			o = outcome{answer: Unknown, reason: says("how much %s %s has is not known", name, t)}
		case need > free:
			o = outcome{near: float64(free) / float64(need), reason: func() string { return shortage(name, need, free, t) }}
		case need > size-load.all[name]:
			o = outcome{answer: Unknown, reason: says("it has room only if other pods go or are preempted")}
		case t.shape != nil && t.shape.AtMost && float64(need+load.all[name]) > float64(size)*(1-reservedShare):
			o = outcome{answer: Unknown, reason: says("it needs %s %s, which is nearly all of a new Node", amountText(name, need), name)}
		}
		if cmp.Or(cmp.Compare(o.answer, worst.answer), cmp.Compare(o.near, worst.near)) < 0 {
			worst = o
		}
	}
	return worst
}

func shortage(name corev1.ResourceName, need, free int64, t *target) string {
	if name == corev1.ResourcePods {
		limit, _ := t.size(name)
		return fmt.Sprintf("%s is at its limit of %d pods", t, limit)
	}
	return fmt.Sprintf("it needs %s %s, and at best %s has %s free", amountText(name, need), name, t, amountText(name, free))
}

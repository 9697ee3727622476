package placement

import (
	"cmp"
	"iter"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/workload"
)

const everyNamespace = ""

// podsIn includes the DaemonSets' pods on future Nodes.
func (c *Cluster) podsIn(namespace string) iter.Seq[*workload.Pod] {
	present := c.view.PodsIn(namespace)
	if namespace == everyNamespace {
		present = c.view.Pods()
	}
	return func(yield func(*workload.Pod) bool) {
		for pod := range present {
			if !yield(pod) {
				return
			}
		}
		for _, pod := range c.futureDaemons() {
			if (namespace == everyNamespace || pod.Namespace == namespace) && !yield(pod) {
				return
			}
		}
	}
}

func (c *Cluster) futureDaemons() (pods []*workload.Pod) {
	for _, t := range c.allTargets() {
		if t.shape == nil {
			break
		}
		pods = append(pods, t.daemons...)
	}
	return pods
}

// candidates has at least the pods that a selector matches. An index keeps many workloads in one namespace from costing their square.
func (c *Cluster) candidates(namespace string, selector labels.Selector) (pods []*workload.Pod) {
	requirements, _ := selector.Requirements()
	narrowed := false
	for _, r := range requirements {
		if r.Operator() != selection.Equals && r.Operator() != selection.In {
			continue
		}
		var having []*workload.Pod
		for value := range r.Values() {
			having = append(having, c.indexOf(namespace, r.Key())[value]...)
		}
		if !narrowed || len(having) < len(pods) {
			pods, narrowed = having, true
		}
	}
	if !narrowed {
		return slices.Collect(c.podsIn(namespace))
	}
	return pods
}

func (c *Cluster) indexOf(namespace, label string) map[string][]*workload.Pod {
	key := [2]string{namespace, label}
	if c.byLabel[key] == nil {
		index := map[string][]*workload.Pod{}
		for pod := range c.podsIn(namespace) {
			if value, labelled := pod.Labels[label]; labelled {
				index[value] = append(index[value], pod)
			}
		}
		c.byLabel[key] = index
	}
	return c.byLabel[key]
}

func (t term) scope() string {
	if t.moreNamespaces == nil && len(t.namespaces) == 1 {
		return t.namespaces[0]
	}
	return everyNamespace
}

func (c *Cluster) candidatesOf(t term) []*workload.Pod { return c.candidates(t.scope(), t.selector) }

// repellent is an anti-affinity term, with the pods that have it.
type repellent struct {
	term
	pods []*workload.Pod
}

// repellentsOf gives the terms that may be about the pods of a namespace.
func (c *Cluster) repellentsOf(namespace string) (all []*repellent) {
	for _, scope := range []string{namespace, everyNamespace} {
		if _, known := c.repellents[scope]; !known {
			pods := slices.Collect(c.view.PodsRepellingIn(scope))
			if scope == everyNamespace {
				pods = append(pods, c.futureDaemons()...)
			}
			c.repellents[scope] = repellentsAmong(pods)
		}
		all = append(all, c.repellents[scope]...)
	}
	return all
}

// repellentsAmong groups the pods that have the same terms. The order is fixed, so that a reason is too.
func repellentsAmong(pods []*workload.Pod) (all []*repellent) {
	type sameTerms struct {
		spec      *corev1.PodSpec
		namespace string
	}
	slices.SortFunc(pods, byName)
	grouped := map[sameTerms][]*workload.Pod{}
	for _, pod := range pods {
		key := sameTerms{pod.Spec, pod.Namespace}
		grouped[key] = append(grouped[key], pod)
	}
	for _, pod := range pods {
		if group := grouped[sameTerms{pod.Spec, pod.Namespace}]; group[0] == pod {
			for _, t := range antiAffinityTerms(pod) {
				all = append(all, &repellent{t, group})
			}
		}
	}
	return all
}

func byName(a, b *workload.Pod) int {
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
}

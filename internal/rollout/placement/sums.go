package placement

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/workload"
)

// exceededSums compares what pods request with what is free on the Nodes that they may use:
// for each class of pods that may use the same Nodes, and then for them all.
func (c *Cluster) exceededSums(pods []*workload.Pod) []Refusal {
	byRules := map[string][]*workload.Pod{}
	rules := map[*corev1.PodSpec]string{}
	for _, pod := range pods {
		if beyondUs(pod) != "" || toleratesCordon(pod) {
			continue
		}
		if _, known := rules[pod.Spec]; !known {
			rules[pod.Spec] = nodeRules(pod.Spec)
		}
		key := rules[pod.Spec]
		for _, claim := range pod.Claims {
			if volume := c.view.VolumeOf(pod.Namespace, claim); volume != nil {
				key += fmt.Sprint(volume.Affinity, volume.Labels)
			}
		}
		byRules[key] = append(byRules[key], pod)
	}
	var classes [][]*workload.Pod
	for _, key := range slices.Sorted(maps.Keys(byRules)) {
		classes = append(classes, byRules[key])
		if refusals := c.exceededSum(byRules[key]); refusals != nil {
			return refusals
		}
	}
	if len(classes) < 2 {
		return nil
	}
	return c.exceededSum(classes...)
}

func nodeRules(spec *corev1.PodSpec) string {
	rules := corev1.PodSpec{NodeSelector: spec.NodeSelector, Tolerations: spec.Tolerations, Affinity: &corev1.Affinity{}}
	if spec.Affinity != nil {
		rules.Affinity.NodeAffinity = spec.Affinity.NodeAffinity
	}
	encoded, _ := rules.Marshal() // The generated encoder has no failure.
	return string(encoded)
}

func (c *Cluster) exceededSum(classes ...[]*workload.Pod) []Refusal {
	pods, need := slices.Concat(classes...), amounts{}
	for _, pod := range pods {
		need.add(c.requestsOf(pod))
	}
	// What the least of these pods cannot preempt needs room as well, here or elsewhere.
	least := &question{Cluster: c, pod: slices.MinFunc(pods, func(a, b *workload.Pod) int { return cmp.Compare(priority(a), priority(b)) })}
	serves := func(t *target) bool {
		return slices.ContainsFunc(classes, func(class []*workload.Pod) bool { return c.mayUse(class[0], t) })
	}
	for _, name := range need.names() {
		if free := least.freeUpTo(need[name], name, serves); free < need[name] {
			largest := slices.MaxFunc(pods, func(a, b *workload.Pod) int { return cmp.Compare(c.requestsOf(a)[name], c.requestsOf(b)[name]) })
			wanted := fmt.Sprintf("need %s %s, and the Nodes that they may use have %s free", amountText(name, need[name]), name, amountText(name, free))
			if name == corev1.ResourcePods {
				wanted = fmt.Sprintf("must move, and the Nodes that they may use take %d more", free)
			}
			return []Refusal{{largest, fmt.Sprintf("it is one of %d pods that %s", len(pods), wanted)}}
		}
	}
	return nil
}

func (c *Cluster) mayUse(pod *workload.Pod, t *target) bool {
	q := &question{Cluster: c, pod: pod}
	return !t.cordoned && q.selector(t).answer != No && q.taints(t).answer != No && q.volumes(t).answer != No
}

// freeUpTo adds up a resource over the Nodes that serve, until there is enough.
func (q *question) freeUpTo(enough int64, name corev1.ResourceName, serves func(*target) bool) (sum int64) {
	free := func(t *target) int64 {
		size, known := t.size(name)
		switch {
		case !serves(t):
			return 0
		case !known:
			return enough
		}
		return max(0, size-q.loadOf(t).staying[name])
	}
	for _, t := range q.allTargets() {
		switch {
		case sum >= enough:
			return sum
		case t.shape == nil:
			sum += free(t)
		case t == t.alternatives[0]:
			var most int64
			for _, alternative := range t.alternatives {
				most = max(most, free(alternative))
			}
			sum += most * int64(t.count)
		}
	}
	return sum
}

package placement

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/workload"
)

// term is a required pod affinity or anti-affinity term.
type term struct {
	key        string
	selector   labels.Selector
	namespaces []string
	// moreNamespaces is nil if the term has no namespace selector.
	moreNamespaces labels.Selector
}

func selectorOf(selector *metav1.LabelSelector) labels.Selector {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	if err != nil {
		return labels.Nothing()
	}
	return parsed
}

func termsOf(pod *workload.Pod, required []corev1.PodAffinityTerm) (terms []term) {
	for _, r := range required {
		t := term{key: r.TopologyKey, selector: selectorOf(r.LabelSelector), namespaces: r.Namespaces}
		if r.NamespaceSelector != nil {
			t.moreNamespaces = selectorOf(r.NamespaceSelector)
		} else if len(t.namespaces) == 0 {
			t.namespaces = []string{pod.Namespace}
		}
		terms = append(terms, t)
	}
	return terms
}

func affinityTerms(pod *workload.Pod) []term {
	if a := pod.Spec.Affinity; a != nil && a.PodAffinity != nil {
		return termsOf(pod, a.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution)
	}
	return nil
}

func antiAffinityTerms(pod *workload.Pod) []term {
	if a := pod.Spec.Affinity; a != nil && a.PodAntiAffinity != nil {
		return termsOf(pod, a.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution)
	}
	return nil
}

// covers is unknown where it depends on a namespace's labels, of which a view has only the name.
func (t term) covers(pod *workload.Pod) Answer {
	switch {
	case !t.selector.Matches(labels.Set(pod.Labels)):
		return No
	case slices.Contains(t.namespaces, pod.Namespace):
		return Yes
	case t.moreNamespaces == nil:
		return No
	}
	requirements, _ := t.moreNamespaces.Requirements()
	if slices.ContainsFunc(requirements, func(r labels.Requirement) bool { return r.Key() != corev1.LabelMetadataName }) {
		return Unknown
	}
	return answer(t.moreNamespaces.Matches(labels.Set{corev1.LabelMetadataName: pod.Namespace}))
}

func coveredByAll(terms []term, pod *workload.Pod) Answer {
	covered := Yes
	for _, t := range terms {
		covered = min(covered, t.covers(pod))
	}
	return covered
}

// neighbour is a pod that a term is about, surely or perhaps.
type neighbour struct {
	*workload.Pod
	covered Answer
}

// domains groups pods by a label of their Nodes.
type domains map[string][]neighbour

func (c *Cluster) domainsOf(key string, pods []*workload.Pod, covers func(*workload.Pod) Answer) domains {
	grouped := domains{}
	for _, pod := range pods {
		t := c.byName[pod.Node]
		if t == nil || pod.Finished {
			continue
		}
		domain, labelled := t.Labels[key]
		if covered := covers(pod); labelled && covered != No {
			grouped[domain] = append(grouped[domain], neighbour{pod, covered})
		}
	}
	return grouped
}

// occupied tells whether one of the pods will be in a Node's domain.
func (q *question) occupied(pods domains, key string, t *target) Answer {
	if !t.knows(key) && len(pods) > 0 {
		return Unknown
	}
	domain, labelled := t.Labels[key]
	if !labelled {
		return No
	}
	there := No
	for _, other := range pods[domain] {
		there = max(there, min(other.covered, q.stays(other.Pod, t)))
		if there == Yes {
			break
		}
	}
	return there
}

func passAll(*target) outcome { return passes }

// affinity follows the scheduler: only a pod that all the terms cover counts, and the first pod of a group that seeks itself may go anywhere.
func (q *question) affinity() func(*target) outcome {
	terms := affinityTerms(q.pod)
	if len(terms) == 0 {
		return passAll
	}
	covers := func(pod *workload.Pod) Answer { return coveredByAll(terms, pod) }
	others := slices.DeleteFunc(slices.Clone(q.candidatesOf(terms[0])), func(pod *workload.Pod) bool {
		return pod.UID == q.pod.UID || pod.Finished || covers(pod) == No
	})
	mayCome := slices.ContainsFunc(others, func(pod *workload.Pod) bool { return q.moving[pod.UID] || pod.Node == "" })
	grouped, first := make([]domains, len(terms)), covers(q.pod)
	for i, term := range terms {
		grouped[i] = q.domainsOf(term.key, others, covers)
	}
	return func(t *target) outcome {
		first := first
		for _, pods := range grouped {
			for _, neighbours := range pods {
				for i := 0; i < len(neighbours) && first != No; i++ {
					first = min(first, Yes-min(neighbours[i].covered, q.stays(neighbours[i].Pod, t)))
				}
			}
		}
		worst := passes
		for i, term := range terms {
			fits := max(first, q.occupied(grouped[i], term.key, t))
			_, labelled := t.Labels[term.key]
			switch {
			case !t.knows(term.key):
				fits = Unknown
			case !labelled:
				fits = No
			case mayCome:
				fits = max(fits, Unknown)
			}
			if fits < worst.answer {
				worst = outcome{answer: fits, reason: says("its pod affinity needs a pod with %s in the same %s", term.selector, domainWord(term.key))}
			}
		}
		return worst
	}
}

func (q *question) antiAffinity() func(*target) outcome {
	var rules []keepAway
	for _, term := range antiAffinityTerms(q.pod) {
		reason := says("its pod anti-affinity allows no pod with %s in the same %s", term.selector, domainWord(term.key))
		rules = append(rules, keepAway{term.key, q.domainsOf(term.key, q.candidatesOf(term), term.covers), reason})
	}
	return q.keepsAway(rules)
}

func (q *question) othersAntiAffinity() func(*target) outcome {
	var rules []keepAway
	for _, r := range q.repellentsOf(q.pod.Namespace) {
		if covered := r.covers(q.pod); covered != No {
			reason := says("the pod anti-affinity of %s allows no pod with %s in the same %s", r.pods[0], r.selector, domainWord(r.key))
			rules = append(rules, keepAway{r.key, q.domainsOf(r.key, r.pods, func(*workload.Pod) Answer { return covered }), reason})
		}
	}
	return q.keepsAway(rules)
}

// keepAway has the pods whose domains a pod must stay out of.
type keepAway struct {
	key    string
	pods   domains
	reason func() string
}

func (q *question) keepsAway(rules []keepAway) func(*target) outcome {
	return func(t *target) outcome {
		worst := passes
		for _, rule := range rules {
			if free := Yes - q.occupied(rule.pods, rule.key, t); free < worst.answer {
				worst = outcome{answer: free, reason: rule.reason}
			}
		}
		return worst
	}
}

func domainWord(key string) string {
	switch key {
	case corev1.LabelHostname:
		return "Node"
	case corev1.LabelTopologyZone:
		return "zone"
	}
	return key
}

package placement

import (
	"fmt"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/workload"
)

// spreadRule is a DoNotSchedule constraint, with the pods that it counts.
type spreadRule struct {
	*question
	corev1.TopologySpreadConstraint
	// keys has the topology key of each of the pod's rules. A Node that lacks one is in no domain.
	keys []string
	pods domains
	// self is 1 if the pod counts itself, and unsettled is how many of the others may yet go to another domain.
	self, unsettled int
	floor           *bounds
}

// bounds holds a number that is not known exactly.
type bounds struct{ least, most int }

func (q *question) spread() func(*target) outcome {
	var keys []string
	var rules []*spreadRule
	for _, constraint := range q.pod.Spec.TopologySpreadConstraints {
		if constraint.WhenUnsatisfiable == corev1.DoNotSchedule {
			keys = append(keys, constraint.TopologyKey)
			rules = append(rules, &spreadRule{question: q, TopologySpreadConstraint: constraint})
		}
	}
	for _, rule := range rules {
		rule.keys = keys
		rule.survey()
	}
	return func(t *target) outcome {
		worst := passes
		for _, rule := range rules {
			if o := rule.allows(t); o.answer < worst.answer {
				worst = o
			}
		}
		return worst
	}
}

func (r *spreadRule) survey() {
	selector := selectorOf(r.LabelSelector)
	for _, key := range r.MatchLabelKeys {
		if value, labelled := r.pod.Labels[key]; labelled {
			same, _ := labels.SelectorFromValidatedSet(labels.Set{key: value}).Requirements()
			selector = selector.Add(same...)
		}
	}
	if selector.Matches(labels.Set(r.pod.Labels)) {
		r.self = 1
	}
	if selector.Empty() { // The scheduler counts no pod then.
		return
	}
	others := slices.DeleteFunc(r.candidates(r.pod.Namespace, selector), func(pod *workload.Pod) bool {
		return pod.UID == r.pod.UID || pod.Terminating || pod.Finished || !selector.Matches(labels.Set(pod.Labels))
	})
	for _, pod := range others {
		if r.moving[pod.UID] || pod.Node == "" {
			r.unsettled++
		}
	}
	r.pods = r.domainsOf(r.TopologyKey, others, func(pod *workload.Pod) Answer { return r.counts(r.byName[pod.Node]) })
}

func (r *spreadRule) honoursAffinity() bool {
	return r.NodeAffinityPolicy == nil || *r.NodeAffinityPolicy == corev1.NodeInclusionPolicyHonor
}

func (r *spreadRule) honoursTaints() bool {
	return r.NodeTaintsPolicy != nil && *r.NodeTaintsPolicy == corev1.NodeInclusionPolicyHonor
}

// counts tells whether a Node forms a domain. By default a cordoned one does.
func (r *spreadRule) counts(t *target) Answer {
	counts := Yes
	for _, key := range r.keys {
		counts = min(counts, t.hasKey(key))
	}
	if r.honoursAffinity() {
		counts = min(counts, selects(r.pod, t).answer)
	}
	if r.honoursTaints() {
		counts = min(counts, r.taints(t).answer, answer(!t.cordoned || toleratesCordon(r.pod)))
	}
	return counts
}

func (t *target) hasKey(key string) Answer {
	if !t.knows(key) {
		return Unknown
	}
	_, labelled := t.Labels[key]
	return answer(labelled)
}

func (r *spreadRule) allows(t *target) outcome {
	word := domainWord(r.TopologyKey)
	switch t.hasKey(r.TopologyKey) {
	case No:
		return outcome{reason: says("its topology spread needs the label %s, which %s lacks", r.TopologyKey, t)}
	case Unknown:
		return outcome{answer: Unknown, reason: says("its topology spread depends on the %s of a new Node", word)}
	case Yes:
	}
	here := bounds{r.self, r.self}
	for _, other := range r.pods[t.Labels[r.TopologyKey]] {
		here.most++
		if min(other.covered, r.stays(other.Pod, t)) == Yes {
			here.least++
		}
	}
	limit := int(r.MaxSkew)
	if here.most <= limit || here.most-r.emptiest().least <= limit {
		return passes
	}
	if skew := here.least - r.emptiest().most; skew > limit {
		return outcome{near: 1 / float64(skew), reason: says("its topology spread by %s allows a skew of %d, and it would be %d", word, limit, skew)}
	}
	return outcome{answer: Unknown, reason: says("its topology spread by %s depends on where other pods go", word)}
}

// layout is the domains that some Nodes form.
type layout struct {
	domains map[string]domain
	// unnamed is how many more the future Nodes could add.
	unnamed int
}

// domain is sure to count if a Node of it will still be there, and open if one takes pods.
type domain struct{ sure, open bool }

// isPresent reports whether a Node surely forms a domain, as long as it is there.
func (r *spreadRule) isPresent(t *target) bool {
	return t != nil && t.shape == nil && r.counts(t) == Yes
}

// layout is shared by the rules that count the same Nodes, which most of a cluster's do.
func (r *spreadRule) layout() *layout {
	key := fmt.Sprint(r.TopologyKey, r.keys, r.honoursAffinity(), r.honoursTaints(), nodeRules(r.pod.Spec))
	if r.layouts[key] != nil {
		return r.layouts[key]
	}
	l, tolerates := &layout{domains: map[string]domain{}}, toleratesCordon(r.pod)
	for _, t := range r.allTargets() {
		if r.counts(t) == No {
			continue
		}
		l.unnamed += t.count
		// When pods move in turns, a leaving Node may be gone by this pod's turn.
		mayBeGone, d := t.leaving && r.moving != nil, l.domains[t.Labels[r.TopologyKey]]
		d.sure = d.sure || !mayBeGone && r.isPresent(t)
		d.open = d.open || !t.cordoned || tolerates
		l.domains[t.Labels[r.TopologyKey]] = d
	}
	r.layouts[key] = l
	return l
}

// emptiest gives the count of the domain with the fewest pods.
func (r *spreadRule) emptiest() bounds {
	if r.floor != nil {
		return *r.floor
	}
	l, floor := r.layout(), bounds{math.MaxInt32, math.MaxInt32}
	consider := func(name string, d domain) {
		count := len(r.pods[name])
		floor.least = min(floor.least, count)
		if d.open {
			count += r.unsettled
		}
		if d.sure {
			floor.most = min(floor.most, count)
		}
	}
	if own := r.byName[r.pod.Node]; r.isPresent(own) { // The pod's own Node outlasts it.
		name := own.Labels[r.TopologyKey]
		consider(name, domain{sure: true, open: l.domains[name].open})
	}
	for name, d := range l.domains {
		consider(name, d)
		if floor.most == 0 {
			break
		}
	}
	if r.MinDomains != nil && len(l.domains) < int(*r.MinDomains) {
		floor.least = 0
		if len(l.domains)+l.unnamed < int(*r.MinDomains) {
			floor.most = 0
		}
	}
	r.floor = &floor
	return floor
}

package placement

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/klog/v2"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/workload"
)

func untolerated(pod *workload.Pod, taints []corev1.Taint) (corev1.Taint, bool) {
	return scheduling.FindMatchingUntoleratedTaint(klog.Logger{}, taints, pod.Spec.Tolerations, nil, true)
}

func toleratesCordon(pod *workload.Pod) bool {
	_, repelled := untolerated(pod, []corev1.Taint{{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}})
	return !repelled
}

func (q *question) cordon(t *target) outcome {
	switch {
	case t.cordoned && !toleratesCordon(q.pod), q.elsewhere && t.Name == q.pod.Node:
		return outcome{reason: says("no other Node takes pods")}
	case t.leaving:
		return outcome{answer: Unknown, reason: says("it tolerates a cordon, and may return to a Node that leaves")}
	}
	return passes
}

func (q *question) taints(t *target) outcome {
	if taint, repelled := untolerated(q.pod, t.taints); repelled {
		return outcome{reason: says("it does not tolerate the taint %s of %s", taint.ToString(), t)}
	}
	return passes
}

func (q *question) selector(t *target) outcome { return selects(q.pod, t) }

func selects(pod *workload.Pod, t *target) outcome {
	fits := Yes
	for key, want := range pod.Spec.NodeSelector {
		fits = min(fits, t.has(key, want))
	}
	if fits == No {
		return outcome{reason: func() string { return "it selects " + selectorText(pod, t, No) + t.lacking() }}
	}
	if affinity := pod.Spec.Affinity; affinity != nil && affinity.NodeAffinity != nil {
		required := affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
		switch t.matches(required, t.Name) {
		case No:
			return outcome{near: 1, reason: func() string { return "its node affinity needs " + termsText(required) + t.lacking() }}
		case Unknown:
			return outcome{answer: Unknown, reason: func() string { return "its node affinity needs " + termsText(required) + ", which a new Node may lack" }}
		case Yes:
		}
	}
	if fits == Unknown {
		return outcome{answer: Unknown, reason: func() string { return "it selects " + selectorText(pod, t, Unknown) + ", which a new Node may lack" }}
	}
	return passes
}

func (t *target) lacking() string {
	if t.shape != nil {
		return ", which a new Node lacks"
	}
	return ", which no other Node has"
}

func (t *target) has(key, want string) Answer {
	if !t.knows(key) {
		return Unknown
	}
	value, present := t.Labels[key]
	return answer(present && value == want)
}

// selectorText gives a pod's whole selector for a present Node, as others may lack another part of it, or else the part with that answer.
func selectorText(pod *workload.Pod, t *target, about Answer) string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(pod.Spec.NodeSelector)) {
		if want := pod.Spec.NodeSelector[key]; t.shape == nil || t.has(key, want) == about {
			pairs = append(pairs, key+"="+want)
		}
	}
	return strings.Join(pairs, " and ")
}

// matches leaves out what a selector asks of labels that are not known. A nil selector matches.
func (t *target) matches(selector *corev1.NodeSelector, name string) Answer {
	if selector == nil {
		return Yes
	}
	node, best := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: t.Labels}}, No
	for _, term := range selector.NodeSelectorTerms {
		known, fits := term, Yes
		known.MatchExpressions = slices.DeleteFunc(slices.Clone(term.MatchExpressions), func(r corev1.NodeSelectorRequirement) bool { return !t.knows(r.Key) })
		if len(known.MatchExpressions) < len(term.MatchExpressions) {
			fits = Unknown
		}
		if fits == Yes || len(known.MatchExpressions)+len(known.MatchFields) > 0 {
			matched, _ := scheduling.MatchNodeSelectorTerms(node, &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{known}}) // A bad term matches nothing.
			fits = min(fits, answer(matched))
		}
		best = max(best, fits)
	}
	return best
}

func termsText(selector *corev1.NodeSelector) string {
	var terms []string
	for _, term := range selector.NodeSelectorTerms {
		var parts []string
		for _, r := range slices.Concat(term.MatchExpressions, term.MatchFields) {
			parts = append(parts, strings.TrimSpace(fmt.Sprintf("%s %s %s", r.Key, r.Operator, strings.Join(r.Values, ","))))
		}
		terms = append(terms, strings.Join(parts, " and "))
	}
	return strings.Join(terms, ", or ")
}

func (q *question) volumes(t *target) outcome {
	worst := passes
	for _, claim := range q.pod.Claims {
		volume := q.view.VolumeOf(q.pod.Namespace, claim)
		if volume == nil {
			worst = outcome{answer: Unknown, reason: says("its claim %s has no volume yet", claim)}
			continue
		}
		switch min(t.matches(volume.Affinity, ""), t.inZoneOf(volume)) {
		case No:
			return outcome{reason: func() string { return "its volume " + whereIs(volume) }}
		case Unknown:
			worst = outcome{answer: Unknown, reason: func() string { return "its volume " + whereIs(volume) + ", and a new Node may be elsewhere" }}
		case Yes:
		}
	}
	return worst
}

// Older volumes say where they are in these labels. Each beta label stands before the one that replaced it.
var placeLabels = []string{corev1.LabelFailureDomainBetaZone, corev1.LabelTopologyZone, corev1.LabelFailureDomainBetaRegion, corev1.LabelTopologyRegion}

func (t *target) inZoneOf(volume *workload.Volume) Answer {
	fits := Yes
	nodeSaysWhere := slices.ContainsFunc(placeLabels, func(key string) bool { return t.Labels[key] != "" })
	for i, key := range placeLabels {
		places, successor := volume.Labels[key], placeLabels[i|1]
		switch {
		case places == "":
		case !t.knows(successor):
			fits = min(fits, Unknown)
		case nodeSaysWhere:
			fits = min(fits, answer(slices.Contains(strings.Split(places, "__"), cmp.Or(t.Labels[key], t.Labels[successor]))))
		}
	}
	return fits
}

// whereIs reads like "is in us-east-1c".
func whereIs(volume *workload.Volume) string {
	if volume.Affinity == nil {
		labels := volume.Labels
		return "is in " + strings.ReplaceAll(cmp.Or(labels[placeLabels[1]], labels[placeLabels[0]], labels[placeLabels[3]], labels[placeLabels[2]]), "__", " and ")
	}
	if terms := volume.Affinity.NodeSelectorTerms; len(terms) == 1 {
		for _, r := range terms[0].MatchExpressions {
			switch {
			case r.Operator != corev1.NodeSelectorOpIn:
			case r.Key == corev1.LabelHostname:
				return "is on Node " + strings.Join(r.Values, " and ")
			case strings.HasSuffix(r.Key, "/zone"):
				return "is in " + strings.Join(r.Values, " and ")
			}
		}
	}
	return "needs " + termsText(volume.Affinity)
}

func (q *question) ports(t *target) outcome {
	worst := passes
	for _, port := range hostPorts(q.pod) {
		for _, other := range q.podsOn(t) {
			if !slices.ContainsFunc(hostPorts(other), func(held corev1.ContainerPort) bool { return clash(port, held) }) {
				continue
			}
			if free := Yes - q.stays(other, t); free < worst.answer {
				worst = outcome{answer: free, reason: says("its host port %d is taken by %s on %s", port.HostPort, other, t)}
			}
		}
	}
	return worst
}

func hostPorts(pod *workload.Pod) (ports []corev1.ContainerPort) {
	for i := range pod.Spec.Containers {
		ports = append(ports, pod.Spec.Containers[i].Ports...)
	}
	for i := range pod.Spec.InitContainers {
		if c := &pod.Spec.InitContainers[i]; c.RestartPolicy != nil && *c.RestartPolicy == corev1.ContainerRestartPolicyAlways {
			ports = append(ports, c.Ports...)
		}
	}
	return ports
}

func clash(a, b corev1.ContainerPort) bool {
	const everyAddress = "0.0.0.0"
	ipA, ipB := cmp.Or(a.HostIP, everyAddress), cmp.Or(b.HostIP, everyAddress)
	return a.HostPort == b.HostPort && cmp.Or(a.Protocol, corev1.ProtocolTCP) == cmp.Or(b.Protocol, corev1.ProtocolTCP) &&
		(ipA == ipB || ipA == everyAddress || ipB == everyAddress)
}

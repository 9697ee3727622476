package scheduling

import (
	"fmt"
	"math/rand/v2"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	gpu       = "example.com/gpu"
	seedLabel = "seed"
)

var (
	zones      = []string{"a", "b", "c"}
	pools      = []string{"web", "db"}
	apps       = []string{"cart", "shop", "mail"}
	namespaces = []string{"default", "kube-public"}
	topologies = []string{corev1.LabelHostname, corev1.LabelTopologyZone}
)

// dice makes the objects of one cluster. The few values make rules meet often.
type dice struct {
	*rand.Rand
	seed uint64
	made int
}

func (d *dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func pick[T any](d *dice, values ...T) T { return values[d.IntN(len(values))] }

func (d *dice) name(kind string) string {
	d.made++
	return fmt.Sprintf("%s-%d-%d", kind, d.seed, d.made)
}

func (d *dice) quantity(values ...string) resource.Quantity {
	return resource.MustParse(pick(d, values...))
}

func (d *dice) node() *corev1.Node {
	name := d.name("node")
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{
		corev1.LabelHostname: name, corev1.LabelArchStable: pick(d, "amd64", "amd64", "arm64"), "pool": pick(d, pools...), "generation": pick(d, "4", "5", "6"),
	}}}
	if !d.oneIn(8) {
		node.Labels[corev1.LabelTopologyZone] = pick(d, zones...)
	}
	if d.oneIn(4) {
		effect := pick(d, corev1.TaintEffectNoSchedule, corev1.TaintEffectNoExecute, corev1.TaintEffectPreferNoSchedule)
		node.Spec.Taints = []corev1.Taint{{Key: "dedicated", Value: pick(d, pools...), Effect: effect}}
	}
	node.Spec.Unschedulable = d.oneIn(5)
	node.Status.Allocatable = corev1.ResourceList{
		corev1.ResourceCPU: d.quantity("2", "4", "8"), corev1.ResourceMemory: d.quantity("4Gi", "8Gi", "16Gi"), corev1.ResourcePods: d.quantity("3", "110", "110"),
	}
	if d.oneIn(4) {
		node.Status.Allocatable[gpu] = d.quantity("1", "2")
	}
	node.Status.Capacity = node.Status.Allocatable
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	return node
}

func (d *dice) container() corev1.Container {
	c := corev1.Container{Name: d.name("c"), Image: "none", Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{}}}
	if !d.oneIn(5) {
		c.Resources.Requests[corev1.ResourceCPU] = d.quantity("100m", "500m", "500m", "1", "2")
		c.Resources.Requests[corev1.ResourceMemory] = d.quantity("256Mi", "1Gi", "1Gi", "2Gi", "4Gi")
	}
	if d.oneIn(15) {
		c.Resources.Limits = corev1.ResourceList{gpu: d.quantity("1")}
	}
	return c
}

// resident is a pod that is already on a Node. Only these parts of it bear on other pods.
func (d *dice) resident() *corev1.Pod {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Name: d.name("pod"), Namespace: pick(d, namespaces[0], namespaces[0], namespaces[0], namespaces[1]),
			Labels: map[string]string{"app": pick(d, apps...), "version": pick(d, "1", "1", "2")},
		},
		Spec: corev1.PodSpec{Containers: []corev1.Container{d.container()}, Affinity: &corev1.Affinity{}},
	}
	if d.oneIn(4) {
		pod.Spec.Containers[0].Ports = []corev1.ContainerPort{{
			ContainerPort: 80, HostPort: pick[int32](d, 80, 80, 443), HostIP: pick(d, "", "", "10.0.0.1", "10.0.0.2"), Protocol: pick(d, "", "", corev1.ProtocolUDP),
		}}
	}
	if d.oneIn(6) {
		init := d.container()
		if d.oneIn(2) {
			init.RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
		}
		pod.Spec.InitContainers = []corev1.Container{init}
	}
	if d.oneIn(6) {
		pod.Spec.Affinity.PodAntiAffinity = &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: d.podTerms()}
	}
	return pod
}

func (d *dice) selector() *metav1.LabelSelector {
	if d.oneIn(4) {
		operator := pick(d, metav1.LabelSelectorOpIn, metav1.LabelSelectorOpNotIn)
		return &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "app", Operator: operator, Values: []string{pick(d, apps...), pick(d, apps...)}}}}
	}
	return &metav1.LabelSelector{MatchLabels: map[string]string{"app": pick(d, apps...)}}
}

func (d *dice) podTerms() (terms []corev1.PodAffinityTerm) {
	for range pick(d, 1, 1, 1, 2) {
		term := corev1.PodAffinityTerm{TopologyKey: pick(d, topologies...), LabelSelector: d.selector()}
		switch d.IntN(8) {
		case 0:
			term.Namespaces = namespaces
		case 1:
			term.NamespaceSelector = &metav1.LabelSelector{}
		case 2:
			term.NamespaceSelector = &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: pick(d, namespaces...)}}
		case 3:
			term.MatchLabelKeys = []string{"version"}
		}
		terms = append(terms, term)
	}
	return terms
}

func (d *dice) nodeTerm() corev1.NodeSelectorTerm {
	return corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{pick(d,
		corev1.NodeSelectorRequirement{Key: corev1.LabelTopologyZone, Operator: corev1.NodeSelectorOpIn, Values: []string{pick(d, zones...)}},
		corev1.NodeSelectorRequirement{Key: "pool", Operator: corev1.NodeSelectorOpNotIn, Values: []string{pick(d, pools...)}},
		corev1.NodeSelectorRequirement{Key: "generation", Operator: corev1.NodeSelectorOpGt, Values: []string{pick(d, "4", "5")}},
		corev1.NodeSelectorRequirement{Key: corev1.LabelTopologyZone, Operator: corev1.NodeSelectorOpDoesNotExist},
	)}}
}

// probe is a pod that the scheduler is asked to place.
func (d *dice) probe() *corev1.Pod {
	pod := d.resident()
	spec := &pod.Spec
	if d.oneIn(5) {
		spec.NodeSelector = pick(d, map[string]string{"pool": pick(d, pools...)}, map[string]string{corev1.LabelArchStable: "arm64"})
	}
	if d.oneIn(6) {
		terms := []corev1.NodeSelectorTerm{d.nodeTerm(), d.nodeTerm()}[:1+d.IntN(2)]
		spec.Affinity.NodeAffinity = &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{NodeSelectorTerms: terms}}
	}
	if d.oneIn(3) {
		spec.Tolerations = []corev1.Toleration{pick(d,
			corev1.Toleration{Key: "dedicated", Value: pick(d, pools...)},
			corev1.Toleration{Key: "dedicated", Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule},
			corev1.Toleration{Key: corev1.TaintNodeUnschedulable, Operator: corev1.TolerationOpExists},
		)}
	}
	if d.oneIn(6) {
		spec.Affinity.PodAffinity = &corev1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: d.podTerms()}
	}
	for _, key := range topologies {
		if d.oneIn(4) {
			spec.TopologySpreadConstraints = append(spec.TopologySpreadConstraints, d.spread(key, pod.Labels["app"]))
		}
	}
	return pod
}

func (d *dice) spread(key, app string) corev1.TopologySpreadConstraint {
	policies := []*corev1.NodeInclusionPolicy{nil, nil, new(corev1.NodeInclusionPolicyHonor), new(corev1.NodeInclusionPolicyIgnore)}
	own := &metav1.LabelSelector{MatchLabels: map[string]string{"app": app}}
	return corev1.TopologySpreadConstraint{
		TopologyKey: key, MaxSkew: pick[int32](d, 1, 1, 1, 2), WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: pick(d, own, own, own, d.selector()),
		MinDomains: pick(d, nil, nil, new(int32(3))), NodeAffinityPolicy: pick(d, policies...), NodeTaintsPolicy: pick(d, policies...),
		MatchLabelKeys: pick(d, nil, nil, []string{"version"}),
	}
}

// volume gives a pod a bound claim on a volume that any Node can use.
func (d *dice) volume(pod *corev1.Pod) (*corev1.PersistentVolume, *corev1.PersistentVolumeClaim) {
	name, size := d.name("volume"), corev1.ResourceList{corev1.ResourceStorage: d.quantity("1Gi")}
	modes := []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
	pod.Spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name}}}}
	volume := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.PersistentVolumeSpec{
		Capacity: size, AccessModes: modes, PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: "example.com", VolumeHandle: name}},
	}}
	return volume, &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: pod.Namespace, Annotations: map[string]string{"pv.kubernetes.io/bind-completed": "yes"}},
		Spec:       corev1.PersistentVolumeClaimSpec{VolumeName: name, AccessModes: modes, Resources: corev1.VolumeResourceRequirements{Requests: size}},
	}
}

func (d *dice) confine(volume *corev1.PersistentVolume) {
	if d.oneIn(3) {
		volume.Labels = map[string]string{pick(d, corev1.LabelTopologyZone, corev1.LabelFailureDomainBetaZone): pick(d, "a", "b", "a__c")}
		return
	}
	volume.Spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{d.nodeTerm()}}}
}

package workload

import (
	"cmp"
	"crypto/sha256"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/marks"
)

// The annotations of a pod that a [Pod] keeps.
const (
	SafeToEvict  = "cluster-autoscaler.kubernetes.io/safe-to-evict"
	DoNotDisrupt = "karpenter.sh/do-not-disrupt"
)

// Pod is what we keep of a Kubernetes pod. Pods share their labels and specs, so do not edit them.
type Pod struct {
	Namespace, Name, UID, Node string
	Labels, Annotations        map[string]string
	// Spec has the restart policy and the fields that a scheduler reads, but for the Node's name and the volumes.
	Spec *corev1.PodSpec
	// Claims names the persistent volume claims that outlive the pod.
	Claims      []string
	HasEmptyDir bool
	// Controller is zero if the pod is unmanaged.
	Controller Ref
	Mirror     bool

	Started, ReadySince          time.Time
	Ready, Terminating, Finished bool
	// Trouble says why it is not Ready, such as the scheduler's reason.
	Trouble string
}

func (p Pod) String() string { return p.Namespace + "/" + p.Name }

// Serving reports whether the pod is Ready and not on its way out.
func (p Pod) Serving() bool { return p.Ready && !p.Terminating && !p.Finished }

func (p *Pod) repelsIn() (namespace string, repels bool) {
	if p.Spec == nil || p.Spec.Affinity == nil || p.Spec.Affinity.PodAntiAffinity == nil {
		return "", false
	}
	terms := p.Spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	if slices.ContainsFunc(terms, func(t corev1.PodAffinityTerm) bool { return t.NamespaceSelector != nil || len(t.Namespaces) > 0 }) {
		return "", true
	}
	return p.Namespace, len(terms) > 0
}

// PodOf keeps the fields that are used.
func PodOf(p *corev1.Pod) *Pod {
	_, mirror := p.Annotations[corev1.MirrorPodAnnotationKey]
	pod := &Pod{
		Namespace: p.Namespace, Name: p.Name, UID: string(p.UID), Node: p.Spec.NodeName,
		Labels: sharedLabels.of(labels.Set(p.Labels).String(), p.Labels), Spec: schedulingSpec(&p.Spec),
		Controller: controllerOf(p), Mirror: mirror, Started: cmp.Or(p.Status.StartTime, &p.CreationTimestamp).Time,
		Terminating: p.DeletionTimestamp != nil, Finished: p.Status.Phase == corev1.PodSucceeded || p.Status.Phase == corev1.PodFailed,
	}
	for _, key := range []string{SafeToEvict, DoNotDisrupt, marks.PodReleased} {
		if value, present := p.Annotations[key]; present {
			if pod.Annotations == nil {
				pod.Annotations = map[string]string{}
			}
			pod.Annotations[key] = value
		}
	}
	for _, volume := range p.Spec.Volumes {
		if volume.PersistentVolumeClaim != nil {
			pod.Claims = append(pod.Claims, volume.PersistentVolumeClaim.ClaimName)
		}
		pod.HasEmptyDir = pod.HasEmptyDir || volume.EmptyDir != nil
	}
	ready, scheduled := conditionOf(p, corev1.PodReady), conditionOf(p, corev1.PodScheduled)
	pod.Ready = ready.Status == corev1.ConditionTrue
	if pod.Ready {
		pod.ReadySince = ready.LastTransitionTime.Time
	} else {
		cause := cmp.Or(scheduled.Message, scheduled.Reason, ready.Message, ready.Reason)
		pod.Trouble = strings.TrimSuffix(string(cmp.Or(p.Status.Phase, corev1.PodPending))+": "+cause, ": ")
	}
	return pod
}

func conditionOf(p *corev1.Pod, kind corev1.PodConditionType) corev1.PodCondition {
	if i := slices.IndexFunc(p.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == kind }); i >= 0 {
		return p.Status.Conditions[i]
	}
	return corev1.PodCondition{}
}

func schedulingSpec(s *corev1.PodSpec) *corev1.PodSpec {
	spec := &corev1.PodSpec{
		Containers: schedulingContainers(s.Containers), InitContainers: schedulingContainers(s.InitContainers),
		Overhead: s.Overhead, Resources: s.Resources, ResourceClaims: s.ResourceClaims, HostNetwork: s.HostNetwork,
		NodeSelector: s.NodeSelector, Affinity: s.Affinity, Tolerations: s.Tolerations, TopologySpreadConstraints: s.TopologySpreadConstraints,
		Priority: s.Priority, PreemptionPolicy: s.PreemptionPolicy, SchedulerName: s.SchedulerName, RestartPolicy: s.RestartPolicy,
	}
	encoded, _ := spec.Marshal() // The generated encoder has no failure.
	return sharedSpecs.of(string(encoded), spec)
}

func schedulingContainers(containers []corev1.Container) (kept []corev1.Container) {
	for _, c := range containers {
		hostPorts := slices.DeleteFunc(slices.Clone(c.Ports), func(port corev1.ContainerPort) bool { return port.HostPort == 0 })
		kept = append(kept, corev1.Container{Resources: c.Resources, RestartPolicy: c.RestartPolicy, Ports: hostPorts})
	}
	return kept
}

// One copy serves all the replicas of a workload. Otherwise 150,000 pods would take a gigabyte.
var (
	sharedLabels copies[map[string]string]
	sharedSpecs  copies[*corev1.PodSpec]
)

type copies[T any] struct{ byDigest sync.Map }

// of gives the first value that had this text.
func (c *copies[T]) of(text string, value T) T {
	first, _ := c.byDigest.LoadOrStore(sha256.Sum256([]byte(text)), value)
	return first.(T)
}

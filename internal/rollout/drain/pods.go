package drain

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/workload"
)

const (
	clusterAPILabel = "cluster.x-k8s.io/drain"
	// criticalPriority is that of system-cluster-critical, the lower of the two system classes.
	criticalPriority = 2_000_000_000
)

// Moves reports whether a pod must be off its Node before the machine goes. A DaemonSet's would only come back.
func Moves(pod *workload.Pod) bool {
	return !pod.Mirror && !pod.Finished && pod.Controller.Kind != workload.DaemonSet && pod.Labels[clusterAPILabel] != "skip"
}

// PodsToMove gives the pods of a Node for which [Moves] holds, in the order of their names.
func PodsToMove(view *workload.View, node string) []*workload.Pod {
	pods := slices.DeleteFunc(slices.Collect(view.PodsOn(node)), func(pod *workload.Pod) bool { return !Moves(pod) })
	slices.SortFunc(pods, byName)
	return pods
}

func byName(a, b *workload.Pod) int {
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
}

// WorkloadOf is zero for an unmanaged pod. A pod that a drain has released still belongs to its Deployment.
func WorkloadOf(view *workload.View, pod *workload.Pod) workload.Ref {
	if r, released := releaseOf(pod); released {
		return workload.Ref{Kind: workload.Deployment, Namespace: pod.Namespace, Name: r.Deployment}
	}
	return view.WorkloadOf(pod)
}

func isUnmanaged(view *workload.View, pod *workload.Pod) bool {
	return WorkloadOf(view, pod) == workload.Ref{}
}

// RunsToCompletion reports whether a pod is meant to end by itself.
func RunsToCompletion(pod *workload.Pod) bool {
	return pod.Controller.Kind == workload.Job || pod.Spec.RestartPolicy == corev1.RestartPolicyNever || pod.Spec.RestartPolicy == corev1.RestartPolicyOnFailure
}

// isReplaced reports whether a drain waits for the pod's replacement. A Job may need none.
func isReplaced(view *workload.View, pod *workload.Pod) bool {
	return !isUnmanaged(view, pod) && !RunsToCompletion(pod)
}

func isCritical(pod *workload.Pod) bool {
	return pod.Spec.Priority != nil && *pod.Spec.Priority >= criticalPriority
}

// Protection is why a pod is waited for, and not evicted.
type Protection struct {
	// Reason reads like "it runs to completion".
	Reason string
	// Until is when it ends. It is zero if it lasts as long as the pod.
	Until time.Time
}

// ProtectionOf is nil for a pod that may be evicted now.
func (s Settings) ProtectionOf(pod *workload.Pod, now time.Time) *Protection {
	safeToEvict, doNotDisrupt := pod.Annotations[workload.SafeToEvict], pod.Annotations[workload.DoNotDisrupt]
	undisturbed, _ := time.ParseDuration(doNotDisrupt) // Karpenter ignores a bad value too.
	switch {
	case doNotDisrupt == "true":
		return &Protection{Reason: "it has the annotation " + workload.DoNotDisrupt}
	case pod.Labels[clusterAPILabel] == "wait-completed":
		return &Protection{Reason: "it has the label " + clusterAPILabel + "=wait-completed"}
	case RunsToCompletion(pod) && !s.EvictJobs:
		return &Protection{Reason: "it runs to completion"}
	case RunsToCompletion(pod) && (safeToEvict == "false" || safeToEvict == "on-completion"):
		return &Protection{Reason: "it runs to completion, and has the annotation " + workload.SafeToEvict + "=" + safeToEvict}
	case undisturbed > 0 && now.Before(pod.Started.Add(undisturbed)):
		return &Protection{Reason: "it has the annotation " + workload.DoNotDisrupt + "=" + doNotDisrupt, Until: pod.Started.Add(undisturbed)}
	}
	return nil
}

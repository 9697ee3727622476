package drain

import (
	"encoding/json"
	"slices"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/workload"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/marks"
)

// release is the value of [marks.PodReleased], as JSON. A pod without its hash label is let go by its
// ReplicaSet, which starts another, and it goes on serving meanwhile. With the label back it is adopted again.
type release struct {
	Deployment string `json:"deployment"`
	Hash       string `json:"hash"`
}

func releaseOf(pod *workload.Pod) (r release, released bool) {
	text := pod.Annotations[marks.PodReleased]
	if text == "" {
		return r, false
	}
	err := json.Unmarshal([]byte(text), &r)
	return r, err == nil && r.Hash != ""
}

func isReleased(pod *workload.Pod) bool {
	_, released := releaseOf(pod)
	return released
}

func releasing(pod *workload.Pod, deployment workload.Ref) workload.Metadata {
	text, _ := json.Marshal(release{Deployment: deployment.Name, Hash: pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey]}) // Plain strings always encode.
	return workload.Metadata{
		Labels:      map[string]*string{appsv1.DefaultDeploymentUniqueLabelKey: nil},
		Annotations: map[string]*string{marks.PodReleased: new(string(text))},
	}
}

func (r release) undoing() workload.Metadata {
	return workload.Metadata{
		Labels:      map[string]*string{appsv1.DefaultDeploymentUniqueLabelKey: &r.Hash},
		Annotations: map[string]*string{marks.PodReleased: nil},
	}
}

// WhyNotTwoCopies says why start_first cannot run a pod beside its replacement, or is "".
func WhyNotTwoCopies(view *workload.View, pod *workload.Pod) string {
	deployment := view.Controller(WorkloadOf(view, pod))
	switch {
	case isReleased(pod):
		return ""
	case deployment == nil || deployment.Kind != workload.Deployment || pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey] == "":
		return "it is not a Deployment's"
	case !deployment.Surges:
		return "its strategy allows no surge"
	case len(pod.Claims) > 0:
		return "it has a persistent volume claim"
	case slices.ContainsFunc(view.BudgetsOf(pod), func(b *workload.Budget) bool { return b.NoneUnavailable }):
		return "its budget has maxUnavailable: 0"
	}
	return ""
}

// MayStartFirst reports whether the pod can get its replacement before it goes.
func (s Settings) MayStartFirst(view *workload.View, pod *workload.Pod) bool {
	return s.StartFirst && WhyNotTwoCopies(view, pod) == ""
}

// allowsNothing reports whether a pod's budget would refuse an eviction even with every pod Ready.
func allowsNothing(view *workload.View, b *workload.Budget, pod *workload.Pod) bool {
	return b.Judged && b.Allowed == 0 && b.Expected > 0 && b.Needed >= view.ExpectedBy(b, pod)
}

package drain

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/workload"
)

// Kubernetes gives a budget with a plain minAvailable the pods that exist as its expected ones. Each case has two.
func TestBudgetBlocksOnlyIfItWouldWithEveryPodThere(t *testing.T) {
	for name, c := range map[string]struct {
		replicas, covered, needed int32
		want                      []string
	}{
		"one is about to be made again": {replicas: 3, covered: 2, needed: 2},
		"none is missing":               {replicas: 2, covered: 2, needed: 2, want: []string{"it needs 2 of 2 pods"}},
		"it needs the missing one too":  {replicas: 3, covered: 2, needed: 3, want: []string{"it needs 3 of 3 pods"}},
		"it covers only the leader":     {replicas: 3, covered: 1, needed: 1, want: []string{"it needs 1 of 1 pods"}},
	} {
		t.Run(name, func(t *testing.T) {
			broker, labels := metav1.ObjectMeta{Namespace: "shop", Name: "broker"}, map[string]string{"covered": "true"}
			objects := []runtime.Object{
				&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "old"}, Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}}},
				&appsv1.StatefulSet{ObjectMeta: broker, Spec: appsv1.StatefulSetSpec{Replicas: &c.replicas}},
				&policyv1.PodDisruptionBudget{
					ObjectMeta: broker, Spec: policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{MatchLabels: labels}},
					Status: policyv1.PodDisruptionBudgetStatus{ExpectedPods: c.covered, CurrentHealthy: c.covered, DesiredHealthy: c.needed},
				},
			}
			for i := range int32(2) {
				pod := &corev1.Pod{ObjectMeta: broker, Spec: corev1.PodSpec{NodeName: "old"}}
				pod.Name = fmt.Sprint("broker-", i)
				pod.UID, pod.Status.Conditions = types.UID(pod.Name), []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
				pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: workload.StatefulSet, Name: broker.Name, Controller: new(true)}}
				if i < c.covered {
					pod.Labels = labels
				}
				objects = append(objects, pod)
			}

			var reasons []string
			for _, f := range (Settings{}).Findings(workload.NewView(objects...), []string{"old"}, nil, time.Now()) {
				assert.True(t, f.Blocks)
				reasons = append(reasons, f.Reason)
			}
			assert.Equal(t, c.want, reasons)
		})
	}
}

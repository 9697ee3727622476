package workload

import (
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// The kinds of owner whose ways are known.
const (
	Deployment  = "Deployment"
	ReplicaSet  = "ReplicaSet"
	StatefulSet = "StatefulSet"
	DaemonSet   = "DaemonSet"
	Job         = "Job"
)

// Ref names an owner of pods. A kind that is not Kubernetes' own ends in its group, as in "Cluster.postgresql.cnpg.io".
type Ref struct{ Kind, Namespace, Name string }

// String reads like "Deployment shop/web".
func (r Ref) String() string { return r.Kind + " " + r.Namespace + "/" + r.Name }

// IsCustom reports whether the owner is an operator's.
func (r Ref) IsCustom() bool { return strings.Contains(r.Kind, ".") }

func controllerOf(object metav1.Object) Ref {
	owner := metav1.GetControllerOfNoCopy(object)
	if owner == nil {
		return Ref{}
	}
	ref := Ref{Kind: owner.Kind, Namespace: object.GetNamespace(), Name: owner.Name}
	if group, _, grouped := strings.Cut(owner.APIVersion, "/"); grouped && group != "apps" && group != "batch" {
		ref.Kind += "." + group
	}
	return ref
}

// Controller is a Deployment, a ReplicaSet, a StatefulSet or a DaemonSet.
type Controller struct {
	Ref
	// Owner is its own controller, if it has one.
	Owner Ref
	// Replicas is how many pods it asks for. It is 0 for a DaemonSet.
	Replicas int
	MinReady time.Duration
	// Surges says that a Deployment's strategy allows one more pod than it asks for.
	Surges bool
	// Template is the pod that a DaemonSet puts on each Node.
	Template *Pod
}

func newController(kind string, object metav1.Object, replicas *int32, minReadySeconds int32) *Controller {
	c := &Controller{
		Ref:   Ref{Kind: kind, Namespace: object.GetNamespace(), Name: object.GetName()},
		Owner: controllerOf(object), Replicas: 1, MinReady: time.Duration(minReadySeconds) * time.Second,
	}
	if replicas != nil {
		c.Replicas = int(*replicas)
	}
	if object.GetDeletionTimestamp() != nil {
		c.Replicas = 0
	}
	return c
}

func deploymentOf(d *appsv1.Deployment) *Controller {
	c := newController(Deployment, d, d.Spec.Replicas, d.Spec.MinReadySeconds)
	c.Surges = d.Spec.Strategy.Type != appsv1.RecreateDeploymentStrategyType
	if rolling := d.Spec.Strategy.RollingUpdate; rolling != nil && isZero(rolling.MaxSurge) {
		c.Surges = false
	}
	return c
}

func daemonSetOf(d *appsv1.DaemonSet) *Controller {
	c := newController(DaemonSet, d, new(int32), d.Spec.MinReadySeconds)
	c.Template = PodOf(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: d.Namespace, Name: d.Name, Labels: d.Spec.Template.Labels}, Spec: d.Spec.Template.Spec})
	c.Template.Controller = c.Ref
	return c
}

func isZero(share *intstr.IntOrString) bool {
	return share != nil && strings.TrimSuffix(share.String(), "%") == "0"
}

// Budget is a PodDisruptionBudget.
type Budget struct {
	Namespace, Name string
	// Version is the resource version of this copy.
	Version  string
	Selector labels.Selector
	// Owner is its controller, if it has one.
	Owner Ref
	// NoneUnavailable is maxUnavailable: 0.
	NoneUnavailable bool
	// The numbers are those of its status. Judged is false until they are about its present spec.
	Allowed, Healthy, Needed, Expected int
	Judged                             bool
}

func (b Budget) String() string { return b.Namespace + "/" + b.Name }

func budgetOf(b *policyv1.PodDisruptionBudget) *Budget {
	selector, err := metav1.LabelSelectorAsSelector(b.Spec.Selector)
	if err != nil { // Kubernetes applies such a budget to no pod either.
		selector = labels.Nothing()
	}
	return &Budget{
		Namespace: b.Namespace, Name: b.Name, Version: b.ResourceVersion, Selector: selector, Owner: controllerOf(b), NoneUnavailable: isZero(b.Spec.MaxUnavailable),
		Allowed: int(b.Status.DisruptionsAllowed), Healthy: int(b.Status.CurrentHealthy), Needed: int(b.Status.DesiredHealthy), Expected: int(b.Status.ExpectedPods),
		Judged: b.Status.ObservedGeneration >= b.Generation,
	}
}

package workload

import (
	"fmt"
	"iter"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
)

// View is what a cluster holds. It is plain data: [Client.Look] keeps one current, and a test fills one by hand.
// An object in it is never edited; a change puts another in its place.
type View struct {
	nodes       map[string]*Node
	pods        map[string]*Pod // by UID
	podsOn      index[string, *Pod]
	podsOf      index[Ref, *Pod]
	podsIn      index[string, *Pod]
	repelling   index[string, *Pod]
	controllers map[Ref]*Controller
	owned       index[Ref, *Controller]
	budgets     index[string, *Budget]
	claims      index[string, *Claim]
	volumes     map[string]*Volume
	nodePorts   index[string, *service]
}

// NewView returns a view with these objects of k8s.io/api.
func NewView(objects ...runtime.Object) *View {
	v := &View{
		nodes: map[string]*Node{}, pods: map[string]*Pod{}, podsOn: index[string, *Pod]{}, podsOf: index[Ref, *Pod]{}, podsIn: index[string, *Pod]{},
		repelling: index[string, *Pod]{}, controllers: map[Ref]*Controller{}, owned: index[Ref, *Controller]{}, budgets: index[string, *Budget]{},
		claims: index[string, *Claim]{}, volumes: map[string]*Volume{}, nodePorts: index[string, *service]{},
	}
	for _, object := range objects {
		v.Put(Compact(object))
	}
	return v
}

// Object is a [Node], a [Pod], a [Controller], a [Budget], a [Claim], a [Volume] or a Service.
type Object interface {
	putIn(*View)
	dropFrom(*View)
}

// Compact keeps what is used of an object of one of the watched kinds.
func Compact(object runtime.Object) Object {
	switch o := object.(type) {
	case *corev1.Node:
		return NodeOf(o)
	case *corev1.Pod:
		return PodOf(o)
	case *appsv1.Deployment:
		return deploymentOf(o)
	case *appsv1.ReplicaSet:
		return newController(ReplicaSet, o, o.Spec.Replicas, o.Spec.MinReadySeconds)
	case *appsv1.StatefulSet:
		return newController(StatefulSet, o, o.Spec.Replicas, o.Spec.MinReadySeconds)
	case *appsv1.DaemonSet:
		return daemonSetOf(o)
	case *policyv1.PodDisruptionBudget:
		return budgetOf(o)
	case *corev1.PersistentVolumeClaim:
		return &Claim{Namespace: o.Namespace, Name: o.Name, Volume: o.Spec.VolumeName}
	case *corev1.PersistentVolume:
		return volumeOf(o)
	case *corev1.Service:
		return &service{o.Namespace, o.Name, slices.ContainsFunc(o.Spec.Ports, func(port corev1.ServicePort) bool { return port.NodePort != 0 })}
	}
	panic(fmt.Sprintf("a view holds no %T", object))
}

// Put adds an object, or replaces its earlier copy.
func (v *View) Put(object Object) { object.putIn(v) }

// Drop removes an object.
func (v *View) Drop(object Object) { object.dropFrom(v) }

// Node is nil if there is none of that name.
func (v *View) Node(name string) *Node { return v.nodes[name] }

// Nodes are in no order.
func (v *View) Nodes() iter.Seq[*Node] { return maps.Values(v.nodes) }

// Pod is nil if there is none with that UID.
func (v *View) Pod(uid string) *Pod { return v.pods[uid] }

// Pods are in no order, and include those that have finished.
func (v *View) Pods() iter.Seq[*Pod] { return maps.Values(v.pods) }

// PodsOn gives the pods of a Node, or for "" those that have none yet.
func (v *View) PodsOn(node string) iter.Seq[*Pod] { return maps.Values(v.podsOn[node]) }

// PodsIn gives the pods of a namespace.
func (v *View) PodsIn(namespace string) iter.Seq[*Pod] { return maps.Values(v.podsIn[namespace]) }

// PodsRepellingIn gives the pods whose required anti-affinity is only about their own namespace, which is this one. For "" it gives those that reach further.
func (v *View) PodsRepellingIn(namespace string) iter.Seq[*Pod] {
	return maps.Values(v.repelling[namespace])
}

// WorkloadOf gives a pod's Deployment, or else its controller.
func (v *View) WorkloadOf(pod *Pod) Ref {
	if set := v.controllers[pod.Controller]; set != nil && set.Kind == ReplicaSet && set.Owner.Kind == Deployment {
		return set.Owner
	}
	return pod.Controller
}

// PodsOf is the reverse of [View.WorkloadOf].
func (v *View) PodsOf(workload Ref) []*Pod {
	pods := slices.Collect(maps.Values(v.podsOf[workload]))
	if workload.Kind == Deployment {
		for _, set := range v.owned[workload] {
			pods = slices.AppendSeq(pods, maps.Values(v.podsOf[set.Ref]))
		}
	}
	return pods
}

// Controller is nil for one that is gone, or of a kind that is not watched.
func (v *View) Controller(ref Ref) *Controller { return v.controllers[ref] }

// DaemonSets are in no order.
func (v *View) DaemonSets() (sets []*Controller) {
	for _, c := range v.controllers {
		if c.Kind == DaemonSet {
			sets = append(sets, c)
		}
	}
	return sets
}

// BudgetsIn gives the disruption budgets of a namespace.
func (v *View) BudgetsIn(namespace string) iter.Seq[*Budget] {
	return maps.Values(v.budgets[namespace])
}

// BudgetsOf gives the disruption budgets that cover a pod.
func (v *View) BudgetsOf(pod *Pod) (covering []*Budget) {
	for _, budget := range v.budgets[pod.Namespace] {
		if budget.Selector.Matches(labels.Set(pod.Labels)) {
			covering = append(covering, budget)
		}
	}
	return covering
}

// ExpectedBy is how many pods a budget covers once this pod's workload has all its replicas.
// With a plain minAvailable, its status counts only those that exist.
func (v *View) ExpectedBy(b *Budget, pod *Pod) int {
	ref := v.WorkloadOf(pod)
	isOutside := func(sibling *Pod) bool { return !b.Selector.Matches(labels.Set(sibling.Labels)) }
	if controller := v.Controller(ref); controller != nil && controller.Replicas > b.Expected && !slices.ContainsFunc(v.PodsOf(ref), isOutside) {
		return controller.Replicas
	}
	return b.Expected
}

// VolumeOf gives the volume behind a claim, or nil if it is not bound to one.
func (v *View) VolumeOf(namespace, claim string) *Volume {
	if c := v.claims[namespace][claim]; c != nil {
		return v.volumes[c.Volume]
	}
	return nil
}

// HasNodePorts reports whether a load balancer may be sending traffic to the Nodes.
func (v *View) HasNodePorts() bool { return len(v.nodePorts) > 0 }

type index[K comparable, V any] map[K]map[string]V

func (x index[K, V]) put(key K, id string, value V) {
	if x[key] == nil {
		x[key] = map[string]V{}
	}
	x[key][id] = value
}

func (x index[K, V]) all() iter.Seq[V] {
	var all []V
	for _, some := range x {
		all = slices.AppendSeq(all, maps.Values(some))
	}
	return slices.Values(all)
}

func (x index[K, V]) drop(key K, id string) {
	delete(x[key], id)
	if len(x[key]) == 0 {
		delete(x, key)
	}
}

func (n *Node) putIn(v *View)    { v.nodes[n.Name] = n }
func (n *Node) dropFrom(v *View) { delete(v.nodes, n.Name) }

func (p *Pod) putIn(v *View) {
	p.dropFrom(v)
	v.pods[p.UID] = p
	v.podsOn.put(p.Node, p.UID, p)
	v.podsOf.put(p.Controller, p.UID, p)
	v.podsIn.put(p.Namespace, p.UID, p)
	if reach, repels := p.repelsIn(); repels {
		v.repelling.put(reach, p.UID, p)
	}
}

func (p *Pod) dropFrom(v *View) {
	if old := v.pods[p.UID]; old != nil {
		delete(v.pods, old.UID)
		v.podsOn.drop(old.Node, old.UID)
		v.podsOf.drop(old.Controller, old.UID)
		v.podsIn.drop(old.Namespace, old.UID)
		if reach, repels := old.repelsIn(); repels {
			v.repelling.drop(reach, old.UID)
		}
	}
}

func (c *Controller) putIn(v *View) {
	c.dropFrom(v)
	v.controllers[c.Ref] = c
	if c.Kind == ReplicaSet {
		v.owned.put(c.Owner, c.String(), c)
	}
}

func (c *Controller) dropFrom(v *View) {
	if old := v.controllers[c.Ref]; old != nil {
		delete(v.controllers, old.Ref)
		v.owned.drop(old.Owner, old.String())
	}
}

func (b *Budget) putIn(v *View)    { v.budgets.put(b.Namespace, b.Name, b) }
func (b *Budget) dropFrom(v *View) { v.budgets.drop(b.Namespace, b.Name) }

func (c *Claim) putIn(v *View)    { v.claims.put(c.Namespace, c.Name, c) }
func (c *Claim) dropFrom(v *View) { v.claims.drop(c.Namespace, c.Name) }

func (p *Volume) putIn(v *View)    { v.volumes[p.Name] = p }
func (p *Volume) dropFrom(v *View) { delete(v.volumes, p.Name) }

type service struct {
	namespace, name string
	hasNodePorts    bool
}

func (s *service) putIn(v *View) {
	s.dropFrom(v)
	if s.hasNodePorts {
		v.nodePorts.put(s.namespace, s.name, s)
	}
}

func (s *service) dropFrom(v *View) { v.nodePorts.drop(s.namespace, s.name) }

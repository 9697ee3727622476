package rollout_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/workload"
)

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: "shop", Name: name} }

func ownedBy(meta metav1.ObjectMeta, kind, name string) metav1.ObjectMeta {
	version := map[string]string{operated: "example.com/v1", workload.Job: "batch/v1"}[kind]
	meta.OwnerReferences = []metav1.OwnerReference{{APIVersion: cmp.Or(version, "apps/v1"), Kind: kind, Name: name, Controller: new(true)}}
	return meta
}

func (n *node) wire() *corev1.Node {
	wire := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{
			Name: n.name, UID: types.UID(n.name), ResourceVersion: strconv.Itoa(n.version), CreationTimestamp: metav1.NewTime(n.launched),
			Labels: maps.Clone(n.labels), Annotations: maps.Clone(n.notes),
		},
		Spec: corev1.NodeSpec{Unschedulable: n.cordoned, Taints: slices.Clone(n.taints)},
		Status: corev1.NodeStatus{
			Conditions:  []corev1.NodeCondition{{Type: corev1.NodeReady, Status: n.ready}},
			Allocatable: corev1.ResourceList{corev1.ResourcePods: *resource.NewQuantity(int64(n.slots), resource.DecimalSI)},
		},
	}
	for _, volume := range slices.Sorted(maps.Keys(n.attachedUntil)) {
		wire.Status.VolumesAttached = append(wire.Status.VolumesAttached, corev1.AttachedVolume{Name: corev1.UniqueVolumeName(volume)})
	}
	return wire
}

func (p *pod) wire() *corev1.Pod {
	a := p.app
	wire := &corev1.Pod{ObjectMeta: named(p.name), Spec: corev1.PodSpec{NodeSelector: a.selector}, Status: corev1.PodStatus{Phase: corev1.PodRunning, StartTime: new(metav1.NewTime(p.bound))}}
	switch {
	case a.kind == workload.Deployment && p.hash != "":
		wire.ObjectMeta = ownedBy(wire.ObjectMeta, workload.ReplicaSet, a.name+"-h")
	case a.kind != workload.Deployment && a.kind != "":
		wire.ObjectMeta = ownedBy(wire.ObjectMeta, a.kind, a.name)
	}
	wire.UID, wire.Annotations, wire.Labels = types.UID(p.uid), p.notes, map[string]string{"app": a.name}
	maps.Copy(wire.Labels, a.labels)
	if p.hash != "" {
		wire.Labels[hashLabel] = p.hash
	}
	if p == a.primary {
		wire.Labels["app"] += "-primary"
	}
	if p.node != nil {
		wire.Spec.NodeName = p.node.name
	}
	if a.tolerates {
		wire.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	}
	if a.critical {
		wire.Spec.Priority = new(int32(2_000_000_000))
	}
	if p.terminating() {
		wire.DeletionTimestamp = new(metav1.NewTime(p.endsAt))
	}
	if p.finished {
		wire.Status.Phase = corev1.PodSucceeded
	}
	if p.ready {
		wire.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: metav1.NewTime(p.readySince)}}
	}
	return wire
}

func (c *cluster) wireOf(a *app) (objects []runtime.Object) {
	replicas, minReady := new(int32(a.replicas)), int32(a.minReady.Seconds()) //nolint:gosec // A model has few pods.
	switch a.kind {
	case workload.Deployment:
		objects = []runtime.Object{
			&appsv1.Deployment{ObjectMeta: named(a.name), Spec: appsv1.DeploymentSpec{Replicas: replicas, MinReadySeconds: minReady}},
			&appsv1.ReplicaSet{ObjectMeta: ownedBy(named(a.name+"-h"), a.kind, a.name), Spec: appsv1.ReplicaSetSpec{Replicas: replicas}},
		}
	case workload.StatefulSet:
		objects = []runtime.Object{&appsv1.StatefulSet{ObjectMeta: named(a.name), Spec: appsv1.StatefulSetSpec{Replicas: replicas}}}
	case workload.DaemonSet:
		objects = []runtime.Object{&appsv1.DaemonSet{ObjectMeta: named(a.name)}}
	}
	budget := func(name string, of *pod) runtime.Object {
		expected, healthy, needed := c.budgetOf(of)
		b := &policyv1.PodDisruptionBudget{ObjectMeta: named(name), Spec: policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": name}}}}
		if a.demoted {
			b.ObjectMeta = ownedBy(b.ObjectMeta, a.kind, a.name)
		}
		b.ResourceVersion = strconv.Itoa(healthy)
		//nolint:gosec // As above.
		b.Status = policyv1.PodDisruptionBudgetStatus{ExpectedPods: int32(expected), CurrentHealthy: int32(healthy), DesiredHealthy: int32(needed), DisruptionsAllowed: int32(max(healthy-needed, 0))}
		return b
	}
	if a.primary != nil || a.demoted {
		objects = append(objects, budget(a.name+"-primary", cmp.Or(a.primary, &pod{app: a})))
	}
	if a.minAvailable > 0 || a.primary != nil {
		objects = append(objects, budget(a.name, &pod{app: a}))
	}
	return objects
}

// publish gives the watchers a new view, if anything has changed.
func (c *cluster) publish() {
	var state strings.Builder
	for _, n := range c.nodes {
		fmt.Fprint(&state, n.name, n.ready, n.version, n.cordoned, len(n.taints), len(n.attachedUntil), n.slots)
	}
	for _, p := range c.pods {
		fmt.Fprint(&state, p.uid, p.hash, p.node != nil, p.ready, p.finished, p.terminating(), p == p.app.primary, p.app.replicas)
	}
	if c.view != nil && state.String() == c.shown {
		return
	}
	var objects []runtime.Object
	for _, n := range c.nodes {
		if n.joined() {
			objects = append(objects, n.wire())
		}
	}
	for _, p := range c.pods {
		objects = append(objects, p.wire())
	}
	for _, a := range c.apps {
		objects = append(objects, c.wireOf(a)...)
	}
	if c.hasNodePorts {
		objects = append(objects, &corev1.Service{ObjectMeta: named("ingress"), Spec: corev1.ServiceSpec{Ports: []corev1.ServicePort{{NodePort: 30080}}}})
	}
	if c.changed != nil {
		close(c.changed)
	}
	c.view, c.shown, c.changed = workload.NewView(objects...), state.String(), make(chan struct{})
}

var errKilled = errors.New("killed")

// job is one apply, and a [drain.Cluster]. A killed one can write nothing more, so it undoes nothing.
type job struct {
	*cluster
	writes int
	// afterWrite, if set, runs after each write to the cluster or the vendor.
	afterWrite func(*job)
	stop       context.CancelFunc
	killedAt   time.Time
	lost       chan struct{}
}

func (j *job) kill() {
	j.killedAt = time.Now()
	j.stop()
}

func (j *job) write(change func() error) (err error) {
	j.do(func() {
		if !j.killedAt.IsZero() {
			err = errKilled
			return
		}
		if err = change(); err != nil {
			return
		}
		j.writes++
		if j.afterWrite != nil {
			j.afterWrite(j)
		}
	})
	return err
}

func (j *job) Look(_ context.Context, read func(*workload.View)) (<-chan struct{}, error) {
	j.mu.Lock()
	view, changed := j.view, j.changed
	j.mu.Unlock()
	read(view)
	return changed, nil
}

func (c *cluster) node(name string) *node {
	if i := slices.IndexFunc(c.nodes, func(n *node) bool { return n.name == name }); i >= 0 {
		return c.nodes[i]
	}
	return nil
}

func (j *job) PodsOn(_ context.Context, name string) (pods []*workload.Pod, _ error) {
	j.do(func() {
		for _, p := range j.podsWhere(func(p *pod) bool { return p.node != nil && p.node.name == name }) {
			pods = append(pods, workload.PodOf(p.wire()))
		}
	})
	return pods, nil
}

func (j *job) NodeNamed(_ context.Context, name string) (found *workload.Node, _ error) {
	j.do(func() {
		if n := j.node(name); n != nil {
			found = workload.NodeOf(n.wire())
		}
	})
	return found, nil
}

func patch(entries map[string]string, change map[string]*string) {
	for key, value := range change {
		if value == nil {
			delete(entries, key)
		} else {
			entries[key] = *value
		}
	}
}

var errNothingToDo = errors.New("nothing to do")

func (j *job) EditNode(_ context.Context, copied *workload.Node, edit func(*workload.Node) *workload.NodeChange) error {
	if edit(copied) == nil {
		return nil
	}
	err := j.write(func() error {
		n := j.node(copied.Name)
		if n == nil {
			return errNothingToDo
		}
		change := edit(workload.NodeOf(n.wire()))
		switch {
		case change == nil:
			return errNothingToDo
		case change.Unschedulable != nil && j.refusesNodes:
			return errors.New("denied by an admission policy")
		case change.Unschedulable != nil:
			n.cordoned = *change.Unschedulable
		}
		if change.Taints != nil {
			n.taints = *change.Taints
		}
		patch(n.labels, change.Labels)
		patch(n.notes, change.Annotations)
		if _, excluded := n.labels[corev1.LabelNodeExcludeBalancers]; !excluded {
			n.excludedAt = time.Time{}
		} else if n.excludedAt.IsZero() {
			n.excludedAt = time.Now()
		}
		n.version++
		return nil
	})
	if errors.Is(err, errNothingToDo) {
		return nil
	}
	return err
}

func (j *job) writePod(uid string, change func(*pod) error) error {
	return j.write(func() error {
		for _, p := range j.podsWhere(func(p *pod) bool { return p.uid == uid }) {
			return change(p)
		}
		return nil
	})
}

func (j *job) ChangePod(_ context.Context, copied *workload.Pod, change workload.Metadata) error {
	return j.writePod(copied.UID, func(p *pod) error {
		labels := map[string]string{hashLabel: p.hash}
		patch(labels, change.Labels)
		patch(p.notes, change.Annotations)
		p.hash = labels[hashLabel]
		return nil
	})
}

func (j *job) Evict(_ context.Context, copied *workload.Pod, _ bool) error {
	return j.writePod(copied.UID, j.evict)
}

func (j *job) Missing(_ context.Context, rights []workload.Right) ([]workload.Right, error) {
	return slices.DeleteFunc(slices.Clone(rights), func(r workload.Right) bool {
		return !slices.ContainsFunc(j.lacks, func(lacked workload.Right) bool { return lacked.Verb == r.Verb && lacked.Resource == r.Resource })
	}), nil
}

func (j *job) TakeTurn(ctx context.Context) (workload.Turn, error) {
	for won := false; !won; {
		j.do(func() {
			won = j.holder == nil || (!j.holder.killedAt.IsZero() && time.Since(j.holder.killedAt) > 10*time.Second)
			if won {
				j.holder, j.lost = j, make(chan struct{})
			}
		})
		if !won && client.Sleep(ctx, time.Second) != nil {
			return workload.Turn{}, client.Stopped(ctx)
		}
	}
	return workload.Turn{Lost: j.lost, End: func() {
		j.do(func() {
			if j.holder == j && j.killedAt.IsZero() {
				j.holder = nil
			}
		})
	}}, nil
}

func (j *job) Notes(context.Context) (notes map[string]string, _ error) {
	j.do(func() { notes = maps.Clone(j.notes) })
	return notes, nil
}

func (j *job) SetNote(_ context.Context, key, text string) error {
	return j.write(func() error {
		j.notes[key] = text
		maps.DeleteFunc(j.notes, func(_, text string) bool { return text == "" })
		return nil
	})
}

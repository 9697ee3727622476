package placement

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/workload"
)

// Future is a number of Nodes that do not exist yet.
type Future struct {
	Count int
	// Shapes has what each may turn out to be, where the vendor chooses among types or zones.
	Shapes []Shape
}

// Shape is what is known of a future Node. Its zero value is a Node with no labels and any size.
type Shape struct {
	Labels map[string]string
	// UnknownLabels may have any value, or be absent. With MoreLabels, so may every key that Labels lacks.
	UnknownLabels []string
	MoreLabels    bool
	Taints        []corev1.Taint
	// Allocatable is nil if the size is not known. With MoreResources, the Node may have any amount of what is not listed.
	Allocatable   corev1.ResourceList
	MoreResources bool
	// AtMost says that Allocatable is the machine's raw size, of which the system keeps a part.
	AtMost bool
}

// target is a Node that a pod is tried on.
type target struct {
	*workload.Node
	cordoned, leaving bool
	// taints are those that keep pods off, but for the cordon's.
	taints []corev1.Taint
	loads  map[int32]load

	// The rest is for a future Node.
	shape        *Shape
	count        int
	alternatives []*target
	daemons      []*workload.Pod
}

// String reads like "Node a" or "a new Node".
func (t *target) String() string {
	if t.shape != nil {
		return "a new Node"
	}
	return "Node " + t.Name
}

func (t *target) knows(label string) bool {
	if t.shape == nil {
		return true
	}
	_, listed := t.Labels[label]
	return !slices.Contains(t.shape.UnknownLabels, label) && (listed || !t.shape.MoreLabels)
}

func (c *Cluster) podsOn(t *target) []*workload.Pod {
	if t.shape != nil {
		return t.daemons
	}
	return slices.Collect(c.view.PodsOn(t.Name))
}

// allTargets has the future Nodes first, as they are the likeliest to have room.
func (c *Cluster) allTargets() []*target {
	if c.byName != nil {
		return c.targets
	}
	c.byName = map[string]*target{}
	for _, future := range c.change.Future {
		c.addFuture(future)
	}
	for node := range c.view.Nodes() {
		c.add(presentTarget(node))
	}
	for _, name := range c.change.Uncordoned {
		if t := c.byName[name]; t != nil {
			t.cordoned = false
		}
	}
	for _, name := range c.change.Cordoned {
		if t := c.byName[name]; t != nil {
			t.cordoned, t.leaving = true, true
		}
	}
	return c.targets
}

func (c *Cluster) add(t *target) {
	c.targets = append(c.targets, t)
	c.byName[t.Name] = t
}

func presentTarget(node *workload.Node) *target {
	t := &target{Node: node, cordoned: node.Unschedulable, taints: forbidding(node.Taints)}
	// Kubernetes takes a moment to make the taint follow the condition, either way.
	if node.Ready {
		t.taints = slices.DeleteFunc(t.taints, saysNotReady)
	} else if !slices.ContainsFunc(t.taints, saysNotReady) {
		t.taints = append(t.taints, corev1.Taint{Key: corev1.TaintNodeNotReady, Effect: corev1.TaintEffectNoSchedule})
	}
	return t
}

func saysNotReady(taint corev1.Taint) bool {
	return taint.Key == corev1.TaintNodeNotReady || taint.Key == corev1.TaintNodeUnreachable
}

func forbidding(taints []corev1.Taint) []corev1.Taint {
	return slices.DeleteFunc(slices.Clone(taints), func(taint corev1.Taint) bool {
		return taint.Effect == corev1.TaintEffectPreferNoSchedule || taint.Key == corev1.TaintNodeUnschedulable
	})
}

func (c *Cluster) addFuture(future Future) {
	if future.Count <= 0 {
		return
	}
	daemonSets, first := c.view.DaemonSets(), len(c.targets)
	for _, shape := range future.Shapes {
		name := fmt.Sprintf("new Node %d", len(c.targets)) // No real name has a space.
		node := &workload.Node{Name: name, Labels: map[string]string{}, Allocatable: shape.Allocatable, Ready: true}
		maps.Copy(node.Labels, shape.Labels)
		node.Labels[corev1.LabelHostname] = name
		t := &target{Node: node, taints: forbidding(shape.Taints), shape: &shape, count: future.Count}
		for _, set := range daemonSets {
			if runsOn(set, t) == Yes && c.couldEverHold(t, set.Template) {
				daemon := *set.Template
				daemon.Node = name
				t.daemons = append(t.daemons, &daemon)
			}
		}
		c.add(t)
	}
	for _, t := range c.targets[first:] {
		t.alternatives = slices.Clip(c.targets[first:])
	}
}

// RunsOn reports whether a DaemonSet belongs on a Node. Taints that only tell of the Node's condition do not count.
func RunsOn(daemonSet *workload.Controller, node *workload.Node) bool {
	lasting := slices.DeleteFunc(forbidding(node.Taints), func(taint corev1.Taint) bool { return IsPassingTaint(taint.Key, nil) })
	return runsOn(daemonSet, &target{Node: node, taints: lasting}) == Yes
}

// IsPassingTaint reports whether a taint tells of a Node's start or condition, and not of what it is for.
func IsPassingTaint(key string, moreStartupTaints []string) bool {
	conditions := []string{corev1.TaintNodeUnschedulable, corev1.TaintNodeMemoryPressure, corev1.TaintNodeDiskPressure, corev1.TaintNodePIDPressure}
	return slices.Contains(conditions, key) || workload.IsStartupTaint(key, moreStartupTaints)
}

func runsOn(daemonSet *workload.Controller, t *target) Answer {
	if daemonSet.Template == nil {
		return No
	}
	_, repelled := untolerated(daemonSet.Template, t.taints)
	return min(answer(!repelled), selects(daemonSet.Template, t).answer)
}

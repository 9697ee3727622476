package forecast

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/workload"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/placement"
)

// Successors are the Nodes that a rollout will add: copies of the present ones, with what the change alters.
type Successors struct {
	// Count is the most Nodes that the object may have in the end. The runner takes off those that are there.
	Count int
	// Options are what the vendor chooses among. With none, they are like the present machines.
	Options []Option
	// Was and Will are what the vendor puts on the object's Nodes, before the change and after it.
	Was, Will Marks
	// Renamed is set if they belong to a pool of another name.
	Renamed Renaming
	// Unrelated says that they are no copies, so any label may be there or not.
	Unrelated bool
}

// AnyNumber is a [Successors.Count] that is not known.
const AnyNumber = 100_000

// Option is one type of machine in some zones.
type Option struct {
	// Type is nil if it does not change.
	Type *MachineType
	// Zones is empty if they do not change. A zone that is not known is "".
	Zones []string
}

// MachineType is what a vendor tells of one. A zero field is not known.
type MachineType struct {
	// Name is the value of a Node's label for its instance type, where Nodes have one.
	Name string
	// Arch reads like "amd64". KeepsArch says that it is the present machines'.
	Arch        string
	KeepsArch   bool
	CPUs, Bytes int64
	NoGPU       bool
}

// Marks are the labels and taints that a configuration gives Nodes.
type Marks struct {
	Labels map[string]string
	Taints []corev1.Taint
	// Unknown says that there may be more, which are not known until apply.
	Unknown bool
}

// Renaming changes the end of the labels that hold a pool's name.
type Renaming struct {
	Labels   []string
	From, To string
}

var (
	typeLabels = []string{corev1.LabelInstanceTypeStable, corev1.LabelInstanceType}
	archLabels = []string{corev1.LabelArchStable, "beta.kubernetes.io/arch"}
	gpus       = []corev1.ResourceName{"nvidia.com/gpu", "amd.com/gpu"}
)

// Future models them on siblings, which are Nodes of the view. IsPassing tells the taints that a new Node will not keep.
func (s Successors) Future(view *workload.View, siblings []*workload.Node, isPassing func(key string) bool) placement.Future {
	if s.Unrelated {
		siblings = nil
	}
	options := s.Options
	if len(options) == 0 {
		options = []Option{{}}
	}
	m := model{Successors: s, view: view, siblings: siblings, isPassing: isPassing}
	future := placement.Future{Count: s.Count}
	for _, option := range options {
		future.Shapes = append(future.Shapes, m.shapesOf(option)...)
	}
	return future
}

type model struct {
	Successors
	view      *workload.View
	siblings  []*workload.Node
	isPassing func(key string) bool
}

func (m model) shapesOf(option Option) (shapes []placement.Shape) {
	zones := slices.Clone(option.Zones)
	if len(zones) == 0 {
		for _, node := range m.siblings {
			zones = append(zones, node.Zone())
		}
	}
	if len(zones) == 0 {
		zones = []string{""}
	}
	slices.Sort(zones)
	for _, zone := range slices.Compact(zones) {
		inZone := where(m.siblings, func(node *workload.Node) bool { return node.Zone() == zone })
		shape := m.copyOf(inZone)
		if len(inZone) == 0 || zone == "" && len(option.Zones) > 0 {
			shape = m.copyOf(m.siblings)
			moveTo(&shape, zone)
		}
		if option.Type != nil {
			m.retype(&shape, *option.Type)
		}
		m.remark(&shape)
		shapes = append(shapes, shape)
	}
	return shapes
}

func where(nodes []*workload.Node, holds func(*workload.Node) bool) []*workload.Node {
	return slices.DeleteFunc(slices.Clone(nodes), func(node *workload.Node) bool { return !holds(node) })
}

// copyOf has what the Nodes have in common. Where they differ, it takes what is best for a pod.
func (m model) copyOf(nodes []*workload.Node) placement.Shape {
	if len(nodes) == 0 {
		return placement.Shape{Labels: map[string]string{}, MoreLabels: true}
	}
	shape := placement.Shape{Labels: map[string]string{}, Allocatable: largest(nodes)}
	count := map[[2]string]int{}
	for _, node := range nodes {
		for key, value := range node.Labels {
			count[[2]string{key, value}]++
		}
	}
	differing := map[string]bool{}
	for label, n := range count {
		if key := label[0]; n == len(nodes) {
			shape.Labels[key] = label[1]
		} else if key != corev1.LabelHostname {
			differing[key] = true
		}
	}
	shape.UnknownLabels = slices.Sorted(maps.Keys(differing))
	for _, taint := range nodes[0].Taints {
		lacks := func(node *workload.Node) bool { return !hasTaint(node.Taints, taint) }
		if !m.isPassing(taint.Key) && !slices.ContainsFunc(nodes, lacks) {
			shape.Taints = append(shape.Taints, taint)
		}
	}
	return shape
}

func hasTaint(taints []corev1.Taint, taint corev1.Taint) bool {
	return slices.ContainsFunc(taints, func(t corev1.Taint) bool { return t.MatchTaint(&taint) })
}

func largest(nodes []*workload.Node) corev1.ResourceList {
	most := corev1.ResourceList{}
	for _, node := range nodes {
		for name, amount := range node.Allocatable {
			if amount.Cmp(most[name]) > 0 {
				most[name] = amount
			}
		}
	}
	return most
}

// relabel takes "" for a value that is not known.
func relabel(shape *placement.Shape, value string, keys ...string) {
	for _, key := range keys {
		delete(shape.Labels, key)
		shape.UnknownLabels = slices.DeleteFunc(shape.UnknownLabels, func(unknown string) bool { return unknown == key })
		if value == "" {
			shape.UnknownLabels = append(shape.UnknownLabels, key)
		} else {
			shape.Labels[key] = value
		}
	}
}

// moveTo also sets the labels in which storage drivers repeat the zone.
func moveTo(shape *placement.Shape, zone string) {
	for _, key := range slices.Concat(slices.Collect(maps.Keys(shape.Labels)), shape.UnknownLabels) {
		switch {
		case strings.HasSuffix(key, "/zone"):
			relabel(shape, zone, key)
		case strings.Contains(strings.ToLower(key), "zone"), strings.Contains(key, "subnet"):
			relabel(shape, "", key)
		}
	}
	relabel(shape, zone, corev1.LabelTopologyZone)
}

func (m model) retype(shape *placement.Shape, t MachineType) {
	ofType := func(node *workload.Node) bool {
		return t.Name != "" && cmp.Or(node.Labels[typeLabels[0]], node.Labels[typeLabels[1]]) == t.Name && len(node.Allocatable) > 0
	}
	if t.KeepsArch {
		t.Arch = shape.Labels[corev1.LabelArchStable]
	}
	relabel(shape, t.Name, typeLabels...)
	if own := where(m.siblings, ofType); len(own) > 0 {
		relabel(shape, cmp.Or(t.Arch, own[0].Labels[corev1.LabelArchStable]), archLabels...)
		shape.Allocatable = largest(own)
		return
	}

	// Another pool's Node tells what the system keeps for itself, but not the disk, the limit of pods or the devices.
	shape.Allocatable, shape.MoreResources = corev1.ResourceList{}, true
	if others := where(slices.Collect(m.view.Nodes()), ofType); len(others) > 0 {
		t.Arch = cmp.Or(t.Arch, others[0].Labels[corev1.LabelArchStable])
		size := largest(others)
		t.CPUs, t.Bytes = 0, size.Memory().Value()
		shape.Allocatable[corev1.ResourceCPU] = *size.Cpu()
	} else {
		shape.AtMost = true
	}
	relabel(shape, t.Arch, archLabels...)
	for name, amount := range map[corev1.ResourceName]int64{corev1.ResourceCPU: t.CPUs, corev1.ResourceMemory: t.Bytes} {
		if amount > 0 {
			shape.Allocatable[name] = *resource.NewQuantity(amount, resource.BinarySI)
		}
	}
	if t.NoGPU {
		for _, name := range gpus {
			shape.Allocatable[name] = resource.Quantity{}
		}
	}
}

func (m model) remark(shape *placement.Shape) {
	for key := range m.Was.Labels {
		delete(shape.Labels, key)
	}
	maps.Copy(shape.Labels, m.Will.Labels)
	shape.MoreLabels = shape.MoreLabels || m.Will.Unknown
	shape.Taints = slices.DeleteFunc(shape.Taints, func(taint corev1.Taint) bool { return hasTaint(m.Was.Taints, taint) })
	for _, taint := range m.Will.Taints {
		if !m.isPassing(taint.Key) {
			shape.Taints = append(shape.Taints, taint)
		}
	}
	for _, key := range m.Renamed.Labels {
		if start, named := strings.CutSuffix(shape.Labels[key], m.Renamed.From); named && m.Renamed.To != "" {
			shape.Labels[key] = start + m.Renamed.To
		} else if named {
			relabel(shape, "", key)
		}
	}
}

package classspec

import (
	"encoding/json"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/forecast"
)

// nodeVariables are those of the built-in classes that show on a Node.
type nodeVariables struct {
	Worker struct {
		Machine struct {
			CPUs int64 `json:"numCPUs"`
			MiB  int64 `json:"memoryMiB"`
		} `json:"machine"`
	} `json:"worker"`
	Labels []struct{ Key, Value string } `json:"nodePoolLabels"`
	Taints []corev1.Taint                `json:"nodePoolTaints"`
	Node   struct {
		Labels map[string]string `json:"labels"`
		Taints []corev1.Taint    `json:"taints"`
	} `json:"node"`
}

var markVariables = []string{"nodePoolLabels", "nodePoolTaints", "node"}

func nodeVariablesIn(overrides attr.Config) (v nodeVariables) {
	_ = json.Unmarshal([]byte(overrides.String()), &v) // Another class may give these names other shapes, which are then left out.
	return v
}

func (v nodeVariables) marks() forecast.Marks {
	marks := forecast.Marks{Labels: map[string]string{}, Taints: slices.Concat(v.Taints, v.Node.Taints)}
	maps.Copy(marks.Labels, v.Node.Labels)
	for _, label := range v.Labels {
		marks.Labels[label.Key] = label.Value
	}
	return marks
}

// Successors describes the Nodes of a planned [PoolSchema] block.
func Successors(prior, planned attr.Config) forecast.Successors {
	changes := func(key string) bool { return !attr.Same(prior.Attr(key).Value(), planned.Attr(key).Value()) }
	overrides := planned.Attr(OverridesKey)
	will := nodeVariablesIn(overrides)
	s := forecast.Successors{Was: nodeVariablesIn(prior.Attr(OverridesKey)).marks(), Will: will.marks()}

	from, to := ExpandVariables(prior.Attr(OverridesKey).String()), ExpandVariables(overrides.String())
	s.Will.Unknown = !overrides.Known() || changes(WorkerClassKey)
	for _, name := range markVariables {
		s.Will.Unknown = s.Will.Unknown || from[name] != nil && to[name] == nil // The cluster's own value takes its place.
		delete(from, name)
		delete(to, name)
	}

	var option forecast.Option
	// A class may take the size from any variable.
	if !overrides.Known() || !from.Equal(to) || changes(WorkerClassKey) || changes(OSImageKey) {
		machine := will.Worker.Machine
		option.Type = &forecast.MachineType{CPUs: machine.CPUs, Bytes: machine.MiB << 20, KeepsArch: !changes(OSImageKey), Arch: planned.Block(OSImageKey).Attr(archKey).String()}
	}
	if changes(failureDomainKey) {
		option.Zones = []string{planned.Attr(failureDomainKey).String()}
	}
	s.Options = []forecast.Option{option}
	return s
}
